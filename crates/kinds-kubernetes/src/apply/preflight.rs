//! Finding what would make an apply fail, without writing.

use ekstep_resource::call::Call;
use ekstep_resource::error::{Code, Error, Result};

use super::{Before, Job, Mode, Survey, Want, is_past_checking};
use crate::cluster::{Live, access, no_cluster};

impl Job<'_> {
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
        let previous = self.previous(&seen).unwrap_or_default();
        for want in wants.iter().filter(|want| want.mode != Mode::Absent) {
            let is_due = !self.verdict(want, None, &seen).changes.is_empty();
            let live = want.find(&seen.objects);
            let has_a_target = want.mode == Mode::Own || live.is_some();
            if !is_due || !has_a_target {
                trial.require_served(want, before).await?;
                continue;
            }
            let is_unedited = previous.iter().any(|old| old.manifest == want.manifest);
            match trial.vet(want, live.and_then(Live::uid), before).await {
                // A plan must go on showing drift, and the diff has warned of the conflict.
                Err(error) if error.code == Code::Conflict && is_unedited => {}
                Err(error) => return Err(error),
                // The diff has also warned of any doubt about an object that was read.
                Ok(Some(doubt)) if live.is_none() || self.stored.is_none() => call.io.warn(doubt),
                Ok(_) => {}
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
