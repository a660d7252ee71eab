//! What a kind of resource supplies. The [lifecycle](crate::lifecycle) does the rest.

use ekstep_protocol::Members;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::call::{Call, Timeouts};
use crate::context::Context;
use crate::diff::{Diff, Fields};
use crate::error::Result;
use crate::facts::{Facts, Footprint};
use crate::input::Input;
use crate::naming::NameRule;
use crate::permissions::Permissions;
use crate::place::Place;
use crate::props::Problems;

/// A kind of resource.
///
/// A kind knows its API: how to look at a resource, what it saw means, and how to change it. It
/// does not decide where a resource is, whose it is, or whether it may be deleted.
#[expect(async_fn_in_trait, reason = "no future leaves its thread")]
pub trait Resource: Sized + 'static {
    /// What is fixed for the kind.
    const META: Meta;
    /// For a kind of AWS that reaches into its cluster too, the Kubernetes verbs that it uses.
    const KUBERNETES_ACTIONS: Option<Actions> = None;

    /// What a user declares. Its doc comments become the reference page.
    ///
    /// A value that is malformed or not yet known is left out, or is blank if it is required. So a
    /// field's type must accept whatever its schema does, and the empty text too.
    type Props: DeserializeOwned + JsonSchema;
    /// What one look at the cloud shows.
    type Observed;
    /// What a host stores, and gives back to later calls. It must read what 0.1.0 stored. A member
    /// whose name starts with `$` is for the kind itself, and is left out of `list`.
    type Attributes: DeserializeOwned + Serialize + JsonSchema;

    /// Checks the rules that the schema cannot express.
    fn check(props: &Self::Props, problems: &mut Problems);

    /// Looks once at `cx.place`, and gives nothing if no part of the resource exists. The props may
    /// be stale or blank.
    async fn observe(cx: &Context<'_, Self>) -> Result<Option<Self::Observed>>;

    /// The places of all resources of the kind, in one cluster if that is given. It serves `list`,
    /// and the search for a resource whose generated name is lost.
    async fn candidates(call: &Call, cluster: Option<&str>) -> Result<Vec<Place>>;

    /// The attributes of what was observed.
    fn attributes(cx: &Context<'_, Self>, seen: &Self::Observed) -> Self::Attributes;

    /// What engines must know about the resource that has these attributes. Both `read` and `diff`
    /// report it. Where props have a say, ask [`Input::applied`], which may be stale or blank.
    fn facts(input: &Input<Self>, attributes: &Self::Attributes) -> Facts;

    /// Where the resource will be, as far as the props tell.
    fn planned(input: &Input<Self>) -> Footprint {
        Footprint::declared(&Self::META, &input.json.props)
    }

    /// Compares the props with `input.attributes`. A changed name or cluster is in `diff` already.
    fn diff(input: &Input<Self>, diff: &mut Diff);

    /// Lists the IAM permissions that managing this resource takes.
    fn permissions(input: &Input<Self>, permissions: &mut Permissions);

    /// Values, by JSON Pointer, for the aliases that `observe` needs resolved.
    async fn resolve_before_observing(_call: &Call, _input: &Input<Self>) -> Result<Members> {
        Ok(Members::new())
    }

    /// Values, by JSON Pointer, for the aliases whose meaning depends on what exists.
    async fn resolve(
        _call: &Call,
        _input: &Input<Self>,
        _existing: Option<&Self::Observed>,
    ) -> Result<Members> {
        Ok(Members::new())
    }

    /// Finds what would make `converge` fail, without writing.
    async fn preflight(call: &Call, input: &Input<Self>) -> Result<()>;

    /// Creates or updates the resource until it matches the props. `seen` has been claimed; call
    /// [`Context::claim`] on each later look before writing again.
    async fn converge(
        cx: &Context<'_, Self>,
        seen: Option<Self::Observed>,
    ) -> Result<Self::Observed>;

    /// The addresses of the resources inside it, or built on it, that keep this one from being deleted.
    async fn holds(_cx: &Context<'_, Self>) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// Deletes the resource, which has been claimed, and waits until it is gone.
    async fn remove(cx: &Context<'_, Self>, seen: Self::Observed) -> Result<()>;

    /// The resource as a stack file would declare it, or nothing if it is not for users to manage.
    async fn export(cx: &Context<'_, Self>, seen: &Self::Observed) -> Result<Option<Declaration>>;
}

/// What is fixed for a kind.
#[derive(Clone, Copy)]
pub struct Meta {
    /// Its name in stack files: `AWS.EKS.Nodegroup`.
    pub name: &'static str,
    /// What messages call it: `node group`.
    pub noun: &'static str,
    /// The roles of its props and attributes.
    pub fields: Fields,
    /// How a resource gets its name.
    pub naming: Naming,
    /// How it relates to an EKS cluster.
    pub nesting: Nesting,
    /// Whether its API's reads can lag behind writes.
    pub consistency: Consistency,
    /// How long its waits may take.
    pub timeouts: Timeouts,
    /// The requests that it may make.
    pub actions: Actions,
}

/// The IAM actions, or Kubernetes verbs, that a kind's requests may have.
#[derive(Clone, Copy)]
pub struct Actions {
    /// Those that a plan needs.
    pub read: &'static [&'static str],
    /// The further ones that an apply needs.
    pub write: &'static [&'static str],
    /// The further ones that `list` needs.
    pub list: &'static [&'static str],
}

/// How a resource gets its name.
#[derive(Clone, Copy)]
pub enum Naming {
    /// The props give each of `fields.keys`, and the attributes repeat them.
    Given,
    /// The same, but the last key may be left out, and is then generated.
    Generated(NameRule),
    /// Only a request can settle where it is, as with the route to a Kubernetes cluster. The kind
    /// finds its own way: `cx.place` is empty, and its `diff` must notice a move.
    Routed,
}

/// How a kind relates to an EKS cluster.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Nesting {
    /// Its place names no cluster.
    Standalone,
    /// The same, and [`Resource::holds`] names the clusters that cannot work without it.
    UnderClusters,
    /// It is the cluster, which other resources live in and are lost with.
    Cluster,
    /// The first of `fields.keys` names the cluster that it lives in.
    InCluster,
}

/// Whether an API's reads can lag behind its writes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Consistency {
    /// They can, so a surprising read is made again after a pause.
    Eventual,
    /// They cannot.
    Strong,
}

/// A resource as a stack file would declare it.
pub struct Declaration {
    /// Words to make its id from.
    pub title: String,
    /// Its props. The lifecycle adds the keys, adds the user's `tags` unless these have that
    /// member, and drops what is null or empty.
    pub props: Value,
}
