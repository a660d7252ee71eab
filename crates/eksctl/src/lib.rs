//! Turns an eksctl `ClusterConfig` into a stack file, with the network and the roles that eksctl
//! would have made.
//!
//! Every field that is read is marked, so that whatever no rule has taken is listed by itself.
//!
//! This crate serves the `ekstep` command and is not a stable interface.

mod access;
mod addons;
mod capabilities;
mod cluster;
mod config;
mod fargate;
mod groups;
mod karpenter;
mod network;
mod roles;
mod stack;
mod workloads;

use std::path::Path;

use ekstep_engine::draft::{Draft, literal};
use ekstep_engine::{Document, Problem};
use serde_json::json;

use crate::config::{Config, Field, Remark};
use crate::stack::{Stack, props};

/// A stack file, and how it differs from the configuration that it was made from.
pub struct Conversion {
    /// The file's text. It starts with a comment that repeats both lists.
    pub text: String,
    /// The fields that the file lacks.
    pub omissions: Vec<Problem>,
    /// The fields that it carries in another form.
    pub notes: Vec<Problem>,
}

/// What the user asks for in place of what the configuration says.
#[derive(Clone, Copy)]
pub struct Overrides<'a> {
    /// The stack's name. Default: the cluster's.
    pub stack: Option<&'a str>,
    /// Its stage.
    pub stage: Option<&'a str>,
    /// Its region.
    pub region: Option<&'a str>,
}

/// Converts the file at `path`, offline. Fails if that is no `ClusterConfig`.
pub fn convert(path: &Path, overrides: Overrides) -> Result<Conversion, Vec<Problem>> {
    let document = Document::read(path)?;
    let config = Config::new(document.to_json());
    let draft = draft(&config.root(), overrides);
    let problems = |sort: Remark| {
        let place = |(pointer, message): (String, String)| document.problem(&pointer, message);
        let mut all: Vec<_> = config.remarks(sort).into_iter().map(place).collect();
        all.sort();
        all.dedup();
        all
    };
    let faults = problems(Remark::Fault);
    let Some(mut draft) = draft.filter(|_| faults.is_empty()) else { return Err(faults) };
    config.omit_unread();
    let (omissions, notes) = (problems(Remark::Omission), problems(Remark::Note));
    draft.comment.push("Converted from an eksctl ClusterConfig.".into());
    draft
        .comment
        .push("Nodes do not get eksctl's own labels, which start with alpha.eksctl.io/.".into());
    for (title, list) in [("Not carried over:", &omissions), ("Carried in another form:", &notes)] {
        if !list.is_empty() {
            draft.comment.extend([String::new(), title.into()]);
            draft.comment.extend(list.iter().map(|it| format!("- {}: {}", it.field, it.message)));
        }
    }
    let unwritable =
        |why| vec![document.problem("", format!("it cannot be written as YAML: {why}"))];
    Ok(Conversion { text: draft.to_yaml().map_err(unwritable)?, omissions, notes })
}

fn draft(root: &Field, overrides: Overrides) -> Option<Draft> {
    let is_config = root.get("kind").text().as_deref() == Some("ClusterConfig")
        && root.get("apiVersion").text().as_deref() == Some("eksctl.io/v1alpha5");
    if !is_config {
        root.fault("expected `apiVersion: eksctl.io/v1alpha5` and `kind: ClusterConfig`");
        return None;
    }
    let metadata = root.get("metadata");
    let name = metadata.get("name").required()?;
    let own_region = metadata.get("region").text();
    let region = overrides.region.map(literal).or(own_region);

    let mut stack = Stack::new(root, name, region);
    let network = network::declare(&mut stack, root);
    cluster::declare(&mut stack, root, &network);
    let addons = addons::Addons::read(&mut stack, root);
    let nodes = groups::declare(&mut stack, root, &network, &addons);
    let profiles = fargate::declare(&mut stack, root, &network);
    addons.declare(&mut stack, &nodes, &profiles);
    workloads::declare(&mut stack, root);
    access::declare(&mut stack, root);
    capabilities::declare(&mut stack, root);
    karpenter::declare(&mut stack, root);

    let settings = props! {
        "stack": overrides.stack.map_or_else(|| stack.cluster_name.clone(), literal),
        "stage": overrides.stage.map(literal),
        "region": stack.region,
        "tags": json!(metadata.get("tags").texts_by_key()),
    };
    Some(Draft { comment: Vec::new(), settings, resources: stack.into_resources() })
}
