//! The objects that a resource wants, and what it wants of each.

use ekstep_protocol::SEALED;
use ekstep_protocol::kubectl::is_zero;
use ekstep_resource::aws::rest::drop_nulls;
use ekstep_resource::error::to_text;
use ekstep_resource::json::{members, text};
use ekstep_resource::tags::{Ownership, Tags};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::cluster::{APPLIED, Live, MODE, Reference, WellKnown};

#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Creates the object, and deletes it in the end.
    #[default]
    Own,
    /// Sets some fields of an object that exists, and releases them in the end.
    Patch,
    /// Needs the object to exist, and writes nothing.
    Read,
    /// Deletes the object, whoever made it.
    Absent,
    /// Edits some entries of a text that others edit too, so it sets no ownership marks. No prop
    /// can choose it.
    #[serde(skip)]
    Merge,
}

pub struct Want {
    pub mode: Mode,
    pub place: Reference,
    /// The name of its kind in the API, if that is known without discovery.
    pub plural: Option<&'static str>,
    /// What to write, which during a plan may hold unknown values.
    pub manifest: Value,
}

/// All that some props ask for.
pub enum Wants {
    /// The one object that the props name.
    One(Want),
    /// The same, while it is not yet known which object that is.
    Unplaced { mode: Mode, plural: Option<&'static str> },
    /// Any number of well-known objects.
    Several(Vec<Want>),
}

impl Want {
    /// It sets no field yet.
    fn bare(mode: Mode, place: Reference, plural: Option<&'static str>) -> Self {
        Want { mode, manifest: place.bare_manifest(), place, plural }
    }

    pub fn well_known(mode: Mode, kind: WellKnown, namespace: Option<&str>, name: &str) -> Self {
        Want::bare(mode, kind.object(namespace, name), Some(kind.plural))
    }

    pub fn find<'a>(&self, live: &'a [Live]) -> Option<&'a Live> {
        live.iter().find(|live| self.place.is_same(live.reference()))
    }

    /// Takes a manifest as it was published, which may say things that could never hold.
    pub fn of_manifest(mode: Mode, mut place: Reference, mut manifest: Value) -> Self {
        // The controller fills in the rules of such a role, and would fight over an empty list.
        if place.is_built_in("ClusterRole")
            && manifest["aggregationRule"].is_object()
            && is_zero(&manifest["rules"])
            && let Value::Object(members) = &mut manifest
        {
            members.remove("rules");
        }
        let is_in_none = place.is_cluster_scoped();
        place.namespace.take_if(|name| name.is_empty() || is_in_none);
        let want = Want { mode, place, plural: None, manifest };
        if want.place.namespace.is_none() { want.within(None) } else { want }
    }

    /// Puts its object in a namespace, or in none.
    pub fn within(mut self, namespace: Option<String>) -> Self {
        if let Some(Value::Object(metadata)) = self.manifest.get_mut("metadata") {
            metadata.remove("namespace");
            metadata.extend(namespace.clone().map(|name| ("namespace".into(), name.into())));
        }
        self.place.namespace = namespace;
        self
    }

    /// Whether it is a Job that the cluster deletes once it has ended.
    pub fn expires(&self) -> bool {
        self.mode == Mode::Own
            && self.place.is_built_in("Job")
            && self.manifest["spec"]["ttlSecondsAfterFinished"].is_number()
    }

    /// The manifest to send, with the ownership marks.
    pub fn marked(&self, owner: &Ownership) -> Value {
        let mut manifest = self.manifest.clone();
        let annotations = &manifest["metadata"]["annotations"];
        if self.mode == Mode::Merge || !(annotations.is_object() || annotations.is_null()) {
            return manifest;
        }
        let annotations = &mut manifest["metadata"]["annotations"];
        annotations[APPLIED] = self.digest().into();
        annotations[MODE] = if self.mode == Mode::Own { "own" } else { "patch" }.into();
        for (key, value) in owner.complete(&Tags::new()) {
            annotations[key.replace("::", "/")] = value.into();
        }
        manifest
    }

    /// Whether the last write of an ekstep to `live` had this manifest.
    pub(super) fn was_applied_to(&self, live: &Live) -> bool {
        self.mode == Mode::Merge || live.annotation(APPLIED) == Some(&self.digest())
    }

    fn digest(&self) -> String {
        if self.place.kind != "Secret" {
            return digest(&to_text(&self.manifest));
        }
        // The values of a Secret are compared one by one, and no digest of them may be stored.
        let mut outline = self.manifest.clone();
        outline["data"] = members(&self.manifest["data"]).map(|(key, _)| key.as_str()).collect();
        digest(&to_text(&outline))
    }

    /// What tells this want from any other. Gives nothing for a Secret whose host has not sealed it.
    pub(super) fn fingerprint(&self, owner: &Ownership) -> Option<String> {
        let is_open = |(_, value)| !text(value).starts_with(SEALED);
        let holds_values =
            self.place.kind == "Secret" && members(&self.manifest["data"]).any(is_open);
        (matches!(self.mode, Mode::Own | Mode::Patch) && !holds_values)
            .then(|| digest(&to_text(&self.marked(owner))))
    }
}

/// Sixteen hex digits that stand for a text.
pub fn digest(text: &str) -> String {
    ekstep_resource::digest::digest(text, 16)
}

impl Wants {
    /// A null in the manifest counts as a field that is left out.
    pub fn one(mut want: Want) -> Self {
        drop_nulls(&mut want.manifest);
        Wants::One(want)
    }

    /// Whether they name, or may turn out to name, another object than the one at `present`.
    pub(super) fn may_leave(&self, present: Option<&Reference>) -> bool {
        match self {
            Wants::One(want) => present.is_some_and(|present| !want.place.is_same(present)),
            Wants::Unplaced { .. } => true,
            Wants::Several(_) => false,
        }
    }

    /// The wants of a resource whose one object is at `present`, even if the props say otherwise.
    pub(super) fn at(self, present: Option<&Reference>) -> Vec<Want> {
        let elsewhere = present.filter(|_| self.may_leave(present));
        match (self, elsewhere) {
            (
                Wants::One(Want { mode, plural, .. }) | Wants::Unplaced { mode, plural },
                Some(place),
            ) => {
                vec![Want::bare(mode, place.clone(), plural)]
            }
            (Wants::One(want), None) => vec![want],
            (Wants::Unplaced { .. }, None) => Vec::new(),
            (Wants::Several(all), _) => all,
        }
    }
}
