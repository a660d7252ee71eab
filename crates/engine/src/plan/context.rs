//! What the decision about a resource must know of the decisions before it.

use std::sync::Arc;

use ekstep_protocol::{self as protocol, Input, ObjectId};
use serde_json::Value;

use super::{Action, Decision, Role, Work};

#[derive(Debug, Clone)]
pub(crate) struct Context {
    /// The changing resources that it depends on directly, and the changing containers, such as its
    /// cluster, that are within [`Reach`].
    upstream: Vec<Arc<Upstream>>,
    /// Whether the apply may yet change an attribute that it refers to.
    pub references_may_move: bool,
    pub role: Role,
}

#[derive(Debug)]
struct Upstream {
    told: protocol::Upstream,
    is_container: bool,
    deleted_first: Vec<ObjectId>,
}

impl Upstream {
    fn new(decision: &Decision, props: Option<&Value>, is_container_kind: bool) -> Self {
        let deleted_first: Vec<_> = decision.deleted_first().cloned().collect();
        let told = protocol::Upstream {
            kind: decision.kind.clone(),
            props: props.cloned().unwrap_or_default(),
            attributes: decision.attributes.clone().into(),
        };
        // Anything that is deleted first may hold others, as a Namespace does.
        let is_container = is_container_kind || !deleted_first.is_empty();
        Upstream { told, is_container, deleted_first }
    }

    fn foretold(decision: &Decision) -> Option<Self> {
        let Work::Foretold(props) = &decision.declared.as_ref()?.work else { return None };
        Some(Upstream::new(decision, Some(props), true))
    }
}

/// What a resource passes on to the contexts of those that depend on it.
#[derive(Debug, Clone)]
pub(super) struct Influence {
    upstream: Vec<Arc<Upstream>>,
    may_move: bool,
}

/// How far down a chain of dependencies a changing cluster is known.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    /// As far as the next changing cluster, which keeps the cost of a long chain in proportion to its
    /// length. Whatever lives in a cluster must then depend on it directly.
    NextCluster,
    /// To the end of the chain.
    End,
}

impl Context {
    /// The context during an apply, when everything before a resource has happened. Only a rollback
    /// among `decisions` is still to come.
    pub fn settled(decisions: &[Decision]) -> Self {
        let upstream = decisions.iter().filter_map(Upstream::foretold).map(Arc::new).collect();
        Context { upstream, references_may_move: false, role: Role::Final }
    }

    pub(super) fn new<'a>(dependencies: impl Iterator<Item = &'a Influence>, role: Role) -> Self {
        let mut context = Context { upstream: Vec::new(), references_may_move: false, role };
        for influence in dependencies {
            context.references_may_move |= influence.may_move;
            for upstream in &influence.upstream {
                // Only a container can come by several routes.
                let is_known = upstream.is_container
                    && context.upstream.iter().any(|known| Arc::ptr_eq(known, upstream));
                if !is_known {
                    context.upstream.push(upstream.clone());
                }
            }
        }
        context
    }

    pub fn with_role(&self, role: Role) -> Self {
        Context { role, ..self.clone() }
    }

    /// What `decision`, which was made in this context, means for its dependents.
    pub(super) fn influence(
        &self,
        decision: &Decision,
        is_container_kind: bool,
        reach: Reach,
    ) -> Influence {
        let changes = decision.action != Action::Noop || matches!(self.role, Role::Leader(_));
        let own = match changes {
            true => Some(Upstream::new(decision, decision.props(), is_container_kind)),
            false => Upstream::foretold(decision),
        };
        let hides_earlier_ones = reach == Reach::NextCluster && is_container_kind && own.is_some();
        let is_passed_on = |earlier: &&Arc<Upstream>| {
            earlier.is_container && !(hides_earlier_ones && earlier.deleted_first.is_empty())
        };
        let mut upstream = Vec::from_iter(own.map(Arc::new));
        upstream.extend(self.upstream.iter().filter(is_passed_on).cloned());
        Influence { upstream, may_move: !decision.is_idle() }
    }

    pub fn container_changes(&self) -> bool {
        self.upstream.iter().any(|it| it.is_container)
    }

    /// Whether one of these containers is deleted first, so that what lives in it goes too.
    pub fn evicts(&self, containers: &[ObjectId]) -> bool {
        let mut deleted = self.upstream.iter().flat_map(|it| &it.deleted_first);
        deleted.any(|object| containers.contains(object))
    }

    pub fn add_to(&self, input: &mut Input) {
        input.upstream = self.upstream.iter().map(|it| it.told.clone()).collect();
        input.options.interim = self.role.is_interim();
        input.options.defer_roll = self.role == Role::Laggard;
    }
}
