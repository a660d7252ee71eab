//! Moving the pods off a group's nodes before the group is deleted.
//!
//! EKS drains a group that is being deleted too, but ends its nodes after a while whatever their pods'
//! disruption budgets say. Here the group is deleted only once its nodes are empty.

mod budgets;
mod cluster;
mod pods;

use ekstep_machine::try_join_all;
use ekstep_resource::call::{Call, duration};
use ekstep_resource::context::Context;
use ekstep_resource::error::{Code, Error, Result};
use ekstep_resource::input::Input;
use ekstep_resource::kubernetes::Connection;
use ekstep_resource::props::Problems;
use schemars::JsonSchema;
use serde::Deserialize;

use self::cluster::{Cluster, Eviction, Node};
use self::pods::{Pod, Sorted};
use super::model::Props;
use super::{Attributes, Nodegroup};
use crate::MINUTE_MS;
use crate::object::{Object, Status};
use crate::target::Target;

/// How long a budget may hold one node up by default. EKS allows as long in a roll.
const PATIENCE_MS: u64 = 15 * MINUTE_MS;
/// A pod that is still there this long after its grace period is on a node that no longer answers.
const OVERDUE_MS: u64 = MINUTE_MS;
/// An autoscaler may add nodes meanwhile. After this many rounds it is taken not to stop.
const MOST_ROUNDS: usize = 5;
/// More would bury the first.
const MOST_NAMED: usize = 20;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Drain {
    /// The name of an entry under the stack's `clusters`, or such an entry itself.
    #[schemars(extend("x-connection" = true))]
    cluster: Connection,
    /// Also evicts pods that have an emptyDir volume, whose data is lost. Default: false.
    delete_empty_dir_data: Option<bool>,
    /// Also evicts pods that no controller will make again. It overrides no budget. Default: false.
    force: Option<bool>,
}

impl Drain {
    pub(super) fn check(&self, cluster_name: &str, problems: &mut Problems) {
        self.cluster.check("/drain/cluster", problems);
        let is_own = self.cluster.eks.as_ref().is_none_or(|name| name == cluster_name);
        let fits = is_own || !problems.can_judge("/clusterName");
        problems.require(
            fits,
            "/drain/cluster/eks",
            "this must be the cluster that the group is in",
        );
    }
}

pub(super) async fn drain_and_delete(
    cx: &Context<'_, Nodegroup>,
    settings: &Drain,
    seen: Object<Nodegroup>,
) -> Result<()> {
    let target = Target::new(cx);
    // During a roll, EKS itself cordons nodes and starts new ones.
    let seen = match seen.status() {
        Status::Deleting => return target.delete(seen).await,
        Status::Updating => target.rest(seen).await?,
        _ => seen,
    };
    let group = seen.attributes.clone();
    let stays = |error: Error| {
        let code = error.code;
        error.within(code, &format!("{} was not drained, and stays", cx.title()))
    };
    let cluster = Cluster::reach(cx.io, &settings.cluster, &group).await.map_err(stays)?;
    let result = match drain(cx.call, &cluster, settings, &group).await {
        Ok(()) => target.delete(seen).await,
        Err(error) => Err(stays(error)),
    };
    // After a timeout, EKS is still deleting the group.
    if result.as_ref().is_err_and(|error| error.code != Code::TimedOut) {
        cluster.uncordon_or_warn().await;
    }
    result
}

/// Uncordons the nodes of a group that stays after all, although a run had begun to drain it.
pub(super) async fn call_off(call: &Call, input: &Input<Nodegroup>, group: &Attributes) {
    let Some(settings) = input.applied().drain.as_ref().or(input.props.drain.as_ref()) else {
        return;
    };
    Cluster::at(&call.io, &settings.cluster, group).uncordon_or_warn().await;
}

async fn drain(
    call: &Call,
    cluster: &Cluster<'_>,
    settings: &Drain,
    group: &Attributes,
) -> Result<()> {
    let mut drained = Vec::new();
    for _ in 0..MOST_ROUNDS {
        let mut nodes = cluster.nodes().await?;
        nodes.retain(|node| !drained.iter().any(|name| name == node.name()));
        if nodes.is_empty() {
            if drained.is_empty() {
                warn_of_unseen_nodes(call, group);
            }
            return Ok(());
        }
        // A drain that could never finish should not begin.
        Sorted::on(cluster, &nodes, settings).await?.into_evictable()?;
        // All are cordoned first, or a pod could move to a node that is drained next.
        try_join_all(nodes.iter().map(|node| cluster.cordon(node))).await?;
        let total = drained.len() + nodes.len();
        for node in &nodes {
            call.io.progress(format!("draining, {} of {total} nodes", drained.len()));
            empty(call, cluster, settings, node).await?;
            drained.push(node.name().to_owned());
        }
    }
    Err(Error::new(Code::DeleteFailed, "new nodes keep joining it")
        .hint("stop the autoscaler from growing this group, then run again"))
}

