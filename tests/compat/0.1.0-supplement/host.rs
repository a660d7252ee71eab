//! A program against all that `ekstep-host` and `ekstep-embedded` 0.1.0 make public.
//!
//! It needs the AWS environment to point at `ekstep sim --time-scale 1000`, and an empty folder.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Debug;
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use ekstep_host::{
    Aws, BoxFuture, Clock, Component, Difference, Divergence, Error, Grants, Host, Journal,
    Kubernetes, Level, Limits, Note, RealClock, Replay, Reply, Request, Response, Span, Subject,
    Transport, TransportError, Verb, VirtualClock,
};
use serde::Serialize;
use serde_json::{Value, json};

const KIND: &str = "AWS.EKS.FargateProfile";

pub async fn main() -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    traits();
    let component = load()?;
    let aws = Arc::new(connect().await?);
    manage_a_profile(&component, aws.clone()).await?;
    replay(&component)?;
    bring_your_own_transport(&component).await?;
    reach_clusters(aws).await;
    Ok(())
}

fn traits() {
    fn is_shared<T: Send + Sync + 'static>() {}
    fn is_handle<T: Clone + Send + Sync + 'static>() {}
    fn is_data<T: Debug + Clone + Eq + Send + Sync + 'static>() {}
    fn is_key<T: Debug + Clone + Eq + std::hash::Hash + Send + Sync + 'static>() {}
    fn is_report<T: Debug + Clone + Eq + Serialize + Send + Sync + 'static>() {}
    fn is_error<T: std::error::Error>() {}
    is_shared::<(Aws, Kubernetes, Journal)>();
    is_handle::<(Host, Component, RealClock, VirtualClock)>();
    is_data::<(Grants, Limits)>();
    is_key::<(Subject, Request, Response, TransportError, Note, Level)>();
    is_report::<(Error, Replay, Divergence, Difference, Span, Verb)>();
    is_error::<Error>();

    let verbs = [Verb::Read, Verb::Preflight, Verb::Reconcile, Verb::Delete, Verb::List];
    let names: [&'static str; 5] = verbs.map(Verb::name);
    assert_eq!(names, ["read", "preflight", "reconcile", "delete", "list"]);
    assert_eq!(json!(verbs), json!(names));
    assert_eq!(serde_json::from_value::<[Verb; 5]>(json!(names)).unwrap(), verbs);

    let mut error = Error::new("my-own-code", "it broke").with_hint(String::from("mend it"));
    assert_eq!((error.hint(), error.to_string()), (Some("mend it"), "it broke".to_owned()));
    error.code = String::from("another");
    let (message, details): (&String, &Value) = (&error.message, &error.details);
    assert_eq!(json!(error), json!({ "code": "another", "message": message, "details": details }));
}

fn load() -> Result<Component, Error> {
    let bytes: &'static [u8] = ekstep_embedded::COMPONENT;
    let cache: Option<PathBuf> = Component::cache_dir();
    let component = Component::load_with_cache(bytes, cache.as_deref())?;
    let digest: &str = component.digest();
    assert!(digest.starts_with("sha256:") && digest == Component::load(bytes)?.digest());
    let exports: Vec<String> = component.exports();
    assert_eq!(exports, ["ekstep:provider/machine@0.1.0"]);
    let manifest: &Value = component.manifest()?;
    assert!(manifest["kinds"][KIND]["props"].is_object());
    assert_eq!(Component::load(b"not a component").err().unwrap().code, "bad-component");
    Ok(component)
}

async fn connect() -> Result<Aws, Error> {
    assert_eq!(Aws::from_profile(None, Some("eu-west-1")).await?.region(), "eu-west-1");
    let aws = Aws::from_env(None).await?;
    let account: String = aws.account().await?;
    assert_eq!((aws.region(), &*account), ("us-east-1", "123456789012"));
    let (token, renew): (String, SystemTime) = aws.cluster_token("demo").await?;
    assert!(token.starts_with("k8s-aws-v1.") && renew > SystemTime::UNIX_EPOCH);
    Ok(aws)
}

fn subject(host: &Host) -> Subject {
    Subject {
        kind: KIND.to_owned(),
        stack: "shop".to_owned(),
        stage: "dev".to_owned(),
        id: "Batch".to_owned(),
        instance_id: host.unique(),
    }
}

fn props() -> Value {
    json!({
        "clusterName": "demo",
        "podExecutionRoleArn": "arn:aws:iam::123456789012:role/pods",
        "selectors": [{ "namespace": "batch" }],
    })
}

async fn manage_a_profile(component: &Component, aws: Arc<Aws>) -> Result<(), Error> {
    let clock = RealClock::scaled(RealClock::default().now_ms(), 1000.0);
    let journal = Journal::create(Path::new("run.jsonl"), component)?;
    let host = Host::new(component.clone(), aws, Arc::new(clock))
        .with_grants(Grants::as_requested())
        .with_journal(Arc::new(journal));
    assert_eq!(host.component().digest(), component.digest());
    let subject = subject(&host);
    let props: Value = host.check(KIND, &props())?;
    let mut input = json!({ "props": props, "options": { "timeoutMs": 80_000_000 } });
    assert_eq!(host.diff(&subject, &input)?["action"], "create");
    assert_eq!(host.run(Verb::Preflight, &subject, input.clone(), drop).await?, Value::Null);

    // An operation can move to another thread.
    let work = (host.clone(), subject.clone(), input.clone());
    let task = tokio::spawn(async move {
        let (host, subject, input) = work;
        let mut notes = Vec::new();
        let on_note = |Note { level, text }| match level {
            Level::Progress => notes.push(text),
            Level::Warning => {}
        };
        host.run(Verb::Reconcile, &subject, input, on_note).await.map(|result| (result, notes))
    });
    let (attributes, notes): (Value, Vec<String>) = task.await.unwrap()?;
    assert!(attributes["status"] == "ACTIVE" && !notes.is_empty());
    input["olds"] = props;
    input["attributes"] = attributes.clone();
    assert_eq!(host.diff(&subject, &input)?["action"], "noop");

    let planning: Host = host.sharing_reads();
    assert_eq!(planning.run(Verb::Read, &subject, input.clone(), drop).await?["state"], "owned");
    let listed = planning.run(Verb::List, &Subject::of_kind(KIND), json!({}), drop).await?;
    assert_eq!(listed[0]["fargateProfileArn"], attributes["fargateProfileArn"]);
    assert_eq!(host.run(Verb::Delete, &subject, input.clone(), drop).await?, Value::Null);
    assert_eq!(host.run(Verb::Read, &subject, input, drop).await?["state"], "absent");

    let error = host.check(KIND, &json!({})).unwrap_err();
    assert!(error.code == "invalid-props" && error.details["problems"][0]["path"].is_string());
    Ok(())
}

fn replay(component: &Component) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let replay = Replay::run(component, BufReader::new(File::open("run.jsonl")?))?;
    replay.assert_same();
    let Replay { recorded_with, steps, cut, divergence, timeline, .. } = replay;
    let found: (String, u64, bool, Option<Divergence>) = (recorded_with, steps, cut, divergence);
    assert!(found.0 == component.digest() && found.1 > 5 && !found.2 && found.3.is_none());
    let spans: Vec<Span> = timeline;
    let span = spans.into_iter().find(|span| span.call == Verb::Reconcile).unwrap();
    let Span { id, start_ms, waiting_ms, requests_ms, actions, notes, outcome, .. } = span;
    let times: [u64; 3] = [start_ms, waiting_ms, requests_ms];
    let (actions, notes): (BTreeMap<String, u64>, Vec<(u64, String)>) = (actions, notes);
    assert_eq!((id, outcome), ("Batch".to_owned(), Some("ok".to_owned())));
    assert!(actions["eks:CreateFargateProfile"] == 1 && times[0] > 0 && !notes.is_empty());

    let edited = std::fs::read_to_string("run.jsonl")?.replace("\"POST\"", "\"PUT\"");
    let divergence = Replay::run(component, edited.as_bytes())?.divergence.unwrap();
    assert!(divergence.to_string().contains("PUT"));
    let Divergence { line, call, step, differences, .. } = divergence;
    let (place, differences): ([u64; 2], Vec<Difference>) = ([line, step], differences);
    assert!(call == String::from("reconcile Batch") && !place.contains(&0));
    let Difference { field, recorded, replayed, .. } = differences[0].clone();
    assert_eq!(field, String::from("http[0].method"));
    assert_eq!([recorded, replayed], [Some(json!("PUT")), Some(json!("POST"))]);
    assert_eq!(Replay::default().steps, 0);
    Ok(())
}

