//! One object that a resource wants, and whose a live object is.

use data_encoding::HEXLOWER;
use ekstep_resource::aws::rest::{drop_nulls, is_empty};
use ekstep_resource::json::{members, text};
use ekstep_resource::tags::{Ownership, Tags};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

/// A digest of what was last applied. It shows a field that is no longer wanted, which comparing
/// the wanted ones cannot.
pub(super) const APPLIED: &str = "ekstep/applied";
const MODE: &str = "ekstep/mode";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    Own,
    Patch,
    Read,
    Absent,
    /// Edits some entries of a document that others edit too, so it carries no ownership marks.
    Merge,
}

#[derive(Clone)]
pub(crate) struct Want {
    pub(super) mode: Mode,
    /// The resource's name in the API, if that is known without discovery.
    pub(super) plural: Option<&'static str>,
    /// With `apiVersion`, `kind`, and a name in `metadata`.
    pub(super) manifest: Value,
}

impl Mode {
    pub fn of(props: &Value) -> Self {
        match text(&props["mode"]) {
            "patch" => Mode::Patch,
            "read" => Mode::Read,
            "absent" => Mode::Absent,
            _ => Mode::Own,
        }
    }
}

impl Want {
    /// A well-known object. An empty namespace is none.
    pub(super) fn at(
        mode: Mode,
        [api_version, kind, plural]: [&'static str; 3],
        namespace: &str,
        name: &str,
    ) -> Self {
        let mut manifest =
            json!({ "apiVersion": api_version, "kind": kind, "metadata": { "name": name } });
        if !namespace.is_empty() {
            manifest["metadata"]["namespace"] = namespace.into();
        }
        Want { mode, plural: Some(plural), manifest }
    }

    /// The object that `Named` props describe.
    pub(super) fn named(props: &Value, owner: &Ownership, resource: [&'static str; 3]) -> Self {
        let words = owner
            .subject
            .id
            .split(|c: char| !c.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty());
        let default_name = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
        let mut want = Want::at(Mode::of(props), resource, "default", &default_name);
        for key in ["name", "namespace", "labels", "annotations"] {
            props.get(key).inspect(|value| want.manifest["metadata"][key] = (*value).clone());
        }
        want
    }

    /// `Secret/shop/db`. Nothing while that is not yet known.
    pub(super) fn title(&self) -> Option<String> {
        title(&self.manifest)
    }

    pub(super) fn find<'a>(&self, live: &'a [Value]) -> Option<&'a Value> {
        live.iter().find(|object| same_place(object, &self.manifest))
    }

    /// The manifest to apply, with the ownership marks.
    pub(super) fn marked(&self, owner: &Ownership) -> Value {
        let mut manifest = self.manifest.clone();
        if self.mode == Mode::Merge
            || !(manifest["metadata"]["annotations"].is_object()
                || manifest["metadata"]["annotations"].is_null())
        {
            return manifest;
        }
        drop_nulls(&mut manifest);
        // Values of a Secret are compared one by one, and no digest of them may be stored.
        let mut outline = manifest.clone();
        if outline["kind"] == "Secret" {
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

    /// Whether this resource may write to `live` without adopting it.
    pub(super) fn may_write(&self, live: &Value, owner: &Ownership) -> bool {
        match self.mode {
            Mode::Own => is_ours(live, owner) && is_owned(live),
            // One field manager serves every resource, so two cannot share an object.
            Mode::Patch => is_ours(live, owner) || owner.found_in(&marks(live)).is_none(),
            Mode::Read | Mode::Absent | Mode::Merge => true,
        }
    }
}

pub(super) fn title(object: &Value) -> Option<String> {
    let metadata = &object["metadata"];
    let namespace = metadata
        .get("namespace")
        .map_or(Some(String::new()), |it| Some(format!("{}/", it.as_str()?)))?;
    Some(format!("{}/{namespace}{}", object["kind"].as_str()?, metadata["name"].as_str()?))
}

pub(super) fn same_place(left: &Value, right: &Value) -> bool {
    let place = |it: &Value| {
        let group = text(&it["apiVersion"]).rsplit_once('/').map(|(group, _)| group);
        json!([
            group,
            it["kind"],
            it["metadata"]["name"],
            it["metadata"]["namespace"].as_str().unwrap_or("default")
        ])
    };
    place(left) == place(right)
}

/// The annotations, spelt like the ownership tags that they stand for.
pub(super) fn marks(live: &Value) -> Tags {
    members(&live["metadata"]["annotations"])
        .map(|(key, value)| (key.replace('/', "::"), text(value).to_owned()))
        .collect()
}

pub(super) fn is_ours(live: &Value, owner: &Ownership) -> bool {
    owner.owns(&marks(live))
}

/// Whether it was created or adopted, as opposed to patched.
pub(super) fn is_owned(live: &Value) -> bool {
    live["metadata"]["annotations"][MODE] == "own"
}

/// Just enough of an object to say which it is.
pub(super) fn bare(object: &Value) -> Value {
    let metadata =
        json!({ "name": object["metadata"]["name"], "namespace": object["metadata"]["namespace"] });
    let mut bare =
        json!({ "apiVersion": object["apiVersion"], "kind": object["kind"], "metadata": metadata });
    drop_nulls(&mut bare);
    bare
}

/// The server leaves out a field at its zero value.
pub(super) fn is_zero(value: &Value) -> bool {
    value.is_null() || *value == false || *value == 0 || *value == "" || is_empty(value)
}
