//! What a resource kind supplies, and how JSON reaches its typed functions.

use std::pin::Pin;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::call::{Call, Patience, RawInput, Subject};
use crate::diff::{Diff, Fields};
use crate::error::{Error, Result, to_json};
use crate::operation::Verb;
use crate::permits::Permits;
use crate::props::{self, Holes, Problems};
use crate::tags::Owner;

pub(crate) trait Kind: Sized + 'static {
    const NAME: &str;
    const FIELDS: Fields;
    const PATIENCE: Patience;
    /// Whether other resources live inside it, and are lost with it.
    const CONTAINER: bool = false;
    /// The IAM actions needed to plan.
    const READS: &[&str];
    /// The further IAM actions needed to apply.
    const WRITES: &[&str];
    /// The further IAM actions needed to list.
    const LISTS: &[&str] = &["eks:ListClusters"];

    type Props: DeserializeOwned + JsonSchema;
    type Attributes: DeserializeOwned + Serialize + JsonSchema;

    /// The rules that the schema cannot express.
    fn check(props: &Self::Props, problems: &mut Problems);
    fn diff(input: &Input<Self>, owner: &Owner, diff: &mut Diff);
    fn permits(input: &Input<Self>, subject: &Subject, permits: &mut Permits);
    async fn read(call: &Call, input: &Input<Self>) -> Result<Reading>;
    async fn preflight(call: &Call, input: &Input<Self>) -> Result<()>;
    async fn reconcile(call: &Call, input: Input<Self>) -> Result<Value>;
    async fn delete(call: &Call, input: &Input<Self>) -> Result<()>;
    async fn list(call: &Call) -> Result<Vec<Value>>;
    /// A listed resource as a stack file would declare it, unless it is not for users to manage.
    async fn export(call: &Call, attributes: &Value) -> Result<Option<Value>>;
}

pub(crate) struct Input<K: Kind> {
    /// Where a value is not yet known this holds nothing or a blank: ask `json.unknown`.
    pub props: K::Props,
    /// The props last applied.
    pub olds: Option<K::Props>,
    pub attributes: Option<K::Attributes>,
    pub replaces: Option<Predecessor<K>>,
    pub json: Untyped,
}

/// The same input for code that serves several kinds.
#[derive(Clone)]
pub(crate) struct Untyped {
    pub props: Value,
    pub olds: Value,
    pub attributes: Value,
    pub unknown: Holes,
    pub upstream: Vec<Value>,
}

impl Untyped {
    /// Whether the plan changes anything that this resource depends on.
    pub fn waits_for_others(&self) -> bool {
        !self.upstream.is_empty()
    }

    /// The resources of a kind that this one depends on and that the plan is about to change, each
    /// with its `props` and the `attributes` that are already certain.
    pub fn upstream<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Value> {
        self.upstream.iter().filter(move |resource| resource["kind"] == kind)
    }
}

/// The resource that this one takes over from.
pub(crate) struct Predecessor<K: Kind> {
    pub props: Option<K::Props>,
    pub attributes: K::Attributes,
}

/// The result of `read`.
#[derive(Default, Serialize)]
pub(crate) struct Reading {
    pub state: Presence,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attributes: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<String>,
    /// Whom its ownership tags name, if it has all three.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// The addresses of what would keep it from being deleted, if that was asked.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub holds: Vec<String>,
    /// Values for aliases such as `$Latest`, by JSON Pointer into the props.
    #[serde(skip_serializing_if = "serde_json::Map::is_empty")]
    pub resolved: serde_json::Map<String, Value>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Presence {
    #[default]
    Absent,
    Owned,
    Unowned,
}

type Running<'a> = Pin<Box<dyn Future<Output = Result<Value>> + 'a>>;

/// A kind with its types erased.
pub(crate) struct Entry {
    pub name: &'static str,
    pub patience: Patience,
    pub describe: fn() -> Value,
    pub check: fn(Value) -> Result<Value>,
    pub diff: fn(&Subject, RawInput) -> Result<Value>,
    pub run: fn(Verb, &Call, RawInput) -> Running<'_>,
}

pub(crate) const fn entry<K: Kind>() -> Entry {
    Entry {
        name: K::NAME,
        patience: K::PATIENCE,
        describe: describe::<K>,
        check: |props| Ok(check::<K>(props)?.0),
        diff: diff::<K>,
        run: |verb, call, input| Box::pin(run::<K>(verb, call, input)),
    }
}

fn describe<K: Kind>() -> Value {
    json!({
        "props": *props::props_schema::<K::Props>(),
        "attributes": props::attributes_schema::<K::Attributes>(),
        "container": K::CONTAINER,
    "stables": K::FIELDS.stable,
        "replaceOn": K::FIELDS.immutable,
        "timeoutMs": K::PATIENCE.timeout_ms,
        "actions": { "read": K::READS, "write": K::WRITES, "list": K::LISTS },
    })
}

/// Returns the normalised props, the same as a Rust value, and where they are not yet known.
fn check<K: Kind>(props: Value) -> Result<(Value, K::Props, Holes)> {
    let mut conformed = props::conform(props, &props::props_schema::<K::Props>());
    let typed = serde_json::from_value(conformed.filled);
    if let Ok(typed) = &typed {
        K::check(typed, &mut conformed.problems);
    }
    let unknown = conformed.problems.finish()?;
    Ok((conformed.normal, typed.map_err(Error::input)?, unknown))
}

impl<K: Kind> Input<K> {
    fn new(props: K::Props, unknown: Holes, raw: RawInput) -> Result<Self> {
        let attributes = |value| serde_json::from_value::<Option<_>>(value).map_err(Error::input);
        // Old props only refine a comparison, so ones that no longer parse are as good as none.
        let olds = |value| serde_json::from_value(value).ok();
        let replaces = match raw.replaces {
            Some(old) => attributes(old.attributes)?
                .map(|attributes| Predecessor { props: olds(old.props), attributes }),
            None => None,
        };
        let (olds, attributes) = (olds(raw.olds.clone()), attributes(raw.attributes.clone())?);
        let json = Untyped {
            props: raw.props,
            olds: raw.olds,
            attributes: raw.attributes,
            unknown,
            upstream: raw.upstream,
        };
        Ok(Input { props, olds, attributes, replaces, json })
    }

