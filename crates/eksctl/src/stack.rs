//! The resources so far, and what all parts of the conversion need to know.

use std::collections::BTreeMap;

use ekstep_engine::draft::{DraftResource, Ids};
use ekstep_host::Aws;
use serde_json::Value;

use crate::config::Field;

pub(crate) const CLUSTER: &str = "Cluster";
pub(crate) const CLUSTER_NAME: &str = "${Cluster.name}";

pub(crate) type Props = Vec<(String, Value)>;

/// Props in the order in which they are written, without those that hold nothing.
macro_rules! props {
    ($($key:literal: $value:expr),* $(,)?) => {
        $crate::stack::pruned([$(($key, serde_json::json!($value))),*])
    };
}
pub(crate) use props;

pub(crate) struct Stack {
    pub cluster_name: String,
    pub region: Option<String>,
    pub has_auto_mode: bool,
    pub has_oidc: bool,
    pub has_ipv6: bool,
    /// Whether the cluster is to have no way to or from the internet.
    pub is_private: bool,
    /// The ARN of each well-known policy that has been declared, by its name.
    pub policies: BTreeMap<&'static str, String>,
    ids: Ids,
    resources: Vec<DraftResource>,
}

/// A resource that has been declared.
#[derive(Clone)]
pub(crate) struct Id(String);

impl Id {
    /// A reference to one of its attributes.
    pub fn attribute(&self, path: &str) -> String {
        format!("${{{}.{path}}}", self.0)
    }
}

impl Stack {
    pub fn new(root: &Field, cluster_name: String, region: Option<String>) -> Self {
        let family = root.get("kubernetesNetworkConfig").get("ipFamily").one_of(&["IPv4", "IPv6"]);
        Stack {
            cluster_name,
            region,
            has_auto_mode: root.get("autoModeConfig").get("enabled").is_on(),
            has_oidc: root.get("iam").get("withOIDC").is_on(),
            has_ipv6: family == Some("IPv6"),
            is_private: root.get("privateCluster").get("enabled").is_on(),
            policies: BTreeMap::new(),
            ids: Ids::default(),
            resources: Vec::new(),
        }
    }

    pub fn partition(&self) -> &'static str {
        Aws::partition_of(self.region.as_deref().unwrap_or_default())
    }

    /// The ARN of one of AWS's managed policies.
    pub fn aws_policy(&self, name: &str) -> String {
        format!("arn:{}:iam::aws:policy/{name}", self.partition())
    }

    /// An id for a resource that others must name before it is declared.
    pub fn reserve(&mut self, title: &str) -> Id {
        Id(self.ids.fresh(title))
    }

    pub fn declare(&mut self, title: &str, kind: &str, props: Props) -> Id {
        let id = self.reserve(title);
        self.declare_as(&id, kind, &[], props);
        id
    }

    pub fn declare_after(&mut self, title: &str, kind: &str, after: &[Id], props: Props) -> Id {
        let id = self.reserve(title);
        self.declare_as(&id, kind, after, props);
        id
    }

    pub fn declare_as(&mut self, id: &Id, kind: &str, after: &[Id], props: Props) {
        let depends_on = after.iter().map(|it| it.0.clone()).collect();
        self.resources.push(DraftResource {
            id: id.0.clone(),
            kind: kind.into(),
            depends_on,
            props,
        });
    }

    pub fn into_resources(self) -> Vec<DraftResource> {
        self.resources
    }
}

pub(crate) fn pruned<const N: usize>(props: [(&str, Value); N]) -> Props {
    props.into_iter().filter_map(|(key, value)| Some((key.to_owned(), prune(value)?))).collect()
}

/// An empty list stays, because it can mean something else than none, as for Auto Mode's pools.
fn prune(value: Value) -> Option<Value> {
    match value {
        Value::Null => None,
        Value::Array(items) => Some(items.into_iter().filter_map(prune).collect()),
        Value::Object(members) => {
            let kept = members.into_iter().filter_map(|(key, member)| Some((key, prune(member)?)));
            Some(Value::Object(kept.collect()))
                .filter(|it| *it != Value::Object(Default::default()))
        }
        scalar => Some(scalar),
    }
}

/// For a list that is to be left out while it is empty.
pub(crate) fn unless_empty<T>(list: impl IntoIterator<Item = T>) -> Option<Vec<T>> {
    Some(Vec::from_iter(list)).filter(|list| !list.is_empty())
}
