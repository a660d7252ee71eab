//! The commands that work on a stack file: check, plan, apply and destroy.

use std::process::ExitCode;
use std::sync::Arc;

use ekstep_engine::{
    Cloud, Goal, Plan, Report, RunOptions, Stack, Workspace, is_kubernetes, state_error,
};
use ekstep_host::{Code, Error};
use ekstep_state::{Sqlite, State};
use serde_json::json;

use super::{Done, SUCCESS};
use crate::args::{Change, File, Target};
use crate::failure::{Failure, show_errors};
use crate::session::{Connection, Session};
use crate::view::progress::Progress;
use crate::view::{self, count};

pub fn check(session: &Session, file: &File) -> Done {
    let stack = session.load(&file.file)?;
    let resources = stack.resource_count();
    if session.shared.json {
        view::json(&json!({ "ok": true, "resources": resources, "warnings": stack.warnings }));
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

pub async fn plan(session: &Session<'_>, target: &Target, detailed_exitcode: bool) -> Done {
    let store = session.shared.store();
    stop_on_interrupt(store.clone(), "interrupted");
    let stack = load(session, target)?;
    let state = State::read(store).await.map_err(state_error)?;
    let opened = Opened::new(session, target, stack, state).await?;
    let plan = opened.plan(Goal::Apply).await?;
    if session.shared.json {
        view::json(&view::plan::json(&plan, opened.workspace.identity()));
    } else {
        view::out(view::plan::text(&plan, opened.workspace.identity(), session.shared.simulate));
    }
    Ok(ExitCode::from(if detailed_exitcode && plan.has_changes() { 2 } else { 0 }))
}

pub async fn change(session: &Session<'_>, change: &Change, goal: Goal) -> Done {
    let store = session.shared.store();
    stop_on_interrupt(
        store.clone(),
        "interrupted; the cloud finishes what it has begun, and the next run carries on",
    );
    let stack = load(session, &change.target)?;
    let state = State::lease(store).await.map_err(state_error)?;
    let opened = Opened::new(session, &change.target, stack, state).await?;
    let plan = opened.plan(goal).await?;

    let identity = opened.workspace.identity();
    let has_changes = plan.has_changes();
    let must_ask = has_changes && !change.yes;
    let in_words = || view::plan::text(&plan, identity, session.shared.simulate);
    let as_json = session.shared.json.then(|| view::plan::json(&plan, identity));
    if as_json.is_none() {
        view::out(in_words());
    } else if must_ask {
        view::err(in_words());
    }
    if must_ask {
        view::confirm(match goal {
            Goal::Apply => "Apply these changes?",
            Goal::Destroy => "Delete all this?",
        })?;
    }
    view::ensure_shown()?;

    let report = opened.apply(plan).await?;
    let failed = report.outcomes.iter().filter(|outcome| outcome.has_failed());
    show_errors(failed.filter_map(|it| Some((Some(it.id.as_str()), it.error.as_ref()?))));
    if let Some(mut result) = as_json {
        result["ok"] = json!(report.succeeded());
        result["outcomes"] = json!(report.outcomes);
        result["outputs"] = json!(report.outputs);
        view::json(&result);
    } else if has_changes {
        view::out(view::plan::report(&report));
    }
    Ok(ExitCode::from(u8::from(!report.succeeded())))
}

/// Loads the stack file, and refuses a kind that `--simulate` cannot serve.
fn load(session: &Session, target: &Target) -> Result<Stack, Failure> {
    let stack = session.load(&target.file.file)?;
    for kind in stack.kinds().filter(|_| session.shared.simulate) {
        if is_kubernetes(session.offline.kind(kind)?) {
            let message =
                format!("the simulator does not model {kind}, or anything else inside a cluster");
            let hint = "use a real API server, such as a local one";
            return Err(Error::of(Code::Usage, message).with_hint(hint).into());
        }
        if kind.starts_with("AWS.") && !kind.starts_with("AWS.EKS.") {
            let message = format!("the simulator models only EKS, and not {kind}");
            let hint = "point AWS_ENDPOINT_URL at an emulator such as moto";
            return Err(Error::of(Code::Usage, message).with_hint(hint).into());
        }
    }
    Ok(stack)
}

/// A workspace, with the connection whose clock and simulated cloud it runs on.
struct Opened {
    workspace: Workspace,
    connection: Connection,
}

impl Opened {
    async fn new(
        session: &Session<'_>,
        target: &Target,
        stack: Stack,
        state: State,
    ) -> Result<Self, Failure> {
        let has_used_aws = state.snapshot().owner().is_some_and(|it| !it.account.is_empty());
        let connection = if has_used_aws || stack.needs_aws(&session.offline) {
            session.connect(stack.region.as_deref()).await?
        } else {
            session.connect_without_aws()?
        };
        let cloud = Cloud {
            client: session.offline.on(connection.host.clone()),
            account: connection.account(stack.longest_timeout_ms()).await?,
            region: connection.region.clone(),
        };
        let progress = Progress::new();
        let options = RunOptions {
            adopt: target.adopt,
            parallel: session.shared.parallel.into(),
            observer: Arc::new(move |event| progress.show(event)),
        };
        Ok(Opened { workspace: Workspace::open(stack, state, cloud, options)?, connection })
    }

    async fn plan(&self, goal: Goal) -> Result<Plan, Failure> {
        let plan = self.connection.run(self.workspace.plan(goal)).await;
        plan.map_err(|refusals| Failure::of_plan(refusals, self.workspace.stack()))
    }

    async fn apply(&self, plan: Plan) -> Result<Report, Error> {
        let report = self.connection.run(self.workspace.apply(plan)).await;
        self.connection.save()?;
        report
    }
}

/// The state is whole after every commit, so stopping waits only for one that is under way. A
/// thread of its own hears the signal even while the work is busy or waiting for an answer.
fn stop_on_interrupt(store: Arc<Sqlite>, message: &'static str) {
    std::thread::spawn(move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build();
        if runtime.is_ok_and(|runtime| runtime.block_on(tokio::signal::ctrl_c()).is_ok()) {
            store.close();
            view::err(format!("\n{message}"));
            std::process::exit(1);
        }
    });
}
