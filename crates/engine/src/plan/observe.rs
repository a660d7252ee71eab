//! Asking the component what the cloud holds of an instance, and how that compares with props.

use ekstep_host::{Error, Verb};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Action, Change, Context, Removal};
use crate::state::{Phase, Row};
use crate::{Engine, decode};

/// An instance that exists.
pub(super) struct Found {
    /// With the attributes just read.
    pub row: Row,
    /// Whether the row is in the state already, just as it is here.
    pub saved: bool,
    pub owned: bool,
    pub owner: Option<String>,
    pub address: Option<String>,
    pub verdict: Verdict,
}

/// The result of `diff`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Verdict {
    pub action: Action,
    pub changes: Vec<Change>,
    pub same_name: bool,
    pub broken: bool,
    pub leaving: bool,
    pub address: Option<String>,
    pub attributes: Map<String, Value>,
    pub disruption: Vec<String>,
    pub removal: Option<String>,
    pub warnings: Vec<String>,
    pub undeletable: Option<String>,
    pub parent: Value,
    pub stages: Vec<Value>,
    pub stepped: bool,
}

#[derive(Deserialize)]
struct Reading {
    state: String,
    #[serde(default)]
    attributes: Value,
    address: Option<String>,
    owner: Option<String>,
    #[serde(default)]
    resolved: Map<String, Value>,
}

impl Engine<'_> {
    /// Reads the instance of `row`, and pins any aliases in `props` to what they stand for now.
    async fn read(
        &self,
        row: &Row,
        props: &mut Value,
        options: Value,
        context: &Context,
    ) -> Result<Option<Found>, Error> {
        let mut input = json!({ "props": props, "attributes": row.attributes, "options": options });
        context.add_to(&mut input);
        let reading: Reading = decode("reading", self.run(Verb::Read, row, input).await?)?;
        for (pointer, value) in reading.resolved {
            props.pointer_mut(&pointer).into_iter().for_each(|alias| alias.clone_from(&value));
        }
        Ok((reading.state != "absent").then(|| Found {
            saved: row.attributes == reading.attributes,
            row: Row { attributes: reading.attributes, ..row.clone() },
            owned: reading.state == "owned",
            owner: reading.owner,
            address: reading.address,
            verdict: Verdict::default(),
        }))
    }

    /// Reads an instance that the state knows. Somebody else's object of the same name is not it.
    pub(super) async fn read_stored(
        &self,
        row: &Row,
        props: &mut Value,
        context: &Context,
    ) -> Result<Option<Found>, Error> {
        let stables = &self.kinds.kind(&row.kind)?.stables;
        let found = self
            .read(row, props, json!({ "interrupted": row.phase != Phase::Ready }), context)
            .await?;
        let is_same = |now: &Value| stables.iter().all(|name| now[name] == row.attributes[name]);
        Ok(found.filter(|found| found.owned || is_same(&found.row.attributes)))
    }

    /// Looks at the place where `fresh` would be created. With `discover`, also for what the
    /// resource owned under a state that is lost.
    pub(super) async fn probe(
        &self,
        fresh: &Row,
        props: &mut Value,
        discover: bool,
        context: &Context,
    ) -> Result<Option<Found>, Error> {
        let found = self.read(fresh, props, json!({ "discover": discover }), context).await?;
        // It gets an instance id of its own, which leaves that of `fresh` for its successor.
        let keep = |row| Row { instance_id: self.host.unique(), phase: Phase::Ready, ..row };
        Ok(found.map(|found| Found { row: keep(found.row), ..found }))
    }

    /// Brings what a successor inherits up to date: a plan may be old by the time its turn comes.
    pub(crate) async fn refresh_predecessor(
        &self,
        successor: &mut Row,
        removals: &mut [Removal],
    ) -> Result<(), Error> {
        let is_it =
            |removal: &&mut Removal| removal.row.attributes == successor.replaces["attributes"];
        if let Some(Removal { row, .. }) = removals.iter_mut().find(is_it)
            && let Some(found) =
                self.read_stored(row, &mut row.props.clone(), &Context::default()).await?
        {
            successor.replaces["attributes"] = found.row.attributes.clone();
            row.attributes = found.row.attributes;
        }
        Ok(())
    }

    pub(super) fn compare(&self, row: &Row, props: &Value) -> Result<Verdict, Error> {
        let mut input = json!({ "props": props, "olds": row.props, "attributes": row.attributes });
        self.add_options(&mut input);
        decode("diff", self.host.diff(&self.subject(row), &input)?)
    }

    /// Fails unless the instance is this resource's, or may become it.
    pub(super) fn require_owned(&self, found: &Found) -> Result<(), Error> {
        if found.owned || self.adopt {
            return Ok(());
        }
        let whose = match &found.owner {
            Some(owner) => format!("belongs to {owner}"),
            None => "lacks this stack's ownership tags".into(),
        };
        let message = format!("{} exists, but {whose}", found.address.as_deref().unwrap_or("it"));
        Err(Error::new("unowned", message).with_hint("pass --adopt to take it over"))
    }
}
