//! `AWS.EKS.IdentityProviderConfig`: an OpenID Connect issuer whose tokens a cluster accepts. Only
//! its tags can change in place.

mod check;
mod diff;
mod export;
mod model;
mod preflight;
mod reconcile;

use ekstep_resource::call::{Call, Timeouts};
use ekstep_resource::context::Context;
use ekstep_resource::diff::{Diff, Fields};
use ekstep_resource::error::Result;
use ekstep_resource::facts::Facts;
use ekstep_resource::input::Input;
use ekstep_resource::permissions::{Permissions, or_any};
use ekstep_resource::place::Place;
use ekstep_resource::props::Problems;
use ekstep_resource::resource::{
    Actions, Consistency, Declaration, Meta, Naming, Nesting, Resource,
};

use self::model::{Attributes, Props};
use crate::collection::{self, Collection, EksKind, PathKey, eks_arn};
use crate::foundations::Foundation;
use crate::object::{self, Object, Removal, Summary};
use crate::target::Target;
use crate::{MINUTE_MS, find, uncarried};

pub(crate) struct IdentityProviderConfig;

impl Resource for IdentityProviderConfig {
    const META: Meta = Meta {
        name: "AWS.EKS.IdentityProviderConfig",
        noun: "identity provider config",
        fields: Fields {
            keys: &["clusterName", "identityProviderConfigName"],
            immutable: &[
                "/clientId",
                "/clusterName",
                "/groupsClaim",
                "/groupsPrefix",
                "/identityProviderConfigName",
                "/issuerUrl",
                "/requiredClaims",
                "/usernameClaim",
                "/usernamePrefix",
            ],
            stable: &["identityProviderConfigArn", "identityProviderConfigName", "clusterName"],
            echoed: &["clientId", "clusterName", "identityProviderConfigName", "issuerUrl"],
        },
        naming: Naming::Given,
        nesting: Nesting::InCluster,
        consistency: Consistency::Eventual,
        // Each change restarts the API servers, and waits for the cluster's other updates.
        timeouts: Timeouts { timeout_ms: 60 * MINUTE_MS, queue_length: 2 },
        actions: Actions {
            read: &[
                "eks:DescribeCluster",
                "eks:DescribeIdentityProviderConfig",
                "eks:ListIdentityProviderConfigs",
            ],
            write: &[
                "eks:AssociateIdentityProviderConfig",
                "eks:DescribeUpdate",
                "eks:DisassociateIdentityProviderConfig",
                "eks:TagResource",
                "eks:UntagResource",
            ],
            list: &["eks:ListClusters"],
        },
    };

    type Props = Props;
    type Observed = Object<Self>;
    type Attributes = Attributes;

    fn check(props: &Props, problems: &mut Problems) {
        check::check(props, problems);
    }

    async fn observe(cx: &Context<'_, Self>) -> Result<Option<Object<Self>>> {
        find::describe(cx.io, cx.place).await
    }

    async fn candidates(call: &Call, cluster: Option<&str>) -> Result<Vec<Place>> {
        find::newer_places::<Self>(call, cluster).await
    }

    fn attributes(_: &Context<'_, Self>, seen: &Object<Self>) -> Attributes {
        seen.attributes.clone()
    }

    fn facts(input: &Input<Self>, config: &Attributes) -> Facts {
        let loss = format!(
            "whoever signs in through {} loses access to the cluster",
            config.oidc.issuer_url
        );
        object::facts(input, config, Removal { undeletable: None, loss })
    }

    fn diff(input: &Input<Self>, diff: &mut Diff) {
        object::diff(input, diff);
        diff::diff(input, diff);
    }

    fn permissions(input: &Input<Self>, permissions: &mut Permissions) {
        collection::permit(input, &[], permissions);
        let cluster = or_any(&input.json.props["clusterName"]);
        permissions.add(&["eks:DescribeUpdate"], &eks_arn(&format!("cluster/{cluster}")));
    }

    async fn preflight(call: &Call, input: &Input<Self>) -> Result<()> {
        preflight::preflight(call, input).await
    }

    async fn converge(cx: &Context<'_, Self>, seen: Option<Object<Self>>) -> Result<Object<Self>> {
        reconcile::reconcile(cx, seen).await
    }

    async fn remove(cx: &Context<'_, Self>, seen: Object<Self>) -> Result<()> {
        Target::new(cx).delete(seen).await
    }

    async fn export(cx: &Context<'_, Self>, seen: &Object<Self>) -> Result<Option<Declaration>> {
        uncarried::warn(cx, seen).await?;
        Ok(Some(export::export(&seen.attributes)))
    }
}

impl EksKind for IdentityProviderConfig {
    const COLLECTION: Collection = Collection {
        action: "IdentityProviderConfig",
        segment: Some("identity-provider-configs"),
        item_pointer: "/identityProviderConfig/oidc",
        list_key: "identityProviderConfigs",
        arn_type: "identityproviderconfig",
        path_key: PathKey::Associated,
        not_settings: &[],
        curable: false,
    };

    fn foundations<'a>(_: &'a Input<Self>, _: Option<&'a Attributes>) -> Vec<Foundation<'a>> {
        Vec::new()
    }

    fn summary(config: &Attributes) -> Summary<'_> {
        Summary {
            arn: &config.identity_provider_config_arn,
            cluster: &config.cluster_name,
            key: &config.oidc.identity_provider_config_name,
            status: &config.status,
            tags: &config.tags,
        }
    }
}
