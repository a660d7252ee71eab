//! Which operations each decision takes, and the rules that order them.

use std::collections::{BTreeSet, HashMap};

use ekstep_protocol::ObjectId;

use super::{Edge, Graph, Operation, Reason, Task};
use crate::plan::{Decision, Recheck, When};

struct Builder<'a> {
    decisions: &'a [Decision],
    /// By id, the position of a resource's decision.
    positions: HashMap<&'a str, usize>,
    /// By resource and task, the position of an operation.
    operations: HashMap<(usize, Task), usize>,
    graph: Graph,
}

pub(super) fn build(decisions: &[Decision]) -> Graph {
    let positions = decisions.iter().enumerate().map(|(index, it)| (&*it.id, index)).collect();
    let mut builder =
        Builder { decisions, positions, operations: HashMap::new(), graph: Graph::default() };
    let evictions = evictions(decisions);
    for (resource, decision) in decisions.iter().enumerate().filter(|(_, it)| !it.is_idle()) {
        builder.add_tasks(resource, decision, evictions.contains_key(&resource));
    }
    builder.order_dependencies();
    builder.order_succession();
    builder.order_containers();
    builder.order_evictions(&evictions);
    builder.graph.edges.sort_by_key(|edge| (edge.first, edge.then, edge.reason));
    builder.graph.edges.dedup_by_key(|edge| (edge.first, edge.then));
    builder.graph
}

/// By resource, the resources that are deleted first and hold one of its instances.
fn evictions(decisions: &[Decision]) -> HashMap<usize, BTreeSet<usize>> {
    let mut deleted_first = HashMap::new();
    for (container, decision) in decisions.iter().enumerate() {
        deleted_first.extend(decision.deleted_first().map(|object| (object, container)));
    }
    let mut evictions = HashMap::<_, BTreeSet<_>>::new();
    for (resource, decision) in decisions.iter().enumerate() {
        let containers = decision.deletions().flat_map(|removal| &removal.facts.containers);
        for &container in containers.filter_map(|object| deleted_first.get(object)) {
            if container != resource {
                evictions.entry(resource).or_default().insert(container);
            }
        }
    }
    evictions
}

impl<'a> Builder<'a> {
    fn add_tasks(&mut self, resource: usize, decision: &Decision, is_evicted: bool) {
        let mut tasks = Vec::new();
        if is_evicted {
            tasks.push(Task::Evict);
        }
        if let Some(declared) = &decision.declared {
            tasks.push(Task::Recheck);
            // A decision that is made again may turn out to delete first.
            let deletes_first = decision.removals.iter().any(|it| it.when == When::Before);
            if deletes_first || declared.recheck != Recheck::Never {
                tasks.push(Task::DeleteFirst);
            }
            tasks.push(Task::Apply);
        }
        // Even with nothing to delete, this passes the order of deletion on along the dependencies.
        tasks.push(Task::DeleteOld);
        for &task in &tasks {
            self.operations.insert((resource, task), self.graph.operations.len());
            self.graph.operations.push(Operation::On { resource, task });
        }
        for pair in tasks.windows(2) {
            self.order((resource, pair[0]), (resource, pair[1]), Reason::SameResource);
        }
    }

    /// Does nothing unless the plan has both operations.
    fn order(&mut self, first: (usize, Task), then: (usize, Task), reason: Reason) {
        if let (Some(&first), Some(&then)) =
            (self.operations.get(&first), self.operations.get(&then))
            && first != then
        {
            self.graph.edges.push(Edge { first, then, reason });
        }
    }

