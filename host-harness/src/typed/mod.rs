//! The calls of a [`Host`] with the types of `ekstep-protocol` in place of JSON.
//!
//! This serves ekstep's own engines, and is not a stable interface. It fails closed: a result that
//! does not fit its type is the error `bad-component`.

mod further;
mod legacy;

use std::collections::HashMap;
use std::sync::Arc;

use ekstep_protocol::{
    Code, Details, Diff, Export, Facts, Feature, Input, Kind, Manifest, Members, Presence, Problem,
    Reading, StackStage, is_unknown,
};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use self::further::Further;
pub use crate::aws::{BucketAccess, Keys, Role};
pub use crate::fence::reads_only;
pub use crate::grants::lacks_a_grant;
pub use crate::kubernetes::cluster_client;
pub use crate::wasm::{Wasm, digest};
use crate::{Component, Error, Host, Note, Subject, Verb};

/// A host, with the manifests of its components. Clones share everything.
#[derive(Clone)]
pub struct Client {
    host: Host,
    manifest: Arc<Manifest>,
    /// By kind, the components besides the main one.
    further: Arc<HashMap<String, Arc<Further>>>,
}

/// What `read` saw.
#[derive(Debug, Clone, PartialEq)]
pub struct Observation {
    /// The resource, unless it is absent.
    pub existing: Option<Existing>,
    /// Values for the aliases in the props, by JSON Pointer.
    pub resolved: Members,
}

/// A resource that exists.
#[derive(Debug, Clone, PartialEq)]
pub struct Existing {
    /// Its attributes.
    pub attributes: Value,
    /// Where it is.
    pub address: Option<String>,
    /// What an engine must know before it changes or deletes it.
    pub facts: Facts,
    /// With `options.holds`: the addresses of what would keep it from being deleted.
    pub holds: Vec<String>,
    /// With `options.export`: the resource as a stack file would declare it.
    pub export: Option<Export>,
}

impl Client {
    /// Reads the manifests of the host's components.
    pub fn new(host: Host) -> Result<Self, Error> {
        let mut manifest = manifest_of(host.component())?;
        let mut by_kind = HashMap::new();
        for guest in host.guests().further() {
            let own = manifest_of(&guest.component)?;
            let further = Arc::new(Further::new(&own, guest.grants.clone())?);
            by_kind.extend(own.kinds.keys().map(|kind| (kind.clone(), further.clone())));
            manifest.kinds.extend(own.kinds);
        }
        Ok(Client { host, manifest: Arc::new(manifest), further: Arc::new(by_kind) })
    }

    /// The same for another host of the same components, without reading the manifests again.
    #[must_use]
    pub fn on(&self, host: Host) -> Self {
        debug_assert_eq!(host.component().digest(), self.host.component().digest());
        Client { host, ..self.clone() }
    }

    /// See [`Host::sharing_reads`].
    #[must_use]
    pub fn sharing_reads(&self) -> Self {
        self.on(self.host.sharing_reads())
    }

    /// The host that carries out the calls.
    pub fn host(&self) -> &Host {
        &self.host
    }

    /// What the main component says about itself, with the kinds of the others added.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// What the manifest says about one kind.
    pub fn kind(&self, name: &str) -> Result<&Kind, Error> {
        let unknown = || Error::of(Code::UnknownKind, format!("there is no kind `{name}`"));
        self.manifest.kinds.get(name).ok_or_else(unknown)
    }

    /// The digests of the components besides the main one.
    pub fn further_digests(&self) -> Vec<String> {
        self.host.guests().further().map(|guest| guest.component.digest().into()).collect()
    }

    /// The component that gets the calls about a kind.
    pub fn component_of(&self, kind: &str) -> &Component {
        &self.host.guests().of(kind).component
    }

    /// Whether one component has both kinds.
    pub fn are_of_one_component(&self, kind: &str, other: &str) -> bool {
        self.host.guests().are_of_one_component(kind, other)
    }

    /// Whether a kind is one of the main component.
    pub fn is_of_main_component(&self, kind: &str) -> bool {
        !self.further.contains_key(kind)
    }

    fn has(&self, feature: Feature, kind: &str) -> bool {
        self.further.get(kind).map_or(&self.manifest.features, |it| &it.features).contains(&feature)
    }

    /// Whether every component reports facts itself. For that of 0.1.0, this client infers some.
    pub fn gives_facts(&self) -> bool {
        self.manifest.features.contains(&Feature::Facts)
    }

    /// Whether a kind can be searched by ownership tags, and marked when a stack lets it go.
    pub fn can_search(&self, kind: &str) -> bool {
        self.has(Feature::Search, kind)
    }

    /// Whether the component can forecast, pace and roll back an upgrade.
    pub fn can_pace_upgrades(&self) -> bool {
        self.manifest.features.contains(&Feature::Upgrades)
    }

    /// Whether the order of its calls is recorded, and so should be the same in every run.
    pub fn keeps_a_journal(&self) -> bool {
        self.host.has_journal()
    }

    /// Compares props with attributes, offline.
    pub fn diff(&self, subject: &Subject, input: &Input) -> Result<Diff, Error> {
        let mut diff = decode("diff", self.host.diff(subject, &json!(input))?)?;
        if !self.has(Feature::Facts, &subject.kind) {
            legacy::add_objects(&subject.kind, &mut diff);
        }
        self.further.get(&subject.kind).map_or(Ok(()), |further| further.vet(&mut diff))?;
        Ok(diff)
    }

