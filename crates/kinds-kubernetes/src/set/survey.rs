//! Finding the objects of a set, and noting what each needs.

use std::collections::{BTreeMap, BTreeSet};

use ekstep_machine::{join_all, try_join_all};
use ekstep_resource::call::Call;
use ekstep_resource::error::{Error, Result};
use ekstep_resource::input::Input;
use ekstep_resource::operation::Verb;

use super::Manifests;
use super::documents::Placed;
use super::model::{Attributes, Ledger, Member, Note, Props, Stranger, Trouble};
use super::order::{Stage, batches};
use crate::apply::{Before, Trial, changes, drops_load_balancer, is_past_checking};
use crate::cluster::{Api, Cluster, Discovery, Live, Reference, access, connect, no_cluster};

/// One failure tells of at most this many objects.
const MOST_REFUSALS: usize = 10;

/// One call about a set whose cluster has been reached.
pub struct Set<'a> {
    pub call: &'a Call,
    pub input: &'a Input<Manifests>,
    pub cluster: &'a Cluster,
    pub discovery: Discovery<'a>,
    /// Without its notes.
    pub ledger: Ledger,
}

/// Gives nothing if the cluster is gone or not yet known.
pub async fn reach(call: &Call, input: &Input<Manifests>) -> Result<Option<Cluster>> {
    let stored = input.attributes.as_ref().map(Attributes::cluster);
    connect(call, &input.json, input.props.in_cluster.connection().as_deref(), stored.as_ref())
        .await
}

pub async fn observe(call: &Call, input: &Input<Manifests>) -> Result<Option<Attributes>> {
    let survey = async {
        let Some(cluster) = reach(call, input).await? else { return Ok(None) };
        let set = Set::new(call, input, &cluster);
        let members = set.survey().await?;
        // A create needs the survey of an empty place too, and would otherwise have to repeat it.
        let exists = call.verb == Verb::Reconcile || members.iter().any(|it| it.uid.is_some());
        Ok(exists.then(|| set.attributes(&members)))
    };
    match survey.await {
        Err(error) if access::is_yet_to_be_granted(&input.json, &error) => {
            let mut stored = input.attributes.clone();
            stored.iter_mut().for_each(|stored| stored.ledger.barred = true);
            Ok(stored)
        }
        surveyed => surveyed,
    }
}

pub async fn preflight(call: &Call, input: &Input<Manifests>) -> Result<()> {
    if is_past_checking(&input.json) {
        return Ok(());
    }
    let checked = async {
        match reach(call, input).await? {
            Some(cluster) => Set::new(call, input, &cluster).vet().await,
            None if input.json.waits_for_others() => Ok(()),
            None => Err(no_cluster(input.props.in_cluster.connection())),
        }
    };
    checked.await.or_else(|error| access::warn_or_fail(call, &input.json, error))
}

/// One error for all that went wrong side by side.
pub fn together(errors: Vec<Error>) -> Result<()> {
    let mut errors = errors.into_iter();
    let Some(mut first) = errors.next() else { return Ok(()) };
    for error in errors.by_ref().take(MOST_REFUSALS - 1) {
        first.message += &format!("\n{}", error.message);
    }
    if errors.len() > 0 {
        first.message += &format!("\nand {} more", errors.len());
    }
    Err(first)
}

impl<'a> Set<'a> {
    pub fn new(call: &'a Call, input: &'a Input<Manifests>, cluster: &'a Cluster) -> Self {
        let stored = input.attributes.as_ref().map(|stored| &stored.ledger);
        let is_unfinished = call.verb == Verb::Reconcile
            || call.options.interrupted
            || stored.is_some_and(|stored| stored.awaited);
        let ledger = Ledger {
            awaited: is_unfinished && input.props.waits(),
            holder: stored.and_then(|it| it.holder.clone()).or(Some(call.subject.id.clone())),
            namespace: stored.map_or(&cluster.namespace, |it| &it.namespace).clone(),
            ..Ledger::default()
        };
        let discovery = Discovery::new(Api::new(call, &input.json, &cluster.connection));
        Set { call, input, cluster, discovery, ledger }
    }

    /// Goes on from a survey that this call has made.
    pub fn resuming(self, seen: &Attributes) -> Self {
        Set { ledger: Ledger { notes: Vec::new(), ..seen.ledger.clone() }, ..self }
    }

