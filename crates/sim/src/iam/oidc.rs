//! OpenID Connect providers.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{TAG_MEMBERS, exists, invalid, list_tags, no_such, tag, tagged, untag};
use crate::error::Result;
use crate::ids;
use crate::params::{Params, Tags, shown_tags};
use crate::query::timestamp;
use crate::service::Action;
use crate::world::World;

const ARN: &str = "OpenIDConnectProviderArn";

pub(super) const ACTIONS: &[Action] = &[
    Action::new(
        "CreateOpenIDConnectProvider",
        &["Url", "ClientIDList", "ThumbprintList", "Tags"],
        create,
    ),
    Action::new("GetOpenIDConnectProvider", &[ARN], get),
    Action::new("ListOpenIDConnectProviders", &[], |world, _| {
        let visible = world.iam.providers.iter().filter(|(_, it)| it.visible_at <= world.now);
        let arns: Value = visible.map(|(arn, _)| json!({ "Arn": arn })).collect();
        Ok(json!({ "OpenIDConnectProviderList": arns }))
    }),
    Action::new("DeleteOpenIDConnectProvider", &[ARN], |world, params| {
        find(world, params)?;
        world.iam.providers.remove(params.required(ARN)?);
        Ok(json!({}))
    }),
    Action::new("AddClientIDToOpenIDConnectProvider", &[ARN, "ClientID"], |world, params| {
        find(world, params)?.client_ids.insert(params.required("ClientID")?.into());
        Ok(json!({}))
    }),
    Action::new("RemoveClientIDFromOpenIDConnectProvider", &[ARN, "ClientID"], |world, params| {
        find(world, params)?.client_ids.remove(params.required("ClientID")?);
        Ok(json!({}))
    }),
    Action::new(
        "UpdateOpenIDConnectProviderThumbprint",
        &[ARN, "ThumbprintList"],
        |world, params| {
            find(world, params)?.thumbprints = thumbprints(params)?;
            Ok(json!({}))
        },
    ),
    Action::new("TagOpenIDConnectProvider", &[ARN, "Tags"], |world, params| {
        tag(&mut find(world, params)?.tags, params)
    }),
    Action::new("UntagOpenIDConnectProvider", &[ARN, "TagKeys"], |world, params| {
        untag(&mut find(world, params)?.tags, params)
    }),
    Action::new("ListOpenIDConnectProviderTags", &[ARN], |world, params| {
        list_tags(&find(world, params)?.tags)
    }),
];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Provider {
    /// Without its scheme, as IAM reads it back.
    url: String,
    client_ids: BTreeSet<String>,
    thumbprints: Vec<String>,
    tags: Tags,
    created_at: u64,
    visible_at: u64,
}

pub(super) fn arn(world: &World, url: &str) -> String {
    world.settings.iam_arn(&format!("oidc-provider/{}", url.trim_start_matches("https://")))
}

fn find<'a>(world: &'a mut World, params: &Params) -> Result<&'a mut Provider> {
    let arn = params.required(ARN)?;
    let provider = world.iam.providers.get_mut(arn).filter(|it| it.visible_at <= world.now);
    provider.ok_or_else(|| no_such(format!("OpenIDConnect Provider not found for arn {arn}")))
}

fn thumbprints(params: &Params) -> Result<Vec<String>> {
    let given = params.texts("ThumbprintList");
    if given.len() > 5 || given.iter().any(|thumbprint| thumbprint.len() != 40) {
        return Err(invalid("Give at most 5 thumbprints, of 40 characters each."));
    }
    Ok(given.into_iter().map(str::to_lowercase).collect())
}

fn create(world: &mut World, params: &Params) -> Result<Value> {
    let given = params.required("Url")?;
    let Some(url) = given.strip_prefix("https://").filter(|url| !url.is_empty()) else {
        return Err(invalid(
            "Invalid Open ID Connect Provider URL. The URL must begin with https://.",
        ));
    };
    let mut provider = Provider {
        url: url.into(),
        client_ids: params.texts("ClientIDList").into_iter().map(String::from).collect(),
        thumbprints: thumbprints(params)?,
        tags: tagged(&Tags::new(), params)?,
        created_at: world.now,
        visible_at: world.visible_at(),
    };
    // Given none, IAM fetches the thumbprint of the issuer's certificate itself.
    if provider.thumbprints.is_empty() {
        provider.thumbprints.push(format!("{:0>40}", ids::hex32(ids::hash(&[url.as_bytes()]))));
    }
    let arn = arn(world, url);
    if world.iam.providers.contains_key(&arn) {
        return Err(exists(format!("Provider with url {given} already exists.")));
    }
    let shown = json!({ ARN: arn, "Tags": shown_tags(&provider.tags, TAG_MEMBERS) });
    world.iam.providers.insert(arn, provider);
    Ok(shown)
}

fn get(world: &mut World, params: &Params) -> Result<Value> {
    let provider = find(world, params)?;
    Ok(json!({
        "Url": provider.url,
        "ClientIDList": provider.client_ids,
        "ThumbprintList": provider.thumbprints,
        "CreateDate": timestamp(provider.created_at),
        "Tags": shown_tags(&provider.tags, TAG_MEMBERS),
    }))
}
