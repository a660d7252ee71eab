//! `ekstep import`.

use std::path::Path;
use std::process::ExitCode;

use ekstep_eksctl::{Conversion, Overrides};
use ekstep_engine::{Inputs, Remote, StackFile};
use serde_json::json;

use super::Done;
use super::cluster::deliver;
use crate::args::Import;
use crate::failure::show_warnings;
use crate::session::Session;
use crate::view::{self, count};

pub async fn import(session: &Session<'_>, args: &Import) -> Done {
    match &args.eksctl {
        Some(path) => from_eksctl(session, args, path),
        None => from_cluster(session, args, args.cluster.as_deref().unwrap_or_default()).await,
    }
}

async fn from_cluster(session: &Session<'_>, args: &Import, cluster: &str) -> Done {
    let (stack, stage) = (args.stack.as_deref(), args.stage.as_deref());
    let connection = session.connect(args.region.as_deref(), stage).await?;
    connection.account(None).await?;
    let client = session.offline.on(connection.host.clone());
    let import =
        ekstep_engine::import(&client, cluster, &connection.region, stack, stage, view::note);
    deliver(session.shared, &connection.run(import).await?, args.out.as_deref())
}

fn from_eksctl(session: &Session<'_>, args: &Import, path: &Path) -> Done {
    let overrides = Overrides {
        stack: args.stack.as_deref(),
        stage: args.stage.as_deref(),
        region: args.region.as_deref(),
    };
    let Conversion { text, omissions, notes } = ekstep_eksctl::convert(path, overrides)?;
    deliver(session.shared, &text, args.out.as_deref())?;

    // Values are carried over as they are, and eksctl lets some through that AWS would refuse.
    let name = args.out.as_ref().map_or("the stack file".into(), |path| path.display().to_string());
    let inputs = Inputs { stage: None, vars: &[], machine: &|_: &str| None };
    let problems = StackFile::parse(&name, text)
        .load(&session.offline, inputs, &Remote::default())
        .err()
        .unwrap_or_default();
    for note in &notes {
        view::err(view::safe(&format!("note: {note}")));
    }
    show_warnings(&omissions);
    show_warnings(&problems);
    if !omissions.is_empty() {
        view::err(format!("{} not carried over.", count(omissions.len(), "field")));
    }
    if !problems.is_empty() {
        view::err(format!("{} to correct in {name}.", count(problems.len(), "problem")));
    }
    let is_whole = omissions.is_empty() && problems.is_empty();
    if session.shared.json && args.out.is_some() {
        view::json(
            &json!({ "ok": is_whole, "omissions": omissions, "notes": notes, "problems": problems }),
        );
    }
    Ok(ExitCode::from(if is_whole { 0 } else { 2 }))
}
