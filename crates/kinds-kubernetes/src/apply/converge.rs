//! Writing until the cluster holds what a resource wants, and undoing that.

use ekstep_machine::Pace;
use ekstep_protocol::Change;
use ekstep_resource::call::{Call, duration};
use ekstep_resource::diff::Diff;
use ekstep_resource::error::{Code, Error, Result};

use super::preflight::require_targets;
use super::{Job, Mode, Survey, Want};
use crate::cluster::{Discovery, Live, Terms};

/// How often others may undo or overtake our writes before we give up.
const ROUNDS: u32 = 12;

/// Fails unless the call may write to the objects of a survey.
type Claim<'a> = &'a dyn Fn(&Survey) -> Result<()>;

impl Job<'_> {
    /// Writes what is wanted, and waits until the object is ready.
    pub(super) async fn converge(
        &self,
        call: &Call,
        mut seen: Survey,
        claim: Claim<'_>,
    ) -> Result<Survey> {
        let mut pace = call.wait();
        loop {
            self.settle(call, &mut seen, claim).await?;
            if let Some((live, unready)) = self.unready(&seen) {
                call.io.progress(format!(
                    "waiting for {}: {}",
                    live.reference().title(),
                    unready.reason
                ));
                if unready.has_failed || !pace.pause().await {
                    return Err(unready.error(self.discovery(call, &seen).api, live).await);
                }
                self.look(call, &mut seen).await?;
                continue;
            }
            let Some(awaited) = seen.object().and_then(|live| self.props.awaits(live)) else {
                return Ok(seen);
            };
            call.io.progress(format!("waiting for {awaited}"));
            if !pace.pause().await {
                let waited = duration(call.timeout_ms());
                let message = format!("still waiting for {awaited} after {waited}");
                return Err(Error::new(Code::TimedOut, message)
                    .hint("see the object's events for the cause, or raise `timeout`"));
            }
            self.look(call, &mut seen).await?;
        }
    }

    /// Writes until a fresh look needs nothing.
    async fn settle(&self, call: &Call, seen: &mut Survey, claim: Claim<'_>) -> Result<()> {
        let mut overtaken = Pace::backoff(&call.io, ROUNDS);
        for _ in 0..ROUNDS {
            // These come in every round, as what others wrote since the last may forbid our write.
            claim(seen)?;
            let wants = self.wants(seen);
            require_targets(&wants, seen)?;
            let mut diff = Diff::new(&self.input.unknown);
            self.compare(seen, &mut diff);
            diff.require_in_place("the object")?;

            let is_due = |want: &&Want| !self.outstanding(want, seen).is_empty();
            let due: Vec<_> = wants.iter().filter(is_due).collect();
            let surplus = self.surplus(&wants, seen);
            if due.is_empty() && surplus.is_empty() {
                return Ok(());
            }
            match self.write(call, seen, &due, &surplus).await {
                Ok(written) => seen.written = written,
                Err(error) if error.code == Code::Busy && overtaken.pause().await => {}
                Err(error) => return Err(error),
            }
            self.look(call, seen).await?;
        }
        let wants = self.wants(seen);
        let left = wants.iter().flat_map(|want| self.outstanding(want, seen));
        let paths = left.map(|change| change.path).collect::<Vec<_>>().join(", ");
        let message = format!("after {ROUNDS} writes, this still differs: {paths}");
        Err(Error::new(Code::NotConverged, message)
            .hint("write those fields as the cluster stores them, or stop whatever changes them"))
    }

    fn outstanding(&self, want: &Want, seen: &Survey) -> Vec<Change> {
        self.verdict(want, None, seen).changes
    }

    /// Gives what the server has stored for the applies of this call.
    async fn write(
        &self,
        call: &Call,
        seen: &Survey,
        due: &[&Want],
        surplus: &[&Live],
    ) -> Result<Vec<Live>> {
        let (discovery, mut written) = (self.discovery(call, seen), Vec::new());
        for want in due {
            match (want.mode, want.find(&seen.objects)) {
                (Mode::Absent, Some(live)) => delete(&discovery, live, want.plural).await?,
                // It can be made again only once it has gone, which the next round sees.
                (Mode::Own, Some(live)) if live.is_terminating() => {
                    delete(&discovery, live, want.plural).await?;
                }
                (_, live) => written.extend(self.apply(&discovery, want, live).await?),
            }
        }
        for live in surplus {
            give_up(&discovery, live).await?;
        }
        written.extend_from_slice(&seen.written);
        Ok(written)
    }

    async fn apply(
        &self,
        discovery: &Discovery<'_>,
        want: &Want,
        live: Option<&Live>,
    ) -> Result<Option<Live>> {
        let endpoint = discovery.await_kind(&want.place, want.plural).await?;
        discovery.api.call.io.progress(format!("applying {}", want.place.title()));
        let manifest = want.marked(&self.input.owner());
        match (want.mode, live) {
            (Mode::Merge, Some(live)) => endpoint.merge(manifest, live).await.map(|()| None),
            // A merge needs a version to pin, so this makes the object, empty, for the next round.
            (Mode::Merge, None) => {
                endpoint.apply(want.place.bare_manifest(), Terms::default()).await.map(|_| None)
            }
            _ => {
                let (uid, force) = (live.and_then(Live::uid), self.props.in_cluster().is_forced());
                endpoint.apply(manifest, Terms { uid, force, dry_run: false }).await.map(Some)
            }
        }
    }

    /// Deletes what the resource owns, and takes its fields and entries out of other objects.
    pub(super) async fn remove(&self, call: &Call, mut seen: Survey) -> Result<()> {
        if let Some(props) = self.props.undoing() {
            let job = Job { props: &*props, stored: self.stored.clone(), ..*self };
            job.look(call, &mut seen).await?;
            return job.settle(call, &mut seen, &|_| Ok(())).await;
        }
        let (discovery, wants) = (&self.discovery(call, &seen), self.wants(&seen));
        for live in &seen.objects {
            let want = wants.iter().find(|want| want.place.is_same(live.reference()));
            match want.map(|want| want.mode) {
                Some(Mode::Own) => delete(discovery, live, None).await?,
                // A successor under the same id may have come to own the object.
                Some(Mode::Patch) if self.has_marked(live) && !live.is_owned() => {
                    release(discovery, live).await?
                }
                None if self.has_marked(live) => give_up(discovery, live).await?,
                _ => {}
            }
        }
        Ok(())
    }
}

/// For an object that has our marks, and that the props do not mention.
async fn give_up(discovery: &Discovery<'_>, live: &Live) -> Result<()> {
    if live.is_owned() {
        delete(discovery, live, None).await
    } else {
        release(discovery, live).await
    }
}

async fn delete(discovery: &Discovery<'_>, live: &Live, plural: Option<&str>) -> Result<()> {
    match discovery.locate(live.reference(), plural).await? {
        Some(endpoint) => endpoint.delete(live.uid()).await,
        None => Ok(()),
    }
}

async fn release(discovery: &Discovery<'_>, live: &Live) -> Result<()> {
    match discovery.locate(live.reference(), None).await? {
        Some(endpoint) => endpoint.release(live.uid()).await,
        None => Ok(()),
    }
}
