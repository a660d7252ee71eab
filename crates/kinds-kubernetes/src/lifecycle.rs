//! Read, preflight, reconcile and delete, for any set of wanted objects.

use ekstep_machine::{Pace, try_join_all};
use ekstep_resource::call::{Call, duration};
use ekstep_resource::diff::Diff;
use ekstep_resource::error::{Code, Error, Result};
use ekstep_resource::json::{items, text};
use ekstep_resource::kind::{Presence, Reading, Untyped};
use serde_json::{Value, json};

use super::Rules;
use super::api::{Api, connection, not_served};
use super::compare::{self, address, changes, place, surplus};
use super::want::{Mode, Want, bare, is_ours, is_owned, marks, same_place};

/// How often others may undo or overtake our writes before we give up.
const ROUNDS: usize = 12;
/// How long a kind that was defined a moment ago may take to be served.
const DEFINITION_MS: u64 = 30_000;

/// A cluster, what a resource wants in it, and which of that exists.
struct Survey<'a> {
    rules: &'a Rules,
    api: Api<'a>,
    wants: Vec<Want>,
    live: Vec<Value>,
}

/// Reaches the cluster that holds the resource, or would. Gives nothing if that is gone or unknown.
async fn connect<'a>(call: &'a Call, input: &Untyped) -> Result<Option<Api<'a>>> {
    let (stored, id) = (input.attributes["connection"].as_str(), &input.attributes["clusterId"]);
    let declared = connection(&input.props);
    // The props come first, as they may hold a new name for the same cluster.
    if let Some(declared) = declared.filter(|declared| stored != Some(declared))
        && let Some(api) =
            Api::open(call, declared).await?.filter(|api| stored.is_none() || *id == api.cluster_id)
    {
        return Ok(Some(api));
    }
    let Some(stored) = stored else { return Ok(None) };
    match Api::open(call, stored.into()).await? {
        Some(api) if *id == api.cluster_id => Ok(Some(api)),
        Some(api) if stored.starts_with("context:") => {
            let message = format!(
                "{stored} leads to another cluster ({}) than the one that holds this resource ({})",
                api.cluster_id,
                text(id)
            );
            Err(Error::new(Code::WrongCluster, message)
                .hint("point the context at the right cluster, or use another state folder"))
        }
        // In one account and region, an EKS cluster's name is free only once it has been deleted.
        _ => Ok(None),
    }
}

impl<'a> Survey<'a> {
    async fn take(rules: &'a Rules, call: &'a Call, input: &Untyped) -> Result<Option<Self>> {
        let Some(api) = connect(call, input).await? else { return Ok(None) };
        let mut survey = Survey { rules, api, wants: Vec::new(), live: Vec::new() };
        Ok(survey.look(input).await?.then_some(survey))
    }

    /// Returns whether the objects' places are known.
    async fn look(&mut self, input: &Untyped) -> Result<bool> {
        let owner = self.api.call.owner();
        // Stored attributes win over props: they say where the one object really is.
        let stored = Some(place(&input.attributes))
            .filter(|_| self.rules.single && !input.attributes.is_null());
        let wants = |live: &[Value]| {
            let mut wants = (self.rules.wants)(&input.props, live, &owner);
            if let (Some(stored), [want]) = (&stored, &mut wants[..])
                && !same_place(&want.manifest, stored)
            {
                want.manifest = stored.clone();
            }
            wants
        };
        let places = wants(&[]);
        if places.iter().any(|want| want.title().is_none()) {
            return Ok(false);
        }
        let mut live: Vec<_> = try_join_all(places.iter().map(|want| self.api.fetch(want)))
            .await?
            .into_iter()
            .flatten()
            .collect();
        if let Some(resource) = self.rules.collection
            && let Some(path) = self.api.collection(&Want::at(Mode::Own, resource, "", "")).await?
        {
            let listed = self.api.get(&path).await?.unwrap_or_default();
            let more = items(&listed["items"]).filter(|it| {
                is_ours(it, &owner) && !live.iter().any(|known| same_place(known, it))
            });
            live.extend(more.cloned().collect::<Vec<_>>());
        }
        (self.wants, self.live) = (wants(&live), live);
        Ok(true)
    }

