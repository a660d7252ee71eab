//! The commands that only look something up.

use clap::CommandFactory;
use ekstep_engine::{find_kind, stack_schema, state_error, suggest};
use ekstep_host::{Error, Subject, Verb};
use ekstep_state::State;
use serde_json::{Value, json};

use super::{Done, SUCCESS};
use crate::args::{Cli, Shared};

use crate::session::Session;
use crate::view;

pub async fn list(session: &Session<'_>, kind: &str, region: Option<&str>) -> Done {
    find_kind(&session.offline, kind)?;
    let connection = session.connect(region).await?;
    connection.account(None).await?;
    let subject = Subject::of_kind(kind);
    let on_note = |note: ekstep_host::Note| view::err(view::safe(&note.text));
    let found =
        connection.run(connection.host.run(Verb::List, &subject, json!({}), on_note)).await?;
    if session.shared.json {
        view::json(&found);
        return SUCCESS;
    }
    let manifest = session.offline.host().component().manifest()?;
    let stables = manifest["kinds"][kind]["stables"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str);
    // Its own ARN comes first, and only repeats the names beside it at great length.
    let is_own_arn = |name: &str| {
        manifest["kinds"][kind]["stables"][0] == name && name.to_lowercase().ends_with("arn")
    };
    let columns: Vec<_> = stables.filter(|name| !is_own_arn(name)).chain(["status"]).collect();
    match found.as_array().map(Vec::as_slice) {
        None | Some([]) => {
            view::err(format!("There is no {} in {}.", view::safe(kind), connection.region))
        }
        Some(rows) => view::table(&columns, rows),
    }
    SUCCESS
}

pub async fn output(shared: &Shared, name: Option<&str>) -> Done {
    let state = State::read(shared.store()).await.map_err(state_error)?;
    let outputs = state.snapshot().outputs.clone();
    let none = || format!("the state in {} holds no outputs", state.location());
    match name.map(|name| (name, outputs.get(name))) {
        None if shared.json => view::json(&outputs),
        None if outputs.is_empty() => view::warn(&none()),
        None => {
            outputs.iter().for_each(|(name, value)| view::out(view::plan::assignment(name, value)))
        }
        Some((_, Some(value))) if shared.json => view::json(value),
        Some((_, Some(Value::String(text)))) => view::out_raw(text),
        Some((_, Some(value))) => view::out(view::safe(&value.to_string())),
        Some((_, None)) if outputs.is_empty() => return Err(Error::new("not-found", none()).into()),
        Some((name, None)) => {
            let advice = suggest(name, outputs.keys().map(String::as_str));
            return Err(
                Error::new("not-found", format!("there is no output `{name}`; {advice}")).into()
            );
        }
    }
    SUCCESS
}

pub fn schema(session: &Session, kind: Option<&str>) -> Done {
    match kind {
        None => view::json(&stack_schema(&session.offline)),
        Some(kind) => {
            find_kind(&session.offline, kind)?;
            view::json(&session.offline.host().component().manifest()?["kinds"][kind]);
        }
    }
    SUCCESS
}

pub fn completions(shell: clap_complete::Shell) -> Done {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "ekstep", &mut script);
    view::out(String::from_utf8_lossy(&script).trim_end());
    SUCCESS
}