    /// Looks at one resource.
    pub async fn read(
        &self,
        subject: &Subject,
        input: &Input,
        on_note: impl FnMut(Note),
    ) -> Result<Observation, Error> {
        let mut reading: Reading =
            decode("reading", self.host.run(Verb::Read, subject, json!(input), on_note).await?)?;
        let resolved = std::mem::take(&mut reading.resolved);
        if reading.state == Presence::Absent {
            return Ok(Observation { existing: None, resolved });
        }
        let facts = match reading.facts.take() {
            Some(facts) => facts,
            None if self.has(Feature::Facts, &subject.kind) => {
                return Err(not_valid("reading", "it lacks `facts`"));
            }
            None => legacy::facts(self, subject, input, &reading)?,
        };
        Ok(Observation { existing: Some(self.existing(&subject.kind, reading, facts)?), resolved })
    }

    /// Finds what would make [`Client::reconcile`] fail.
    pub async fn preflight(
        &self,
        subject: &Subject,
        input: &Input,
        on_note: impl FnMut(Note),
    ) -> Result<(), Error> {
        self.host.run(Verb::Preflight, subject, json!(input), on_note).await.map(drop)
    }

    /// Creates or updates a resource, and returns its attributes.
    pub async fn reconcile(
        &self,
        subject: &Subject,
        input: &Input,
        on_note: impl FnMut(Note),
    ) -> Result<Value, Error> {
        let attributes = self.host.run(Verb::Reconcile, subject, json!(input), on_note).await?;
        decode("attributes", attributes).map(Value::Object)
    }

    /// Deletes a resource, and waits until it is gone.
    pub async fn delete(
        &self,
        subject: &Subject,
        input: &Input,
        on_note: impl FnMut(Note),
    ) -> Result<(), Error> {
        self.host.run(Verb::Delete, subject, json!(input), on_note).await.map(drop)
    }

    /// Every resource of a kind: its attributes, or with `options.export` an [`Export`].
    pub async fn list<T: DeserializeOwned>(
        &self,
        kind: &str,
        input: &Input,
        on_note: impl FnMut(Note),
    ) -> Result<Vec<T>, Error> {
        let subject = Subject::of_kind(kind);
        decode("list", self.host.run(Verb::List, &subject, json!(input), on_note).await?)
    }

    /// Every resource of a kind whose ownership tags name a stack and stage.
    pub async fn search(
        &self,
        kind: &str,
        owner: StackStage,
        mut input: Input,
        on_note: impl FnMut(Note),
    ) -> Result<Vec<Existing>, Error> {
        input.options.owned_by = Some(owner);
        let listed: Vec<Reading> = self.list(kind, &input, on_note).await?;
        let existing = |mut reading: Reading| {
            let facts =
                reading.facts.take().ok_or_else(|| not_valid("list", "it lacks `facts`"))?;
            self.existing(kind, reading, facts)
        };
        listed.into_iter().map(existing).collect()
    }

    fn existing(&self, kind: &str, reading: Reading, facts: Facts) -> Result<Existing, Error> {
        self.further.get(kind).map_or(Ok(()), |further| further.require_own(&facts.objects))?;
        let Reading { attributes, address, holds, export, .. } = reading;
        let attributes = attributes.ok_or_else(|| not_valid("reading", "it lacks `attributes`"))?;
        Ok(Existing { attributes, address, facts, holds, export })
    }
}

fn manifest_of(component: &Component) -> Result<Manifest, Error> {
    Manifest::deserialize(component.manifest()?).map_err(|cause| not_valid("manifest", cause))
}

/// The details of an error.
pub fn details(error: &Error) -> Result<Details, Error> {
    Details::deserialize(&error.details).map_err(|cause| not_valid("failure", cause))
}

/// An error about props, for rules that an engine checks before the component sees them.
pub fn invalid_props(message: &str, problems: Vec<Problem>) -> Error {
    let details = json!(Details { problems, ..Details::default() });
    Error { details, ..Error::of(Code::InvalidProps, message) }
}

/// Gives `props` those of the `defaults` that its own `tags` lack.
pub fn add_default_tags(props: &mut Value, defaults: &Members) {
    let Some(props) = props.as_object_mut().filter(|_| !defaults.is_empty()) else { return };
    let tags = props.entry("tags").or_insert(Value::Null);
    match tags {
        Value::Null => *tags = defaults.clone().into(),
        _ if is_unknown(tags) => {}
        Value::Object(own) => {
            for (key, value) in defaults {
                own.entry(key).or_insert_with(|| value.clone());
            }
        }
        // The component says what is wrong with anything else.
        _ => {}
    }
}

/// Puts what the aliases in `props` stand for in their place.
pub fn pin(props: &mut Value, resolved: &Members) {
    for (pointer, value) in resolved {
        if let Some(alias) = props.pointer_mut(pointer) {
            alias.clone_from(value);
        }
    }
}

fn decode<T: DeserializeOwned>(what: &str, result: Value) -> Result<T, Error> {
    serde_json::from_value(result).map_err(|cause| not_valid(what, cause))
}

fn not_valid(what: &str, cause: impl std::fmt::Display) -> Error {
    Error::of(Code::BadComponent, format!("the component's {what} is not valid: {cause}"))
}
