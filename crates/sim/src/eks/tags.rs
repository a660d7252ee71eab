//! Tags, on any resource.

use serde::Deserialize;
use serde_json::{Value, json};

use super::Eks;
use super::call::{Call, Route};
use super::shapes::check_length;
use crate::error::{Refusal, Result, require};
use crate::params::TAGS_MAX;
pub(crate) use crate::params::Tags;
use crate::world::World;

pub(super) const ROUTES: &[Route] = &[
    Route::new("ListTagsForResource", "GET", "/tags/*", list),
    Route::new("TagResource", "POST", "/tags/*", tag),
    Route::new("UntagResource", "DELETE", "/tags/*", untag).query(&["tagKeys"]),
];

impl Eks {
    /// The tags of the resource with exactly this ARN. A namesake's old ARN doesn't match.
    pub fn tags(&mut self, arn: &str) -> Result<&mut Tags> {
        let ["arn", _, "eks", _, _, resource] = arn.splitn(6, ':').collect::<Vec<_>>()[..] else {
            return Err(bad_request(Refusal::invalid(format!("The ARN '{arn}' is not valid."))));
        };
        let found = self.tagged(&resource.split('/').collect::<Vec<_>>());
        found.filter(|(own, _)| *own == arn).map(|(_, tags)| tags).ok_or_else(|| {
            Refusal::new(404, "NotFoundException", format!("No resource found for ARN: {arn}."))
        })
    }

    fn tagged(&mut self, resource: &[&str]) -> Option<(&str, &mut Tags)> {
        let cluster = self.clusters.get_mut(*resource.get(1)?)?;
        match *resource {
            ["cluster", _] => Some((&cluster.arn, &mut cluster.tags)),
            ["nodegroup", _, name, _] => {
                let group = cluster.nodegroups.get_mut(name)?;
                Some((&group.arn, &mut group.tags))
            }
            ["fargateprofile", _, name, _] => {
                let profile = cluster.profiles.get(name).ok()?;
                Some((&profile.arn, &mut profile.tags))
            }
            ["addon", _, name, _] => {
                let addon = cluster.addons.get_mut(name).ok()?;
                Some((&addon.arn, &mut addon.tags))
            }
            // The ARN leaves out the principal's path, so it doesn't give the entry's key.
            ["access-entry", _, _, _, _, id] => {
                let entry = cluster.entries.values_mut().find(|entry| entry.arn.ends_with(id))?;
                Some((&entry.arn, &mut entry.tags))
            }
            ["capability", _, _, name, _] => {
                let capability = cluster.capabilities.get_mut(name)?;
                Some((&capability.arn, &mut capability.tags))
            }
            ["identityproviderconfig", _, _, name, _] => {
                let provider = cluster.identity_providers.get_mut(name)?;
                Some((&provider.arn, &mut provider.tags))
            }
            ["podidentityassociation", _, id] => {
                let association = cluster.associations.get(id).ok()?;
                Some((&association.arn, &mut association.tags))
            }
            _ => None,
        }
    }
}

/// Checks the `tags` of a create call. They may be left out, but may not be empty.
pub(super) fn initial(tags: Option<Tags>) -> Result<Tags> {
    tags.as_ref().map_or(Ok(()), check)?;
    Ok(tags.unwrap_or_default())
}

/// Tags as a reply has them: the API model allows no empty map.
pub(super) fn shown(tags: &Tags) -> Option<&Tags> {
    (!tags.is_empty()).then_some(tags)
}

fn list(eks: &mut Eks, _: &mut World, call: &Call) -> Result<Value> {
    Ok(json!({ "tags": shown(eks.tags(call.label(0))?) }))
}

fn tag(eks: &mut Eks, _: &mut World, call: &Call) -> Result<Value> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Input {
        tags: Tags,
    }
    let Input { tags: added } = call.input().map_err(bad_request)?;
    check(&added).map_err(bad_request)?;
    let tags = eks.tags(call.label(0))?;
    // AWS's own tags don't count towards the limit.
    let kept = tags.keys().filter(|key| !is_reserved(key) && !added.contains_key(*key));
    if kept.count() + added.len() > TAGS_MAX {
        let message = format!("A resource can have at most {TAGS_MAX} tags.");
        return Err(bad_request(Refusal::invalid(message)));
    }
    tags.extend(added);
    Ok(json!({}))
}

fn untag(eks: &mut Eks, _: &mut World, call: &Call) -> Result<Value> {
    let keys: Vec<&str> = call.params("tagKeys").collect();
    check_keys(&keys).map_err(bad_request)?;
    eks.tags(call.label(0))?.retain(|key, _| !keys.contains(&key.as_str()));
    Ok(json!({}))
}

fn check(tags: &Tags) -> Result<()> {
    check_keys(&tags.keys().map(String::as_str).collect::<Vec<_>>())?;
    tags.values().try_for_each(|value| check_length("tag value", value, 0..=256))
}

fn check_keys(keys: &[&str]) -> Result<()> {
    require!((1..=TAGS_MAX).contains(&keys.len()), "Give between 1 and {TAGS_MAX} tags.");
    for key in keys {
        check_length("tag key", key, 1..=128)?;
        require!(!is_reserved(key), "The tag key '{key}' has the reserved prefix 'aws:'.");
    }
    Ok(())
}

fn is_reserved(key: &str) -> bool {
    key.get(..4).is_some_and(|prefix| prefix.eq_ignore_ascii_case("aws:"))
}

/// The tag operations have error codes of their own.
fn bad_request(refusal: Refusal) -> Refusal {
    Refusal { code: "BadRequestException", ..refusal }
}
