//! A plan in a file, with all that applying it needs except the values of secrets.

use std::sync::Arc;

use ekstep_host::typed::digest;
use ekstep_host::{Code, Error};
use ekstep_protocol::presigned::withhold;
use ekstep_state::{Identity, Location, State};
use serde::{Deserialize, Serialize};

use crate::{Cloud, Inputs, Plan, Request, RunOptions, Stack, Workspace};

const FORMAT: u32 = 1;

/// The first line of the file. Every format will have it, so any release can say why it refuses one.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Heading {
    ekstep_plan: u32,
    /// The digest of the component that made the plan.
    component: String,
    /// The digests of the stack's own components.
    #[serde(default)]
    components: Vec<String>,
    /// The digest of the second line. It shows damage, and is no signature.
    digest: String,
}

/// A plan with the stack that it was made from.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SavedPlan {
    /// Where its state is.
    pub location: Location,
    /// Whether it was made in the simulator.
    pub simulated: bool,
    /// The stack, stage, account and region that it was made for.
    pub identity: Identity,
    /// The stack, with a placeholder for each secret.
    pub stack: Stack,
    request: Request,
    /// The salt of the placeholders, if the state has none yet. Otherwise it stays in the state, so
    /// that the file alone does not let anybody test a guess at a secret.
    salt: Option<String>,
    plan: Plan,
}

impl Workspace {
    /// The text of a file that holds `plan`.
    pub fn save(&self, plan: &Plan, location: Location, simulated: bool) -> Result<String, Error> {
        let saved = SavedPlan {
            location,
            simulated,
            identity: self.identity().clone(),
            stack: self.stack.without_secrets(&self.client),
            request: self.options.request.clone(),
            salt: self.state.snapshot().salt.is_none().then(|| self.salt.clone()),
            plan: plan.clone(),
        };
        let unwritable = |cause| Error::of(Code::Io, format!("the plan cannot be saved: {cause}"));
        let body = serde_json::to_string(&saved).map_err(unwritable)?;
        let body = withhold(&body);
        let heading = Heading {
            ekstep_plan: FORMAT,
            component: plan.component.clone(),
            components: plan.components.clone(),
            digest: digest(&*body),
        };
        Ok(format!("{}\n{body}\n", serde_json::to_string(&heading).map_err(unwritable)?))
    }
}

impl SavedPlan {
    /// Whether a file that starts like this is a saved plan, of any format.
    pub fn is_start_of_one(bytes: &[u8]) -> bool {
        bytes.starts_with(br#"{"ekstepPlan":"#)
    }

    /// Reads a plan that the component with the digest `component` must have made.
    pub fn parse(text: &str, component: &str) -> Result<Self, Error> {
        let bad = |why: &str| Error::of(Code::BadPlan, why).with_hint("plan again, with --out");
        let mut lines = text.lines();
        let heading = lines.next().and_then(|line| serde_json::from_str::<Heading>(line).ok());
        let heading = heading.ok_or_else(|| bad("this is not a file that `plan --out` wrote"))?;
        if heading.ekstep_plan != FORMAT {
            let found = heading.ekstep_plan;
            return Err(bad(&format!(
                "the plan has format {found}, and this ekstep reads {FORMAT}"
            )));
        }
        if heading.component != component {
            return Err(has_changed("component"));
        }
        let body = lines.next().filter(|body| digest(body) == heading.digest);
        let body = body.ok_or_else(|| bad("the plan is damaged, or has been edited"))?;
        serde_json::from_str(body)
            .map_err(|cause| bad(&format!("the plan cannot be read: {cause}")))
    }

    /// Joins the plan to its state and its cloud, unless either has changed since it was made.
    /// `inputs` give the values of its secrets.
    pub fn open(
        self,
        state: Arc<State>,
        cloud: Cloud,
        options: RunOptions,
        inputs: Inputs,
    ) -> Result<(Workspace, Plan), Error> {
        let SavedPlan { identity, stack, request, salt, mut plan, .. } = self;
        for (part, then, now) in [
            ("account", &identity.account, &cloud.account),
            ("region", &identity.region, &cloud.region),
        ] {
            if then != now {
                let message = format!("the plan was made for {part} {then}, and this is {now}");
                return Err(Error::of(Code::PlanChanged, message).with_hint("plan again"));
            }
        }
        let options = RunOptions { request, ..options };
        let mut workspace = Workspace::with_salt(stack.into(), state, cloud, options, salt)?;
        workspace.require_current(&plan)?;
        Arc::make_mut(&mut workspace.stack).restore_secrets(&workspace.client, inputs)?;
        plan.recheck_what_was_withheld();
        Ok((workspace, plan))
    }
}

pub(crate) fn has_changed(what: &str) -> Error {
    let message = format!("the {what} has changed since the plan was made");
    Error::of(Code::PlanChanged, message).with_hint("plan again")
}
