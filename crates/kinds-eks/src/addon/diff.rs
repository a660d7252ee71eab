//! What UpdateAddon changes: worked out once, for both the plan and the request.

use ekstep_protocol::{ObjectId, is_unknown};
use ekstep_resource::aws::rest::drop_nulls;
use ekstep_resource::diff::{Diff, same_set};
use ekstep_resource::document;
use ekstep_resource::input::Input;
use ekstep_resource::json::items;
use ekstep_resource::syntax::numbers;
use serde_json::{Value, json};

use super::model::{Association, Attributes, Props};
use super::{Addon, versions};
use crate::MINUTE_MS;
use crate::object::Status;

pub(super) fn diff(input: &Input<Addon>, diff: &mut Diff) {
    diff.takes(MINUTE_MS);
    // One of these service accounts may have an association already.
    diff.may_conflict = input.props.pod_identity_associations.iter().any(|all| !all.is_empty());
    let (props, Some(observed)) = (&input.props, &input.attributes) else {
        // The nodes that a wave starts may be unable to join without it, as without the CNI.
        diff.keeps_step = true;
        return;
    };
    if props.namespace().is_some() {
        diff.replace("/namespaceConfig/namespace", &observed.namespace(), &props.namespace());
    }
    // An update under way may be taking it to a version that the older cluster cannot run.
    diff.keeps_step = input.json.options.rollback && observed.status == Status::Updating;
    let delta = AddonDelta::new(props, input.previous_props.as_ref(), observed);
    if let Some(version) = delta.version {
        diff.update("/addonVersion", &observed.addon_version.as_ref(), &Some(version));
        diff.keeps_step = true;
        if observed.addon_version.as_deref().map(numbers) > Some(numbers(version)) {
            diff.warn("it goes back to an older version, which may not read what the newer one has stored");
        }
    }
    if let Some((from, to)) = &delta.configuration {
        diff.update_members("/configurationValues", from, to);
    }
    diff.update("/serviceAccountRoleArn", &observed.service_account_role_arn.as_ref(), &delta.role);
    if let Some(associations) = delta.associations {
        diff.update(
            "/podIdentityAssociations",
            &observed.pod_identity_associations[..],
            associations,
        );
        diff.unsettle("podIdentityAssociationArns");
        record_dropped(input, observed, associations, diff);
    }
    if !delta.is_empty() {
        diff.disrupt("its pods will be restarted");
    }
}

/// EKS deletes the association of a service account that leaves the list.
fn record_dropped(
    input: &Input<Addon>,
    observed: &Attributes,
    wanted: &[Association],
    diff: &mut Diff,
) {
    // Any service account may be the one that is not yet known. The plan judges again once it is.
    let declared = &input.json.props["podIdentityAssociations"];
    if is_unknown(declared)
        || items(declared).any(|it| is_unknown(it) || is_unknown(&it["serviceAccount"]))
    {
        return;
    }
    for Association { service_account, .. } in &observed.pod_identity_associations {
        if !wanted.iter().any(|it| it.service_account == *service_account) {
            let Attributes { cluster_name, addon_name, .. } = observed;
            let address = format!("{cluster_name}/{addon_name}/{service_account}");
            diff.deletes.push(ObjectId::new("the pod identity of", &address));
            diff.disrupt(format!(
                "the pods of the service account {service_account} will lose their role"
            ));
        }
    }
}

/// A setting that was never declared is left alone, and one that no longer is gets cleared.
pub(super) struct AddonDelta<'a> {
    observed: &'a Attributes,
    version: Option<&'a String>,
    /// From and to, if they differ.
    configuration: Option<(Value, Value)>,
    /// The role to end up with, changed or not.
    role: Option<&'a String>,
    associations: Option<&'a [Association]>,
}

impl<'a> AddonDelta<'a> {
    pub fn new(props: &'a Props, previous_props: Option<&Props>, observed: &'a Attributes) -> Self {
        let managed =
            |declared: fn(&Props) -> bool| declared(props) || previous_props.is_some_and(declared);
        let data = |value: Value| document::parse(&value).unwrap_or(value);
        let configuration =
            (data(json!(observed.configuration_values)), data(json!(props.configuration_values)));
        let associations = props.pod_identity_associations.as_deref().unwrap_or_default();
        let role = if managed(|it| it.service_account_role_arn.is_some()) {
            &props.service_account_role_arn
        } else {
            &observed.service_account_role_arn
        };
        AddonDelta {
            observed,
            version: props.addon_version.as_ref().filter(|it| {
                !versions::is_alias(it) && observed.addon_version.as_ref() != Some(it)
            }),
            configuration: Some(configuration)
                .filter(|(from, to)| managed(|it| it.configuration_values.is_some()) && from != to),
            role: role.as_ref(),
            associations: Some(associations).filter(|it| {
                managed(|it| it.pod_identity_associations.is_some())
                    && !same_set(it, &observed.pod_identity_associations)
            }),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.version.is_none()
            && self.configuration.is_none()
            && self.associations.is_none()
            && self.role == self.observed.service_account_role_arn.as_ref()
    }

    /// Left out of a call, the role is dropped and the rest is kept. So the role is always sent,
    /// and the rest is cleared in so many words: `{}` and `[]`.
    pub fn request(&self, resolve_conflicts: Option<&String>) -> Value {
        let mut body = json!({
            "addonVersion": self.version,
            "configurationValues": self.configuration.as_ref().map(|(_, to)| to.to_string()),
            "serviceAccountRoleArn": self.role,
            "podIdentityAssociations": self.associations,
            "resolveConflicts": resolve_conflicts,
        });
        drop_nulls(&mut body);
        body
    }
}
