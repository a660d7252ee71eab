//! Kinds whose props and attributes are Rust types.

use std::marker::PhantomData;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Actions, Declared, Entry, Logic, Reading, Running, Untyped, declare};
use crate::call::{Call, Subject, Timeouts};
use crate::diff::{Diff, Fields};
use crate::error::{Error, Result, to_json};
use crate::operation::Verb;
use crate::permissions::Permissions;
use crate::props::Problems;
use crate::tags::Ownership;

#[expect(async_fn_in_trait, reason = "no future leaves its thread")]
pub trait Kind: Sized + 'static {
    const NAME: &str;
    const FIELDS: Fields;
    const TIMEOUTS: Timeouts;
    const CONTAINER: bool = false;
    const READS: &[&str];
    const WRITES: &[&str];
    const LISTS: &[&str] = &["eks:ListClusters"];

    type Props: DeserializeOwned + JsonSchema;
    type Attributes: DeserializeOwned + Serialize + JsonSchema;

    fn check(props: &Self::Props, problems: &mut Problems);
    fn diff(input: &Input<Self>, owner: &Ownership, diff: &mut Diff);
    fn permissions(input: &Input<Self>, subject: &Subject, permissions: &mut Permissions);
    async fn read(call: &Call, input: &Input<Self>) -> Result<Reading>;
    async fn preflight(call: &Call, input: &Input<Self>) -> Result<()>;
    async fn reconcile(call: &Call, input: Input<Self>) -> Result<Value>;
    async fn delete(call: &Call, input: &Input<Self>) -> Result<()>;
    async fn list(call: &Call) -> Result<Vec<Value>>;
    async fn export(call: &Call, attributes: &Value) -> Result<Option<Value>>;
}

pub struct Input<K: Kind> {
    /// Where a value is not yet known this holds nothing or a blank: ask `json.unknown`.
    pub props: K::Props,
    /// The props last applied.
    pub previous_props: Option<K::Props>,
    pub attributes: Option<K::Attributes>,
    pub replaces: Option<Predecessor<K>>,
    pub json: Untyped,
}

/// The resource that this one takes over from.
pub struct Predecessor<K: Kind> {
    pub props: Option<K::Props>,
    pub attributes: K::Attributes,
}

pub const fn typed<K: Kind>() -> Declared {
    declare::<K::Props, K::Attributes>(Entry {
        name: K::NAME,
        fields: K::FIELDS,
        timeouts: K::TIMEOUTS,
        container: K::CONTAINER,
        actions: Actions { read: K::READS, write: K::WRITES, list: K::LISTS },
        logic: &Typed::<K>(PhantomData),
    })
}

fn parse<T: DeserializeOwned>(value: &Value) -> Result<T> {
    T::deserialize(value).map_err(Error::input)
}

impl<K: Kind> Input<K> {
    fn new(json: Untyped) -> Result<Self> {
        // Old props only refine a comparison, so ones that no longer parse are as good as none.
        let previous_props = |value: &Value| if value.is_null() { None } else { parse(value).ok() };
        let replaces = parse::<Option<_>>(&json.replaces.attributes.clone().unwrap_or_default())?
            .map(|attributes| Predecessor {
                props: json.replaces.props.as_ref().and_then(previous_props),
                attributes,
            });
        let props = if json.filled.is_null() { &json.props } else { &json.filled };
        let (props, attributes) = (parse(props)?, parse(&json.attributes)?);
        Ok(Input {
            props,
            previous_props: previous_props(&json.previous_props),
            attributes,
            replaces,
            json,
        })
    }

    /// Puts what the cloud holds now in place of the stored attributes.
    pub fn observe(&mut self, attributes: &Value) -> Result<()> {
        self.attributes = parse(attributes)?;
        self.json.attributes.clone_from(attributes);
        Ok(())
    }

    /// Puts values in place of the props' aliases.
    pub fn pin(&mut self, resolved: serde_json::Map<String, Value>) -> Result<()> {
        self.json.pin(&resolved);
        self.props = parse(&self.json.props)?;
        Ok(())
    }

    pub fn compare(&self, owner: &Ownership) -> Diff {
        let mut diff = Diff::new(&self.json.unknown);
        K::diff(self, owner, &mut diff);
        diff
    }
}

struct Typed<K>(PhantomData<K>);

impl<K: Kind> Logic for Typed<K> {
    fn fits(&self, props: &Value) -> bool {
        parse::<K::Props>(props).is_ok()
    }

    fn check(&self, props: &Value, problems: &mut Problems) -> Result<()> {
        parse(props).map(|props| K::check(&props, problems))
    }

    fn diff(
        &self,
        input: Untyped,
        owner: &Ownership,
        permissions: Option<&mut Permissions>,
    ) -> Result<(Diff, Untyped)> {
        let input = Input::<K>::new(input)?;
        permissions
            .into_iter()
            .for_each(|permissions| K::permissions(&input, owner.subject, permissions));
        Ok((input.compare(owner), input.json))
    }

    fn run<'a>(&'a self, verb: Verb, call: &'a Call, input: Untyped) -> Running<'a> {
        Box::pin(async move {
            let input = || Input::new(input);
            match verb {
                Verb::List => K::list(call).await.map(Value::Array),
                Verb::Read => Ok(to_json(&K::read(call, &input()?).await?)),
                Verb::Delete => K::delete(call, &input()?).await.map(|()| Value::Null),
                Verb::Preflight => K::preflight(call, &input()?).await.map(|()| Value::Null),
                Verb::Reconcile => K::reconcile(call, input()?).await,
            }
        })
    }

    fn export<'a>(&'a self, call: &'a Call, attributes: &'a Value) -> Running<'a> {
        Box::pin(async { Ok(K::export(call, attributes).await?.unwrap_or_default()) })
    }
}
