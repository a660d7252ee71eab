//! What the caller's policy must allow for a call to EKS, apart from passing roles.

use serde_json::Value;

use super::Eks;
use super::call::Call;
use crate::error::Result;
use crate::world::World;

/// What ARNs call the objects under each part of a path.
const ARN_TYPES: [(&str, &str); 6] = [
    ("access-entries", "access-entry"),
    ("addons", "addon"),
    ("capabilities", "capability"),
    ("fargate-profiles", "fargateprofile"),
    ("node-groups", "nodegroup"),
    ("pod-identity-associations", "podidentityassociation"),
];

pub(super) fn call(eks: &Eks, world: &World, action: &str, call: &Call) -> Result<()> {
    if world.settings.caller_policy.is_none() {
        return Ok(());
    }
    let resource = resource(eks, world, call);
    world.authorize(&format!("eks:{action}"), &resource)?;
    if action != "TagResource" && call.body.contains_key("tags") {
        let new_cluster = call.body.get("name").and_then(Value::as_str);
        let new_cluster =
            new_cluster.map(|name| world.settings.eks_arn(&format!("cluster/{name}")));
        world.authorize("eks:TagResource", &new_cluster.unwrap_or(resource))?;
    }
    indirect(world, action, call).iter().try_for_each(|(action, on)| world.authorize(action, on))
}

/// The ARN that IAM judges a call by.
fn resource(eks: &Eks, world: &World, call: &Call) -> String {
    let cluster = call.label(0);
    let arn = |sort: &str, name: &str| {
        let stand_in = world.settings.eks_arn(&format!("{sort}/{cluster}/{name}/id"));
        // A capability's ARN has its type before its name.
        let found = eks.clusters.get(cluster).and_then(|it| it.capabilities.get(name));
        found.filter(|_| sort == "capability").map_or(stand_in, |it| it.arn.clone())
    };
    let updated = ["nodegroup", "addon", "capability"]
        .into_iter()
        .find_map(|sort| Some(arn(sort, call.param(&format!("{sort}Name"))?)));
    let provider = call.body.get("identityProviderConfig").and_then(|it| it["name"].as_str());
    let mut segments = call.path.split('/').skip(1);
    match (segments.next(), segments.nth(1)) {
        (Some("tags"), _) => call.label(0).into(),
        (Some("clusters"), Some("updates")) if let Some(arn) = updated => arn,
        (Some("clusters"), _) if let Some(name) = provider => {
            arn("identityproviderconfig", &format!("oidc/{name}"))
        }
        (Some("clusters"), Some(segment))
            if let Some((_, sort)) = ARN_TYPES.iter().find(|(it, _)| *it == segment)
                && !call.label(1).is_empty() =>
        {
            arn(sort, call.label(1))
        }
        (Some("clusters"), _) if !cluster.is_empty() => {
            world.settings.eks_arn(&format!("cluster/{cluster}"))
        }
        _ => "*".into(),
    }
}

/// What EKS does with the caller's rights, each with the resource that it is done to.
fn indirect(world: &World, action: &str, call: &Call) -> Vec<(&'static str, String)> {
    let (settings, body) = (&world.settings, Value::Object(call.body.clone()));
    let text = |pointer| body.pointer(pointer).and_then(Value::as_str).map(String::from);
    let service_role = |service: &str| {
        let role =
            format!("role/aws-service-role/{service}.amazonaws.com/AWSServiceRoleForAmazonEKS");
        ("iam:CreateServiceLinkedRole", settings.iam_arn(&role))
    };
    let mut needs = Vec::new();
    match action {
        "CreateCluster" => needs.push(service_role("eks")),
        "CreateFargateProfile" => needs.push(service_role("eks-fargate")),
        "CreateNodegroup" => {
            needs.extend([service_role("eks-nodegroup"), ("ec2:DescribeSubnets", "*".into())]);
            for action in ["iam:GetRole", "iam:ListAttachedRolePolicies"] {
                needs.extend(text("/nodeRole").map(|role| (action, role)));
            }
        }
        "CreateAccessEntry" if text("/type").is_some_and(|sort| sort != "STANDARD") => {
            needs.extend(text("/principalArn").map(|role| ("iam:PassRole", role)));
        }
        "CreateCapability" => {
            let cluster = settings.eks_arn(&format!("cluster/{}", call.label(0)));
            needs.push(("eks:CreateAccessEntry", cluster));
        }
        _ => {}
    }
    if body.get("launchTemplate").is_some() {
        needs.push(("ec2:DescribeLaunchTemplateVersions", "*".into()));
        needs.push(("ec2:RunInstances", settings.arn("ec2", "instance/*")));
    }
    if let Some(key) = text("/encryptionConfig/0/provider/keyArn") {
        let key = crate::kms::usable_key(world, &key).unwrap_or(key);
        needs.extend([("kms:DescribeKey", key.clone()), ("kms:CreateGrant", key)]);
    }
    if body["podIdentityAssociations"].as_array().is_some_and(|all| !all.is_empty()) {
        let cluster = settings.eks_arn(&format!("cluster/{}", call.label(0)));
        needs.push(("eks:CreatePodIdentityAssociation", cluster));
    }
    needs
}
