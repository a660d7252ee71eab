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

/// How long a budget may refuse every eviction from a node by default. EKS allows as long in a roll.
const PATIENCE_MS: u64 = 15 * MINUTE_MS;
/// A pod that is still there this long after its grace period is on a node that no longer answers.
const OVERDUE_MS: u64 = MINUTE_MS;
/// Nodes and pods may arrive during a drain. After this many rounds they are taken not to stop.
const MOST_ROUNDS: usize = 5;
/// More would bury the first.
const MOST_NAMED: usize = 20;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Drain {
    /// The cluster to connect to: a name from the stack's `clusters`, or a mapping of the same
    /// form.
    #[schemars(extend("x-connection" = true))]
    cluster: Connection,
    /// Also evicts pods that have an emptyDir volume, whose data is lost. Default: false.
    delete_empty_dir_data: Option<bool>,
    /// Also evicts pods that no controller will create again. Disruption budgets still apply.
    /// Default: false.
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
    let mut drain = Draining { call, cluster, settings, overdue: Vec::new() };
    let mut nodes = nodes_of(call, cluster, settings, group).await?;
    // A drain that could never finish should not begin.
    let mut pods = drain.pods_on(&nodes).await?;
    for _ in 0..MOST_ROUNDS {
        // All are cordoned first, or a pod could move to a node that is drained next.
        try_join_all(nodes.iter().map(|node| cluster.cordon(node))).await?;
        for (done, node) in nodes.iter().enumerate() {
            call.io.progress(format!("draining, {done} of {} nodes", nodes.len()));
            drain.empty(node).await?;
        }
        // A node may have joined meanwhile, and a pod may tolerate the cordon.
        nodes = cluster.nodes().await?.unwrap_or_default();
        pods = drain.pods_on(&nodes).await?;
        if pods.is_empty() && nodes.iter().all(Node::is_cordoned) {
            return Ok(());
        }
    }
    Err(obstacles("new nodes or pods keep arriving", pods.iter().map(|pod| format!("pod {pod}")).collect())
        .hint("stop the autoscaler from growing this group, and move pods that tolerate a cordon; then run again"))
}

/// Fails if a context shows none of the nodes of a healthy group, since it then leads elsewhere.
async fn nodes_of(
    call: &Call,
    cluster: &Cluster<'_>,
    settings: &Drain,
    group: &Attributes,
) -> Result<Vec<Node>> {
    let listed = cluster.nodes().await?;
    if listed.as_ref().is_none_or(Vec::is_empty) && group.size() > 0 && !group.status.has_failed() {
        let unseen = format!("the cluster shows none of its {}", group.nodes());
        if listed.is_some() && settings.cluster.context.is_some() {
            return Err(Error::new(Code::WrongCluster, unseen).hint(
                "check where the context leads; if the group has no nodes, take `drain` out",
            ));
        }
        call.io.warn(format!("{unseen}, so nothing is drained"));
    }
    Ok(listed.unwrap_or_default())
}

/// A drain in progress.
struct Draining<'a> {
    call: &'a Call,
    cluster: &'a Cluster<'a>,
    settings: &'a Drain,
    /// The uids of the evicted pods that are no longer waited for.
    overdue: Vec<String>,
}

/// A point in a call, by both of its measures of time.
struct Moment {
    elapsed_ms: u64,
    slept_ms: u64,
}

impl Moment {
    fn now(call: &Call) -> Self {
        Moment { elapsed_ms: call.io.elapsed_ms(), slept_ms: call.io.slept_ms() }
    }
}

impl Draining<'_> {
    /// The pods that have yet to go. Fails if one of them may not be evicted.
    async fn pods_on(&self, nodes: &[Node]) -> Result<Vec<Pod>> {
        let mut pods = Sorted::on(self.cluster, nodes, self.settings).await?.into_evictable()?;
        pods.retain(|pod| !self.overdue.contains(&pod.metadata.uid));
        Ok(pods)
    }

    /// Evicts the pods of one node, and waits until they have gone.
    async fn empty(&mut self, node: &Node) -> Result<()> {
        let (call, cluster) = (self.call, self.cluster);
        let patience_ms = call.options.timeout_ms.unwrap_or(PATIENCE_MS);
        let (mut pace, mut last_eviction) = (call.wait(), Moment::now(call));
        let mut pods = self.pods_on(std::slice::from_ref(node)).await?;
        // A pod that arrives from now on is left to the next round, so that none comes back for ever.
        let uids: Vec<_> = pods.iter().map(|pod| pod.metadata.uid.clone()).collect();
        loop {
            let (leaving, staying): (Vec<_>, Vec<_>) =
                pods.iter().partition(|pod| pod.is_terminating());
            let evictions = try_join_all(staying.iter().map(|pod| cluster.evict(pod))).await?;
            let mut refusals = Vec::new();
            for (pod, eviction) in staying.iter().zip(evictions) {
                match eviction {
                    Eviction::Granted => last_eviction = Moment::now(call),
                    Eviction::Moot => {}
                    Eviction::Refused(why) => {
                        refusals.push(format!("pod {pod} could not be evicted: {why}"))
                    }
                }
            }
            let waited_ms = call.io.elapsed_ms() - last_eviction.elapsed_ms;
            // A clock that jumps ahead must not cut a grace period short.
            let slept_ms = call.io.slept_ms() - last_eviction.slept_ms;
            let is_overdue = |pod: &&Pod| slept_ms >= pod.grace_ms().saturating_add(OVERDUE_MS);
            if staying.is_empty() && leaving.iter().all(is_overdue) {
                for pod in leaving {
                    call.io.warn(format!(
                        "pod {pod} has outlasted its grace period, and ends with its node"
                    ));
                    self.overdue.push(pod.metadata.uid.clone());
                }
                return Ok(());
            }
            if !refusals.is_empty() && waited_ms >= patience_ms {
                let opening =
                    format!("a disruption budget has held out for {}", duration(patience_ms));
                return Err(obstacles(&opening, refusals)
                    .hint("give those pods' workloads room elsewhere, or relax their budgets, then run again"));
            }
            if !pace.pause().await {
                refusals.extend(leaving.iter().map(|pod| format!("pod {pod} is still ending")));
                let opening =
                    format!("{} is not empty after {}", node.name(), duration(call.timeout_ms()));
                return Err(obstacles(&opening, refusals).hint("run again, or raise `timeout`"));
            }
            pods = self.pods_on(std::slice::from_ref(node)).await?;
            pods.retain(|pod| uids.contains(&pod.metadata.uid));
        }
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

/// For a plan: warns of what would stop the drain.
pub(super) async fn warn_of_delete(call: &Call, props: &Props, group: &Attributes) {
    let Some(settings) = props.drain.as_ref().filter(|_| group.status != Status::Deleting) else {
        return;
    };
    let look = async {
        let cluster = Cluster::reach(&call.io, &settings.cluster, group).await?;
        let nodes = nodes_of(call, &cluster, settings, group).await?;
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
        let sorted =
            Sorted::on(&cluster, &cluster.nodes().await?.unwrap_or_default(), &as_eks_does).await?;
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
        Err(error) if error.code == Code::WrongCluster => {
            call.io.warn(format!("`drain` would fail: {}", error.message))
        }
        Err(error) => {
            call.io.warn(format!("cannot tell what would block {work}: {}", error.message))
        }
    }
}