    fn attributes(&self, props: &Value) -> Value {
        let mut objects = self.live.clone();
        for metadata in objects.iter_mut().filter_map(|object| object["metadata"].as_object_mut()) {
            metadata.retain(|key, _| key != "managedFields" && key != "resourceVersion");
        }
        let mut attributes =
            json!({ "clusterId": self.api.cluster_id, "connection": self.api.connection });
        if let (true, [want]) = (self.rules.single, &self.wants[..]) {
            let (manifest, live) = (&want.manifest, objects.first().unwrap_or(&Value::Null));
            (attributes["apiVersion"], attributes["kind"]) =
                (manifest["apiVersion"].clone(), manifest["kind"].clone());
            (attributes["name"], attributes["namespace"]) =
                (manifest["metadata"]["name"].clone(), manifest["metadata"]["namespace"].clone());
            attributes["uid"] = live["metadata"]["uid"].clone();
            (self.rules.describe)(props, live, &mut attributes);
        }
        attributes["objects"] = objects.into();
        attributes
    }

    /// An object that may be written only after adopting it.
    fn foreign(&self) -> Option<&Value> {
        let owner = self.api.call.owner();
        self.wants
            .iter()
            .find_map(|want| want.find(&self.live).filter(|live| !want.may_write(live, &owner)))
    }

    fn claim(&self) -> Result<()> {
        let call = self.api.call;
        let Some(live) = self.foreign().filter(|_| !call.options.adopt) else { return Ok(()) };
        Err(call.owner().refusal(&super::want::title(live).unwrap_or_default(), &marks(live)))
    }

    /// Fails if an object to patch or read is missing.
    fn require_targets(&self) -> Result<()> {
        let is_missing = |want: &&Want| {
            matches!(want.mode, Mode::Patch | Mode::Read) && want.find(&self.live).is_none()
        };
        let Some(want) = self.wants.iter().find(is_missing) else { return Ok(()) };
        let verb = if want.mode == Mode::Patch { "patch" } else { "read" };
        let message = format!(
            "there is no {} to {verb} in {}",
            want.title().unwrap_or_default(),
            self.api.connection
        );
        Err(Error::new(Code::NotFound, message)
            .hint("check its name and namespace, or name what creates it in dependsOn"))
    }

    /// Deletes an object that we own, or releases our fields of one that we patched.
    async fn give_up(&self, live: &Value, may_delete: bool) -> Result<()> {
        let want = Want { mode: Mode::Patch, plural: None, manifest: bare(live) };
        if may_delete {
            self.api.delete(&want, live).await
        } else {
            self.api.release(&want, live).await
        }
    }

    /// Sends what is needed, and returns whether anything was.
    async fn write(&self, force: bool) -> Result<bool> {
        let (api, owner, mut wrote) = (&self.api, self.api.call.owner(), false);
        for want in self
            .wants
            .iter()
            .filter(|want| !changes(want, None, want.find(&self.live), &owner).is_empty())
        {
            wrote = true;
            match want.find(&self.live) {
                Some(live)
                    if want.mode == Mode::Absent
                        || (want.mode == Mode::Own
                            && live["metadata"]["deletionTimestamp"].is_string()) =>
                {
                    api.delete(want, live).await?;
                }
                live => {
                    let mut defining = Pace::polling(&api.call.io, DEFINITION_MS);
                    while api.collection(want).await?.is_none() && defining.pause().await {}
                    api.call.io.progress(format!("applying {}", want.title().unwrap_or_default()));
                    api.apply(want, want.marked(&owner), live, force).await?;
                }
            }
        }
        for live in surplus(&self.wants, &self.live, &owner) {
            wrote = true;
            self.give_up(live, is_owned(live)).await?;
        }
        Ok(wrote)
    }

    /// Writes until a fresh look needs nothing.
    async fn converge(&mut self, input: &Untyped) -> Result<()> {
        let mut overtaken = Pace::backoff(&self.api.call.io, ROUNDS as u32);
        for _ in 0..ROUNDS {
            self.claim()?;
            self.require_targets()?;
            // In every round, as what others wrote since the last may forbid our write.
            let (mut diff, seen) = (
                Diff::new(&input.unknown),
                Untyped { attributes: self.attributes(&input.props), ..input.clone() },
            );
            compare::diff(self.rules, &seen, &self.api.call.owner(), &mut diff);
            diff.require_in_place("the object")?;
            match self.write(input.props["force"] == true).await {
                Ok(false) => return Ok(()),
                Err(error) if error.code != Code::Busy || !overtaken.pause().await => {
                    return Err(error);
                }
                _ => self.look(input).await?,
            };
        }
        let owner = self.api.call.owner();
        let left =
            self.wants.iter().flat_map(|want| changes(want, None, want.find(&self.live), &owner));
        let paths: Vec<_> = left.map(|(path, ..)| path).collect();
        Err(Error::new(
            Code::NotConverged,
            format!("after {ROUNDS} writes, this still differs: {}", paths.join(", ")),
        )
        .hint("write those fields as the cluster stores them, or stop whatever changes them"))
    }
}

