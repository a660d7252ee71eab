//! Pod identity associations. A service account has at most one, and every change is immediate.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::call::{Call, Route};
use super::shapes::{check_dns_label, check_length, timestamp, without_nulls};
use super::tags::{self, Tags};
use super::{Eks, paging};
use crate::error::{Refusal, Result, require};
use crate::iam::{self, Principal};
use crate::ids;
use crate::replica::{member, millis, text};
use crate::world::World;

pub(super) const ROUTES: &[Route] = &[
    Route::new(
        "DescribePodIdentityAssociation",
        "GET",
        "/clusters/*/pod-identity-associations/*",
        describe,
    ),
    Route::new("ListPodIdentityAssociations", "GET", "/clusters/*/pod-identity-associations", list)
        .query(LIST_QUERY),
    Route::new(
        "CreatePodIdentityAssociation",
        "POST",
        "/clusters/*/pod-identity-associations",
        create,
    )
    .with_token(),
    Route::new(
        "UpdatePodIdentityAssociation",
        "POST",
        "/clusters/*/pod-identity-associations/*",
        update,
    )
    .with_token(),
    Route::new(
        "DeletePodIdentityAssociation",
        "DELETE",
        "/clusters/*/pod-identity-associations/*",
        delete,
    ),
];

const LIST_QUERY: &[&str] = &["namespace", "serviceAccount", "maxResults", "nextToken"];
pub(super) const ROLE_TOO_NEW: &str = "Role provided in the request does not exist.";

/// The associations of one cluster, by id.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Associations(BTreeMap<String, Association>);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Association {
    pub arn: String,
    pub tags: Tags,
    /// The ARN of the add-on that made it.
    owner: Option<String>,
    id: String,
    cluster: String,
    namespace: String,
    service_account: String,
    grant: Grant,
    created_at: u64,
    modified_at: u64,
}

/// The part of an association that an update can change.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Grant {
    role: String,
    target_role: Option<String>,
    disable_session_tags: bool,
    policy: Option<String>,
    workload_identity: Option<WorkloadIdentity>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct WorkloadIdentity {
    enabled: Option<bool>,
    template_arn: Option<String>,
    provider_arn: Option<String>,
}

impl WorkloadIdentity {
    /// What is left out stays, and an empty string clears.
    fn after(self, old: WorkloadIdentity) -> WorkloadIdentity {
        WorkloadIdentity {
            enabled: self.enabled.or(old.enabled),
            template_arn: self.template_arn.or(old.template_arn).filter(|arn| !arn.is_empty()),
            provider_arn: self.provider_arn.or(old.provider_arn).filter(|arn| !arn.is_empty()),
        }
    }
}

/// A Kubernetes service account.
#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    pub cluster: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
}

impl Associations {
    pub fn sorted(&self) -> Vec<&Association> {
        let mut all: Vec<_> = self.0.values().collect();
        all.sort_by_key(|it| (&it.namespace, &it.service_account));
        all
    }

    pub fn get(&mut self, id: &str) -> Result<&mut Association> {
        let missing = || Refusal::not_found(format!("No association found for ID: {id}."));
        self.0.get_mut(id).ok_or_else(missing)
    }

    /// The ARNs of an add-on's associations.
    pub(super) fn owned_by(&self, owner: &str) -> Vec<&str> {
        self.0.values().filter(|it| it.is_owned_by(owner)).map(|it| it.arn.as_str()).collect()
    }

    /// Refuses a service account that has an association, unless that one is `owner`'s.
    pub(super) fn check_free(&self, subject: Subject, owner: Option<&str>) -> Result<()> {
        let holder = self.0.values().find(|it| it.is_for(subject));
        match holder.filter(|it| owner.is_none_or(|owner| !it.is_owned_by(owner))) {
            Some(it) => Err(Refusal::in_use(format!("Association already exists: {}", it.id))),
            None => Ok(()),
        }
    }

    /// Gives an add-on's service account this role. An association that is there keeps its id.
    pub(super) fn bind(&mut self, world: &mut World, owner: &str, subject: Subject, role: &str) {
        if let Some(existing) = self.0.values_mut().find(|it| it.is_for(subject)) {
            (existing.grant.role, existing.modified_at) = (role.into(), world.now);
        } else {
            let grant = Grant { role: role.into(), ..Grant::default() };
            self.add(world, subject, grant).owner = Some(owner.into());
        }
    }

