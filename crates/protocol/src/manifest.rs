//! What a component says about itself.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Code, Details, Diff, Export, Input, Members, Reading};

/// The result of `manifest`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Manifest {
    /// The component's name.
    #[serde(default)]
    pub name: String,
    /// The component's version.
    #[serde(default)]
    pub version: String,
    /// What the component supports beyond the protocol of 0.1.0.
    #[serde(default)]
    pub features: Vec<Feature>,
    /// The component's kinds, by name.
    pub kinds: BTreeMap<String, Kind>,
    /// Every failure code, and whether a retry can help.
    #[serde(default)]
    pub failures: BTreeMap<String, FailureInfo>,
    /// The JSON Schemas of the inputs and results, by type name. They refer to each other as
    /// `#/protocol/NAME`.
    #[serde(default)]
    pub protocol: Members,
}

impl Manifest {
    /// The manifest of a component that speaks all of this protocol.
    pub fn new(name: &str, version: &str, kinds: BTreeMap<String, Kind>) -> Self {
        let describe =
            |code: &Code| (code.to_string(), FailureInfo { transient: code.is_transient() });
        Manifest {
            name: name.into(),
            version: version.into(),
            features: vec![Feature::Facts, Feature::Search, Feature::Upgrades, Feature::DryRuns],
            kinds,
            failures: Code::ALL.iter().map(describe).collect(),
            protocol: schemas(),
        }
    }
}

/// An optional part of the protocol.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Feature {
    /// `read` returns `facts`. `diff` returns `objects`, `containers`, `leaves`, `deletes` and
    /// `mayConflict`.
    Facts,
    /// The component takes the options `ownedBy`, `release` and `roll`. Each kind has `contained`
    /// and `autoscaled`.
    Search,
    /// The component takes the options `forecast`, `rollback`, `deferRoll` and `deleting`.
    Upgrades,
    /// The component takes the options `dryRun` and `justChanged`. `diff` returns `summary`.
    DryRuns,
    /// A feature of a later component, which this host does not use.
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

impl Feature {
    /// The members that [`Feature::Facts`] adds to the results of `read` and `diff`.
    pub const MEMBERS_OF_FACTS: [&str; 6] =
        ["containers", "deletes", "facts", "leaves", "mayConflict", "objects"];
}

/// One kind of resource.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Kind {
    /// The JSON Schema of the props. The schema has no references and no unions.
    pub props: Value,
    /// The JSON Schema of the attributes.
    pub attributes: Value,
    /// The props that make up a resource's address, in order.
    pub keys: Vec<String>,
    /// Whether a resource of this kind can be another resource's `parent`.
    pub container: bool,
    /// Whether `read` can list what blocks a delete, in `holds`. True for every `container`.
    pub can_hold: bool,
    /// Whether the resources are inside a cluster. If so, `list` takes `options.cluster`.
    pub contained: bool,
    /// JSON Pointers to the fields that an autoscaler may change at any time.
    pub autoscaled: Vec<String>,
    /// The attributes that no update changes.
    pub stables: Vec<String>,
    /// JSON Pointers to the props that only a replacement can change.
    pub replace_on: Vec<String>,
    /// The default for `options.timeoutMs`.
    pub timeout_ms: u64,
    /// The requests that the kind may send.
    pub actions: Actions,
    /// For an AWS kind: the requests that it may also send to a Kubernetes cluster. Engines take a
    /// kind with such requests in `actions` for a Kubernetes kind.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kubernetes_actions: Option<Actions>,
}

impl Kind {
    /// The members of its JSON that hold [`Actions`].
    pub const MEMBERS_OF_ACTIONS: [&str; 2] = ["actions", "kubernetesActions"];

    /// Every action that a kind asks for, from its JSON. That may have lists which this type lacks.
    pub fn actions_in(kind: &Value) -> impl Iterator<Item = &str> {
        let members = Self::MEMBERS_OF_ACTIONS.iter().filter_map(|member| kind[member].as_object());
        members
            .flatten()
            .filter_map(|(_, list)| list.as_array())
            .flatten()
            .filter_map(Value::as_str)
    }

    /// Whether a cluster tries its writes during a `read`, so that `diff` needs a full one.
    pub fn has_dry_runs(&self) -> bool {
        self.actions.read.iter().any(|action| action == "kubernetes:DryRun")
    }

    /// Whether it has the prop `tags`.
    pub fn takes_tags(&self) -> bool {
        self.props["properties"].get("tags").is_some()
    }

    /// Whether it is a group of nodes, which is known by having a size.
    pub fn has_nodes(&self) -> bool {
        !self.autoscaled.is_empty()
    }

    /// The names of the props that only say how a resource is deleted. Give a `delete` the values
    /// that are declared now, and not those last applied.
    pub fn delete_props(&self) -> impl Iterator<Item = &String> {
        let props = self.props["properties"].as_object().into_iter().flatten();
        props.filter(|(_, schema)| schema["x-on-delete"] == true).map(|(name, _)| name)
    }
}

/// The cloud actions that a kind needs, such as `eks:DescribeNodegroup`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Actions {
    /// The actions that every operation may send.
    pub read: Vec<String>,
    /// The actions that `reconcile` and `delete` may also send.
    pub write: Vec<String>,
    /// The actions that `list` may also send.
    pub list: Vec<String>,
}

/// What an engine needs to know about a failure code.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FailureInfo {
    /// Whether a retry can succeed without any other change.
    pub transient: bool,
}

/// The JSON Schema of each type in this crate, by name.
pub fn schemas() -> Members {
    let mut settings = SchemaSettings::draft2020_12();
    settings.definitions_path = "/protocol".into();
    let mut generator = settings.into_generator();
    generator.subschema_for::<Manifest>();
    generator.subschema_for::<Input>();
    generator.subschema_for::<Diff>();
    generator.subschema_for::<Reading>();
    generator.subschema_for::<Export>();
    generator.subschema_for::<Code>();
    generator.subschema_for::<Details>();
    generator.take_definitions(true)
}