    fn checked(mut raw: RawInput) -> Result<Self> {
        let (normal, props, unknown) = check::<K>(raw.props.take())?;
        Input::new(props, unknown, RawInput { props: normal, ..raw })
    }

    /// For reading and deleting, which must work on props that today's rules would refuse.
    fn unchecked(mut raw: RawInput) -> Result<Self> {
        if !props::has_unknown(&raw.props)
            && let Ok(props) = serde_json::from_value(raw.props.clone())
        {
            return Input::new(props, Holes::default(), raw);
        }
        let conformed = props::conform(raw.props.take(), &props::props_schema::<K::Props>());
        let props = serde_json::from_value(conformed.filled).map_err(Error::input)?;
        let raw = RawInput { props: conformed.normal, ..raw };
        Input::new(props, conformed.problems.into_holes(), raw)
    }

    /// Puts what the cloud holds now in place of the stored attributes.
    pub fn observe(&mut self, attributes: &Value) -> Result<()> {
        self.attributes = serde_json::from_value(attributes.clone()).map_err(Error::input)?;
        self.json.attributes.clone_from(attributes);
        Ok(())
    }

    /// Puts values in place of the props' aliases.
    pub fn pin(&mut self, resolved: serde_json::Map<String, Value>) -> Result<()> {
        for (pointer, value) in resolved {
            self.json
                .props
                .pointer_mut(&pointer)
                .into_iter()
                .for_each(|alias| alias.clone_from(&value));
        }
        self.props = serde_json::from_value(self.json.props.clone()).map_err(Error::input)?;
        Ok(())
    }

    pub fn compare(&self, owner: &Owner) -> Diff {
        let mut diff = Diff::new(&self.json.unknown);
        K::diff(self, owner, &mut diff);
        diff
    }
}

fn diff<K: Kind>(subject: &Subject, mut raw: RawInput) -> Result<Value> {
    let options = std::mem::take(&mut raw.options);
    let input = Input::<K>::checked(raw)?;
    let diff = input.compare(&Owner::new(subject, &options));
    let mut verdict = diff.finish(&K::FIELDS, &input.json.props, &input.json.attributes)?;
    if options.permits {
        let mut permits = Permits::new(K::READS);
        K::permits(&input, subject, &mut permits);
        verdict["permits"] = to_json(&permits);
    }
    Ok(verdict)
}

async fn run<K: Kind>(verb: Verb, call: &Call, raw: RawInput) -> Result<Value> {
    match verb {
        Verb::List if call.options.export => {
            let mut resources = Vec::new();
            for attributes in K::list(call).await?.iter().filter(|it| it["status"] != "DELETING") {
                resources.extend(K::export(call, attributes).await?);
            }
            Ok(Value::Array(resources))
        }
        Verb::List => K::list(call).await.map(Value::Array),
        Verb::Read => Ok(to_json(&K::read(call, &Input::unchecked(raw)?).await?)),
        Verb::Delete => K::delete(call, &Input::unchecked(raw)?).await.map(|()| Value::Null),
        Verb::Preflight => K::preflight(call, &Input::checked(raw)?).await.map(|()| Value::Null),
        Verb::Reconcile => match Input::checked(raw)? {
            input if input.json.unknown.is_empty() => K::reconcile(call, input).await,
            _ => Err(Error::input("reconcile needs every prop to be known")),
        },
    }
}
