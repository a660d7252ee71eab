//! [`Resource`] without its types, so that the lifecycle is compiled once and not for each kind.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::pin::Pin;

use ekstep_protocol::Members;
use serde_json::Value;

use crate::call::Call;
use crate::context::Context;
use crate::diff::Diff;
use crate::error::{Error, Result, to_json};
use crate::facts::{Facts, Footprint};
use crate::input::{Input, Untyped, parse};
use crate::permissions::Permissions;
use crate::place::Place;
use crate::props::Problems;
use crate::resource::{Declaration, Meta, Resource};

type Running<'a, T = Value> = Pin<Box<dyn Future<Output = Result<T>> + 'a>>;

/// What one look at a resource showed.
#[derive(Clone)]
pub(crate) struct Sighting {
    pub attributes: Value,
    pub facts: Facts,
}

/// The functions of a [`Resource`] that need no input.
pub(crate) trait Kind {
    fn meta(&self) -> &'static Meta;
    /// Whether the props deserialise as they are.
    fn fits(&self, props: &Value) -> bool;
    fn check(&self, props: &Value, problems: &mut Problems) -> Result<()>;
    fn candidates<'a>(&self, call: &'a Call, cluster: Option<&'a str>) -> Running<'a, Vec<Place>>;
    fn instance(&self, input: Untyped) -> Result<Box<dyn Instance>>;
}

/// The other functions of a [`Resource`], over one input. Those that take an observation get that
/// of the latest [`Instance::observe`].
pub(crate) trait Instance {
    fn meta(&self) -> &'static Meta;
    fn input(&self) -> &Untyped;
    fn into_input(self: Box<Self>) -> Untyped;
    /// Gives the props their types again, after `input` has changed them.
    fn retype(&mut self, input: Untyped) -> Result<()>;
    /// The facts of the input's attributes.
    fn stored_facts(&self) -> Option<Facts>;
    fn planned(&self) -> Footprint;
    fn diff(&self, diff: &mut Diff);
    fn permissions(&self, permissions: &mut Permissions);
    fn resolve_before_observing<'a>(&'a self, call: &'a Call) -> Running<'a, Members>;
    fn resolve<'a>(&'a self, call: &'a Call) -> Running<'a, Members>;
    fn preflight<'a>(&'a self, call: &'a Call) -> Running<'a, ()>;
    fn observe<'a>(&'a self, call: &'a Call) -> Running<'a, Option<Sighting>>;
    fn converge<'a>(&'a self, call: &'a Call) -> Running<'a, Value>;
    fn holds<'a>(&'a self, call: &'a Call) -> Running<'a, Vec<String>>;
    fn remove<'a>(&'a self, call: &'a Call) -> Running<'a, ()>;
    fn export<'a>(&'a self, call: &'a Call) -> Running<'a, Option<Declaration>>;
}

pub(crate) struct KindOf<R>(pub PhantomData<R>);

impl<R: Resource> Kind for KindOf<R> {
    fn meta(&self) -> &'static Meta {
        const { &R::META }
    }

    fn fits(&self, props: &Value) -> bool {
        parse::<R::Props>(props).is_ok()
    }

    fn check(&self, props: &Value, problems: &mut Problems) -> Result<()> {
        parse(props).map(|props| R::check(&props, problems))
    }

    fn candidates<'a>(&self, call: &'a Call, cluster: Option<&'a str>) -> Running<'a, Vec<Place>> {
        Box::pin(R::candidates(call, cluster))
    }

    fn instance(&self, input: Untyped) -> Result<Box<dyn Instance>> {
        Ok(Box::new(Typed::<R>::new(input)?))
    }
}

pub(crate) struct Typed<R: Resource> {
    input: Input<R>,
    pub latest: RefCell<Option<R::Observed>>,
    pub surroundings: RefCell<Option<R::Observed>>,
}

impl<R: Resource> Typed<R> {
    pub fn new(input: Untyped) -> Result<Self> {
        let input = Input::new(input)?;
        Ok(Typed { input, latest: RefCell::new(None), surroundings: RefCell::new(None) })
    }

    fn context<'a>(&'a self, call: &'a Call) -> Result<Context<'a, R>> {
        let place = self.input.json.place.as_ref();
        let place = place.ok_or_else(|| Error::input("the cluster and the name must be known"))?;
        Ok(Context { call, io: &call.io, input: &self.input, place, instance: self })
    }
}

impl<R: Resource> Instance for Typed<R> {
    fn meta(&self) -> &'static Meta {
        const { &R::META }
    }

    fn input(&self) -> &Untyped {
        &self.input.json
    }

    fn into_input(self: Box<Self>) -> Untyped {
        self.input.json
    }

    fn retype(&mut self, input: Untyped) -> Result<()> {
        self.input = Input::new(input)?;
        Ok(())
    }

    fn stored_facts(&self) -> Option<Facts> {
        Some(R::facts(&self.input, self.input.attributes.as_ref()?))
    }

    fn planned(&self) -> Footprint {
        R::planned(&self.input)
    }

    fn diff(&self, diff: &mut Diff) {
        R::diff(&self.input, diff);
    }

    fn permissions(&self, permissions: &mut Permissions) {
        R::permissions(&self.input, permissions);
    }

    fn resolve_before_observing<'a>(&'a self, call: &'a Call) -> Running<'a, Members> {
        Box::pin(R::resolve_before_observing(call, &self.input))
    }

    fn resolve<'a>(&'a self, call: &'a Call) -> Running<'a, Members> {
        Box::pin(async {
            let seen = self.latest.take();
            let resolved = R::resolve(call, &self.input, seen.as_ref()).await;
            self.latest.replace(seen);
            resolved
        })
    }

    fn preflight<'a>(&'a self, call: &'a Call) -> Running<'a, ()> {
        Box::pin(R::preflight(call, &self.input))
    }

    fn observe<'a>(&'a self, call: &'a Call) -> Running<'a, Option<Sighting>> {
        Box::pin(async {
            let cx = self.context(call)?;
            let seen = R::observe(&cx).await?;
            let sighting = seen.as_ref().map(|seen| cx.sighting(seen));
            self.latest.replace(seen);
            Ok(sighting)
        })
    }

    fn converge<'a>(&'a self, call: &'a Call) -> Running<'a, Value> {
        Box::pin(async {
            let cx = self.context(call)?;
            let converged = R::converge(&cx, self.latest.take()).await?;
            Ok(to_json(&R::attributes(&cx, &converged)))
        })
    }

    fn holds<'a>(&'a self, call: &'a Call) -> Running<'a, Vec<String>> {
        Box::pin(async { R::holds(&self.context(call)?).await })
    }

    fn remove<'a>(&'a self, call: &'a Call) -> Running<'a, ()> {
        Box::pin(async {
            let Some(seen) = self.latest.take() else { return Ok(()) };
            R::remove(&self.context(call)?, seen).await
        })
    }

    fn export<'a>(&'a self, call: &'a Call) -> Running<'a, Option<Declaration>> {
        Box::pin(async {
            let Some(seen) = self.latest.take() else { return Ok(None) };
            R::export(&self.context(call)?, &seen).await
        })
    }
}