    fn find<'i>(&self, ids: impl IntoIterator<Item = &'i String>) -> Vec<usize> {
        ids.into_iter().filter_map(|id| self.positions.get(id.as_str()).copied()).collect()
    }

    /// The state names what is used by the id that it had then, and it may have been renamed since.
    fn find_with_heirs(&self, ids: &[String]) -> Vec<usize> {
        let named = self.find(ids);
        let heirs = self.find(named.iter().flat_map(|&it| self.decisions[it].heirs()));
        [named, heirs].concat()
    }

    /// The resources that the file makes this one depend on.
    fn dependencies(&self, resource: usize) -> Vec<usize> {
        self.find(&self.decisions[resource].depends_on)
    }

    fn order_dependencies(&mut self) {
        for (resource, decision) in self.decisions.iter().enumerate() {
            for dependency in self.dependencies(resource) {
                self.order(
                    (dependency, Task::Apply),
                    (resource, Task::Recheck),
                    Reason::Dependency,
                );
                self.delete_before(resource, dependency, Reason::Declared);
            }
            for used in self.find_with_heirs(&decision.uses.current) {
                self.delete_before(resource, used, Reason::Used);
            }
            for used in self.find_with_heirs(&decision.uses.spare) {
                self.delete_before(resource, used, Reason::UsedBySpare);
            }
        }
    }

    fn delete_before(&mut self, user: usize, used: usize, reason: Reason) {
        for task in [Task::Evict, Task::DeleteOld] {
            self.order((user, task), (used, task), reason);
        }
    }

    /// A resource that left the file may only have been renamed, or have given its job to one of
    /// another kind. Nothing says to which, so it waits for all of them.
    fn order_succession(&mut self) {
        let all_applied = self.graph.operations.len();
        let mut edges = Vec::new();
        let mut is_awaited = false;
        for (position, operation) in self.graph.operations.iter().enumerate() {
            let Operation::On { resource, task } = *operation else { continue };
            let decision = &self.decisions[resource];
            let makes_way = decision.declared.is_none() || !decision.handovers.is_empty();
            let (first, then) = match task {
                Task::Apply => (position, all_applied),
                Task::DeleteOld if makes_way => (all_applied, position),
                _ => continue,
            };
            is_awaited |= first == all_applied;
            edges.push(Edge { first, then, reason: Reason::Succession });
        }
        if is_awaited {
            self.graph.operations.push(Operation::AllApplied);
            self.graph.edges.append(&mut edges);
        }
    }

    /// This holds even if the file names the container by a literal, or no longer names it at all.
    fn order_containers(&mut self) {
        let mut owners = HashMap::<&ObjectId, BTreeSet<usize>>::new();
        for (resource, decision) in self.decisions.iter().enumerate() {
            let old = decision.deletions().flat_map(|removal| &removal.facts.objects);
            // A decision that is made again may give up the instance that it now keeps.
            let kept = decision.declared.iter().filter(|it| it.exists).flat_map(|it| &it.objects);
            for object in old.chain(kept) {
                owners.entry(object).or_default().insert(resource);
            }
        }
        for (resource, decision) in self.decisions.iter().enumerate() {
            let old = decision.deletions().flat_map(|removal| &removal.facts.containers);
            let kept = decision.declared.iter().filter(|it| it.exists);
            let kept = kept.flat_map(|it| it.containers.iter().chain(&it.leaves));
            for &container in old.chain(kept).filter_map(|object| owners.get(object)).flatten() {
                self.delete_before(resource, container, Reason::Container);
            }
        }
    }

    /// Nothing is evicted until the container's successor has passed its last checks.
    fn order_evictions(&mut self, evictions: &HashMap<usize, BTreeSet<usize>>) {
        let mut containers = BTreeSet::new();
        for (&resource, holders) in evictions {
            for &container in holders {
                let evict = (resource, Task::Evict);
                // A container that is evicted itself is rechecked only after the outer one is made.
                if !evictions.contains_key(&container) {
                    self.order((container, Task::Recheck), evict, Reason::Container);
                    containers.insert(container);
                }
                self.order(evict, (container, Task::DeleteFirst), Reason::Container);
            }
        }
        if containers.is_empty() {
            return;
        }
        let dependents = self.dependents();
        for container in containers {
            for prerequisite in self.prerequisites(container, &dependents) {
                let recheck = (container, Task::Recheck);
                self.order((prerequisite, Task::Apply), recheck, Reason::Prerequisite);
            }
        }
    }

    fn dependents(&self) -> Vec<Vec<usize>> {
        let mut dependents = vec![Vec::new(); self.decisions.len()];
        for resource in 0..self.decisions.len() {
            for dependency in self.dependencies(resource) {
                dependents[dependency].push(resource);
            }
        }
        dependents
    }

    /// What the container's dependents need and could have without it, such as a launch template.
    fn prerequisites(&self, container: usize, dependents: &[Vec<usize>]) -> BTreeSet<usize> {
        let mut inside = BTreeSet::from([container]);
        let mut unvisited = vec![container];
        while let Some(resource) = unvisited.pop() {
            unvisited.extend(dependents[resource].iter().filter(|&&it| inside.insert(it)));
        }
        let needed = inside.iter().flat_map(|&resource| self.dependencies(resource));
        needed.filter(|dependency| !inside.contains(dependency)).collect()
    }
}
