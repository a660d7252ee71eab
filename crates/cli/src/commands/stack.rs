//! The commands that work on a stack file: check, plan, apply and destroy.

use std::process::ExitCode;

use ekstep_engine::{Engine, Event, Goal, Identity, Plan, Stack, State};
use ekstep_host::Error;
use serde_json::json;

use super::{Done, SUCCESS};
use crate::args::{Change, File, Target};
use crate::failure::{Failure, show_errors};
use crate::session::{Connection, Session};
use crate::view::progress::Progress;
use crate::view::{self, count};

pub fn check(session: &Session, file: &File) -> Done {
    let resources = session.load(&file.file)?.resource_count();
    if session.shared.json {
        view::json(&json!({ "ok": true, "resources": resources }));
    } else {
        view::out(view::safe(&format!(
            "{} is valid: {}.",
            file.file.display(),
            count(resources, "resource")
        )));
    }
    SUCCESS
}

pub fn iam_policy(session: &Session, file: &File, read_only: bool) -> Done {
    let policy = session.load(&file.file)?.iam_policy(&session.offline, read_only)?;
    if policy.to_string().len() > 6144 {
        view::warn(
            "this is longer than the 6,144 characters of one managed policy: split it, or widen its resources",
        );
    }
    view::json(&policy);
    SUCCESS
}

/// A stack with its state and its cloud, all three known to belong together.
struct Workspace<'a> {
    session: &'a Session<'a>,
    stack: Stack,
    state: State,
    connection: Connection,
    identity: Identity,
    adopt: bool,
    progress: Progress,
}

impl<'a> Workspace<'a> {
    async fn open(
        session: &'a Session<'a>,
        target: &Target,
        writing: bool,
    ) -> Result<Self, Failure> {
        let stack = session.load(&target.file.file)?;
        let inside = |(kind, _): &(&str, bool)| {
            session.offline.kind(kind).is_ok_and(ekstep_engine::is_kubernetes)
        };
        if let Some((kind, _)) = stack.uses().find(inside).filter(|_| session.shared.simulate) {
            let message =
                format!("the simulator does not model {kind}, or anything else inside a cluster");
            return Err(Error::new("usage", message)
                .with_hint("use a real API server, such as a local one")
                .into());
        }
        let is_under =
            |(kind, _): &(&str, bool)| kind.starts_with("AWS.") && !kind.starts_with("AWS.EKS.");
        if let Some((kind, _)) = stack.uses().find(is_under).filter(|_| session.shared.simulate) {
            return Err(Error::new(
                "usage",
                format!("the simulator models only EKS, and not {kind}"),
            )
            .with_hint("point AWS_ENDPOINT_URL at an emulator such as moto")
            .into());
        }
        let folder = session.shared.state_folder();
        let state = if writing { State::lock(&folder) } else { State::read(&folder) }?;
        if session.shared.simulate {
            state.skip_syncing()?;
        }
        state.expect("stack", &stack.name, |it| it.stack)?;
        state.expect("stage", &stack.stage, |it| it.stage)?;
        let has_used_aws = state.identity()?.is_some_and(|it| !it.account.is_empty());
        let mut connection = match has_used_aws || stack.uses().any(|it| !inside(&it) || it.1) {
            true => session.connect(stack.region.as_deref()).await?,
            false => session.connect_without_aws()?,
        };
        let salt = state.salt()?.unwrap_or_else(|| connection.host.unique());
        if writing {
            state.set_salt(&salt)?;
        }
        connection.host = connection.host.with_salt(&salt);
        state.expect("region", &connection.region, |it| it.region)?;
        let account = connection.account(stack.longest_timeout_ms()).await?;
        state.expect("account", &account, |it| it.account)?;
        let (name, stage, region) =
            (stack.name.clone(), stack.stage.clone(), connection.region.clone());
        let identity = Identity { stack: name, stage, account, region };
        Ok(Workspace {
            session,
            stack,
            state,
            connection,
            identity,
            adopt: target.adopt,
            progress: Progress::new(),
        })
    }

    fn engine<'e>(&'e self, observer: &'e dyn Fn(Event)) -> Engine<'e> {
        Engine {
            host: &self.connection.host,
            kinds: &self.session.offline,
            stack: &self.stack,
            state: &self.state,
            adopt: self.adopt,
            parallel: self.session.shared.parallel.into(),
            observer,
        }
    }

    async fn plan(&self, goal: Goal) -> Result<Plan, Failure> {
        let observer = |event: Event| self.progress.show(event);
        let plan = self.connection.run(self.engine(&observer).plan(goal)).await;
        plan.map_err(|refusals| Failure::of_plan(refusals, &self.stack))
    }

    fn describe(&self, plan: &Plan) -> String {
        view::plan::text(plan, &self.identity, self.session.shared.simulate)
    }
}

pub async fn plan(session: &Session<'_>, target: &Target, detailed_exitcode: bool) -> Done {
    stop_on_interrupt("interrupted");
    let workspace = Workspace::open(session, target, false).await?;
    let plan = workspace.plan(Goal::Apply).await?;
    if session.shared.json {
        view::json(&view::plan::json(&plan, &workspace.identity));
    } else {
        view::out(workspace.describe(&plan));
    }
    Ok(ExitCode::from(if detailed_exitcode && plan.has_changes() { 2 } else { 0 }))
}

pub async fn change(session: &Session<'_>, change: &Change, goal: Goal) -> Done {
    stop_on_interrupt(
        "interrupted; the cloud finishes what it has begun, and the next run carries on",
    );
    let workspace = Workspace::open(session, &change.target, true).await?;
    let plan = workspace.plan(goal).await?;
    let (as_json, has_changes) = (session.shared.json, plan.has_changes());
    let mut result = as_json.then(|| view::plan::json(&plan, &workspace.identity));
    match as_json {
        false => view::out(workspace.describe(&plan)),
        true if has_changes && !change.yes => view::err(workspace.describe(&plan)),
        true => {}
    }
    if has_changes && !change.yes {
        view::confirm(if goal == Goal::Destroy {
            "Delete all this?"
        } else {
            "Apply these changes?"
        })?;
    }
    view::ensure_shown()?;

    workspace.state.bind(&workspace.identity)?;
    let observer = |event: Event| workspace.progress.show(event);
    let report = workspace.connection.run(workspace.engine(&observer).apply(plan)).await;
    workspace.connection.save()?;
    let report = report?;

    let failures =
        report.outcomes.iter().filter_map(|it| Some((Some(it.id.as_str()), it.error.as_ref()?)));
    show_errors(failures.filter(|(_, error)| error.code != "skipped"));
    if let Some(result) = &mut result {
        (result["ok"], result["outcomes"]) = (json!(report.succeeded()), json!(report.outcomes));
        result["outputs"] = json!(report.outputs);
        view::json(result);
    } else if has_changes {
        view::out(view::plan::report(&report));
    }
    Ok(ExitCode::from(u8::from(!report.succeeded())))
}

/// The state is whole at every moment, so stopping needs no help from the work in hand. A thread
/// of its own hears the signal even while that work is busy or waiting for an answer.
fn stop_on_interrupt(message: &'static str) {
    std::thread::spawn(move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build();
        if runtime.is_ok_and(|runtime| runtime.block_on(tokio::signal::ctrl_c()).is_ok()) {
            view::err(format!("\n{message}"));
            std::process::exit(1);
        }
    });
}
