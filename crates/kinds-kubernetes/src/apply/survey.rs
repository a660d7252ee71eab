//! Reaching a resource's cluster, and finding its objects there.

use ekstep_machine::try_join_all;
use ekstep_resource::call::Call;
use ekstep_resource::error::Result;
use ekstep_resource::operation::Verb;
use serde::{Deserialize, Serialize};

use super::{Job, Verdict, Want, Wants};
use crate::cluster::{Api, Cluster, Discovery, Live, Reference, access, connect};

/// What one look at a cluster showed.
#[derive(Clone)]
pub struct Survey {
    pub cluster: Cluster,
    /// Where the resource's one object is or would be. Nothing for a kind that has several.
    pub place: Option<Reference>,
    /// Those of the resource's objects that exist, and a Job that has ended and gone.
    pub objects: Vec<Live>,
    pub findings: Findings,
    /// What the server stored for each write of this call.
    pub written: Vec<Live>,
}

/// What the cluster has said beyond the objects, which a diff could not work out from those.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Findings {
    /// The fingerprint of each want that comparing would misjudge, with the truth about it.
    pub(super) verdicts: Vec<(String, Verdict)>,
    /// The one object is a Job that has ended, and that the cluster has deleted.
    pub(super) expired: bool,
    /// The caller is yet to be let in, so the objects are those that were last seen.
    pub(super) barred: bool,
    /// The object has not been ready since it was last written, so the next apply waits again.
    pub(super) awaited: bool,
}

impl Findings {
    pub fn is_empty(&self) -> bool {
        *self == Findings::default()
    }
}

impl Survey {
    pub fn new(cluster: Cluster, objects: Vec<Live>, findings: Findings) -> Self {
        Survey { cluster, place: None, objects, findings, written: Vec::new() }
    }

    /// The one object of a kind that has only one.
    pub fn object(&self) -> Option<&Live> {
        self.objects.first().filter(|_| self.place.is_some())
    }
}

impl Job<'_> {
    pub(super) fn discovery<'a>(&self, call: &'a Call, seen: &'a Survey) -> Discovery<'a> {
        Discovery::new(Api::new(call, self.input, &seen.cluster.connection))
    }

    /// Gives nothing if the cluster is gone, or if it or the object is not yet known.
    pub(super) async fn observe(&self, call: &Call) -> Result<Option<Survey>> {
        let mut seen = match self.survey(call).await {
            Err(error) if access::is_yet_to_be_granted(self.input, &error) => {
                let findings = Findings { barred: true, ..Findings::default() };
                return Ok(self.stored.clone().map(|stored| Survey { findings, ..stored }));
            }
            surveyed => surveyed?,
        };
        if let Some(seen) = &mut seen
            && call.verb != Verb::Delete
            && !call.options.facts_only
        {
            seen.findings.verdicts.extend(self.judge(call, seen).await?);
            seen.findings.awaited |= self.unready(seen).is_some()
                && (call.options.interrupted || self.stored.iter().any(|it| it.findings.awaited));
        }
        Ok(seen)
    }

    pub(super) async fn survey(&self, call: &Call) -> Result<Option<Survey>> {
        let connection = self.props.in_cluster().connection();
        let stored = self.stored.as_ref().map(|stored| &stored.cluster);
        let Some(cluster) = connect(call, self.input, connection.as_deref(), stored).await? else {
            return Ok(None);
        };
        // Stored attributes win over props, because they say where the object really is.
        let stored = self.stored.as_ref().and_then(|stored| stored.place.as_ref());
        let place = match self.declared(&[]) {
            declared if stored.is_some() && declared.may_leave(stored) => stored.cloned(),
            Wants::One(want) => Some(want.place),
            Wants::Unplaced { .. } => return Ok(None),
            Wants::Several(_) => None,
        };
        let mut seen = Survey { place, ..Survey::new(cluster, Vec::new(), Findings::default()) };
        self.look(call, &mut seen).await?;
        Ok(Some(seen))
    }

    /// Brings the objects of a survey up to date.
    pub(super) async fn look(&self, call: &Call, seen: &mut Survey) -> Result<()> {
        let earlier = std::mem::take(&mut seen.objects);
        let (discovery, wants) = (self.discovery(call, seen), self.wants(seen));
        let fetched = try_join_all(wants.iter().map(|it| discovery.fetch(&it.place, it.plural)));
        let mut objects: Vec<_> = fetched.await?.into_iter().flatten().collect();
        if let Some(kind) = self.props.collection() {
            let mut listed = discovery.api.list(kind).await?;
            listed.retain(|live| {
                self.has_marked(live)
                    && !objects.iter().any(|known| known.reference().is_same(live.reference()))
            });
            objects.append(&mut listed);
        }
        let expired = wants.first().filter(|_| objects.is_empty());
        let expired = expired.and_then(|want| self.expired_job(want, seen, &earlier));
        seen.findings = Findings { expired: expired.is_some(), ..Findings::default() };
        objects.extend(expired);
        if let (Some(place), [live]) = (&mut seen.place, &objects[..]) {
            place.namespace.take_if(|_| live.reference().namespace.is_none());
        }
        seen.objects = objects;
        seen.findings.verdicts = self.settled(seen);
        seen.findings.awaited = call.verb == Verb::Reconcile && self.unready(seen).is_some();
        Ok(())
    }

    /// The Job as it was last seen, if it has run with this very manifest and may since have expired.
    fn expired_job(&self, want: &Want, seen: &Survey, earlier: &[Live]) -> Option<Live> {
        let stored = self.stored.as_ref().map_or(&[][..], |stored| &stored.objects);
        let last = [earlier, &seen.written, stored].into_iter().find_map(|all| want.find(all))?;
        let is_unedited = |old: Vec<Want>| old.iter().any(|old| old.manifest == want.manifest);
        let has_run = want.was_applied_to(last) || self.previous(seen).is_some_and(is_unedited);
        let has_failed = last.readiness().is_err_and(|unready| unready.has_failed);
        (want.expires() && has_run && !has_failed).then(|| last.clone())
    }
}
