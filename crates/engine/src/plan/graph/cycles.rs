//! Dependencies that different runs stored can contradict each other, and the file.

use ekstep_host::{Code, Error};
use petgraph::algo::{DfsSpace, has_path_connecting, kosaraju_scc};
use petgraph::graph::{DiGraph, NodeIndex};

use super::{Edge, Graph, Operation, Reason};
use crate::plan::{Decision, Refusal};

/// Drops only edges that would close a cycle, and of each cycle one with the weakest reason.
pub(super) fn break_all(graph: &mut Graph, decisions: &[Decision]) -> Result<(), Refusal> {
    let count = graph.operations.len();
    let mut component = vec![0; count];
    for (number, nodes) in kosaraju_scc(&directed(count, &graph.edges)).iter().enumerate() {
        for node in nodes {
            component[node.index()] = number;
        }
    }
    let is_on_a_cycle = |edge: &mut Edge| component[edge.first] == component[edge.then];
    let mut doubtful: Vec<_> = graph.edges.extract_if(.., is_on_a_cycle).collect();
    doubtful.sort_by_key(|edge| edge.reason);

    let mut accepted = directed(count, &[]);
    let mut space = DfsSpace::new(&accepted);
    for edge in doubtful {
        let (first, then) = (NodeIndex::new(edge.first), NodeIndex::new(edge.then));
        if !has_path_connecting(&accepted, then, first, Some(&mut space)) {
            accepted.add_edge(first, then, ());
            graph.edges.push(edge);
        } else if edge.reason <= Reason::Succession {
            return Err(no_order(graph, decisions, edge));
        }
    }
    Ok(())
}

fn directed(count: usize, edges: &[Edge]) -> DiGraph<(), ()> {
    let mut graph = DiGraph::with_capacity(count, edges.len());
    for _ in 0..count {
        graph.add_node(());
    }
    for edge in edges {
        graph.add_edge(NodeIndex::new(edge.first), NodeIndex::new(edge.then), ());
    }
    graph
}

fn no_order(graph: &Graph, decisions: &[Decision], edge: Edge) -> Refusal {
    let name = |position: usize| match graph.operations[position] {
        Operation::On { resource, .. } => format!("`{}`", decisions[resource].id),
        Operation::AllApplied => "the rest of the stack".into(),
    };
    let message =
        format!("{} and {} each have to wait for the other", name(edge.first), name(edge.then));
    let hint = "a resource cannot depend on what lives in it; remove that dependency";
    Error::of(Code::InvalidProps, message).with_hint(hint).into()
}
