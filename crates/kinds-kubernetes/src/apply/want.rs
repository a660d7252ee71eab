//! The objects that a resource wants, and what it wants of each.

use data_encoding::HEXLOWER;
use ekstep_resource::aws::rest::drop_nulls;
use ekstep_resource::json::members;
use ekstep_resource::tags::{Ownership, Tags};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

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

    /// The manifest to send, with the ownership marks.
    pub(super) fn marked(&self, owner: &Ownership) -> Value {
        let mut manifest = self.manifest.clone();
        let annotations = &manifest["metadata"]["annotations"];
        if self.mode == Mode::Merge || !(annotations.is_object() || annotations.is_null()) {
            return manifest;
        }
        drop_nulls(&mut manifest);
        // The values of a Secret are compared one by one, and no digest of them may be stored.
        let mut outline = manifest.clone();
        if self.place.kind == "Secret" {
            outline["data"] = members(&manifest["data"]).map(|(key, _)| key.as_str()).collect();
        }
        let annotations = &mut manifest["metadata"]["annotations"];
        annotations[APPLIED] = HEXLOWER.encode(&Sha256::digest(outline.to_string())[..8]).into();
        annotations[MODE] = if self.mode == Mode::Own { "own" } else { "patch" }.into();
        for (key, value) in owner.complete(&Tags::new()) {
            annotations[key.replace("::", "/")] = value.into();
        }
        manifest
    }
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