    pub fn attributes(&self, members: &[Member]) -> Attributes {
        Attributes::new(self.cluster, &self.ledger, members)
    }

    /// The objects that some props ask for.
    pub async fn wanted(&self, props: &'a Props) -> Result<Vec<Placed<'a>>> {
        let documents = props.documents();
        let declared: Vec<_> = documents.all.iter().map(|document| &document.declared).collect();
        self.discovery.prepare(&declared).await?;
        let namespace = props.default_namespace(Some(&self.ledger));
        Ok(documents.place(namespace, &|object| self.discovery.is_namespaced(object)).0)
    }

    fn trial(&self) -> Trial<'_> {
        Trial {
            discovery: &self.discovery,
            input: &self.input.json,
            force: self.input.props.in_cluster.is_forced(),
            // Running again is what a new manifest of a Job asks for. Any other object may be serving.
            may_replace: |object| object.is_built_in("Job"),
        }
    }

    fn stored(&self) -> BTreeMap<String, Member> {
        let members = self.input.attributes.iter().flat_map(Attributes::members);
        members.map(|member| (member.place.key(), member)).collect()
    }

    /// The wanted objects in the order of their documents, and then those that have left.
    async fn survey(&self) -> Result<Vec<Member>> {
        let Input { props, previous_props, attributes, .. } = self.input;
        let (mut stored, wanted) = (self.stored(), self.wanted(props).await?);
        let is_replaced =
            props.in_cluster.connection().is_some_and(|it| it != self.cluster.connection);
        if self.call.verb == Verb::Delete || self.call.options.facts_only || is_replaced {
            for Placed { place, .. } in wanted.into_iter().filter(|_| !is_replaced) {
                stored.entry(place.key()).or_insert(Member {
                    place,
                    uid: None,
                    note: Note::default(),
                });
            }
            let mut found = self.find(stored.into_values().collect()).await?;
            if attributes.is_some() || found.iter().any(|member| self.holds(member)) {
                found.retain(|member| self.holds(member));
            }
            return Ok(found);
        }
        let previous = match previous_props {
            Some(previous) if previous.yaml != props.yaml => previous,
            _ => props,
        };
        let previous =
            if previous_props.is_some() { self.wanted(previous).await? } else { Vec::new() };
        let previous: BTreeMap<_, _> = previous.iter().map(|it| (it.place.key(), it)).collect();
        let mut members = Vec::new();
        for batch in batches(&wanted, Placed::bytes) {
            let examine = |placed| {
                let placed: &Placed = placed;
                let key = placed.place.key();
                self.examine(placed, previous.get(&key).copied(), stored.remove(&key))
            };
            members.extend(try_join_all(batch.iter().map(examine)).await?);
        }
        let mut left = self.find(stored.into_values().collect()).await?;
        left.retain(|member| self.holds(member));
        members.extend(left);
        Ok(members)
    }

    async fn examine(
        &self,
        placed: &Placed<'_>,
        old: Option<&Placed<'_>>,
        stored: Option<Member>,
    ) -> Result<Member> {
        let live = self.discovery.fetch(&placed.place, None).await?;
        let (want, owner) = (placed.want(), self.input.owner());
        let digest = Some(placed.document.digest.clone());
        let Some(live) = live else {
            let has_run = |it: &Member| {
                it.note.digest == digest
                    && it.uid.is_some()
                    && !it.is_due()
                    && it.note.trouble != Some(Trouble::Failed)
            };
            let uid = stored.filter(|it| want.expires() && has_run(it)).and_then(|it| it.uid);
            let changes =
                if uid.is_some() { Vec::new() } else { changes(&want, None, None, &owner) };
            let defines = placed.document.defines.clone().map(|(kind, _)| kind);
            let note = Note { digest, verdict: changes.into(), defines, ..Note::default() };
            return Ok(Member { place: placed.place.clone(), uid, note });
        };
        let old = old.map(Placed::want);
        let mut member = self.member(placed, &live);
        member.note.verdict = self.trial().judge(&want, old.as_ref(), &live).await?;
        member.note.drops_load_balancer =
            member.is_due() && drops_load_balancer(&want, old.as_ref(), &live, &owner);
        Ok(member)
    }

