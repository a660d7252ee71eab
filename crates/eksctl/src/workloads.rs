//! The roles of pods: through service accounts with OIDC, and through pod identity.

use serde_json::json;

use crate::config::Field;
use crate::roles::{Role, Trust, document};
use crate::stack::{CLUSTER_NAME, Id, Stack, props};

const BUILT_IN_NAMESPACES: [&str; 4] = ["default", "kube-node-lease", "kube-public", "kube-system"];

/// Declares service accounts, and each of their namespaces once.
#[derive(Default)]
struct ServiceAccounts {
    namespaces: std::collections::BTreeMap<String, Id>,
}

pub(crate) fn declare(stack: &mut Stack, root: &Field) {
    let (iam, mut accounts) = (root.get("iam"), ServiceAccounts::default());
    if stack.has_oidc {
        for entry in iam.get("serviceAccounts").items() {
            with_oidc(stack, &entry, &mut accounts);
        }
    } else {
        iam.get("serviceAccounts").omit("these need `iam.withOIDC`");
    }
    for entry in iam.get("podIdentityAssociations").items() {
        with_pod_identity(stack, &entry, &mut accounts);
    }
}

fn with_oidc(stack: &mut Stack, entry: &Field, accounts: &mut ServiceAccounts) -> Option<()> {
    let metadata = entry.get("metadata");
    let name = metadata.get("name").required()?;
    let namespace = metadata.get("namespace").text().unwrap_or("default".into());
    let role_arn = entry.get("attachRoleARN").text().unwrap_or_else(|| {
        let subject = entry.get("subjectPattern").text().unwrap_or(name.clone());
        let mut role =
            Role::new(Trust::ServiceAccount { namespace: namespace.clone(), name: subject });
        role.name = entry.get("roleName").text();
        role.boundary = entry.get("permissionsBoundary").text();
        role.tags = entry.get("tags").texts_by_key();
        role.attach(entry);
        role.attach_well_known(stack, &entry.get("wellKnownPolicies"));
        role.declare(stack, &name)
    });
    if !entry.get("roleOnly").is_on() {
        let mut annotations = metadata.get("annotations").texts_by_key();
        annotations.insert("eks.amazonaws.com/role-arn".into(), role_arn);
        let labels = metadata.get("labels").texts_by_key();
        accounts.declare(
            stack,
            &namespace,
            &name,
            json!({ "annotations": annotations, "labels": labels }),
        );
    }
    Some(())
}

fn with_pod_identity(
    stack: &mut Stack,
    entry: &Field,
    accounts: &mut ServiceAccounts,
) -> Option<()> {
    let (namespace, name) =
        (entry.get("namespace").required()?, entry.get("serviceAccountName").required()?);
    let props = props! {
        "clusterName": CLUSTER_NAME,
        "namespace": namespace,
        "serviceAccount": name,
        "roleArn": pod_role(stack, entry, &name),
        "targetRoleArn": entry.get("targetRoleARN").text(),
        "disableSessionTags": entry.get("disableSessionTags").flag(),
        "policy": entry.get("policy").whole(),
        "tags": entry.get("tags").texts_by_key(),
    };
    stack.declare(&format!("{name} Identity"), "AWS.EKS.PodIdentityAssociation", props);
    if entry.get("createServiceAccount").is_on() {
        accounts.declare(stack, &namespace, &name, json!({}));
    }
    Some(())
}

/// The ARN of the role of a pod identity association.
pub(crate) fn pod_role(stack: &mut Stack, entry: &Field, title: &str) -> String {
    if let Some(arn) = entry.get("roleARN").text() {
        return arn;
    }
    let mut role = Role::preset("podIdentity");
    role.name = entry.get("roleName").text();
    role.boundary = entry.get("permissionsBoundaryARN").text();
    role.policies = entry.get("permissionPolicyARNs").texts();
    let policy_name = entry.get("permissionPolicyName").text().unwrap_or("attached".into());
    role.embed(&policy_name, &entry.get("permissionPolicy"));
    role.attach_well_known(stack, &entry.get("wellKnownPolicies"));
    if let Some(target) = entry.get("targetRoleARN").text() {
        let actions = ["sts:AssumeRole", "sts:TagSession"];
        let statement = json!({ "Effect": "Allow", "Action": actions, "Resource": target });
        role.inline.insert(format!("{policy_name}-target"), document(json!([statement])));
    }
    role.declare(stack, title)
}

impl ServiceAccounts {
    fn declare(
        &mut self,
        stack: &mut Stack,
        namespace: &str,
        name: &str,
        mut metadata: serde_json::Value,
    ) {
        let object = |kind: &str, metadata| {
            let manifest = json!({ "apiVersion": "v1", "kind": kind, "metadata": metadata });
            props! { "cluster": json!({ "eks": CLUSTER_NAME }), "manifest": manifest }
        };
        if !BUILT_IN_NAMESPACES.contains(&namespace) && !self.namespaces.contains_key(namespace) {
            let props = object("Namespace", json!({ "name": namespace }));
            let id = stack.declare(&format!("{namespace} Namespace"), "Kubernetes.Object", props);
            self.namespaces.insert(namespace.into(), id);
        }
        metadata["name"] = name.into();
        metadata["namespace"] = self
            .namespaces
            .get(namespace)
            .map_or(namespace.into(), |id| id.attribute("name"))
            .into();
        stack.declare(
            &format!("{name} Account"),
            "Kubernetes.Object",
            object("ServiceAccount", metadata),
        );
    }
}
