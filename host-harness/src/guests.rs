//! The components of one host, and which of them gets a call.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;

use crate::instance::{Instance, Outcome, is_large};
use crate::shared_reads::SharedReads;
use crate::{Code, Component, Error, Grants};

/// One component, with all that it must not share with another.
#[derive(Clone)]
pub(crate) struct Guest {
    pub component: Component,
    pub grants: Arc<Grants>,
    pub shared_reads: Option<Arc<SharedReads>>,
    /// The idle instances for `check` and `diff`, which keep nothing between calls. There are as many
    /// as calls have ever run at once.
    pure: Arc<Mutex<Vec<Instance>>>,
}

#[derive(Clone)]
pub(crate) struct Guests {
    /// It also gets the calls about a kind that nobody claims, and answers that it has no such kind.
    pub main: Guest,
    /// Each with the kinds that it claims.
    further: Vec<(Arc<BTreeSet<String>>, Guest)>,
}

impl Guest {
    fn new(component: Component, grants: Grants) -> Self {
        Guest { component, grants: Arc::new(grants), shared_reads: None, pure: Arc::default() }
    }

    /// Runs `check` or `diff`.
    pub fn pure(
        &self,
        input: &String,
        call: impl FnOnce(&mut Instance, &String) -> Result<Outcome, Error>,
    ) -> Result<Outcome, Error> {
        if is_large(input) {
            return call(&mut Instance::for_input(input, &self.component)?, input);
        }
        let idle = self.pure.lock().pop();
        let mut instance = idle.map_or_else(|| Instance::new(&self.component), Ok)?;
        // An instance that trapped is not put back.
        let outcome = call(&mut instance, input)?;
        self.pure.lock().push(instance);
        Ok(outcome)
    }
}

impl Guests {
    pub fn new(main: Component) -> Self {
        Guests { main: Guest::new(main, Grants::default()), further: Vec::new() }
    }

    pub fn add(&mut self, component: Component, grants: Grants) -> Result<(), Error> {
        let kinds = kinds_of(&component)?;
        for other in [&self.main].into_iter().chain(self.further()) {
            if let Some(kind) = kinds_of(&other.component)?.intersection(&kinds).next() {
                let (first, second) = (other.component.digest(), component.digest());
                let message =
                    format!("two components claim the kind `{kind}`: {first} and {second}");
                return Err(Error::of(Code::BadComponent, message));
            }
        }
        self.further.push((Arc::new(kinds), Guest::new(component, grants)));
        Ok(())
    }

    /// Those besides the main one.
    pub fn further(&self) -> impl Iterator<Item = &Guest> {
        self.further.iter().map(|(_, guest)| guest)
    }

    /// The one that claims a kind, unless that is the main one.
    pub fn further_of(&self, kind: &str) -> Option<&Guest> {
        self.further.iter().find(|(kinds, _)| kinds.contains(kind)).map(|(_, guest)| guest)
    }

    pub fn of(&self, kind: &str) -> &Guest {
        self.further_of(kind).unwrap_or(&self.main)
    }

    pub fn are_of_one_component(&self, kind: &str, other: &str) -> bool {
        std::ptr::eq(self.of(kind), self.of(other))
    }

    pub fn sharing_reads(&self) -> Self {
        let mut guests = self.clone();
        let further = guests.further.iter_mut().map(|(_, guest)| guest);
        for guest in further.chain([&mut guests.main]) {
            guest.shared_reads = Some(Arc::default());
        }
        guests
    }

    /// Takes what an input says of other components' resources out of it.
    pub fn keep_to_itself<'a>(&self, kind: &str, mut input: Cow<'a, Value>) -> Cow<'a, Value> {
        // Only an input that has anything to take out is worth copying.
        if !self.further.is_empty()
            && input.get("upstream").is_some()
            && let Some(Value::Array(upstream)) = input.to_mut().get_mut("upstream")
        {
            upstream.retain(|resource| {
                resource["kind"].as_str().is_some_and(|it| self.are_of_one_component(kind, it))
            });
        }
        input
    }
}

fn kinds_of(component: &Component) -> Result<BTreeSet<String>, Error> {
    let kinds = component.manifest()?["kinds"].as_object();
    Ok(kinds.into_iter().flat_map(|kinds| kinds.keys().cloned()).collect())
}
