//! Who may use the cluster: access entries, `aws-auth`, identity providers and hybrid nodes.

use serde_json::{Value, json};

use crate::config::Field;
use crate::roles::{Role, Trust, document};
use crate::stack::{CLUSTER_NAME, Stack, props, unless_empty};

pub(crate) const ENTRY: &str = "AWS.EKS.AccessEntry";

pub(crate) fn declare(stack: &mut Stack, root: &Field) {
    for entry in root.get("accessConfig").get("accessEntries").items() {
        access_entry(stack, &entry);
    }
    mappings(stack, &root.get("iamIdentityMappings"));
    for provider in root.get("identityProviders").items() {
        identity_provider(stack, &provider);
    }
    if root.get("remoteNetworkConfig").is_given() {
        hybrid_nodes(stack, &root.get("remoteNetworkConfig").get("iam"));
    }
}

/// The `accessPolicies` of an entry or a capability.
pub(crate) fn policies(owner: &Field) -> Option<Vec<Value>> {
    unless_empty(owner.get("accessPolicies").items().iter().map(|policy| {
        json!({
            "policyArn": policy.get("policyARN").required(),
            "accessScope": policy.get("accessScope").whole(),
        })
    }))
}

fn last_name(arn: &str) -> &str {
    arn.rsplit(['/', ':']).next().unwrap_or(arn)
}

fn access_entry(stack: &mut Stack, entry: &Field) {
    let Some(principal) = entry.get("principalARN").required() else { return };
    let props = props! {
        "clusterName": CLUSTER_NAME,
        "principalArn": principal,
        "type": entry.get("type").text(),
        "username": entry.get("kubernetesUsername").text(),
        "kubernetesGroups": unless_empty(entry.get("kubernetesGroups").texts()),
        "accessPolicies": policies(entry),
    };
    stack.declare(&format!("{} Access", last_name(&principal)), ENTRY, props);
}

fn mappings(stack: &mut Stack, list: &Field) {
    let (mut roles, mut users) = (json!({}), json!({}));
    for (index, mapping) in list.items().iter().enumerate() {
        let Some(arn) = mapping.get("arn").text() else {
            mapping.omit("ekstep maps roles and users, and no accounts or services");
            continue;
        };
        // An entry is found by its ARN, so a second one for it is never added.
        mapping.get("noDuplicateARNs").settle();
        let table = if arn.contains(":user/") { &mut users } else { &mut roles };
        table[format!("{}-{index}", last_name(&arn))] = json!({
            "arn": arn,
            "username": mapping.get("username").text(),
            "groups": unless_empty(mapping.get("groups").texts()),
        });
    }
    if roles != json!({}) || users != json!({}) {
        let props =
            props! { "cluster": json!({ "eks": CLUSTER_NAME }), "roles": roles, "users": users };
        stack.declare("AwsAuth", "Kubernetes.AwsAuth", props);
    }
}

fn identity_provider(stack: &mut Stack, provider: &Field) {
    if provider.get("type").text().is_some_and(|it| it != "oidc") {
        return provider.get("type").fault("expected oidc");
    }
    let Some(name) = provider.get("name").required() else { return };
    let text = |key| provider.get(key).text();
    let props = props! {
        "clusterName": CLUSTER_NAME,
        "identityProviderConfigName": name,
        "issuerUrl": text("issuerURL"),
        "clientId": text("clientID"),
        "usernameClaim": text("usernameClaim"),
        "usernamePrefix": text("usernamePrefix"),
        "groupsClaim": text("groupsClaim"),
        "groupsPrefix": text("groupsPrefix"),
        "requiredClaims": provider.get("requiredClaims").texts_by_key(),
        "tags": provider.get("tags").texts_by_key(),
    };
    stack.declare(&name, "AWS.EKS.IdentityProviderConfig", props);
}

fn hybrid_nodes(stack: &mut Stack, iam: &Field) {
    let provider = iam.get("provider");
    let uses_ssm = provider.text().is_none_or(|it| it.eq_ignore_ascii_case("ssm"));
    let role_arn = match iam.get("roleARN").text() {
        Some(arn) => arn,
        None if uses_ssm => hybrid_role(stack),
        None => {
            return provider.omit("ekstep makes no trust anchor or profile for IAM Roles Anywhere");
        }
    };
    let props =
        props! { "clusterName": CLUSTER_NAME, "principalArn": role_arn, "type": "HYBRID_LINUX" };
    stack.declare("HybridNodeAccess", ENTRY, props);
}

fn hybrid_role(stack: &mut Stack) -> String {
    let mut role = Role::new(Trust::Service("ssm"));
    role.policies = ["AmazonEC2ContainerRegistryPullOnly", "AmazonSSMManagedInstanceCore"]
        .map(|it| stack.aws_policy(it))
        .into();
    let of_the_cluster =
        json!({ "StringEquals": { "ssm:resourceTag/EKSClusterARN": "${Cluster.arn}" } });
    let statements = json!([
        { "Effect": "Allow", "Action": ["eks:DescribeCluster", "eks:ListAccessEntries"], "Resource": "${Cluster.arn}" },
        { "Effect": "Allow", "Action": "ssm:DescribeInstanceInformation", "Resource": "*" },
        { "Effect": "Allow", "Action": "ssm:DeregisterManagedInstance", "Resource": "*", "Condition": of_the_cluster },
    ]);
    role.inline.insert("join".into(), document(statements));
    role.declare(stack, "HybridNode")
}
