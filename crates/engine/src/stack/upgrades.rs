//! The `upgrades` block of a stack file, which says at what pace nodes are replaced.

use std::collections::BTreeSet;

use ekstep_host::typed::Client;
use ekstep_protocol::Kind;
use serde::{Deserialize, Serialize};

use super::Stack;
use super::expand::Expanded;
use super::fields::{expected, parse_duration_ms};
use super::problem::Findings;

const KEYS: &[&str] = &["pause", "canary", "rollNodes"];
const AT: &str = "/upgrades";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Upgrades {
    pub pause: Option<Pause>,
    /// The ids of the groups whose nodes are replaced in a wave before the others'.
    pub canaries: BTreeSet<String>,
    pub roll_nodes: RollNodes,
}

/// What an apply does between one wave and a next that replaces nodes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Pause {
    /// It stops, and the next apply carries on.
    Manual,
    /// It waits for this many milliseconds.
    For(u64),
}

/// How often nodes are replaced in an upgrade by several minors.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum RollNodes {
    #[default]
    EachMinor,
    /// At the end, and before that only where the skew rules demand it.
    Once,
}

impl Upgrades {
    /// Whether nodes move in waves of their own, apart from the control plane.
    pub fn are_paced(&self) -> bool {
        self.pause.is_some() || !self.canaries.is_empty()
    }

    pub(super) fn read(
        stack: &Stack,
        expanded: &Expanded,
        client: &Client,
        findings: &mut Findings,
    ) -> Self {
        let Some(node) = findings.mapping(&expanded.root, "", "upgrades") else {
            return Upgrades::default();
        };
        findings.check_keys(node, AT, KEYS);
        let mut names = findings.list(node, AT, "canary");
        // A stage may do without the group, or without all the items of its loop.
        names.retain(|name| {
            !expanded.switched_off.contains(name)
                && !expanded.unrolled.get(name).is_some_and(|items| items.is_empty())
        });
        let canaries = canaries(&names, stack, client).unwrap_or_else(|message| {
            let place = node.get("canary").map_or(node.place, |entry| entry.place);
            findings.refuse("/upgrades/canary", place, message);
            BTreeSet::new()
        });
        Upgrades {
            pause: findings.parsed(node, AT, "pause", parse_pause).flatten(),
            canaries,
            roll_nodes: findings
                .parsed(node, AT, "rollNodes", parse_roll_nodes)
                .unwrap_or_default(),
        }
    }
}

fn canaries(names: &[String], stack: &Stack, client: &Client) -> Result<BTreeSet<String>, String> {
    let ids = stack.ids_named(names, &[]).map_err(|error| error.message)?;
    // An unknown kind is reported where it is written.
    let lacks_nodes = |kind: &str| client.kind(kind).is_ok_and(|kind| !Kind::has_nodes(kind));
    match ids.iter().filter_map(|id| stack.resource(id)).find(|it| lacks_nodes(&it.kind)) {
        Some(other) => {
            Err(format!("a canary is a group of nodes, and `{}` is {}", other.id, other.kind))
        }
        None => Ok(ids),
    }
}

fn parse_pause(text: &str) -> Result<Option<Pause>, String> {
    match text {
        "none" => Ok(None),
        "manual" => Ok(Some(Pause::Manual)),
        _ => parse_duration_ms(text).map(|ms| Some(Pause::For(ms))).ok_or_else(|| {
            expected("none, manual, or a duration such as 30m, from 1s to 48h", text)
        }),
    }
}

fn parse_roll_nodes(text: &str) -> Result<RollNodes, String> {
    match text {
        "eachMinor" => Ok(RollNodes::EachMinor),
        "once" => Ok(RollNodes::Once),
        _ => Err(expected("eachMinor or once", text)),
    }
}
