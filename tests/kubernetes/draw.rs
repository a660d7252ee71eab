//! The stacks that the seeded test draws. Each seed has namespaces and an API group of its own.

use fastrand::Rng;

use super::manifests::*;
use super::*;

/// One object in the cluster.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Namespace(String),
    Definition { group: String },
    ConfigMap { namespace: String, name: String },
    Secret { namespace: String, name: String },
    Gateway { group: String, namespace: String, name: String },
}

impl Target {
    pub fn is_holder(&self) -> bool {
        matches!(self, Target::Namespace(_) | Target::Definition { .. })
    }

    /// The objects that Kubernetes deletes this one with.
    pub fn holders(&self) -> Vec<Target> {
        match self.clone() {
            Target::Namespace(_) | Target::Definition { .. } => vec![],
            Target::ConfigMap { namespace, .. } | Target::Secret { namespace, .. } => {
                vec![Target::Namespace(namespace)]
            }
            Target::Gateway { group, namespace, .. } => {
                vec![Target::Namespace(namespace), Target::Definition { group }]
            }
        }
    }

    fn manifest(&self) -> Value {
        match self {
            Target::Namespace(name) => namespace(name),
            Target::Definition { group } => definition(group),
            Target::ConfigMap { namespace, name } => config_map(namespace, name),
            Target::Secret { namespace, name } => {
                with(bare(&config_map(namespace, name)), json!({ "kind": "Secret" }))
            }
            Target::Gateway { group, namespace, name } => gateway(group, namespace, name),
        }
    }

    /// The namespace that it is, or is in.
    fn namespace_mut(&mut self) -> Option<&mut String> {
        match self {
            Target::Definition { .. } => None,
            Target::Namespace(namespace)
            | Target::ConfigMap { namespace, .. }
            | Target::Secret { namespace, .. }
            | Target::Gateway { namespace, .. } => Some(namespace),
        }
    }
}

#[derive(Clone)]
pub struct Drawn {
    pub id: String,
    pub target: Target,
    pub mode: &'static str,
    pub guard: Option<&'static str>,
    is_declared: bool,
    /// A Secret is a `Kubernetes.Secret`, and not a `Kubernetes.Object`.
    has_own_kind: bool,
}

#[derive(Clone)]
pub struct Draft {
    /// What every name of this seed starts with.
    prefix: String,
    all: Vec<Drawn>,
    /// Pairs of places in `all`: the first depends on the second.
    dependencies: Vec<(usize, usize)>,
    /// The resource whose write the server will reject.
    failing: Option<usize>,
}

impl Draft {
    pub fn new(seed: u64, rng: &mut Rng) -> Self {
        let prefix = format!("seed{seed}-");
        let [first, second] = ["a", "b"].map(|name| format!("{prefix}{name}"));
        let (group, name) = (format!("{prefix}api.example.com"), || "it".to_owned());
        let targets = [
            ("First", Target::Namespace(first.clone())),
            ("Second", Target::Namespace(second.clone())),
            ("Definition", Target::Definition { group: group.clone() }),
            ("Settings", Target::ConfigMap { namespace: first.clone(), name: name() }),
            ("Password", Target::Secret { namespace: second, name: name() }),
            ("Gateway", Target::Gateway { group, namespace: first, name: name() }),
        ];
        let all = targets.map(|(id, target)| Drawn {
            id: id.into(),
            guard: if target.is_holder() { None } else { draw_guard(rng) },
            target,
            mode: "own",
            is_declared: true,
            has_own_kind: true,
        });
        let dependencies = vec![(3, 0), (4, 1), (5, 0), (5, 2)];
        Draft { prefix, all: all.into(), dependencies, failing: None }
    }

    pub fn declared(&self) -> impl Iterator<Item = &Drawn> {
        self.all.iter().filter(|it| it.is_declared)
    }

    pub fn find(&self, id: &str) -> Option<&Drawn> {
        self.declared().find(|it| it.id == id)
    }

    /// The same objects, all declared and owned, so that an apply can make them from nothing.
    pub fn restored(mut self) -> Self {
        for it in &mut self.all {
            it.mode = "own";
            it.is_declared = true;
        }
        self.dependencies = vec![(3, 0), (3, 1), (4, 0), (4, 1), (5, 0), (5, 1), (5, 2)];
        self
    }

    pub fn edited(&self, rng: &mut Rng) -> Self {
        let mut draft = self.clone();
        for _ in 0..rng.usize(1..4) {
            draft.edit(rng);
        }
        draft.failing = (rng.u8(..4) == 0).then(|| rng.usize(..draft.all.len()));
        draft
    }

