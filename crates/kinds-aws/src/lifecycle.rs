//! The calls of the WIT, for any of these kinds.

use std::cell::Cell;

use ekstep_protocol::pointer;
use ekstep_resource::call::{Call, SECOND_LOOK_MS};
use ekstep_resource::diff::Diff;
use ekstep_resource::error::{Code, Error, Result, to_json};
use ekstep_resource::json::{items, members, text};
use ekstep_resource::kind::{Logic, Presence, Reading, Running, Untyped};
use ekstep_resource::operation::Verb;
use ekstep_resource::permissions::Permissions;
use ekstep_resource::props::Problems;
use ekstep_resource::sizing::current_size;
use ekstep_resource::syntax::check_name;
use ekstep_resource::tags::Ownership;
use serde_json::{Value, json};

use super::drive::drive;
use super::plan::Plan;
use super::site::{Site, seen, without_seen};
use super::tagging::{OWN_TAGS, tags};
use super::{Rules, ec2};

/// AWS allows 50. The rest say whose it is, which part it is, and what Kubernetes may do with it.
const MOST_TAGS: usize = 40;

impl Logic for Rules {
    fn check(&self, props: &Value, problems: &mut Problems) -> Result<()> {
        props["name"]
            .as_str()
            .inspect(|name| check_name(name, self.longest_name, "/name", problems));
        let declared = tags(&props["tags"]);
        ekstep_resource::tags::check(&declared, problems);
        problems.require(declared.len() <= MOST_TAGS, "/tags", "this kind takes at most 40 tags");
        for key in OWN_TAGS.iter().filter(|key| declared.contains_key(**key)) {
            problems.add(&pointer::child("/tags", key), "ekstep sets this tag itself");
        }
        (self.check)(props, problems);
        Ok(())
    }

    fn diff(
        &self,
        input: Untyped,
        owner: &Ownership,
        permissions: Option<&mut Permissions>,
    ) -> Result<(Diff, Untyped)> {
        let Untyped { props, attributes: observed, .. } = &input;
        permissions
            .into_iter()
            .for_each(|permissions| super::permissions::add(self, props, owner, permissions));
        let mut plan = Plan::new(text(&observed["name"]), &input, seen(observed), owner, &[]);
        if seen(observed)["lost"] == true {
            plan.diff.leaving = true;
            plan.fixed(&format!("/{}", self.anchor), &json!("deleted"), &json!("a new one"));
        }
        (self.converge)(&mut plan);
        let mut diff = if observed.is_null() { plan.diff.of_a_new_resource() } else { plan.diff };
        owner.diff(None, &tags(&props["tags"]), &mut diff);
        diff.address = props["name"].as_str().map(String::from);
        if let (Some(name), false) = (props.get("name"), observed.is_null()) {
            diff.replace("/name", &observed["name"], name);
            diff.same_name = !name.is_string() || *name == observed["name"];
        }
        if input.unknown.iter().any(|unknown_path| !unknown_path.starts_with("/tags")) {
            diff.unsettle_all();
        }
        diff.removal = Some(self.loss.into());
        Ok((diff, input))
    }

    fn run<'a>(&'a self, verb: Verb, call: &'a Call, input: Untyped) -> Running<'a> {
        Box::pin(async move {
            if verb == Verb::List {
                return self.list(call).await;
            }
            let name = self.name(&call.subject, &input)?;
            let (is_known, writing) = (name.is_some(), verb == Verb::Reconcile);
            let site = Site {
                rules: self,
                call,
                io: &call.io,
                name: name.unwrap_or_default(),
                input,
                writing,
                deleting: verb == Verb::Delete,
                has_written: Cell::default(),
            };
            match verb {
                Verb::Preflight => ec2::lookup::require_ids(&site).await.map(|()| Value::Null),
                Verb::Read if !is_known => Ok(to_json(&Reading::default())),
                _ if !is_known => Err(Error::input("the name must be known")),
                Verb::Read => read(site).await,
                Verb::Reconcile => reconcile(site).await,
                _ => delete(site).await,
            }
        })
    }

    fn export<'a>(&'a self, call: &'a Call, attributes: &'a Value) -> Running<'a> {
        let (owner, mut tags) = call.owner().split(tags(&attributes["tags"]));
        tags.retain(|key, value| !OWN_TAGS.contains(&key.as_str()) && attributes["name"] != *value);
        let mut props =
            json!({ "name": attributes["name"], "tags": (!tags.is_empty()).then_some(tags) });
        // These say where to look.
        for key in ["type", "store", "bucket", "folder"] {
            props[key] = attributes[key].clone();
        }
        Box::pin(async move {
            Ok(json!({ "title": attributes["name"], "props": props, "owner": owner }))
        })
    }
}