    /// Removes an add-on's associations, except those of the service accounts that it `keeps`.
    pub(super) fn keep_owned(&mut self, owner: &str, keeps: impl Fn(&str) -> bool) {
        self.0.retain(|_, it| !it.is_owned_by(owner) || keeps(&it.service_account));
    }

    /// Takes over an association of a real cluster, as far as an add-on looks at it.
    pub(super) fn copy(&mut self, shown: &Value) {
        let association = Association {
            arn: text(&shown["associationArn"]),
            tags: member(&shown["tags"]),
            owner: member(&shown["ownerArn"]),
            id: text(&shown["associationId"]),
            cluster: text(&shown["clusterName"]),
            namespace: text(&shown["namespace"]),
            service_account: text(&shown["serviceAccount"]),
            grant: Grant { role: text(&shown["roleArn"]), ..Grant::default() },
            created_at: millis(&shown["createdAt"]),
            modified_at: millis(&shown["modifiedAt"]),
        };
        self.0.insert(association.id.clone(), association);
    }

    /// Turns an add-on's associations into ordinary ones.
    pub(super) fn disown(&mut self, owner: &str) {
        self.0.values_mut().filter(|it| it.is_owned_by(owner)).for_each(|it| it.owner = None);
    }

    fn add(&mut self, world: &mut World, subject: Subject, grant: Grant) -> &mut Association {
        let id = ids::ec2("a", world.seed());
        let resource = format!("podidentityassociation/{}/{id}", subject.cluster);
        self.0.entry(id.clone()).or_insert(Association {
            arn: world.settings.eks_arn(&resource),
            tags: Tags::new(),
            owner: None,
            id,
            cluster: subject.cluster.into(),
            namespace: subject.namespace.into(),
            service_account: subject.name.into(),
            grant,
            created_at: world.now,
            modified_at: world.now,
        })
    }
}

impl Association {
    pub fn describe(&self) -> Value {
        let grant = &self.grant;
        let mut described = self.summary();
        described["roleArn"] = json!(grant.role);
        described["targetRoleArn"] = json!(grant.target_role);
        described["externalId"] = json!(grant.target_role.as_ref().map(|_| self.external_id()));
        described["disableSessionTags"] = json!(grant.disable_session_tags);
        described["policy"] = json!(grant.policy);
        described["workloadIdentityConfig"] = json!(grant.workload_identity);
        described["createdAt"] = timestamp(self.created_at);
        described["modifiedAt"] = timestamp(self.modified_at);
        described["tags"] = json!(tags::shown(&self.tags));
        without_nulls(described)
    }

    /// What a list shows, which leaves out the role.
    fn summary(&self) -> Value {
        json!({
            "associationId": self.id,
            "associationArn": self.arn,
            "clusterName": self.cluster,
            "namespace": self.namespace,
            "serviceAccount": self.service_account,
            "ownerArn": self.owner,
        })
    }

    fn external_id(&self) -> String {
        let region_and_account = self.arn.split(':').skip(3).take(2);
        let rest = [&self.cluster, &self.namespace, &self.service_account].map(String::as_str);
        region_and_account.chain(rest).collect::<Vec<_>>().join("/")
    }

    fn is_for(&self, subject: Subject) -> bool {
        self.namespace == subject.namespace && self.service_account == subject.name
    }

    fn is_owned_by(&self, owner: &str) -> bool {
        self.owner.as_deref() == Some(owner)
    }

    fn check_unowned(&self) -> Result<()> {
        let Some(owner) = &self.owner else { return Ok(()) };
        let message = format!("Association {} can only be changed through {owner}.", self.id);
        Err(Refusal::invalid_request(message))
    }
}

