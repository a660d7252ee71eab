//! Searching the cloud by ownership tags, for when the state cannot be trusted to know everything.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use ekstep_host::typed::Existing;
use ekstep_host::{Code, Error};
use ekstep_protocol::{Claim, Health, Input, Options, StackStage};
use ekstep_state::{Attributes, Instance, Phase, Settings};
use futures_util::{StreamExt, stream};

use super::read::Found;
use super::{Goal, Plan, Planner, Refusal, Role, Stray};
use crate::Workspace;
use crate::kinds::{is_kubernetes, marks_of};
use crate::stack::Resource;

/// A resource that the state lacks has the names of its kind listed. Past this many, one search
/// for all of them costs less.
const MOST_SOUGHT_ALONE: usize = 32;
/// How long a kind that the stack does not use is waited for. An emulator may not have it at all.
const BRIEF_TIMEOUT_MS: u64 = 2_000;

/// What a search found.
#[derive(Clone, Default)]
pub(crate) struct Inventory {
    /// By the id in their ownership tags.
    pub(super) found: BTreeMap<String, Vec<Found>>,
    /// The kinds of which nothing can have been missed.
    pub(super) covered: BTreeSet<String>,
    /// Why something may have been missed.
    pub(super) warnings: Vec<String>,
}

/// One `list`: of a kind in one cluster, or in the whole region.
type Listing = (String, Option<String>);

impl Planner {
    /// Whether to search before anything is read. A destroy always does, because a backup can lack
    /// a resource although all that it holds still exists.
    pub(super) fn distrusts_the_state(&self, goal: Goal) -> bool {
        let snapshot = self.workspace.state.snapshot();
        let resources = self.workspace.stack.resources.iter();
        let lacking: Vec<_> =
            resources.filter(|it| snapshot.instances(&it.id).is_empty()).collect();
        goal == Goal::Destroy
            || self.workspace.options.request.prune
            || snapshot.is_incomplete
            || snapshot.resources.is_empty()
            || lacking.len() > MOST_SOUGHT_ALONE
            || lacking.iter().any(|resource| resource.moved_from.is_some())
    }

    /// Searches for the kinds that the stack uses, and for everything in the clusters that it names.
    pub(super) async fn search(&self) -> Result<Inventory, Error> {
        let used = self.kinds_in_use();
        let contained = self.client.manifest().kinds.iter().filter(|(_, kind)| kind.contained);
        // A stranger's kind that the stack does not use has no business knowing those clusters.
        let contained = contained.filter(|(name, _)| self.client.is_of_main_component(name));
        self.search_for(&used, contained.map(|(name, _)| name.clone()).collect()).await
    }

    /// The ids of those of `resources` that have an instance in the cloud which the state lacks.
    pub(crate) async fn doubles(&self, resources: &[&Resource]) -> Result<Vec<String>, Error> {
        let kinds: BTreeSet<_> = resources.iter().map(|resource| resource.kind.clone()).collect();
        let inventory = self.search_for(&kinds, BTreeSet::new()).await?;
        let snapshot = self.workspace.state.snapshot();
        let is_doubled = |id: &&String| {
            let marks = |instance| marks_of(instance, &self.client);
            let stored: Vec<_> = snapshot.instances(id).iter().map(marks).collect();
            let mut found = inventory.found.get(*id).into_iter().flatten();
            found.any(|it| !it.facts.released && !stored.contains(&marks(&it.instance)))
        };
        Ok(resources.iter().map(|resource| &resource.id).filter(is_doubled).cloned().collect())
    }

    /// What has the id of one of `resources`, although `plan` knows nothing of it.
    pub(crate) async fn made_since(
        mut self,
        plan: &Plan,
        resources: &[&Resource],
    ) -> Result<Vec<Stray>, Error> {
        let kinds = resources.iter().map(|resource| resource.kind.clone()).collect();
        self.inventory = Some(Arc::new(self.search_for(&kinds, BTreeSet::new()).await?));
        let ids: HashSet<_> = resources.iter().map(|resource| &resource.id).collect();
        let shown: HashSet<_> = plan.strays.iter().map(|it| (&it.kind, &it.address)).collect();
        let mut strays = self.strays(&plan.decisions);
        strays.retain(|it| ids.contains(&it.id) && !shown.contains(&(&it.kind, &it.address)));
        Ok(strays)
    }

