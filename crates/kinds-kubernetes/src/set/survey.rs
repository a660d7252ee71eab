//! Finding the objects of a set, and noting what each needs.

use std::collections::{BTreeMap, BTreeSet};

use ekstep_machine::try_join_all;
use ekstep_resource::call::Call;
use ekstep_resource::error::Result;
use ekstep_resource::input::Input;
use ekstep_resource::operation::Verb;

use super::Manifests;
use super::documents::Placed;
use super::model::{Attributes, Ledger, Member, Note, Props, Stranger, Trouble};
use super::order::{Stage, batches};
use crate::apply::{Trial, changes, drops_load_balancer};
use crate::cluster::{Api, Cluster, Discovery, Live, Reference, access, connect};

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

    pub fn trial(&self) -> Trial<'_> {
        Trial {
            discovery: &self.discovery,
            input: &self.input.json,
            force: self.input.props.in_cluster.is_forced(),
            // Running again is what a new manifest of a Job asks for. Any other object may be serving.
            may_replace: |object| object.is_built_in("Job"),
        }
    }

    pub fn stored(&self) -> BTreeMap<String, Member> {
        let members = self.input.attributes.iter().flat_map(Attributes::members);
        members.map(|member| (member.place.key(), member)).collect()
    }

    /// The wanted objects in the order of their documents, and then those that have left.
    async fn survey(&self) -> Result<Vec<Member>> {
        let Input { props, previous_props, .. } = self.input;
        if props.in_cluster.connection().is_some_and(|it| it != self.cluster.connection) {
            return self.holdings(Vec::new()).await;
        }
        let wanted = self.wanted(props).await?;
        if self.call.verb == Verb::Delete || self.call.options.facts_only {
            return self.holdings(wanted).await;
        }
        let previous = match previous_props {
            // The documents of the present props have been read already.
            Some(previous) if previous.yaml == props.yaml => self.wanted(props).await?,
            Some(previous) => self.wanted(previous).await?,
            None => Vec::new(),
        };
        let previous: BTreeMap<_, _> = previous.iter().map(|it| (it.place.key(), it)).collect();
        let (mut stored, mut members) = (self.stored(), Vec::new());
        for batch in batches(&wanted, Placed::bytes) {
            let examinations = batch.iter().map(|placed| {
                let key = placed.place.key();
                self.examine(placed, previous.get(&key).copied(), stored.remove(&key))
            });
            members.extend(try_join_all(examinations).await?);
        }
        // An object that was listed before its kind was served may be in the list under a namespace
        // that it does not have. So only what is found says whether it has left.
        let kept: BTreeSet<_> = wanted.iter().map(|placed| placed.place.key()).collect();
        let mut left = self.find(stored.into_values().map(|it| it.place).collect()).await?;
        left.retain(|member| self.holds(member) && !kept.contains(&member.place.key()));
        members.extend(left);
        Ok(members)
    }

    /// What a delete of the set would remove. If it is not the subject's at all, that is all of it.
    async fn holdings(&self, wanted: Vec<Placed<'_>>) -> Result<Vec<Member>> {
        let stored = self.stored().into_values().map(|member| member.place);
        let places = wanted.into_iter().map(|placed| placed.place).chain(stored);
        let places: BTreeMap<_, _> = places.map(|place| (place.key(), place)).collect();
        let mut found = self.find(places.into_values().collect()).await?;
        if self.input.attributes.is_some() || found.iter().any(|member| self.holds(member)) {
            found.retain(|member| self.holds(member));
        }
        Ok(found)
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
            let note = Note { verdict: changes.into(), ..placed.document.note() };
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
        let Member { place, uid, note } = self.describe(live);
        let note = Note { digest: Some(placed.document.digest.clone()), ..note };
        Member {
            place: Reference { namespace: place.namespace, ..placed.place.clone() },
            uid,
            note,
        }
    }

    /// Those of some objects that exist, as objects that are not wanted.
    async fn find(&self, places: Vec<Reference>) -> Result<Vec<Member>> {
        let places: Vec<_> = places.iter().collect();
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
}
