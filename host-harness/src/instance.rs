//! One instance of a component, and every call into it.

use serde_json::Value;
use wasmtime::component::ResourceAny;
use wasmtime::{Store, StoreLimits, StoreLimitsBuilder, Trap};

use crate::watchdog::Budget;
use crate::{Code, Component, Error, Limits, Reply, Request, Subject, Verb};

#[allow(missing_docs, reason = "generated")]
mod bindings {
    wasmtime::component::bindgen!({
        path: "../wit",
        world: "provider",
        additional_derives: [PartialEq, Eq, Hash],
    });
}
pub(crate) use bindings::ProviderPre;
pub(crate) use bindings::exports::ekstep::provider::machine as wit;

pub(crate) type Outcome = Result<String, wit::Failure>;

/// A larger input, such as a set of manifests, gets an instance to itself, with wider limits.
const LARGEST_ORDINARY_INPUT: usize = 256 << 10;

pub(crate) fn is_large(input: &str) -> bool {
    input.len() > LARGEST_ORDINARY_INPUT
}

/// What wasmtime holds an instance to.
pub(crate) struct Bounds {
    space: StoreLimits,
    time: Budget,
}

pub(crate) struct Instance {
    store: Store<Bounds>,
    provider: bindings::Provider,
    limits: Limits,
    /// It has trapped, and can run nothing more.
    pub is_broken: bool,
}

impl Instance {
    pub fn new(component: &Component) -> Result<Self, Error> {
        Self::within(component.limits.clone(), component)
    }

    /// An instance whose limits suit `input`.
    pub fn for_input(input: &str, component: &Component) -> Result<Self, Error> {
        let limits =
            if is_large(input) { &component.limits_for_large_input } else { &component.limits };
        Self::within(limits.clone(), component)
    }

    fn within(limits: Limits, component: &Component) -> Result<Self, Error> {
        // One memory and a few tables, so that many small ones cannot add up to more.
        let space = StoreLimitsBuilder::new()
            .memory_size(limits.memory_bytes)
            .memories(1)
            .tables(8)
            .table_elements(100_000)
            .instances(16)
            .trap_on_grow_failure(true);
        let bounds = Bounds { space: space.build(), time: Budget::of(limits.fuel_per_step) };
        let mut store = Store::new(component.pre.engine(), bounds);
        store.limiter(|bounds| &mut bounds.space);
        store.epoch_deadline_callback(|store| store.data().time.check());
        store.set_epoch_deadline(1);
        // Many values can point at the same bytes, so what the host copies needs its own bound.
        store.set_hostcall_fuel(limits.memory_bytes);
        let provider =
            component.pre.instantiate(&mut store).map_err(|error| stopped(&error, &limits))?;
        Ok(Instance { store, provider, limits, is_broken: false })
    }

    fn call<T>(
        &mut self,
        function: impl FnOnce(&wit::Guest, &mut Store<Bounds>) -> wasmtime::Result<T>,
    ) -> Result<T, Error> {
        self.store.data_mut().time = Budget::of(self.limits.fuel_per_step);
        self.store.set_epoch_deadline(1);
        let result = function(self.provider.ekstep_provider_machine(), &mut self.store);
        self.is_broken |= result.is_err();
        result.map_err(|error| stopped(&error, &self.limits))
    }

    pub fn manifest(&mut self) -> Result<String, Error> {
        self.call(|guest, store| guest.call_manifest(store))
    }

    pub fn check(&mut self, kind: &str, props: &String) -> Result<Outcome, Error> {
        self.call(|guest, store| guest.call_check(store, kind, props))
    }

    pub fn diff(&mut self, subject: &Subject, input: &String) -> Result<Outcome, Error> {
        self.call(|guest, store| guest.call_diff(store, subject, input))
    }

    pub fn start(
        &mut self,
        verb: Verb,
        subject: &Subject,
        input: &String,
    ) -> Result<ResourceAny, Error> {
        self.call(|guest, store| match verb {
            Verb::Read => guest.call_read(store, subject, input),
            Verb::Preflight => guest.call_preflight(store, subject, input),
            Verb::Reconcile => guest.call_reconcile(store, subject, input),
            Verb::Delete => guest.call_delete(store, subject, input),
            Verb::List => guest.call_list(store, &subject.kind, input),
        })
    }

    /// Frees an operation that is done. Its result stands even if this fails.
    pub fn finish(&mut self, operation: ResourceAny) {
        let _ = self.call(|_, store| operation.resource_drop(store));
    }

    pub fn advance(
        &mut self,
        operation: ResourceAny,
        now_ms: u64,
        replies: &[Reply],
    ) -> Result<wit::Step, Error> {
        let step = self.call(|guest, store| {
            guest.operation().call_advance(store, operation, now_ms, replies)
        })?;
        admit(&step, &self.limits).map(|()| step)
    }
}

/// The component broke a rule, and its operation is over.
pub(crate) fn breach(what: impl std::fmt::Display) -> Error {
    Error::of(Code::Sandbox, format!("the component was stopped: {what}"))
}

fn stopped(error: &wasmtime::Error, limits: &Limits) -> Error {
    let cause = error.root_cause().to_string();
    match error.downcast_ref::<Trap>() {
        Some(Trap::Interrupt) => breach("it computed for too long in one step"),
        Some(trap) => breach(format!("it crashed ({trap})")),
        // Wasmtime has no types for these two causes. The first is the system's refusal, not ours.
        None if format!("{error:#}").contains("mmap failed") => {
            breach(format!("the system has no address space or memory left for it ({error:#})"))
                .with_hint("raise the limit of `ulimit -v`, or work on fewer resources at once")
        }
        None if cause.contains("memory") => breach(format!(
            "it wanted more than {} MiB of memory ({cause})",
            limits.memory_bytes >> 20
        )),
        None => breach(cause),
    }
}

fn admit(step: &wit::Step, limits: &Limits) -> Result<(), Error> {
    let too_large = |request: &Request| request.body.len() > limits.body_bytes;
    Err(breach(match &step.next {
        _ if step.notes.len() > limits.batch => {
            format!("it made more than {} notes at once", limits.batch)
        }
        wit::Next::Http(requests) if requests.len() > limits.batch => {
            format!("it asked for more than {} requests at once", limits.batch)
        }
        wit::Next::Http(requests) if requests.iter().any(too_large) => {
            format!("it asked to send more than {} bytes in one request", limits.body_bytes)
        }
        wit::Next::Sleep(duration_ms) if *duration_ms > limits.sleep_ms => {
            format!("it asked to sleep for more than {} s", limits.sleep_ms / 1000)
        }
        _ => return Ok(()),
    }))
}

pub(crate) fn parse(outcome: Result<String, wit::Failure>) -> Result<Value, Error> {
    serde_json::from_str(&outcome?)
        .map_err(|error| breach(format!("its result is not JSON: {error}")))
}
