//! The EC2 objects of one resource. They have no names, so two tags say what each is.

use ekstep_machine::{Io, try_join_all};
use ekstep_resource::aws::api::{ApiRequest, EC2};
use ekstep_resource::error::Result;
use ekstep_resource::json::{items, members, sorted, text};
use ekstep_resource::tags::Tags;
use serde_json::{Map, Value, json};

use super::filtered;
use crate::plan::Plan;
use crate::site::Site;
use crate::tagging::{NAME, PART, keys, mapping, pairs, tags};

/// How EC2 spells one type of object.
pub(crate) struct Class {
    /// What its parts' names start with, and where a diff lists them.
    pub things: &'static str,
    pub tagged_as: &'static str,
    pub describe: &'static str,
    pub list: &'static str,
    /// The member that holds its id.
    pub id: &'static str,
    pub create: &'static str,
    pub delete: &'static str,
    /// The attributes that change when one comes or goes.
    pub shows: &'static [&'static str],
}

impl Class {
    /// Each with `id`, `tags` and `state`, whatever EC2 calls those.
    pub async fn find(&self, io: &Io, filters: &[(&str, &[&str])]) -> Result<Vec<Value>> {
        self.fetch(io, filtered(self.describe, filters)).await
    }

    /// A request about an object, which spells its id with a capital.
    fn about(&self, action: &'static str, id: Value) -> ApiRequest {
        EC2.request(action, json!({ self.id[..1].to_ascii_uppercase() + &self.id[1..]: id }))
    }

    async fn fetch(&self, io: &Io, request: ApiRequest) -> Result<Vec<Value>> {
        let listed = request.pages(io, self.list).await?;
        let mut found = Vec::new();
        for entry in items(&listed).filter(|entry| entry.is_object()) {
            // Instances come inside reservations.
            let objects =
                entry.get("instancesSet").map_or(std::slice::from_ref(entry).iter(), items);
            for mut object in objects.filter(|object| object[self.id].is_string()).cloned() {
                let state = object.get("state").unwrap_or(&object["instanceState"]["name"]);
                object["state"] = text(state).to_ascii_lowercase().into();
                (object["id"], object["tags"]) =
                    (object[self.id].clone(), mapping(&object["tagSet"].take()));
                found.extend(
                    Some(object)
                        .filter(|it| it["state"] != "deleted" && it["state"] != "terminated"),
                );
            }
        }
        Ok(found)
    }

    /// The names of the resources that have such a part.
    pub async fn names(&self, io: &Io, part: &str) -> Result<Value> {
        let found = self.find(io, &[("tag-key", &[NAME])]).await?;
        let marked = found.iter().filter(|it| text(&it["tags"][PART]).starts_with(part));
        Ok(sorted(marked.map(|it| text(&it["tags"][NAME])).collect()).into())
    }

    /// By their tags, and those that have lost them by the ids that they had last time.
    async fn of_resource(&self, site: &Site<'_>) -> Result<Vec<(String, Value)>> {
        let tagged = self.find(site.io, &[(&format!("tag:{NAME}"), &[&site.name])]).await?;
        let is_ours = |it: &Value| {
            it["tags"][NAME] == site.name && text(&it["tags"][PART]).starts_with(self.things)
        };
        let mut found: Vec<_> = tagged
            .into_iter()
            .filter(is_ours)
            .map(|it| (text(&it["tags"][PART]).to_owned(), it))
            .collect();
        for (part, known) in self.among(site.earlier()).filter(|(part, _)| !part.contains('#')) {
            if !found.iter().any(|(_, it)| it["id"] == known["id"]) {
                let again =
                    self.fetch(site.io, self.about(self.describe, json!([known["id"]]))).await?;
                found.extend(
                    again
                        .into_iter()
                        .find(|it| it["id"] == known["id"])
                        .map(|it| (part.into(), it)),
                );
            }
        }
        Ok(found)
    }

    /// Its parts among those seen.
    pub fn among<'a>(&self, seen: &'a Value) -> impl Iterator<Item = (&'a String, &'a Value)> {
        members(&seen["parts"])
            .filter(|(part, _)| part.split([' ', '#']).next() == Some(self.things))
    }

    /// `subnets private 10.0.64.0/18`, or only `vpc`.
    pub fn part(&self, which: &str) -> String {
        format!("{} {which}", self.things).trim_end().into()
    }

    /// Null if it is missing.
    pub fn get<'a>(&self, seen: &'a Value, which: &str) -> &'a Value {
        &seen["parts"][self.part(which)]
    }
}

