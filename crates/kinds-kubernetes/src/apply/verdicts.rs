//! Where the server's word overrules a comparison of fields.

use ekstep_protocol::has_unknown;
use ekstep_resource::call::Call;
use ekstep_resource::error::Result;

use super::fields::changes;
use super::{Job, Survey, Trial, Verdict, Want};
use crate::cluster::{Discovery, Reference};

impl Job<'_> {
    /// The wants that need no write although comparing says so: the server has only respelt what
    /// this call wrote, or the Job is not there to be written to.
    pub(super) fn settled(&self, seen: &Survey) -> Vec<(String, Verdict)> {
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
    pub(super) async fn judge(&self, call: &Call, seen: &Survey) -> Result<Vec<(String, Verdict)>> {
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

    pub(super) fn trial<'a>(&'a self, discovery: &'a Discovery, seen: &Survey) -> Trial<'a> {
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
}
