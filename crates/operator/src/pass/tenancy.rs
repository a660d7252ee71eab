//! What an Account lets one stack do, and the name that keeps the stack apart from all others.

use std::sync::Arc;

use ekstep_engine::{Allowance, Header};
use ekstep_host::Grants;
use ekstep_host::typed::Role;
use ekstep_state::{Bucket, Location, State, StateName, Storage};
use kube::api::ListParams;
use kube::{Api, ResourceExt};

use super::standing::{Halt, Standing};
use crate::api::{Account, AccountSpec, ExistingStack, Reason, StateReference};
use crate::clouds::{Access, Connection};
use crate::operator::Operator;
use crate::roster::Key;

/// An Account that one stack may use.
pub struct Tenancy<'a> {
    operator: &'a Operator,
    key: Key,
    name: String,
    spec: AccountSpec,
    access: Access,
    /// The entries of every Account whose stacks can meet those of this one, this one included.
    existing_stacks: Vec<ExistingStack>,
    pub generation: i64,
}

impl<'a> Tenancy<'a> {
    pub async fn of(operator: &'a Operator, key: &Key, name: &str) -> Result<Self, Halt> {
        let all = Api::<Account>::all(operator.client.clone()).list(&ListParams::default()).await?;
        let account = all.iter().find(|account| account.name_any() == name).cloned();
        let is_of_the_namespace = |pattern: &String| match pattern.strip_suffix('*') {
            Some(prefix) => key.namespace.starts_with(prefix),
            None => key.namespace == *pattern,
        };
        let Some(Account { spec, metadata }) =
            account.filter(|account| account.spec.namespaces.iter().any(is_of_the_namespace))
        else {
            let problem = format!("no Account `{name}` allows the namespace `{}`", key.namespace);
            return Err(Standing::of_problem(Reason::NotAllowed, problem).into());
        };
        let invalid = |why| format!("the Account `{name}` is not valid: {why}");
        let access = access_of(&spec)
            .map_err(|why| Standing::of_problem(Reason::NotAllowed, invalid(why)))?;
        let generation = metadata.generation.unwrap_or_default();
        let near = all.into_iter().filter(|other| can_meet(&spec, &other.spec));
        let existing_stacks = near.flat_map(|other| other.spec.existing_stacks).collect();
        Ok(Tenancy {
            operator,
            key: key.clone(),
            name: name.into(),
            spec,
            access,
            existing_stacks,
            generation,
        })
    }

    pub fn grants(&self) -> Grants {
        let or_all = |patterns: &Option<Vec<String>>| patterns.clone().unwrap_or(vec!["*".into()]);
        let allowance = Allowance {
            allow: self.spec.allow.clone(),
            allow_cluster: or_all(&self.spec.allow_cluster),
            allow_namespace: or_all(&self.spec.allow_namespace),
            allow_kind: or_all(&self.spec.allow_kind),
            allow_iam: self.spec.allow_iam.clone(),
            iam_boundary: self.spec.iam_boundary.clone(),
        };
        allowance.grants()
    }

    /// The cloud, and where the states are.
    pub async fn connect(&self) -> Result<(Arc<Connection>, Arc<Storage>), Halt> {
        let connection = self.operator.clouds.connect(&self.name, &self.access).await?;
        let storage = connection.bucket.as_ref().unwrap_or(&self.operator.states).clone();
        Ok((connection, storage))
    }

    /// What the stack goes by in its state and its ownership tags. Whoever chooses that name owns
    /// whatever has it, so it is the object's own unless an administrator says otherwise.
    pub fn state_name(&self, stage: &str) -> Result<StateName, String> {
        let object = self.key.to_string();
        let own = self.spec.existing_stacks.iter().find(|it| it.object == object);
        let stack = own.map_or(&object, |it| &it.stack).clone();
        if let Some(own) = own.filter(|own| own.stage != stage) {
            return Err(format!(
                "the Account gives this object the stage `{}`, not `{stage}`",
                own.stage
            ));
        }
        match self
            .existing_stacks
            .iter()
            .find(|it| it.object != object && it.stack == stack && it.stage == stage)
        {
            Some(other) => Err(format!("an Account gives the stack `{stack}` to {}", other.object)),
            None => Ok(StateName { stack, stage: stage.into() }),
        }
    }

