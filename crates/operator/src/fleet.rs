//! Watching the objects, and keeping one worker for each stack of the shard.
//!
//! Only metadata is watched, and a pass fetches its stack when it begins. So an idle stack costs
//! the same little memory however large it is.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::fmt::Debug;
use std::pin::pin;
use std::sync::Arc;

use futures_util::{Stream, StreamExt};
use kube::api::PartialObjectMeta;
use kube::{Api, Resource, ResourceExt};
use kube_runtime::WatchStreamExt;
use kube_runtime::watcher::{Config, Error, Event, watcher};
use tracing::warn;

use crate::api::{Account, FINALIZER, REQUEST, SHARD, Stack};
use crate::operator::Leader;
use crate::roster::{Key, Version};
use crate::worker;

/// An annotation of `kubectl apply` repeats the whole object, so a page of metadata is not small.
const PAGE_SIZE: u32 = 50;

pub async fn watch(leader: &Arc<Leader>) -> Infallible {
    let selector = match &leader.operator.settings.shard {
        Some(shard) => format!("{SHARD}={shard}"),
        None => format!("!{SHARD}"),
    };
    let mut account_events = pin!(events::<Account>(leader, Config::default()));
    let mut stack_events = pin!(events::<Stack>(leader, Config::default().labels(&selector)));
    let mut accounts = Accounts { leader, versions: BTreeMap::new(), unlisted: BTreeSet::new() };
    let mut stacks = Stacks { leader, unlisted: BTreeSet::new() };
    // The Accounts come first, or each would count as new and interrupt the first passes.
    while let Some(event) = account_events.next().await.filter(|it| !matches!(it, Event::InitDone))
    {
        accounts.take(event);
    }
    loop {
        tokio::select! {
            Some(event) = account_events.next() => accounts.take(event),
            Some(event) = stack_events.next() => stacks.take(event),
        }
    }
}

/// It never ends: after an error it waits, and watches or lists again.
fn events<K>(leader: &Leader, config: Config) -> impl Stream<Item = Event<PartialObjectMeta<K>>>
where
    K: Resource<DynamicType = ()> + Clone + Debug + Send + 'static,
{
    let api = Api::<PartialObjectMeta<K>>::all(leader.operator.client.clone());
    let ready = leader.operator.metrics.ready.clone();
    let events = watcher(api, config.page_size(PAGE_SIZE)).default_backoff();
    events.filter_map(move |event| {
        match &event {
            Ok(Event::InitDone) => ready.set(1),
            Ok(_) => {}
            Err(Error::InitialListFailed(kube::Error::Api(status))) if status.code == 404 => {
                ready.set(0);
                warn!("the definitions are not installed; run `ekstep-operator crds | kubectl apply -f -`");
            }
            Err(error) => warn!(error = crate::describe(error), kind = &*K::kind(&()), "the watch has failed"),
        }
        std::future::ready(event.ok())
    })
}

fn version_of<K: Resource>(object: &PartialObjectMeta<K>) -> Version {
    let request = object.annotations().get(REQUEST).cloned();
    let has_finalizer = object.finalizers().iter().any(|it| it == FINALIZER);
    Version { uid: object.uid(), generation: object.metadata.generation, request, has_finalizer }
}

struct Stacks<'a> {
    leader: &'a Arc<Leader>,
    /// While all are listed again, those that have not come up yet.
    unlisted: BTreeSet<Key>,
}

impl Stacks<'_> {
    fn take(&mut self, event: Event<PartialObjectMeta<Stack>>) {
        let key_of = |it: &PartialObjectMeta<Stack>| Key {
            namespace: it.namespace().unwrap_or_default(),
            name: it.name_any(),
        };
        match event {
            Event::Apply(stack) | Event::InitApply(stack) => {
                let (key, leader) = (key_of(&stack), self.leader.clone());
                self.unlisted.remove(&key);
                let work = |orders| worker::work(leader, key_of(&stack), orders);
                self.leader.roster.update(key, version_of(&stack), work);
            }
            // A stack whose label now names another shard counts as deleted too.
            Event::Delete(stack) => self.remove(&key_of(&stack)),
            Event::Init => self.unlisted = self.leader.roster.keys(),
            Event::InitDone => {
                std::mem::take(&mut self.unlisted).iter().for_each(|it| self.remove(it))
            }
        }
    }

    fn remove(&self, key: &Key) {
        self.leader.roster.dismiss(key);
        self.leader.roster.nudge_neighbours_of(key);
    }
}

struct Accounts<'a> {
    leader: &'a Leader,
    versions: BTreeMap<String, Version>,
    /// While all are listed again, those that have not come up yet.
    unlisted: BTreeSet<String>,
}

impl Accounts<'_> {
    fn take(&mut self, event: Event<PartialObjectMeta<Account>>) {
        match event {
            Event::Apply(account) | Event::InitApply(account) => {
                let name = account.name_any();
                self.unlisted.remove(&name);
                if self.versions.insert(name.clone(), version_of(&account))
                    != Some(version_of(&account))
                {
                    self.leader.roster.interrupt_users_of(&name);
                }
            }
            Event::Delete(account) => self.remove(&account.name_any()),
            Event::Init => self.unlisted = self.versions.keys().cloned().collect(),
            Event::InitDone => {
                std::mem::take(&mut self.unlisted).iter().for_each(|it| self.remove(it))
            }
        }
    }

    fn remove(&mut self, name: &str) {
        self.versions.remove(name);
        self.leader.operator.clouds.forget(name);
        self.leader.roster.interrupt_users_of(name);
    }
}
