//! How the EKS API spells one kind of object, and what follows from that without any I/O.

use ekstep_machine::Io;
use ekstep_resource::aws::encode;
use ekstep_resource::aws::rest::Rest;
use ekstep_resource::error::Result;
use ekstep_resource::input::Input;
use ekstep_resource::permissions::{Permissions, or_any};
use ekstep_resource::resource::{Naming, Nesting, Resource};
use serde_json::{Value, json};

use crate::CONTENTS;
use crate::foundations::Foundation;
use crate::object::{Object, Summary};

/// What a kind adds to [`Resource`] to be found, created, updated and deleted in the way of EKS.
pub(crate) trait EksKind: Resource<Observed = Object<Self>> {
    const COLLECTION: Collection;

    fn summary(attributes: &Self::Attributes) -> Summary<'_>;

    /// The props that name what it is built on.
    fn foundations<'a>(
        input: &'a Input<Self>,
        observed: Option<&'a Self::Attributes>,
    ) -> Vec<Foundation<'a>>;

    /// The attributes of a described object, unless it lacks one that is required.
    fn decode(body: Value) -> Option<Self::Attributes> {
        serde_json::from_value(body).ok()
    }

    /// Adds to an object what takes further requests.
    async fn complete(_io: &Io, _object: &mut Object<Self>) -> Result<()> {
        Ok(())
    }
}

pub(crate) struct Collection {
    /// What follows Create, Describe and Delete in an action's name: `Nodegroup`.
    pub action: &'static str,
    /// Its part of the path: `node-groups`. None for clusters, which are in nothing.
    pub segment: Option<&'static str>,
    /// Where a Describe reply has it: `/nodegroup`.
    pub item_pointer: &'static str,
    /// The member that holds its names in a List reply: `nodegroups`.
    pub list_key: &'static str,
    /// What its ARNs call it: `nodegroup`.
    pub arn_type: &'static str,
    /// What stands for an object in its path.
    pub path_key: PathKey,
    /// The members of a description that are no settings, as JSON Pointers, unless the attributes
    /// hold them under the same name or every kind has them.
    pub not_settings: &'static [&'static str],
    /// Whether an update can cure a failed create or update.
    pub curable: bool,
}