    /// `further` kinds are sought only in the stack's clusters, and only briefly.
    async fn search_for(
        &self,
        used: &BTreeSet<String>,
        further: BTreeSet<String>,
    ) -> Result<Inventory, Error> {
        let mut inventory = Inventory::default();
        let can_search = |kind: &String| self.client.can_search(kind);
        let (used, unsearchable): (BTreeSet<_>, BTreeSet<_>) =
            used.iter().cloned().partition(can_search);
        if !unsearchable.is_empty() {
            let kinds = Vec::from_iter(unsearchable).join(", ");
            inventory.warnings.push(format!("the component of {kinds} cannot search for strays"));
        }
        let (used, further) = (&used, further.into_iter().filter(can_search).collect());
        let is_contained = |name: &&String| self.client.kind(name).is_ok_and(|kind| kind.contained);
        // Other teams' clusters are none of an ordinary plan's business, and may be many.
        let everywhere =
            used.iter().filter(|name| self.workspace.options.request.prune || !is_contained(name));
        let everywhere = everywhere.map(|name| (name.clone(), None)).collect();
        self.list_all(everywhere, used, &mut inventory).await?;

        let mut clusters = self.named_clusters(&inventory);
        for name in self.clusters_to_come(&inventory).await {
            clusters.remove(&name);
        }
        let remaining =
            used.union(&further).filter(is_contained).filter(|it| !inventory.covered.contains(*it));
        let in_each = |kind: &String| {
            clusters.iter().map(|it| (kind.clone(), Some(it.clone()))).collect::<Vec<_>>()
        };
        let listings = remaining.flat_map(in_each).collect();
        self.list_all(listings, used, &mut inventory).await?;
        Ok(inventory)
    }

    async fn list_all(
        &self,
        listings: Vec<Listing>,
        used: &BTreeSet<String>,
        inventory: &mut Inventory,
    ) -> Result<(), Error> {
        let list = |listing: Listing| async move {
            let listed = self.list(&listing, used.contains(&listing.0)).await;
            (listing, listed)
        };
        let mut results =
            stream::iter(listings).map(list).buffered(self.workspace.options.parallel);
        let mut missed = HashSet::new();
        while let Some(((kind, cluster), listed)) = results.next().await {
            let error = match listed {
                Ok(listed) => {
                    listed.into_iter().for_each(|existing| self.add(&kind, existing, inventory));
                    inventory.covered.insert(kind);
                    continue;
                }
                Err(error) => error,
            };
            // The reads of the resources themselves would only wait as long again.
            if error.is(Code::Unavailable) && used.contains(&kind) {
                return Err(error);
            }
            // This is how a kind says that it cannot be listed at all, which the manual explains.
            if !error.is(Code::InvalidInput) {
                let place = cluster.map(|name| format!(" in cluster {name}")).unwrap_or_default();
                inventory.warnings.push(format!(
                    "could not search for {kind}{place}, so strays and doubles may be missed: {error}"
                ));
            }
            missed.insert(kind);
        }
        inventory.covered.retain(|kind| !missed.contains(kind));
        Ok(())
    }

    async fn list(&self, (kind, cluster): &Listing, is_used: bool) -> Result<Vec<Existing>, Error> {
        let stack = &self.workspace.stack;
        let timeout_ms = if is_used { stack.longest_timeout_ms() } else { Some(BRIEF_TIMEOUT_MS) };
        let options =
            Options { cluster: cluster.clone(), timeout_ms, ..self.workspace.call_options() };
        let mut notes = self.workspace.notes_about(kind);
        let on_note = move |note| {
            if is_used {
                notes(note);
            }
        };
        let input = Input { options, ..Input::default() };
        let owner =
            StackStage { stack: stack.header.name.clone(), stage: stack.header.stage.clone() };
        self.client.search(kind, owner, input, on_note).await
    }

    fn add(&self, kind: &str, existing: Existing, inventory: &mut Inventory) {
        let Existing { attributes, address, mut facts, .. } = existing;
        let Some(owner) = facts.owner.clone().filter(|_| facts.health != Health::Deleting) else {
            return;
        };
        let instance = Instance {
            id: owner.id,
            instance_id: self.client.host().unique(),
            kind: kind.into(),
            phase: Phase::Ready,
            props: None,
            attributes: Some(Attributes::of(&attributes)),
            replaces: None,
            settings: Settings::default(),
        };
        let marks = marks_of(&instance, &self.client);
        facts.released |=
            marks.is_some_and(|it| self.workspace.state.snapshot().released.contains(&it));
        let found = Found { instance, is_recorded: false, address, facts };
        inventory.found.entry(found.instance.id.clone()).or_default().push(found);
    }