    /// An object that is wanted, and is taken to need nothing.
    pub fn member(&self, placed: &Placed, live: &Live) -> Member {
        let Member { uid, note, .. } = self.describe(live);
        let note = Note { digest: Some(placed.document.digest.clone()), ..note };
        Member { place: placed.place.clone(), uid, note }
    }

    /// Those of some objects that exist, as objects that are not wanted.
    async fn find(&self, members: Vec<Member>) -> Result<Vec<Member>> {
        let places: Vec<&Reference> = members.iter().map(|member| &member.place).collect();
        self.discovery.prepare(&places).await?;
        let find =
            async |place| Ok(self.discovery.fetch(place, None).await?.map(|it| self.describe(&it)));
        let mut found = Vec::new();
        // Nothing says how large these are, but a definition is the likeliest to be.
        let bytes =
            |place: &&Reference| if Stage::of(place) == Stage::Homes { 128 << 10 } else { 0 };
        for batch in batches(&places, bytes) {
            let batch: Result<Vec<_>> = try_join_all(batch.iter().copied().map(&find)).await;
            found.extend(batch?.into_iter().flatten());
        }
        Ok(found)
    }

    fn describe(&self, live: &Live) -> Member {
        let (owner, marks) = (self.input.owner(), live.marks());
        let stranger = match owner.named_in(&marks) {
            // Having patched an object gives no right to delete it.
            _ if owner.owns(&marks) => (!live.is_owned()).then_some(Stranger::Unowned),
            Some(other) => Some(Stranger::Of(other)),
            None => Some(Stranger::Unowned),
        };
        let trouble = |has_failed| if has_failed { Trouble::Failed } else { Trouble::Unready };
        let note = Note {
            stranger,
            defines: live.body().defined_kind(),
            owners: live.owners(),
            terminating: live.is_terminating(),
            trouble: live.readiness().err().map(|unready| trouble(unready.has_failed)),
            ..Note::default()
        };
        // An aggregated API may give its objects no uid.
        Member {
            place: live.reference().clone(),
            uid: Some(live.uid().unwrap_or_default().into()),
            note,
        }
    }

    fn holds(&self, member: &Member) -> bool {
        member.is_held(&self.call.subject, &self.ledger)
    }

    /// Fails with every object that the cluster would refuse.
    async fn vet(&self) -> Result<()> {
        let (stored, mut due) = (self.stored(), self.wanted(&self.input.props).await?);
        let known = |placed: &Placed| {
            stored
                .get(&placed.place.key())
                .filter(|it| it.note.digest.as_ref() == Some(&placed.document.digest))
        };
        due.retain(|placed| known(placed).is_none_or(Member::is_due));
        let first_stage = due.iter().map(|placed| Stage::of(&placed.place)).min();
        let keys: BTreeSet<_> = due.iter().map(|placed| placed.place.key()).collect();
        let defined: BTreeSet<_> =
            due.iter().filter_map(|it| Some(it.document.defines.clone()?.0)).collect();
        let (trial, others) = (self.trial(), Before::of(&self.input.json));
        let vet = async |placed: &Placed| {
            let namespace = placed.place.namespace.as_deref().map(Reference::of_namespace);
            let before = Before {
                anything: others.anything || first_stage < Some(Stage::of(&placed.place)),
                namespace: others.namespace || namespace.is_some_and(|it| keys.contains(&it.key())),
                definition: others.definition || defined.contains(&placed.place.qualified_kind()),
            };
            trial.vet(&placed.want(), None, before).await
        };
        let (mut refusals, mut doubts) = (Vec::new(), Vec::new());
        for batch in batches(&due, Placed::bytes) {
            for vetted in join_all(batch.iter().map(&vet)).await {
                match vetted {
                    Ok(doubt) => doubts.extend(doubt),
                    Err(error) => refusals.push(error),
                }
            }
        }
        // The diff has told of the doubts that the read met.
        if stored.values().all(|member| member.note.verdict.doubt.is_none()) {
            super::compare::summarise(doubts).into_iter().for_each(|text| self.call.io.warn(text));
        }
        refusals.dedup_by(|one, other| one.message == other.message);
        together(refusals)
    }
}
