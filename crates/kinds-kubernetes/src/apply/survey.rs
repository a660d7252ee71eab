//! Reaching a resource's cluster, and finding its objects there.

use ekstep_machine::try_join_all;
use ekstep_protocol::has_unknown;
use ekstep_resource::call::Call;
use ekstep_resource::error::{Code, Error, Result};
use ekstep_resource::operation::Verb;
use serde::{Deserialize, Serialize};

use super::fields::changes;
use super::trial::{Before, Trial, Verdict, is_past_checking};
use super::{Job, Mode, Want, Wants};
use crate::cluster::{Api, Cluster, Discovery, Live, Reference, access, connect, no_cluster};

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
    verdicts: Vec<(String, Verdict)>,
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

    async fn survey(&self, call: &Call) -> Result<Option<Survey>> {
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

    /// The wants that need no write although comparing says so: the server has only respelt what
    /// this call wrote, or the Job is not there to be written to.
    fn settled(&self, seen: &Survey) -> Vec<(String, Verdict)> {
        let owner = self.input.owner();
        let settled = |want: Want| {
            let left = changes(&want, None, Some(want.find(&seen.objects)?), &owner);
            let is_as_written = |stored| left == changes(&want, None, Some(stored), &owner);
            let is_settled =
                seen.findings.expired || want.find(&seen.written).is_some_and(is_as_written);
            (is_settled && !left.is_empty())
                .then_some((want.fingerprint(&owner)?, Verdict::default()))
        };
        self.wants(seen).into_iter().filter_map(settled).collect()
    }

    /// Asks the server about each object that exists, and keeps the verdicts that comparing lacks.
    async fn judge(&self, call: &Call, seen: &Survey) -> Result<Vec<(String, Verdict)>> {
        if !call.options.dry_run || seen.findings.expired {
            return Ok(Vec::new());
        }
        let (discovery, owner) = (self.discovery(call, seen), self.input.owner());
        let (trial, previous) =
            (self.trial(&discovery, seen), self.previous(seen).unwrap_or_default());
        let mut verdicts = Vec::new();
        for want in self.declared(&seen.objects).at(None) {
            if let (Some(live), Some(fingerprint)) =
                (want.find(&seen.objects), want.fingerprint(&owner))
                && !has_unknown(&want.manifest)
            {
                let old = previous.iter().find(|old| old.place.is_same(&want.place));
                let verdict = trial.judge(&want, old, live).await?;
                if verdict != Verdict::from(changes(&want, old, Some(live), &owner)) {
                    verdicts.push((fingerprint, verdict));
                }
            }
        }
        Ok(verdicts)
    }

    /// What writing `want` would change: by the server's word if the survey has that.
    pub(super) fn verdict(&self, want: &Want, old: Option<&Want>, seen: &Survey) -> Verdict {
        let owner = self.input.owner();
        let verdicts = &seen.findings.verdicts;
        let fingerprint = (!verdicts.is_empty()).then(|| want.fingerprint(&owner)).flatten();
        match verdicts.iter().find(|(of, _)| Some(of) == fingerprint.as_ref()) {
            Some((_, verdict)) => verdict.clone(),
            None => changes(want, old, want.find(&seen.objects), &owner).into(),
        }
    }

    fn trial<'a>(&'a self, discovery: &'a Discovery, seen: &Survey) -> Trial<'a> {
        // Nothing is replaced for a field's sake that would take data or other objects with it.
        let holds_nothing = |object: &Reference| {
            !object.is_custom()
                && !object.kind.starts_with("PersistentVolume")
                && object.collateral().is_none()
        };
        let may_replace = if seen.place.is_some() { holds_nothing } else { |_: &Reference| false };
        Trial {
            discovery,
            input: self.input,
            force: self.props.in_cluster().is_forced(),
            may_replace,
        }
    }

    pub(super) async fn preflight(&self, call: &Call) -> Result<()> {
        if is_past_checking(self.input) {
            return Ok(());
        }
        // Whatever is missing now may be about to be made.
        let before = Before::of(self.input);
        let seen = match self.survey(call).await {
            Ok(Some(seen)) => seen,
            Ok(None) if !before.anything => {
                return Err(no_cluster(self.props.in_cluster().connection()));
            }
            Ok(None) => return Ok(()),
            Err(error) => return access::warn_or_fail(call, self.input, error),
        };
        let (discovery, wants) = (self.discovery(call, &seen), self.wants(&seen));
        let trial = self.trial(&discovery, &seen);
        for want in wants.iter().filter(|want| want.mode != Mode::Absent) {
            let is_due = !self.verdict(want, None, &seen).changes.is_empty();
            let live = want.find(&seen.objects);
            let has_a_target = want.mode == Mode::Own || live.is_some();
            if !is_due || !has_a_target {
                trial.require_served(want, before).await?;
            } else if let Some(doubt) = trial.vet(want, live.and_then(Live::uid), before).await?
                && (live.is_none() || self.stored.is_none())
            {
                call.io.warn(doubt);
            }
        }
        if before.anything { Ok(()) } else { require_targets(&wants, &seen) }
    }
}

/// Fails if an object to patch or to read is missing.
pub(super) fn require_targets(wants: &[Want], seen: &Survey) -> Result<()> {
    for want in wants.iter().filter(|want| want.find(&seen.objects).is_none()) {
        let verb = match want.mode {
            Mode::Patch => "patch",
            Mode::Read => "read",
            Mode::Own | Mode::Absent | Mode::Merge => continue,
        };
        let (title, connection) = (want.place.title(), &seen.cluster.connection);
        let message = format!("there is no {title} to {verb} in {connection}");
        return Err(Error::new(Code::NotFound, message)
            .hint("check its name and namespace, or name what creates it in dependsOn"));
    }
    Ok(())
}
