//! Which resources depend on which: a working order, and the cycles that prevent one.

use std::collections::{BTreeSet, HashMap, HashSet};

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use super::problem::Findings;
use super::{Resource, Stack};

/// A resource that lives in another of the same stack, such as a node group in its cluster.
pub(super) struct Containment {
    /// The position of the resource in the stack.
    pub inner: usize,
    /// The id of its container.
    pub container: String,
}

/// Completes each `depends_on` with the resources referred to, and drops the ids that lead nowhere.
pub(super) fn add_references(stack: &mut Stack) {
    for resource in &mut stack.resources {
        let referred = resource.props.referred_ids().cloned();
        let all: BTreeSet<_> = resource.settings.depends_on.drain(..).chain(referred).collect();
        resource.settings.depends_on =
            all.into_iter().filter(|id| stack.index.contains_key(id)).collect();
    }
}

/// Makes each resource depend on its container, even if it names that by a literal.
pub(super) fn add_containers(stack: &mut Stack, containments: Vec<Containment>) {
    for Containment { inner, container } in containments {
        let depends_on = &mut stack.resources[inner].settings.depends_on;
        if !depends_on.contains(&container) {
            depends_on.push(container);
        }
    }
}

/// Does the same where that makes no cycle. The user has not asked for this order, so one that the
/// file spells out wins.
pub(super) fn add_homes(stack: &mut Stack, mut homes: Vec<Containment>) {
    let edge = |home: &Containment| (home.inner, stack.index[&home.container]);
    let all = edges(stack).into_iter().chain(homes.iter().map(edge)).collect();
    let mut group_of = vec![0; stack.resources.len()];
    for (number, group) in strongly_connected(stack, all).into_iter().enumerate() {
        group.into_iter().for_each(|node| group_of[node.index()] = number);
    }
    homes.retain(|home| group_of[edge(home).0] != group_of[edge(home).1]);
    add_containers(stack, homes);
}

/// Lists each resource's dependents, in the order of the file.
pub(super) fn add_dependents(stack: &mut Stack) {
    for (dependent, dependency) in edges(stack) {
        let id = stack.resources[dependent].id.clone();
        stack.resources[dependency].dependents.push(id);
    }
}

/// The positions of all resources, each after those it depends on as far as cycles allow.
pub(super) fn in_order(stack: &Stack) -> impl Iterator<Item = usize> {
    strongly_connected(stack, edges(stack)).into_iter().flatten().map(NodeIndex::index)
}

/// The same in batches of at most `size`, within which no resource depends on another.
pub(super) fn in_batches(stack: &Stack, size: usize) -> Vec<Vec<usize>> {
    let mut batches: Vec<Vec<usize>> = Vec::new();
    let mut batch_of = vec![None; stack.resources.len()];
    for position in in_order(stack) {
        let last = batches.len().checked_sub(1);
        let must_wait = dependencies(stack, position).any(|other| batch_of[other] == last);
        match batches.last_mut() {
            Some(batch) if batch.len() < size && !must_wait => batch.push(position),
            _ => batches.push(vec![position]),
        }
        batch_of[position] = Some(batches.len() - 1);
    }
    batches
}

/// Reports one cycle for each group of resources that depend on each other.
pub(super) fn check_cycles(stack: &Stack, findings: &mut Findings) {
    for group in strongly_connected(stack, edges(stack)) {
        let members = group.into_iter().map(NodeIndex::index).collect();
        let Some(cycle) = cycle_among(stack, &members) else { continue };
        let ids: Vec<_> = cycle.iter().chain(&cycle[..1]).map(|it| it.id.as_str()).collect();
        let message = format!("dependency cycle: {}", ids.join(" -> "));
        findings.problems.push(cycle[0].problem(&stack.file, "", message));
    }
}

/// Follows dependencies within a strongly connected group until one comes round again. Gives
/// nothing for a lone resource that does not depend on itself.
fn cycle_among<'a>(stack: &'a Stack, members: &HashSet<usize>) -> Option<Vec<&'a Resource>> {
    let mut path = Vec::new();
    let mut step_of = HashMap::new();
    let mut current = *members.iter().min()?;
    while !step_of.contains_key(&current) {
        step_of.insert(current, path.len());
        path.push(&stack.resources[current]);
        current = dependencies(stack, current).find(|next| members.contains(next))?;
    }
    Some(path.split_off(step_of[&current]))
}

/// The groups come with dependencies first. Kosaraju's algorithm does not recurse, which matters
/// because a chain of dependencies may be as long as the stack.
fn strongly_connected(stack: &Stack, edges: Vec<(usize, usize)>) -> Vec<Vec<NodeIndex>> {
    let mut graph = DiGraph::<(), ()>::new();
    let nodes: Vec<_> = stack.resources.iter().map(|_| graph.add_node(())).collect();
    for (dependent, dependency) in edges {
        graph.add_edge(nodes[dependent], nodes[dependency], ());
    }
    kosaraju_scc(&graph)
}

/// The position of each resource with that of each of its dependencies.
fn edges(stack: &Stack) -> Vec<(usize, usize)> {
    let from = |dependent| dependencies(stack, dependent).map(move |it| (dependent, it));
    (0..stack.resources.len()).flat_map(from).collect()
}

fn dependencies(stack: &Stack, position: usize) -> impl Iterator<Item = usize> {
    stack.resources[position].settings.depends_on.iter().map(|id| stack.index[id])
}
