//! The servers that the kinds outside EKS run against, and how their contents are frozen.

use std::fs;
use std::path::Path;

use super::copy;
use crate::infra::inventory;
use crate::support::apiserver::{ApiServer, Stored};
use crate::support::binary::{Running, User};
use crate::support::*;

/// moto answers at once, so the only waits are the component's own pauses.
pub const FAST: &str = "-f s.yaml --yes --time-scale 20";
const MOTO_FILE: &str = "moto.jsonl";
const ETCD_FILE: &str = "etcd.jsonl";
/// The UID of this namespace is the cluster's identity.
const IDENTITY_KEY: &str = "/registry/namespaces/kube-system";

#[derive(Clone, Copy)]
pub enum Family {
    Aws,
    Kubernetes,
}

impl Family {
    pub const ALL: [Family; 2] = [Family::Aws, Family::Kubernetes];

    /// Its folder within a release's.
    pub fn folder(self) -> &'static str {
        match self {
            Family::Aws => "aws",
            Family::Kubernetes => "kubernetes",
        }
    }
}

/// A server, with a user whose `s.yaml` is the family's stack file.
pub enum Cloud {
    Moto { user: User, _server: Running },
    Cluster { server: ApiServer, built_in: Stored },
}

impl Cloud {
    /// As it is before the first apply of the stack in `folder`.
    pub fn fresh(family: Family, folder: &Path) -> Option<Self> {
        let cloud = match family {
            Family::Aws => Cloud::fresh_moto(),
            Family::Kubernetes => {
                let server = ApiServer::start(None)?;
                let built_in = server.stored();
                server.put(
                    serde_json::from_slice(&fs::read(folder.join("others.json")).unwrap()).unwrap(),
                );
                server.kubectl("wait --for=condition=Established --timeout=5m crd --all");
                Cloud::Cluster { server, built_in }
            }
        };
        copy(&folder.join("stack.yaml"), &cloud.user().path("s.yaml"));
        Some(cloud)
    }

    /// As the release in `folder` left it, with the state file that the release wrote.
    pub fn thaw(family: Family, folder: &Path) -> Option<Self> {
        let cloud = match family {
            Family::Aws => {
                let user = User::new();
                copy(&folder.join(MOTO_FILE), &user.path(MOTO_FILE));
                Cloud::moto(user)
            }
            Family::Kubernetes => {
                Cloud::Cluster { server: thaw_objects(folder)?, built_in: Stored::new() }
            }
        };
        copy(&folder.join("stack.yaml"), &cloud.user().path("s.yaml"));
        copy(&folder.join("state.db"), &cloud.user().path(".ekstep/state.db"));
        Some(cloud)
    }

    /// Stores what [`Cloud::thaw`] reads.
    pub fn freeze(&self, folder: &Path) {
        copy(&self.user().path(".ekstep/state.db"), &folder.join("state.db"));
        match self {
            Cloud::Moto { user, .. } => copy(&user.path(MOTO_FILE), &folder.join(MOTO_FILE)),
            Cloud::Cluster { server, built_in } => {
                // The server goes on making objects of its own for a while, and those name it as
                // their manager.
                let is_made_by_a_client = |key: &str, object: &Value| {
                    let manager = &object["metadata"]["managedFields"][0]["manager"];
                    !built_in.contains_key(key) && manager != "kube-apiserver"
                };
                let mut objects = server.stored();
                objects
                    .retain(|key, object| key == IDENTITY_KEY || is_made_by_a_client(key, object));
                freeze_objects(&objects, folder);
            }
        }
    }

    fn fresh_moto() -> Self {
        let cloud = Cloud::moto(User::new());
        // Bootstrap data needs it, because a bucket of ours refuses moto's plain HTTP.
        moto::boto(cloud.user(), "client('s3').create_bucket(Bucket='theirs')");
        cloud
    }

    fn moto(mut user: User) -> Self {
        let server = moto::start_stored(&mut user, MOTO_FILE);
        Cloud::Moto { user, _server: server }
    }

    pub fn user(&self) -> &User {
        match self {
            Cloud::Moto { user, .. } => user,
            Cloud::Cluster { server, .. } => &server.user,
        }
    }

    pub fn user_mut(&mut self) -> &mut User {
        match self {
            Cloud::Moto { user, .. } => user,
            Cloud::Cluster { server, .. } => &mut server.user,
        }
    }

    /// Turns each `first` in the stack file into `second`, which must take updates and nothing else.
    #[track_caller]
    pub fn edit_in_place(&self) {
        let user = self.user();
        user.write("s.yaml", user.read("s.yaml").replace("first", "second"));
        let applied = user.json(&format!("apply {FAST}"));
        let outcomes = applied["outcomes"].as_array().unwrap();
        let mut changed = outcomes.iter().filter(|it| it["action"] != "noop").peekable();
        assert!(
            changed.peek().is_some() && changed.all(|it| it["action"] == "update"),
            "{outcomes:?}"
        );
        user.ok("plan -f s.yaml --detailed-exitcode");
    }

    /// Destroys the stack, and has the server show that all of it is gone, and nothing else.
    #[track_caller]
    pub fn destroy(&self) {
        self.user().ok(&format!("destroy {FAST}"));
        match self {
            Cloud::Moto { user, .. } => {
                assert_eq!(inventory(user), inventory(Cloud::fresh_moto().user()));
            }
            Cloud::Cluster { server, .. } => {
                let objects = server.stored();
                for (key, object) in &objects {
                    assert!(object["metadata"]["annotations"]["ekstep/stack"].is_null(), "{key}");
                }
                let theirs = |key: &str| &objects[&format!("/registry/{key}")];
                assert_eq!(
                    theirs("configmaps/default/shared")["data"],
                    json!({ "theirs": "kept" })
                );
                assert!(theirs("secrets/default/token")["data"]["token"].is_string());
                let roles =
                    theirs("configmaps/kube-system/aws-auth")["data"]["mapRoles"].to_string();
                assert!(roles.contains("role/node") && !roles.contains("developers"), "{roles}");
                let pod = &theirs("daemonsets/kube-system/aws-node")["spec"]["template"]["spec"];
                assert_eq!(
                    pod["containers"][0]["env"],
                    json!([{ "name": "BUILT_IN", "value": "1" }])
                );
            }
        }
    }
}

pub fn freeze_objects(objects: &Stored, folder: &Path) {
    let lines: String = objects.iter().map(|it| format!("{}\n", json!(it))).collect();
    fs::write(folder.join(ETCD_FILE), lines).unwrap();
}

/// A new API server that holds what [`freeze_objects`] stored.
pub fn thaw_objects(folder: &Path) -> Option<ApiServer> {
    let lines = fs::read_to_string(folder.join(ETCD_FILE)).unwrap();
    let entry = |line| serde_json::from_str::<(String, Value)>(line).unwrap();
    ApiServer::restore(&lines.lines().map(entry).collect())
}
