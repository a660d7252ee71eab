//! The commands that work on a stack file: check, plan, apply, destroy, roll and status.

use std::process::ExitCode;

use ekstep_engine::{Approval, Goal, Report, Request, Standing};
use ekstep_host::{Code, Error};
use serde_json::json;

use super::opened::{Located, Opened, Origin};
use super::{Done, SUCCESS};
use crate::args::{self, Apply, Besides, Destroy, File, Format, Roll, Scope, Shared, Yes};
use crate::failure::{Failure, show_errors};
use crate::interrupt::exit_on_interrupt;
use crate::session::Session;
use crate::view::{self, count};
use crate::{files, states};

pub async fn check(shared: &Shared, file: &File) -> Done {
    let (_, _, stack) = Session::of_file(shared, file).await?;
    let resources = stack.resource_count();
    if shared.json {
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

pub async fn iam_policy(shared: &Shared, file: &File, read_only: bool) -> Done {
    let (session, _, stack) = Session::of_file(shared, file).await?;
    let state = shared.location(Some(&stack.header));
    let policy = stack.iam_policy(&session.offline, &state, read_only)?;
    if let Some(role) = stack.header.assume_role.as_ref().filter(|_| read_only) {
        view::warn(&format!(
            "this lets its holder assume {}, so it only reads if that role does",
            role.role_arn
        ));
    }
    if policy.to_string().len() > 6144 {
        view::warn(
            "this is longer than the 6,144 characters of one managed policy: split it, or widen its resources",
        );
    }
    view::json(&policy);
    SUCCESS
}

impl Scope {
    pub(super) fn request(&self, Besides { replace, rollback }: &Besides) -> Request {
        let Scope { adopt, prune, targets, .. } = self;
        Request {
            adopt: *adopt,
            prune: *prune,
            targets: targets.clone(),
            replace: replace.clone(),
            rollback: *rollback,
            roll: Vec::new(),
        }
    }
}

pub async fn plan(shared: &Shared, args: &args::Plan) -> Done {
    exit_on_interrupt("interrupted");
    if let Some(path) = &args.out {
        files::clear_for_plan(path, shared)?;
    }
    let (session, origin) = Origin::of_file(shared, &args.scope.file).await?;
    let located = Located::new(&session, &args.scope.file.choice, origin).await?;
    let location = located.location.clone();
    let opened = located.read(args.scope.request(&args.besides)).await?;
    let plan = opened.plan(Goal::Apply).await?;
    if let Some(path) = &args.out {
        files::write_plan(path, &opened.workspace.save(&plan, location, shared.simulate)?)?;
    }
    let identity = opened.workspace.identity();
    match args.format {
        _ if shared.json => view::json(&view::plan::json(&plan, identity)),
        Format::Text => view::out(view::plan::text(&plan, identity, shared.simulate)),
        Format::Markdown => view::out(view::markdown::plan(&plan, identity, shared.simulate)),
    }
    Ok(ExitCode::from(if args.detailed_exitcode && plan.has_changes() { 2 } else { 0 }))
}

pub async fn status(shared: &Shared, file: &File) -> Done {
    exit_on_interrupt("interrupted");
    let (session, origin) = Origin::of_file(shared, file).await?;
    let opened =
        Located::new(&session, &file.choice, origin).await?.read(Request::default()).await?;
    let all = opened.run(opened.workspace.status()).await;
    let errors = all.iter().filter_map(|status| match &status.standing {
        Standing::Unreadable(error) => Some((Some(&*status.id), error)),
        _ => None,
    });
    let is_whole = errors.clone().next().is_none();
    let (identity, upgrade) = (opened.workspace.identity(), opened.workspace.upgrade());
    if shared.json {
        view::json(&view::status::json(&all, upgrade.as_ref(), identity, is_whole));
    } else {
        view::out(format!("{}\n", view::plan::title(identity, shared.simulate)));
        view::status::show(&all, upgrade.as_ref());
    }
    show_errors(errors);
    Ok(ExitCode::from(u8::from(!is_whole)))
}

/// A command that writes.
struct Change<'a> {
    command: &'static str,
    question: &'static str,
    goal: Goal,
    request: Request,
    yes: &'a Yes,
}

const WHILE_WRITING: &str =
    "interrupted; the cloud finishes what it has begun, and the next run carries on";

pub async fn apply(shared: &Shared, args: &Apply) -> Done {
    let Apply { scope, besides, plan, until_wave, yes } = args;
    exit_on_interrupt(WHILE_WRITING);
    let (session, origin) = match plan {
        Some(path) => Origin::of_plan(shared, path, &scope.file.choice).await?,
        None => Origin::of_file(shared, &scope.file).await?,
    };
    let mut located = Located::new(&session, &scope.file.choice, origin).await?;
    located.until_wave = until_wave.map(usize::from);
    let request = scope.request(besides);
    Change { command: "apply", question: "Apply these changes?", goal: Goal::Apply, request, yes }
        .make(&session, located)
        .await
}

pub async fn destroy(shared: &Shared, Destroy { scope, yes }: &Destroy) -> Done {
    exit_on_interrupt(WHILE_WRITING);
    let (session, origin) = Origin::of_file(shared, &scope.file).await?;
    let located = Located::new(&session, &scope.file.choice, origin).await?;
    let request = scope.request(&Besides::default());
    Change { command: "destroy", question: "Delete all this?", goal: Goal::Destroy, request, yes }
        .make(&session, located)
        .await
}

pub async fn roll(shared: &Shared, Roll { id, file, yes }: &Roll) -> Done {
    exit_on_interrupt(WHILE_WRITING);
    let (session, origin) = Origin::of_file(shared, file).await?;
    let located = Located::new(&session, &file.choice, origin).await?;
    let request = Request { roll: vec![id.clone()], ..Request::default() };
    Change { command: "roll", question: "Replace these nodes?", goal: Goal::Apply, request, yes }
        .make(&session, located)
        .await
}

impl Change<'_> {
    async fn make(self, session: &Session<'_>, located: Located<'_>) -> Done {
        let state = session.shared.lease(located.store.clone(), self.command).await?;
        let work = async {
            let opened = located.write(state.clone(), self.request.clone(), self.goal).await?;
            self.plan_and_apply(session, opened).await
        };
        let report = states::holding(&state, work, view::plan::result).await?;
        Ok(ExitCode::from(u8::from(!report.succeeded())))
    }

    async fn plan_and_apply(
        &self,
        session: &Session<'_>,
        mut opened: Opened,
    ) -> Result<Report, Failure> {
        let (plan, was_saved) = match opened.saved.take() {
            Some(plan) => (plan, true),
            None => (opened.plan(self.goal).await?, false),
        };
        let identity = opened.workspace.identity();
        let is_news = plan.has_work() || (plan.has_changes() && plan.goal == Goal::Destroy);
        let must_ask = plan.has_work() && !self.yes.yes && !was_saved;
        let in_words = || view::plan::text(&plan, identity, session.shared.simulate);
        let as_json = session.shared.json.then(|| view::plan::json(&plan, identity));
        if as_json.is_none() {
            view::out(in_words());
        } else if must_ask {
            view::err(in_words());
        }
        if must_ask {
            self.ask().await?;
        }
        view::ensure_shown()?;

        let approval =
            if was_saved || !self.yes.yes { Approval::Reviewed } else { Approval::Unattended };
        let report = opened.apply(plan, approval).await?;
        show_errors(report.failures());
        if let Some(mut result) = as_json {
            result["ok"] = json!(report.succeeded());
            result["outcomes"] = json!(report.outcomes);
            result["outputs"] = json!(report.outputs);
            result["stopped"] = json!(report.stop);
            view::json(&result);
        } else if is_news {
            view::out(view::plan::report(&report));
        }
        Ok(report)
    }

    /// Another thread waits for the answer, so that the lease is renewed meanwhile.
    async fn ask(&self) -> Result<(), Error> {
        let question = self.question;
        let answer = tokio::task::spawn_blocking(move || view::confirm(question)).await;
        answer.map_err(|cause| Error::of(Code::Io, cause.to_string()))?
    }
}
