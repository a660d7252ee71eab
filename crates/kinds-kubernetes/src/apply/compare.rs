//! `diff`: what it takes to get from a survey to what the props want.

use ekstep_protocol::{Change, is_unknown, pointer};
use ekstep_resource::diff::Diff;
use ekstep_resource::tags::Ownership;

use super::footprint::Names;
use super::{Job, Mode, Survey, Verdict, Want, Wants};
use crate::cluster::{Live, Reference, access};

impl Job<'_> {
    pub(super) fn compare(&self, seen: &Survey, diff: &mut Diff) {
        let declared = self.declared(&seen.objects);
        // If the props had only given the same cluster another name, `read` would have taken it.
        if let Some(connection) = self.props.in_cluster().connection() {
            diff.replace("/cluster", &seen.cluster.connection, &connection);
        }
        if let (Wants::One(want), Some(present)) = (&declared, &seen.place)
            && !want.place.is_same(present)
        {
            diff.replace("/object", &present.address(), &want.place.address());
        }
        diff.same_name = !diff.replaces();
        if diff.replaces() {
            return;
        }
        if !self.input.unknown.is_empty() {
            diff.unsettle_all();
        }
        if seen.findings.barred {
            access::await_in(diff);
        }
        self.props.diff(self, seen, diff);
        if diff.is_itemised() {
            return diff.unsettle_all();
        }
        if matches!(declared, Wants::Unplaced { .. }) {
            return;
        }
        let wants = declared.at(None);
        let previous = self.previous(seen).unwrap_or_default();
        for want in &wants {
            let old = previous.iter().find(|old| old.place.is_same(&want.place));
            self.compare_object(want, old, seen, diff);
        }
        for live in self.surplus(&wants, seen) {
            let fate = if live.is_owned() { "deleted" } else { "released" };
            diff.update(&path_of(live.reference()), "managed", fate);
            diff.unsettle_all();
            if live.is_owned() {
                diff.deletes.extend(Names::within(&seen.cluster).of_live(live));
            }
        }
    }

    fn compare_object(&self, want: &Want, old: Option<&Want>, seen: &Survey, diff: &mut Diff) {
        let live = want.find(&seen.objects);
        let prefix = if seen.place.is_some() { String::new() } else { path_of(&want.place) };
        let Verdict { changes, doubt } = self.verdict(want, old, seen);
        let is_changed = !changes.is_empty();
        for Change { path, from, to, action } in changes {
            diff.record(&format!("{prefix}{path}"), from, to, action);
            diff.unsettle_all();
        }
        if let Some(doubt) = doubt {
            diff.warn(doubt);
        }
        let Some(live) = live else { return };
        let names = Names::within(&seen.cluster);
        // Every resource writes as the same field manager.
        if want.mode == Mode::Patch && live.is_owned() && !self.has_marked(live) {
            let problem =
                "another ekstep resource owns this object, and a patch would wipe its fields";
            diff.problems.add("/mode", problem);
        }
        if want.mode == Mode::Absent {
            diff.disrupt(format!("{} will be deleted", want.place.title()));
            diff.deletes.extend(names.of_live(live));
        } else if is_changed && drops_load_balancer(want, old, live, &self.input.owner()) {
            diff.disrupt("its load balancer will be deleted");
            diff.deletes.push(names.of_load_balancer(live.reference()));
        }
        if let Some((_, unready)) = self.unready(seen).filter(|_| seen.findings.awaited) {
            await_readiness(diff);
            diff.warn(format!("it is not ready: {}", unready.reason));
        }
        if let Some(awaited) = self.props.awaits(live) {
            diff.update("/status", format!("waiting for {awaited}").as_str(), "ready");
            diff.unsettle_all();
        }
    }
}

/// For what an earlier apply waited for in vain. What has been ready once is no change when it stops
/// being so, or every node that joins would make a plan stale.
pub fn await_readiness(diff: &mut Diff) {
    diff.update("/status", "not ready", "ready");
    diff.unsettle_all();
}

/// Whether applying `want` gives a Service of the type LoadBalancer another type.
pub fn drops_load_balancer(
    want: &Want,
    old: Option<&Want>,
    live: &Live,
    owner: &Ownership,
) -> bool {
    if !live.as_service().is_some_and(|service| service.has_load_balancer()) {
        return false;
    }
    let spec = &want.manifest["spec"];
    match spec.get("type").filter(|wanted| !wanted.is_null()) {
        // A value that is not yet known is judged again before it is applied.
        Some(wanted) => wanted != "LoadBalancer" && !is_unknown(wanted),
        None if is_unknown(spec) => false,
        // The server resets a field that we set before. Without the previous props, that may be any
        // field of an object that some resource has written.
        None => match old {
            Some(old) => old.manifest["spec"].get("type").is_some(),
            None => owner.named_in(&live.marks()).is_some(),
        },
    }
}

/// Where the changes of one object go, among those of a resource that has several.
pub fn path_of(object: &Reference) -> String {
    pointer::child("", &object.title().replace('/', " "))
}