    /// Kubernetes has no list across clusters and kinds, so its objects are found only by name.
    fn kinds_in_use(&self) -> BTreeSet<String> {
        let snapshot = self.workspace.state.snapshot();
        let stored = snapshot.resources.values().flatten().map(|instance| &*instance.kind);
        let mut all: BTreeSet<_> = self.workspace.stack.kinds().chain(stored).collect();
        if let Some(rehearsal) = &self.workspace.rehearsal {
            all.retain(|kind| rehearsal.kinds.contains(*kind));
        }
        let is_in_aws = |name: &&str| self.client.kind(name).is_ok_and(|kind| !is_kubernetes(kind));
        all.into_iter().filter(is_in_aws).map(String::from).collect()
    }

    /// Those that the file names, those that the state has anything in, and those just found.
    fn named_clusters(&self, inventory: &Inventory) -> BTreeSet<String> {
        let snapshot = self.workspace.state.snapshot();
        let found = inventory.found.values().flatten().map(|found| &found.instance);
        let cluster_of = |instance: &Instance| {
            let kind =
                self.client.kind(&instance.kind).ok().filter(|it| it.container || it.contained)?;
            Some(instance.attributes.as_ref()?.get(kind.keys.first()?)?.as_str()?.to_owned())
        };
        let known = snapshot.resources.values().flatten().chain(found).filter_map(cluster_of);
        known.chain(self.workspace.stack.clusters.iter().cloned()).collect()
    }

    /// The names of the declared clusters that do not exist, and so hold nothing. The plan makes the
    /// same reads, and shares their replies.
    async fn clusters_to_come(&self, inventory: &Inventory) -> Vec<String> {
        let is_cluster = |it: &&Resource| self.client.kind(&it.kind).is_ok_and(|it| it.container);
        let is_unseen = |it: &&Resource| !inventory.found.contains_key(&it.id);
        let name_if_absent = async |resource: &Resource| {
            let props = self.props_among(resource, &HashMap::new()).ok()?;
            let fresh = self.fresh_instance(resource, &[]);
            let name = self.compare(&fresh, &props, &Role::Final).ok()?.address?;
            self.read_as_declared(resource, props, false).await.ok()?.is_none().then_some(name)
        };
        let mut names = Vec::new();
        for resource in self.workspace.stack.resources.iter().filter(is_cluster).filter(is_unseen) {
            names.extend(name_if_absent(resource).await);
        }
        names
    }

    /// For a destroy: looks up each declared resource that neither the state nor the search can know.
    pub(super) async fn find_the_rest_by_name(&mut self) -> Result<(), Refusal> {
        let Workspace { stack, state, .. } = &self.workspace;
        for resource in stack.in_order() {
            let is_known = self.has_covered(&resource.kind)
                || !state.snapshot().instances(&resource.id).is_empty();
            if is_known || !self.is_targeted(&resource.id) {
                continue;
            }
            let refuse = |mut error: Error| {
                error.message = format!("cannot tell whether it exists: {error}");
                Refusal::of(&resource.id, error)
            };
            let props = self.props_among(resource, &HashMap::new()).map_err(refuse)?;
            let found = self.read_as_declared(resource, props, true).await.map_err(refuse)?;
            // A patch counts as ours without any tag, and so proves nothing.
            let is_ours = |it: &Found| self.owner_in_this_stack(it).is_some() && self.is_ours(it);
            if let (Some(found), Some(inventory)) = (found.filter(is_ours), &mut self.inventory) {
                Arc::make_mut(inventory).found.insert(resource.id.clone(), vec![found]);
            }
        }
        Ok(())
    }

    /// What the search found under an id, and under the id that it has moved from.
    pub(super) fn found_for(&self, id: &str) -> Vec<Found> {
        let Some(inventory) = &self.inventory else { return Vec::new() };
        let old_id = self.workspace.stack.resource(id).and_then(|it| it.moved_from.as_deref());
        let mut all = Vec::new();
        for mut found in [Some(id), old_id]
            .into_iter()
            .flatten()
            .filter_map(|it| inventory.found.get(it))
            .flatten()
            .cloned()
        {
            if found.instance.id != id {
                found.instance.settings.former_id =
                    Some(std::mem::replace(&mut found.instance.id, id.into()));
                found.facts.claim = Claim::Untagged;
            }
            all.push(found);
        }
        all
    }

    /// Whether a search has found every resource of a kind.
    pub(super) fn has_covered(&self, kind: &str) -> bool {
        self.inventory.as_ref().is_some_and(|inventory| inventory.covered.contains(kind))
    }
}

impl Inventory {
    /// For an apply. What its plan found is in the state by then, so only the coverage is kept.
    pub fn covering(kinds: BTreeSet<String>) -> Self {
        Inventory { covered: kinds, ..Inventory::default() }
    }
}
