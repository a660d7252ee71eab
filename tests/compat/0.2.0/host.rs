//! A program against all that `ekstep-host` and `ekstep-embedded` 0.2.0 add to 0.1.0.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;
use std::sync::Arc;

use ekstep_host::{Clock, 
    Aws, Code, Component, Error, Grants, Host, Journal, RealClock, Replay, Replayer, Scrubbed,
    Subject, Verb,
};
use serde_json::json;

pub async fn main() -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let runner: &'static [u8] = ekstep_embedded::RUNNER;
    assert!(runner.starts_with(b"\0asm"));
    errors();

    let component = Component::load(ekstep_embedded::COMPONENT)?;
    let clock = RealClock::scaled(RealClock::default().now_ms(), 1000.0);
    let host = Host::new(component.clone(), Arc::new(Aws::from_env(None).await?), Arc::new(clock));
    let twice: Result<Host, Error> = host.clone().with_component(component.clone(), Grants::default());
    assert!(twice.is_err_and(|error| error.is(Code::BadComponent)));

    let journal = Journal::create(Path::new("role.jsonl"), &component)?;
    make_a_role(host.with_journal(Arc::new(journal))).await?;
    replay(component)
}

fn errors() {
    let error: Error = Error::of(Code::Throttled, "slow down");
    assert!(error.is(Code::Throttled) && error.is_transient() && error.code == "throttled");
    let (text, code): (&str, Option<Code>) = (Code::Refused.as_str(), Code::parse("refused"));
    assert_eq!((text, code), ("refused", Some(Code::Refused)));
    assert!(!Error::new("my-own-code", "it broke").is_transient());
}

async fn make_a_role(host: Host) -> Result<(), Error> {
    let verdict: Result<(), &'static str> = Grants::check_iam_pattern("*");
    assert!(verdict.is_err() && Grants::check_iam_pattern("/teams/shop/").is_ok());

    let subject = Subject {
        kind: "AWS.IAM.Role".to_owned(),
        stack: "shop".to_owned(),
        stage: "dev".to_owned(),
        id: "Nodes".to_owned(),
        instance_id: host.unique(),
    };
    let input = json!({ "props": { "preset": "node" }, "options": { "timeoutMs": 80_000_000 } });
    let grants: Grants = Grants::as_requested().allow_iam("/");
    let bounded = grants.clone().require_iam_boundary("arn:aws:iam::123456789012:policy/team");
    let bounded = host.clone().with_grants(bounded);
    let refused = bounded.run(Verb::Reconcile, &subject, input.clone(), drop).await;
    assert!(refused.is_err_and(|error| error.is(Code::Refused)));
    let role = host.with_grants(grants).run(Verb::Reconcile, &subject, input, drop).await?;
    assert!(role["arn"].is_string());
    Ok(())
}

fn replay(component: Component) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let replayer: Replayer = Replayer::new(component.clone());
    let twice: Result<Replayer, Error> = replayer.clone().with_component(component);
    assert!(twice.is_err());
    let lenient: Replayer = replayer.clone().requests_only();
    let replay: Replay = lenient.run(BufReader::new(File::open("role.jsonl")?))?;
    replay.assert_same();

    let Scrubbed { journal, replaced, kept, .. } = replayer.scrub(&std::fs::read("role.jsonl")?)?;
    let (journal, replaced, _): (String, usize, Vec<String>) = (journal, replaced, kept);
    assert!(replaced > 0);
    replayer.run(journal.as_bytes())?.assert_same();
    Ok(())
}
