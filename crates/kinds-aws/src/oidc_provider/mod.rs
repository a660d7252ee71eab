//! `AWS.IAM.OpenIDConnectProvider`: an issuer whose tokens IAM accepts.

mod check;
mod converge;
mod model;
mod observe;

use ekstep_resource::aws::arn;
use ekstep_resource::call::Call;
use ekstep_resource::diff::Fields;
use ekstep_resource::error::Result;
use ekstep_resource::facts::{Facts, Footprint, Health};
use ekstep_resource::permissions::{Permissions, or_any};
use ekstep_resource::place::Place;
use ekstep_resource::props::Problems;
use ekstep_resource::resource::{Actions, Meta, Naming};
use ekstep_resource::tags::Tags;

use self::model::{Attributes, Props};
use self::observe::Seen;
use crate::iam;
use crate::model::{Outline, names_of_at_most};
use crate::plan::{Plan, Progress};
use crate::planned::{Context, Input, Planned, Stored};

const USUAL: Meta = Outline {
    name: "AWS.IAM.OpenIDConnectProvider",
    noun: "OpenID Connect provider",
    names: names_of_at_most(255),
    immutable: &["/url"],
    stable: &["name", "arn", "url"],
    timeout_minutes: 5,
    actions: ACTIONS,
}
.meta();

pub(crate) struct OidcProvider;

impl Planned for OidcProvider {
    const META: Meta = Meta {
        // An account has one provider for each issuer, so the URL is its name.
        fields: Fields { keys: &["url"], echoed: &["url"], ..USUAL.fields },
        naming: Naming::Given,
        ..USUAL
    };
    const MAIN_ID: &str = "arn";

    type Props = Props;
    type Seen = Seen;
    type Attributes = Attributes;

    fn user_tags(props: &Props) -> &Tags {
        &props.tags
    }

    fn check(props: &Props, problems: &mut Problems) {
        check::check(props, problems);
    }

    async fn candidates(call: &Call) -> Result<Vec<Place>> {
        observe::candidates(&call.io).await
    }

    async fn observe(cx: &Context<'_, Self>, _: &Progress) -> Result<Seen> {
        observe::observe(cx).await
    }

    fn tags(seen: &Seen) -> Option<&Tags> {
        seen.tags()
    }

    fn attributes(cx: &Context<'_, Self>, seen: &Seen) -> Attributes {
        observe::attributes(cx, seen)
    }

    fn facts(input: &Input<Self>, stored: &Stored<Self>) -> Facts {
        Facts {
            identity: stored.identity(stored.attributes.arn.as_ref(), |_| true),
            marks: iam::marks(
                stored.seen.as_ref().map(|seen| &seen.home),
                &input.owner(),
                &stored.tags,
            ),
            footprint: Footprint {
                objects: stored.attributes.arn.iter().map(|it| arn::object(it)).collect(),
                ..input.footprint()
            },
            health: Health::Healthy,
            undeletable: None,
            loss: "no role can be assumed with the issuer's tokens any more".into(),
        }
    }

    fn permissions(input: &Input<Self>, permissions: &mut Permissions) {
        let issuer = or_any(&input.json.props["url"]).trim_start_matches("https://");
        permissions.add(ACTIONS.write, &format!("arn:*:iam::*:oidc-provider/{issuer}"));
        // A search by ownership tags reads every provider.
        permissions.add(ACTIONS.read, "*");
    }

    fn converge(plan: &mut Plan, input: &Input<Self>, seen: &Seen) {
        converge::converge(plan, input, seen);
    }

    fn remove(plan: &mut Plan, _: &Input<Self>, seen: &Seen) {
        converge::remove(plan, seen);
    }
}

const ACTIONS: Actions = Actions {
    read: &[
        "ec2:DescribeAvailabilityZones",
        "iam:GetOpenIDConnectProvider",
        "iam:ListOpenIDConnectProviders",
    ],
    write: &[
        "iam:AddClientIDToOpenIDConnectProvider",
        "iam:CreateOpenIDConnectProvider",
        "iam:DeleteOpenIDConnectProvider",
        "iam:RemoveClientIDFromOpenIDConnectProvider",
        "iam:TagOpenIDConnectProvider",
        "iam:UntagOpenIDConnectProvider",
        "iam:UpdateOpenIDConnectProviderThumbprint",
    ],
    list: &[],
};
