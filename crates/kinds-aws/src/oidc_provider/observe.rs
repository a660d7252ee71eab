//! Reading a provider.

use ekstep_machine::Io;
use ekstep_resource::aws::api::IAM;
use ekstep_resource::error::Result;
use ekstep_resource::place::Place;
use ekstep_resource::tags::Tags;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::OidcProvider;
use super::model::Attributes;
use crate::iam;
use crate::planned::{Context, earlier, stored};
use crate::reply::{Read, TagList};
use crate::values::{Set, set};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Seen {
    /// The region that it was seen from.
    pub home: String,
    pub provider: Option<Provider>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Provider {
    pub arn: String,
    pub client_ids: Set,
    /// In lower case.
    pub thumbprints: Set,
    pub tags: Tags,
}

impl Seen {
    pub fn tags(&self) -> Option<&Tags> {
        self.provider.as_ref().map(|provider| &provider.tags)
    }
}

/// Each place has the provider's ARN as its id.
pub(super) async fn candidates(io: &Io) -> Result<Vec<Place>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Listed {
        arn: String,
    }
    let request = IAM.request("ListOpenIDConnectProviders", json!({}));
    let all: Vec<Listed> = request.read_all(io, "OpenIDConnectProviderList").await?;
    let place = |Listed { arn }| {
        let url = format!("https://{}", arn.split_once(":oidc-provider/")?.1);
        Some(Place { id: Some(arn), ..Place::named(url) })
    };
    Ok(all.into_iter().filter_map(place).collect())
}

pub(super) async fn observe(cx: &Context<'_, OidcProvider>) -> Result<Seen> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Reply {
        #[serde(rename = "ClientIDList")]
        client_ids: Set,
        thumbprint_list: Set,
        tags: TagList,
    }
    let home = iam::home(cx.call, earlier(cx.input).map(|seen| &seen.home)).await?;
    // IAM reads a provider only by its ARN, which holds the account.
    let arn = match cx.place.id.as_ref().or_else(|| stored(cx.input)?.arn.as_ref()) {
        Some(arn) => Some(arn.clone()),
        None => candidates(cx.io)
            .await?
            .into_iter()
            .find(|it| it.name == cx.place.name)
            .and_then(|it| it.id),
    };
    let Some(arn) = arn else { return Ok(Seen { home, provider: None }) };
    let request =
        IAM.request("GetOpenIDConnectProvider", json!({ "OpenIDConnectProviderArn": arn }));
    let provider = request.read_optional::<Reply>(cx.io).await?.map(|reply| Provider {
        arn,
        client_ids: reply.client_ids,
        thumbprints: set(reply.thumbprint_list.iter().map(|it| it.to_lowercase())),
        tags: reply.tags.0,
    });
    Ok(Seen { home, provider })
}

pub(super) fn attributes(cx: &Context<'_, OidcProvider>, seen: &Seen) -> Attributes {
    Attributes { arn: seen.provider.as_ref().map(|it| it.arn.clone()), url: cx.place.name.clone() }
}