#[derive(PartialEq)]
pub(crate) enum PathKey {
    Name,
    /// Its name, which a listing gives under this key. Its ARN has its type before its name.
    TypedName(&'static str),
    /// Nothing: requests have its type and its name in their bodies. It is associated with its
    /// cluster and disassociated from it, and each of those is an update of the cluster.
    Associated,
    /// An id that EKS chose, which a listing gives under this key. Its name must be looked up.
    Id(&'static str),
}

impl Collection {
    fn list_action(&self) -> String {
        match self.action.strip_suffix('y') {
            Some(stem) => format!("List{stem}ies"),
            None => format!("List{}s", self.action),
        }
    }

    /// The actions that make and remove an object.
    fn create_and_delete(&self) -> [String; 2] {
        let verbs = match self.path_key {
            PathKey::Associated => ["Associate", "Disassociate"],
            _ => ["Create", "Delete"],
        };
        verbs.map(|verb| format!("{verb}{}", self.action))
    }

    pub fn creating(&self, cluster: &str) -> Rest {
        let [action, _] = self.create_and_delete();
        let ending = if self.path_key == PathKey::Associated { "/associate" } else { "" };
        Rest::eks(action, "POST", self.path(cluster) + ending)
    }

    pub fn describing(&self, cluster: &str, key: &str) -> Rest {
        let action = format!("Describe{}", self.action);
        match self.path_key {
            PathKey::Associated => self.about_association(action, "describe", cluster, key),
            _ => Rest::eks(action, "GET", self.item_path(cluster, key)),
        }
    }

    pub fn deleting(&self, cluster: &str, key: &str) -> Rest {
        let [_, action] = self.create_and_delete();
        match self.path_key {
            PathKey::Associated => self.about_association(action, "disassociate", cluster, key),
            _ => Rest::eks(action, "DELETE", self.item_path(cluster, key)),
        }
    }

    fn about_association(&self, action: String, segment: &str, cluster: &str, name: &str) -> Rest {
        let body = json!({ "identityProviderConfig": { "type": "oidc", "name": name } });
        Rest::eks(action, "POST", format!("{}/{segment}", self.path(cluster))).body(&body)
    }

    pub fn path(&self, cluster: &str) -> String {
        match self.segment {
            Some(segment) => format!("/clusters/{}/{segment}", encode(cluster)),
            None => "/clusters".into(),
        }
    }

    pub fn item_path(&self, cluster: &str, key: &str) -> String {
        format!("{}/{}", self.path(cluster), encode(key))
    }

    pub fn listing(&self, cluster: &str) -> Rest {
        Rest::eks(self.list_action(), "GET", self.path(cluster))
    }
}

/// The ARN of something in EKS, in the host's region.
pub(crate) fn eks_arn(resource: &str) -> String {
    format!("arn:*:eks:${{Region}}:*:{resource}")
}

/// Permits what every kind needs, and `own` actions on the object itself. It reads the props as
/// JSON, because there a value that is not yet known differs from one that is left out.
pub(crate) fn permit<K: EksKind>(input: &Input<K>, own: &[&str], permissions: &mut Permissions) {
    let (collection, props) = (&K::COLLECTION, &input.json.props);
    let [create, delete] = collection.create_and_delete().map(|action| format!("eks:{action}"));
    let describe = format!("eks:Describe{}", collection.action);
    let name = match (K::META.naming, K::META.name_in(props)) {
        (Naming::Generated(rule), _) if K::META.generates_name(props) => {
            rule.pattern(&input.json.subject)
        }
        // An access entry's ARN holds a digest of its principal's, not the whole.
        (_, Some(name)) if collection.path_key == PathKey::Name && !name.contains(':') => name,
        (_, Some(name))
            if matches!(collection.path_key, PathKey::TypedName(_) | PathKey::Associated) =>
        {
            format!("*/{name}")
        }
        _ => "*".to_owned(),
    };
    let is_cluster = K::META.nesting == Nesting::Cluster;
    let (parent, object) = if is_cluster {
        permissions.add_reading("eks:ListClusters", "*");
        permissions.add_reading("eks:DescribeCluster", &eks_arn("cluster/*"));
        permit_search(&name, permissions);
        ("*".to_owned(), eks_arn(&format!("cluster/{name}")))
    } else {
        let cluster = or_any(&props["clusterName"]);
        permit_search(cluster, permissions);
        let rest = if name == "*" { name } else { format!("{name}/*") };
        let object = eks_arn(&format!("{}/{cluster}/{rest}", collection.arn_type));
        (eks_arn(&format!("cluster/{cluster}")), object)
    };
    permissions.add(&[&create], &parent);
    if !is_cluster {
        // Tagging at creation is authorised against the cluster.
        permissions.add(&["eks:DescribeCluster", "eks:TagResource"], &parent);
    }
    permissions.add(&[&describe, &delete, "eks:TagResource", "eks:UntagResource"], &object);
    permissions.add(own, &object);
}

/// A search by ownership tags reads everything in a cluster that the stack names.
fn permit_search(cluster: &str, permissions: &mut Permissions) {
    for collection in CONTENTS {
        let list = format!("eks:{}", collection.list_action());
        permissions.add_reading(&list, &eks_arn(&format!("cluster/{cluster}")));
        let objects = eks_arn(&format!("{}/{cluster}/*", collection.arn_type));
        permissions.add_reading(&format!("eks:Describe{}", collection.action), &objects);
    }
    let entries = eks_arn(&format!("access-entry/{cluster}/*"));
    permissions.add_reading("eks:ListAssociatedAccessPolicies", &entries);
}