/// Evicts the pods of one node, and waits until they have gone.
async fn empty(call: &Call, cluster: &Cluster<'_>, settings: &Drain, node: &Node) -> Result<()> {
    let patience_ms = call.options.timeout_ms.unwrap_or(PATIENCE_MS);
    let (mut pace, started_ms) = (call.wait(), call.io.elapsed_ms());
    let mut last_eviction_ms = started_ms;
    loop {
        let pods =
            Sorted::on(cluster, std::slice::from_ref(node), settings).await?.into_evictable()?;
        let (leaving, staying): (Vec<_>, Vec<_>) =
            pods.iter().partition(|pod| pod.is_terminating());
        let mut refusals = Vec::new();
        for (pod, eviction) in
            staying.iter().zip(try_join_all(staying.iter().map(|it| cluster.evict(it))).await?)
        {
            match eviction {
                Eviction::Granted => last_eviction_ms = call.io.elapsed_ms(),
                Eviction::Refused(why) => {
                    refusals.push(format!("pod {pod} could not be evicted: {why}"))
                }
            }
        }
        let waited_ms = call.io.elapsed_ms() - last_eviction_ms;
        let is_overdue = |pod: &&Pod| waited_ms >= pod.grace_ms().saturating_add(OVERDUE_MS);
        if staying.is_empty() && leaving.iter().all(is_overdue) {
            for pod in leaving {
                call.io.warn(format!(
                    "pod {pod} has outlasted its grace period, and ends with its node"
                ));
            }
            return Ok(());
        }
        let has_held_out = !refusals.is_empty() && call.io.elapsed_ms() - started_ms >= patience_ms;
        if !has_held_out && pace.pause().await {
            continue;
        }
        if refusals.is_empty() {
            let message = format!(
                "the pods on {} are still ending after {}",
                node.name(),
                duration(call.timeout_ms())
            );
            return Err(
                Error::new(Code::DeleteFailed, message).hint("run again, or raise `timeout`")
            );
        }
        return Err(obstacles(
            &format!("a disruption budget has held out for {}", duration(patience_ms)),
            refusals,
        )
        .hint(
            "give those pods' workloads room elsewhere, or relax their budgets, then run again",
        ));
    }
}

fn obstacles(opening: &str, lines: Vec<String>) -> Error {
    Error::new(Code::DeleteFailed, format!("{opening}\n{}", first_few(lines).join("\n")))
}

fn first_few(mut lines: Vec<String>) -> Vec<String> {
    if lines.len() > MOST_NAMED {
        let more = lines.len() - MOST_NAMED;
        lines.truncate(MOST_NAMED);
        lines.push(format!("and {more} more"));
    }
    lines
}

fn warn_of_unseen_nodes(call: &Call, group: &Attributes) {
    if group.size() > 0 && !group.status.has_failed() {
        call.io.warn(format!(
            "the cluster shows none of its {}, so nothing is drained",
            group.nodes()
        ));
    }
}

/// For a plan: warns of what would stop the drain.
pub(super) async fn warn_of_delete(call: &Call, props: &Props, group: &Attributes) {
    let Some(settings) = props.drain.as_ref().filter(|_| group.status != Status::Deleting) else {
        return;
    };
    let look = async {
        let cluster = Cluster::reach(&call.io, &settings.cluster, group).await?;
        let nodes = cluster.nodes().await?;
        if nodes.is_empty() {
            warn_of_unseen_nodes(call, group);
        }
        let Sorted { evictable, refusals } = Sorted::on(&cluster, &nodes, settings).await?;
        Ok([refusals, budgets::in_the_way(&cluster, &evictable).await?].concat())
    };
    warn(call, "the drain", look.await);
}

/// For a plan: warns of the budgets that would stop EKS from replacing the nodes.
pub(super) async fn warn_of_roll(call: &Call, props: &Props, group: &Attributes) {
    let Some(settings) = props.drain.as_ref().filter(|_| props.force_update != Some(true)) else {
        return;
    };
    // EKS evicts pods with local data, and those with no controller, without being asked to.
    let as_eks_does = Drain {
        cluster: settings.cluster.clone(),
        delete_empty_dir_data: Some(true),
        force: Some(true),
    };
    let look = async {
        let cluster = Cluster::reach(&call.io, &settings.cluster, group).await?;
        let sorted = Sorted::on(&cluster, &cluster.nodes().await?, &as_eks_does).await?;
        budgets::in_the_way(&cluster, &sorted.evictable).await
    };
    warn(call, "the roll", look.await);
}

fn warn(call: &Call, work: &str, obstacles: Result<Vec<String>>) {
    match obstacles {
        Ok(lines) => {
            for line in first_few(lines) {
                call.io.warn(format!("as things stand, {work} would fail: {line}"));
            }
        }
        Err(error) => {
            call.io.warn(format!("cannot tell what would block {work}: {}", error.message))
        }
    }
}