pub(super) async fn read(rules: &Rules, call: &Call, input: &Untyped) -> Result<Reading> {
    let Some(survey) = Survey::take(rules, call, input).await? else {
        return Ok(Reading::default());
    };
    let (owner, foreign) = (call.owner(), survey.foreign());
    let is_realised = |want: &Want| match (want.mode, want.find(&survey.live)) {
        (Mode::Absent | Mode::Merge, _) => true,
        (Mode::Patch, Some(live)) => is_ours(live, &owner),
        (_, live) => live.is_some(),
    };
    if rules.single && foreign.is_none() && !survey.wants.iter().any(is_realised) {
        return Ok(Reading::default());
    }
    Ok(Reading {
        state: if foreign.is_some() { Presence::Unowned } else { Presence::Owned },
        owner: foreign.and_then(|live| owner.found_in(&marks(live))),
        address: address(rules, &survey.api.connection, &survey.wants),
        attributes: Some(survey.attributes(&input.props)),
        ..Reading::default()
    })
}

pub(super) async fn preflight(rules: &Rules, call: &Call, input: &Untyped) -> Result<()> {
    // Whatever is missing now may be about to be made.
    if input.waits_for_others() || !input.unknown.is_empty() {
        return Ok(());
    }
    let survey = Survey::take(rules, call, input).await?.ok_or_else(|| no_cluster(input))?;
    for want in survey.wants.iter().filter(|want| want.mode != Mode::Absent) {
        survey.api.collection(want).await?.ok_or_else(|| not_served(want))?;
    }
    survey.require_targets()
}

pub(super) async fn reconcile(rules: &Rules, call: &Call, input: Untyped) -> Result<Value> {
    let mut survey = Survey::take(rules, call, &input).await?.ok_or_else(|| no_cluster(&input))?;
    survey.converge(&input).await?;

    let mut pace = call.wait();
    while let Some(lack) = survey.live.first().and_then(|live| (rules.pending)(&input.props, live))
    {
        call.left_behind.replace(survey.attributes(&input.props));
        call.io.progress(format!("waiting for {lack}"));
        if !pace.pause().await {
            return Err(Error::new(
                Code::TimedOut,
                format!("still waiting for {lack} after {}", duration(call.timeout_ms)),
            )
            .hint("see the object's events for the cause, or raise `timeout`"));
        }
        survey.look(&input).await?;
        survey.converge(&input).await?;
    }
    Ok(survey.attributes(&input.props))
}

pub(super) async fn delete(rules: &Rules, call: &Call, input: &Untyped) -> Result<()> {
    let Some(mut survey) = Survey::take(rules, call, input).await? else { return Ok(()) };
    let stored_uid = &input.attributes["uid"];
    if survey
        .live
        .iter()
        .any(|live| stored_uid.is_string() && live["metadata"]["uid"] != *stored_uid)
    {
        return Ok(());
    }
    // A merge is undone by merging nothing.
    if survey.wants.iter().any(|want| want.mode == Mode::Merge) {
        let emptied =
            Untyped { props: json!({ "cluster": input.props["cluster"] }), ..input.clone() };
        survey.look(&emptied).await?;
        return survey.converge(&emptied).await;
    }
    survey.claim()?;
    for live in &survey.live {
        let mode =
            survey.wants.iter().find(|want| same_place(&want.manifest, live)).map(|want| want.mode);
        match mode {
            Some(Mode::Own) => survey.give_up(live, true).await?,
            Some(Mode::Patch) | None if is_ours(live, &call.owner()) => {
                survey.give_up(live, mode.is_none() && is_owned(live)).await?
            }
            _ => {}
        }
    }
    Ok(())
}

fn no_cluster(input: &Untyped) -> Error {
    Error::new(
        Code::NotFound,
        format!("there is no cluster at {}", connection(&input.props).unwrap_or_default()),
    )
    .hint("check the name, the account and the region")
}