    fn edit(&mut self, rng: &mut Rng) {
        let index = rng.usize(..self.all.len());
        let it = &mut self.all[index];
        match rng.u8(..12) {
            0 => it.id.push('X'),
            1 => self.rename_object(index, rng),
            2 | 3 => it.guard = draw_guard(rng),
            4 => it.mode = rng.choice(["own", "patch", "read"]).unwrap(),
            5 => it.mode = if it.mode == "absent" { "own" } else { "absent" },
            6 => it.is_declared = !it.is_declared,
            7 => it.has_own_kind = !it.has_own_kind,
            // A holder leaves together with what is in it, which only a guard can then refuse.
            8 => {
                let holder = self.all[rng.usize(..3)].target.clone();
                for it in &mut self.all {
                    it.is_declared &= it.target != holder && !it.target.holders().contains(&holder);
                }
            }
            9 => *self = self.clone().restored(),
            _ if self.dependencies.is_empty() => {}
            choice => {
                let (from, to) =
                    self.dependencies.swap_remove(rng.usize(..self.dependencies.len()));
                if choice == 10 {
                    self.dependencies.push((to, from));
                }
            }
        }
    }

    /// A namespace takes some of its contents along to its new name.
    fn rename_object(&mut self, index: usize, rng: &mut Rng) {
        match &mut self.all[index].target {
            Target::Namespace(name) => {
                let old = name.clone();
                name.push('x');
                for namespace in self.all.iter_mut().filter_map(|it| it.target.namespace_mut()) {
                    if *namespace == old && rng.u8(..4) > 0 {
                        namespace.push('x');
                    }
                }
            }
            Target::Definition { .. } => {}
            Target::ConfigMap { name, .. }
            | Target::Secret { name, .. }
            | Target::Gateway { name, .. } => name.push('x'),
        }
    }

    /// The `resources` of the stack file.
    pub fn resources(&self) -> Value {
        // A stack file needs one resource, even when every other has left it.
        let mut resources = json!({ "Anchor": in_mode("read", object(namespace("default"))) });
        for (index, it) in self.all.iter().enumerate().filter(|(_, it)| it.is_declared) {
            let mut resource = it.resource(self.failing == Some(index));
            let needed = self.dependencies.iter().filter(|(from, _)| *from == index);
            let needed = needed.map(|(_, to)| &self.all[*to]).filter(|other| other.is_declared);
            resource["dependsOn"] = needed.map(|other| other.id.as_str()).collect();
            if let Some(guard) = it.guard {
                resource[guard] = true.into();
            }
            resources[&it.id] = resource;
        }
        resources
    }

    /// The API paths that list every object that this seed can make.
    pub fn collections(&self) -> [String; 5] {
        [
            "/api/v1/namespaces".into(),
            "/apis/apiextensions.k8s.io/v1/customresourcedefinitions".into(),
            "/api/v1/configmaps".into(),
            "/api/v1/secrets".into(),
            format!("/apis/{}api.example.com/v1/doors", self.prefix),
        ]
    }

    /// Which object of a collection has this metadata, unless it is not this seed's.
    pub fn target_of(&self, collection: &str, metadata: &Value) -> Option<Target> {
        let name = metadata["name"].as_str()?.to_owned();
        let namespace = metadata["namespace"].as_str().unwrap_or(&name).to_owned();
        let group = format!("{}api.example.com", self.prefix);
        match collection.rsplit('/').next()? {
            "customresourcedefinitions" if name == format!("doors.{group}") => {
                Some(Target::Definition { group })
            }
            _ if !namespace.starts_with(&self.prefix) => None,
            "namespaces" => Some(Target::Namespace(name)),
            "configmaps" => Some(Target::ConfigMap { namespace, name }),
            "secrets" => Some(Target::Secret { namespace, name }),
            _ => Some(Target::Gateway { group, namespace, name }),
        }
    }
}

impl Drawn {
    fn resource(&self, is_failing: bool) -> Value {
        let mut manifest = self.target.manifest();
        match &self.target {
            _ if is_failing => manifest["metadata"]["labels"] = json!({ "fails": "yes" }),
            Target::Secret { namespace, name } if self.has_own_kind && self.mode != "absent" => {
                let props = json!({ "namespace": namespace, "name": name, "mode": self.mode });
                return resource("Secret", props);
            }
            _ if self.mode == "absent" => manifest = bare(&manifest),
            _ => {}
        }
        in_mode(self.mode, object(manifest))
    }
}

fn draw_guard(rng: &mut Rng) -> Option<&'static str> {
    rng.choice([None, None, Some("protect"), Some("retain")]).unwrap()
}
