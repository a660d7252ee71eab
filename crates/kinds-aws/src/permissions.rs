//! What the kinds share in listing their IAM permissions.

use ekstep_resource::permissions::{Permissions, or_any};
use ekstep_resource::resource::Actions;

use crate::planned::{Input, Planned, name_rule};

/// The actions that start with `prefix` need only the resources that match `arn`.
pub(crate) struct Scope<'a> {
    pub prefix: &'a str,
    pub arn: &'a str,
}

/// Allows each action of a kind on the first scope that covers it, or else on every resource.
pub(crate) fn allow(permissions: &mut Permissions, actions: &Actions, scopes: &[Scope]) {
    for action in actions.read.iter().chain(actions.write) {
        let scope = scopes.iter().find(|scope| action.starts_with(scope.prefix));
        permissions.add(&[action], scope.map_or("*", |scope| scope.arn));
    }
}

/// The first use of a service in an account creates its role, with the caller's rights.
pub(crate) fn allow_service_role(permissions: &mut Permissions, service: &str) {
    let role = format!("arn:*:iam::*:role/aws-service-role/{service}.amazonaws.com/*");
    permissions.add(&["iam:CreateServiceLinkedRole"], &role);
}

/// The resource's name, or a pattern for every name that it may get.
pub(crate) fn name_pattern<K: Planned>(input: &Input<K>) -> String {
    match input.json.props.get("name") {
        Some(name) => or_any(name).into(),
        None => name_rule::<K>().pattern(&input.json.subject),
    }
}