impl Rules {
    async fn list(&self, call: &Call) -> Result<Value> {
        // Nothing here is inside a cluster.
        if call.options.cluster.is_some() {
            return Ok(json!([]));
        }
        let unlisted = || Error::new(Code::InvalidInput, format!("{} cannot be listed", self.noun));
        let mut all = Vec::new();
        for name in items(&self.names.ok_or_else(unlisted)?(&call.io).await?) {
            let (io, name, input) = (&call.io, text(name).into(), Untyped::default());
            let site = Site {
                rules: self,
                call,
                io,
                name,
                input,
                writing: false,
                deleting: false,
                has_written: Cell::default(),
            };
            all.push(without_seen(site.attributes(&site.observe().await?)));
        }
        all.retain(|attributes| !attributes.is_null());
        Ok(all.into())
    }
}

/// Forgetting a resource because of a stale read would orphan it, so a surprise gets a second look.
async fn expect(site: &Site<'_>, is_expected: bool) -> Result<Value> {
    let first = site.observe().await?;
    let attributes = site.attributes(&first);
    if !is_expected || !(attributes.is_null() || seen(&attributes)["lost"] == true) {
        return Ok(first);
    }
    site.io.sleep(SECOND_LOOK_MS).await;
    site.observe().await
}

async fn read(mut site: Site<'_>) -> Result<Value> {
    let resolved = (site.rules.resolve)(&site).await?;
    site.input.pin(&resolved);
    if site.call.options.interrupted {
        // What was sent just before the interruption may not show yet.
        site.io.sleep(SECOND_LOOK_MS).await;
    }
    let mut attributes = site.attributes(&expect(&site, !site.stored().is_null()).await?);
    let is_unplaced = site.stored().is_null() && site.props()["name"].is_null();
    if attributes.is_null() && is_unplaced && site.call.options.discover {
        attributes = discover(&mut site).await?;
    }
    let mut reading = Reading { resolved, ..Reading::default() };
    if !attributes.is_null() {
        let (owner, tags) = (site.call.owner(), tags(&attributes["tags"]));
        reading.state =
            if is_ours(&site, seen(&attributes)) { Presence::Owned } else { Presence::Unowned };
        (reading.owner, reading.address) = (owner.found_in(&tags), Some(site.name));
        reading.attributes = Some(attributes);
    }
    Ok(to_json(&reading))
}

/// Finds this subject's resource when its instance id is lost.
async fn discover(site: &mut Site<'_>) -> Result<Value> {
    let Some(names) = site.rules.names else { return Ok(Value::Null) };
    let pattern = site.rules.cased(site.rules.naming().pattern(&site.call.subject));
    let mut found = Vec::new();
    for name in items(&names(site.io).await?)
        .map(text)
        .filter(|it| it.starts_with(pattern.trim_end_matches('*')))
    {
        site.name = name.into();
        let attributes = site.attributes(&site.observe().await?);
        found.extend(site.call.owner().owns(&tags(&attributes["tags"])).then_some(attributes));
    }
    if site.call.options.creating {
        found = found.into_iter().max_by_key(current_size).into_iter().collect();
    }
    if let [first, second, ..] = &found[..] {
        let message =
            format!("both {} and {} have this resource's tags", first["name"], second["name"]);
        return Err(Error::new(Code::Ambiguous, message).hint("set `name` to the one to keep"));
    }
    let attributes = found.pop().unwrap_or_default();
    site.name = text(&attributes["name"]).into();
    Ok(attributes)
}

/// A kind sets `unmarked` for what it has made but could not tag yet.
fn is_ours(site: &Site, seen: &Value) -> bool {
    seen["unmarked"] == true || site.call.owner().owns(&tags(&seen["tags"]))
}

/// Fails unless this call may change what was seen.
pub(super) fn claim(site: &Site, seen: &Value) -> Result<()> {
    if seen["tags"].is_null() || is_ours(site, seen) || site.call.options.adopt {
        site.call.left_behind.replace(site.attributes(seen));
        return Ok(());
    }
    Err(site.call.owner().refusal(&site.title(), &tags(&seen["tags"])))
}

async fn reconcile(mut site: Site<'_>) -> Result<Value> {
    if site.props()["name"].as_str().is_some_and(|name| name != site.name) {
        return Err(Error::new(
            Code::NeedsReplacement,
            format!("{} cannot be renamed", site.title()),
        ));
    }
    let resolved = (site.rules.resolve)(&site).await?;
    site.input.pin(&resolved);
    let first = expect(&site, !site.stored().is_null()).await?;
    let last = drive(&site, first, site.rules.converge).await?;
    Ok(site.attributes(&last))
}

async fn delete(site: Site<'_>) -> Result<Value> {
    let first = expect(&site, true).await?;
    let (anchor, now) = (site.rules.anchor, site.attributes(&first));
    let is_stored = members(site.stored())
        .all(|(key, value)| key != anchor || value.is_null() || now[key] == *value);
    if !now.is_null() && !is_stored && !is_ours(&site, &first) {
        site.io.warn(format!("{} is a namesake of the one to delete, and stays", site.title()));
        return Ok(Value::Null);
    }
    drive(&site, first, site.rules.remove).await.map(|_| Value::Null)
}