struct Denying;

impl Transport for Denying {
    fn send<'a>(&'a self, request: &'a Request) -> BoxFuture<'a, Reply> {
        let action: Option<String> = request.action();
        let headers = vec![("x-amzn-errortype".to_owned(), "AccessDeniedException".to_owned())];
        let body: Vec<u8> = json!({ "message": action }).to_string().into_bytes();
        Box::pin(async { Ok(Response { status: 403_u16, headers, body }) })
    }
}

struct Stopped;

impl Clock for Stopped {
    fn now_ms(&self) -> u64 {
        7
    }

    fn sleep(&self, _duration_ms: u64) -> BoxFuture<'_, ()> {
        Box::pin(async {})
    }
}

async fn bring_your_own_transport(component: &Component) -> Result<(), Error> {
    let read = async |host: Host| {
        let input = json!({ "props": props() });
        host.run(Verb::Read, &subject(&host), input, drop).await.unwrap_err().code
    };
    let host = Host::new(component.clone(), Arc::new(Denying), Arc::new(Stopped))
        .with_journal(Arc::new(Journal::new(std::io::sink(), component)?));
    let clock: &dyn Clock = host.clock();
    assert_eq!(clock.now_ms(), 7);
    assert_eq!(read(host.clone()).await, "refused");
    let grants = Grants::default().allow("eks").allow_namespace("shop").allow_kind("secrets");
    let allowed = |cluster| host.clone().with_grants(grants.clone().allow_cluster(cluster));
    assert_eq!(read(allowed("other")).await, "refused");
    assert_eq!(read(allowed("de*")).await, "access-denied");

    let mut limits = Limits::default();
    let _: [usize; 3] = [limits.memory_bytes, limits.batch, limits.body_bytes];
    let _: [u64; 3] = [limits.fuel_per_step, limits.sleep_ms, limits.total_ms];
    limits.steps = 1_u64;
    let clock = VirtualClock::new(1000);
    let limited = component.clone().with_limits(limits);
    let limited = Host::new(limited, Arc::new(Denying), Arc::new(clock.clone()));
    assert_eq!(clock.run(read(limited)).await, "sandbox");
    clock.run(clock.sleep(3_600_000)).await;
    assert!(clock.now_ms() >= 3_601_000);

    let ids: HashSet<String> = [host.unique(), host.unique()].into();
    assert!(ids.len() == 2 && ids.iter().all(|id| id.len() == 32));
    let salted = host.with_salt("salt");
    let placeholder: String = salted.seal(b"dummy");
    assert!(Host::is_sealed(&placeholder) && !Host::is_sealed("dummy"));
    assert_eq!(salted.unseal(&placeholder), Some(b"dummy".to_vec()));
    let again = salted.with_salt("salt");
    assert_eq!((again.unseal(&placeholder), again.seal(b"dummy")), (None, placeholder));
    Ok(())
}

async fn reach_clusters(aws: Arc<Aws>) {
    let request = Request {
        service: "kubernetes".to_owned(),
        scope: Some("context:missing".to_owned()),
        method: "GET".to_owned(),
        path: "/api/v1/namespaces/default".to_owned(),
        headers: Vec::<(String, String)>::new(),
        body: Vec::<u8>::new(),
        sensitive: false,
    };
    let files: Vec<PathBuf> = vec!["no-such-kubeconfig".into()];
    for transport in [Kubernetes::from_env(Some(aws)), Kubernetes::with_kubeconfig(None, files)] {
        let why: String = match transport.send(&request).await.unwrap_err() {
            TransportError::Refused(why) => why,
            TransportError::NotSent(why) | TransportError::NoReply(why) => panic!("{why}"),
        };
        assert!(why.contains("missing"), "{why}");
    }
}