    /// The settings of a stack file that would reach past the Account.
    pub fn objections_to(&self, header: &Header) -> Vec<String> {
        let Access { region, role, bucket } = &self.access;
        let is_the_bucket = |location: &Location| {
            bucket.as_ref().is_some_and(|bucket| bucket.to_string() == location.to_string())
        };
        let is_the_role =
            |it: &Role| role.as_ref().is_some_and(|role| role.role_arn == it.role_arn);
        let differing = [
            ("region", header.region.as_ref().is_some_and(|it| it != region)),
            ("assumeRole", header.assume_role.as_ref().is_some_and(|it| !is_the_role(it))),
            ("state", header.state.as_ref().is_some_and(|it| !is_the_bucket(it))),
            (
                "stateKmsKey",
                header.state_kms_key.is_some() && header.state_kms_key != self.spec.state_kms_key,
            ),
        ];
        let keys = differing.into_iter().filter(|(_, differs)| *differs);
        let mut objections: Vec<_> = keys
            .map(|(key, _)| format!("spec.stack: {key}: the Account decides this; leave it out"))
            .collect();
        if !header.components.is_empty() {
            objections
                .push("spec.stack: components: the operator runs only the built-in one".into());
        }
        objections
    }
}

/// Whether stacks of one name in two Accounts would have the same state, or may own the same resources.
fn can_meet(one: &AccountSpec, other: &AccountSpec) -> bool {
    let [ours, theirs] = [one, other].map(|it| it.role_arn.as_deref().and_then(Role::account_in));
    let are_apart = ours.zip(theirs).is_some_and(|(ours, theirs)| ours != theirs);
    let [here, there] = [one, other].map(|it| it.state.as_deref().map(str::parse::<Location>));
    here == there || (one.region == other.region && !are_apart)
}

fn access_of(spec: &AccountSpec) -> Result<Access, String> {
    for pattern in &spec.allow_iam {
        Grants::check_iam_pattern(pattern).map_err(|why| format!("allowIam: {why}"))?;
    }
    if let Some(arn) = &spec.iam_boundary {
        Allowance::parse_boundary(arn).map_err(|why| format!("iamBoundary: {why}"))?;
    }
    let role = match (&spec.role_arn, &spec.external_id) {
        (Some(arn), _) if Role::account_in(arn).is_none() => {
            return Err("roleArn: expected a role's ARN".into());
        }
        (Some(arn), id) => {
            Some(Role { role_arn: arn.clone(), external_id: id.clone(), session_name: None })
        }
        (None, Some(_)) => return Err("externalId: this needs a roleArn".into()),
        (None, None) => None,
    };
    let bucket = match (spec.state.as_deref().map(str::parse), &spec.state_kms_key) {
        (Some(Ok(Location::S3(bucket))), key) => Some(Bucket { kms_key: key.clone(), ..bucket }),
        (Some(_), _) => return Err("state: expected s3://BUCKET/PREFIX".into()),
        (None, Some(_)) => return Err("stateKmsKey: this needs a state in S3".into()),
        (None, None) => None,
    };
    Ok(Access { region: spec.region.clone(), role, bucket })
}

/// Under another name, or with an empty state, the stack would be made a second time.
pub fn require_the_same_state(
    before: Option<&StateReference>,
    now: &StateReference,
    state: &State,
) -> Result<(), Standing> {
    let Some(StateReference { location, stack, stage }) = before else { return Ok(()) };
    let problem = if (stack, stage) != (&now.stack, &now.stage) {
        format!(
            "this object has been applied as stack `{stack}`, stage `{stage}`, and cannot become stack \
             `{}`, stage `{}`; undo that, or make another object",
            now.stack, now.stage
        )
    } else if *location != now.location && state.snapshot().identity.is_none() {
        format!(
            "the state has been in {location}; move it to {} with `ekstep state copy`",
            now.location
        )
    } else {
        return Ok(());
    };
    Err(Standing::of_problem(Reason::InvalidStack, problem))
}
