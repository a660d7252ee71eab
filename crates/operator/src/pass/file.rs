//! From an object's spec to a checked stack, with its cloud and the place of its state.

use std::sync::Arc;
use std::time::Duration;

use ekstep_engine::{Cloud, Goal, Inputs, Problem, Remote, Stack, StackFile};
use ekstep_state::Storage;
use serde_json::Value;

use super::standing::{Halt, Standing, describe_problem};
use super::tenancy::Tenancy;
use super::values::Values;
use super::{Pass, outputs};
use crate::api::{Reason, StackSpec};

const FILE_NAME: &str = "spec.stack";
const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);
const LONGEST_INTERVAL: Duration = Duration::from_secs(30 * 24 * 3600);

/// All that a workspace needs but the state itself.
pub struct Prepared {
    pub stack: Stack,
    pub cloud: Cloud,
    pub storage: Arc<Storage>,
    pub account_generation: i64,
}

impl Pass<'_> {
    /// An invalid stack is refused before any cloud is reached.
    pub(super) async fn prepare(&mut self, goal: Goal) -> Result<Prepared, Halt> {
        let (operator, spec) = (&*self.leader.operator, self.object.spec().clone());
        self.leader.roster.note_account(self.key, &spec.account);
        let tenancy = Tenancy::of(operator, self.key, &spec.account).await?;
        let values =
            Values::fetch(&operator.client, &self.key.namespace, &spec.values_from).await?;
        let values = Arc::new(values);
        self.object.values = values.clone();

        let file =
            StackFile::parse_within(FILE_NAME, as_text(&spec.stack), operator.settings.limits());
        let file = file.or_named(&self.key.name);
        let given = spec.vars.iter().filter(|(_, value)| !value.is_null());
        let vars: Vec<_> = given.map(|(name, value)| (name.clone(), as_text(value))).collect();
        let inputs = Inputs { stage: spec.stage.as_deref(), vars: &vars, machine: &*values };
        let load = |remote: &Remote| {
            let loaded = file.load(&operator.clouds.offline, inputs, remote);
            let header = match &loaded {
                Ok(stack) => Some(stack.header.clone()),
                Err(_) => file.header_despite_problems(inputs).0,
            };
            let objections =
                header.iter().flat_map(|header| tenancy.objections_to(header)).collect();
            check(loaded, objections, &spec, &tenancy)
        };
        let mut stack = load(&Remote::default())?;

        self.object.status.uses_outputs_of = stack.wants.stacks.clone();
        let outputs = self.await_neighbours(goal).await?;
        let (connection, storage) = tenancy.connect().await?;
        let cloud = operator.clouds.cloud(&connection, tenancy.grants());
        if stack.wants.is_anything() {
            let (account, region) = (Some(cloud.account.clone()), Some(cloud.region.clone()));
            stack = load(&Remote { account, region, outputs })?;
        }
        Ok(Prepared { stack, cloud, storage, account_generation: tenancy.generation })
    }
}

/// Adds the operator's own problems to the file's, and gives the stack the name of its state.
fn check(
    loaded: Result<Stack, Vec<Problem>>,
    mut problems: Vec<String>,
    spec: &StackSpec,
    tenancy: &Tenancy,
) -> Result<Stack, Standing> {
    problems.extend(interval(spec).err());
    match loaded {
        Ok(mut stack) => {
            if stack.resource_count() == 0 {
                problems.push(format!(
                    "{FILE_NAME}: `when` leaves no resource; to delete them all, see deletionPolicy"
                ));
            }
            if spec.outputs_secret.is_some() {
                problems
                    .extend(stack.output_names().filter_map(|name| outputs::check_key(name).err()));
            }
            // `${stack:name}` has been filled in by now, so it stays what the file says.
            match tenancy.state_name(&stack.header.stage) {
                Ok(name) => stack.header.name = name.stack,
                Err(problem) => problems.push(problem),
            }
            if problems.is_empty() {
                return Ok(stack);
            }
        }
        Err(found) => {
            problems.extend(found.iter().map(|it| describe_problem(it, spec.stack.is_string())))
        }
    }
    Err(Standing::of_problems(Reason::InvalidStack, problems))
}

pub fn interval(spec: &StackSpec) -> Result<Duration, String> {
    let interval = humantime::parse_duration(&spec.interval).ok();
    let interval = interval.filter(|it| (SHORTEST_INTERVAL..=LONGEST_INTERVAL).contains(it));
    interval.ok_or("spec.interval: expected a duration such as 10m, from 1s to 30d".into())
}

/// Text as it is, and any other value as JSON, which is also YAML.
pub fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}