/// Gives `parts`, and as `tags` those that decide ownership. A part that is on its way out, or is
/// a double, gets `#` and its id after its name, so that nothing wants it.
pub(crate) async fn observe(site: &Site<'_>, classes: &[&Class]) -> Result<Value> {
    let found = try_join_all(classes.iter().map(|class| class.of_resource(site))).await?.concat();
    // Of two doubles, the one to keep is the one that was known before, or that others refer to.
    let is_in_use = |id: &str| {
        members(&site.earlier()["parts"]).any(|(part, it)| it["id"] == id && !part.contains('#'))
            || found.iter().any(|(_, other)| other["id"] != id && other.to_string().contains(id))
    };
    let mut parts = Map::new();
    for (part, object) in &found {
        let is_alive =
            |it: &Value| !["deleting", "failed", "shutting-down"].contains(&text(&it["state"]));
        let rivals = || {
            found
                .iter()
                .filter(|(other, it)| other == part && is_alive(it))
                .map(|(_, it)| text(&it["id"]))
        };
        let keeper = if rivals().count() > 1 {
            rivals().min_by_key(|id| (!is_in_use(id), *id))
        } else {
            rivals().next()
        };
        let id = text(&object["id"]);
        parts.insert(
            if keeper == Some(id) { part.clone() } else { format!("{part}#{id}") },
            object.clone(),
        );
    }
    let owner = site.call.owner();
    let all = || found.iter().map(|(_, object)| &object["tags"]);
    let deciding = all().find(|it| !owner.owns(&tags(it))).or(all().next());
    Ok(json!({ "parts": parts, "tags": deciding }))
}

pub(crate) fn tag_specification(tagged_as: &str, tags: &Tags) -> Value {
    json!({ "ResourceType": tagged_as, "Tag": pairs(tags) })
}

impl<'a> Plan<'a> {
    /// Creates a part with its tags if it is missing, and otherwise sets those. Returns it as seen.
    pub fn ensure(
        &mut self,
        class: &Class,
        which: &str,
        extra: &[(&str, &str)],
        mut create: Value,
    ) -> &'a Value {
        let (part, object) = (class.part(which), class.get(self.seen, which));
        let label = format!("{} {which}", self.name);
        let mut wanted = self.tags(&[&[("Name", label.trim_end())], extra].concat());
        wanted.extend([(NAME.into(), self.name.into()), (PART.into(), part)]);
        if object.is_null() {
            let mut specifications: Vec<_> = items(&create["TagSpecification"]).cloned().collect();
            specifications.push(tag_specification(class.tagged_as, &wanted));
            create["TagSpecification"] = specifications.into();
            self.step_on(class, which, Plan::add, EC2.request(class.create, create));
        } else {
            self.retag_ec2(&object["id"], &object["tags"], &wanted);
        }
        object
    }

    pub fn retag_ec2(&mut self, id: &Value, observed: &Value, wanted: &Tags) {
        let request =
            |action, tags| EC2.request(action, json!({ "ResourceId": [id], "Tag": tags }));
        self.retag(observed, wanted, &|gone| request("DeleteTags", keys(gone)), &|set| {
            request("CreateTags", set)
        });
    }

    fn step_on(
        &mut self,
        class: &Class,
        which: &str,
        step: fn(&mut Self, &str, &str, ApiRequest),
        request: ApiRequest,
    ) {
        match which {
            "" => step(self, "", class.things, request),
            _ => step(self, &format!("/{}", class.things), which, request),
        }
        self.unsettle(class.shows);
    }

    /// The parts of a class that are not among `wanted`, each with the rest of its name.
    pub fn surplus(&self, class: &Class, wanted: &[String]) -> Vec<(&'a str, &'a Value)> {
        let named =
            class.among(self.seen).map(|(part, it)| (part[class.things.len()..].trim_start(), it));
        named.filter(|(which, _)| !wanted.iter().any(|it| it == which)).collect()
    }

    /// Deletes the surplus of a class. What follows waits until it is gone.
    pub fn sweep(&mut self, class: &Class, wanted: &[String]) {
        for (which, object) in self.surplus(class, wanted) {
            let (id, state) = (&object["id"], text(&object["state"]));
            let parameters = match class.tagged_as {
                "instance" | "vpc-endpoint" => json!([id]),
                _ => id.clone(),
            };
            match state {
                "deleting" | "shutting-down" => self.wait(text(id), state),
                // EC2 removes a failed NAT gateway by itself, and it holds nothing.
                "failed" => {}
                _ => self.step_on(class, which, Plan::drop, class.about(class.delete, parameters)),
            }
        }
        self.then();
    }
}