impl Grant {
    fn check(&self, world: &World) -> Result<()> {
        iam::pass_role(world, &self.role, &iam::Use::POD_IDENTITY, ROLE_TOO_NEW)?;
        // The target may be in another account, where EKS can't look.
        self.target_role.as_ref().map(|role| Principal::role(world, role)).transpose()?;
        if let Some(identity) =
            self.workload_identity.as_ref().filter(|it| it.enabled == Some(true))
        {
            require!(
                identity.template_arn.is_some()
                    && identity.provider_arn.is_some()
                    && self.target_role.is_none(),
                "Workload identity needs templateArn and providerArn, and no targetRoleArn."
            );
        }
        let Some(policy) = &self.policy else { return Ok(()) };
        require!(serde_json::from_str::<Map<_, _>>(policy).is_ok(), "The policy is not JSON.");
        require!(self.disable_session_tags, "A policy needs disableSessionTags to be true.");
        Ok(())
    }
}

fn describe(eks: &mut Eks, _: &mut World, call: &Call) -> Result<Value> {
    let association = eks.cluster(call.label(0))?.associations.get(call.label(1))?;
    Ok(json!({ "association": association.describe() }))
}

fn list(eks: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    let all = &eks.cluster(call.label(0))?.associations.0;
    paging::page_with(world, call, "associations", all, |_, it| {
        let is_wanted = call.admits("namespace", &it.namespace)
            && call.admits("serviceAccount", &it.service_account);
        is_wanted.then(|| it.summary())
    })
}

fn create(eks: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase", deny_unknown_fields)]
    struct Input {
        namespace: String,
        service_account: String,
        role_arn: String,
        target_role_arn: Option<String>,
        disable_session_tags: Option<bool>,
        policy: Option<String>,
        workload_identity_config: Option<WorkloadIdentity>,
        tags: Option<Tags>,
    }
    let input: Input = call.input()?;
    let (namespace, name) = (&input.namespace, &input.service_account);
    check_dns_label("namespace", namespace)?;
    check_length("service account", name, 1..=253)?;
    name.split('.').try_for_each(|part| check_dns_label("service account", part))?;
    let tags = tags::initial(input.tags)?;
    let cluster = eks.cluster(call.label(0))?;
    cluster.check_active()?;
    let grant = Grant {
        role: input.role_arn,
        target_role: input.target_role_arn,
        disable_session_tags: input.disable_session_tags.unwrap_or(false),
        policy: input.policy,
        workload_identity: input.workload_identity_config,
    };
    grant.check(world)?;
    let subject = Subject { cluster: &cluster.name, namespace, name };
    cluster.associations.check_free(subject, None)?;

    let association = cluster.associations.add(world, subject, grant);
    association.tags = tags;
    Ok(json!({ "association": association.describe() }))
}

fn update(eks: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    #[derive(Default, PartialEq, Deserialize)]
    #[serde(rename_all = "camelCase", deny_unknown_fields)]
    struct Input {
        role_arn: Option<String>,
        target_role_arn: Option<String>,
        disable_session_tags: Option<bool>,
        policy: Option<String>,
        workload_identity_config: Option<WorkloadIdentity>,
    }
    let input: Input = call.input()?;
    require!(input != Input::default(), "The request has nothing to update.");
    let association = eks.cluster(call.label(0))?.associations.get(call.label(1))?;
    association.check_unowned()?;
    // What is left out stays, and an empty string clears.
    let old = association.grant.clone();
    let grant = Grant {
        role: input.role_arn.unwrap_or(old.role),
        target_role: input.target_role_arn.or(old.target_role).filter(|arn| !arn.is_empty()),
        disable_session_tags: input.disable_session_tags.unwrap_or(old.disable_session_tags),
        policy: input.policy.or(old.policy).filter(|policy| !policy.is_empty()),
        workload_identity: match input.workload_identity_config {
            Some(given) => Some(given.after(old.workload_identity.unwrap_or_default())),
            None => old.workload_identity,
        },
    };
    grant.check(world)?;
    (association.grant, association.modified_at) = (grant, world.now);
    Ok(json!({ "association": association.describe() }))
}

fn delete(eks: &mut Eks, _: &mut World, call: &Call) -> Result<Value> {
    let associations = &mut eks.cluster(call.label(0))?.associations;
    associations.get(call.label(1))?.check_unowned()?;
    Ok(json!({ "association": associations.0.remove(call.label(1)).map(|it| it.describe()) }))
}
