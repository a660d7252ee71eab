//! The workers of one leader, and how each is told that something has happened.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::task::JoinHandle;

/// Which stack.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub namespace: String,
    pub name: String,
}

impl Key {
    /// Another stack of the same namespace.
    pub fn neighbour(&self, name: &str) -> Key {
        Key { namespace: self.namespace.clone(), name: name.into() }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.namespace, self.name)
    }
}

/// What a worker is told. Being told anything, even the same again, makes it look at its stack.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Orders {
    /// Work that has begun under a lower revision is out of date, and must stop.
    Work {
        revision: u64,
    },
    Leave,
}

/// The part of an object's metadata whose change calls for a pass. A status write changes none of it.
#[derive(PartialEq)]
pub struct Version {
    pub uid: Option<String>,
    pub generation: Option<i64>,
    pub request: Option<String>,
    /// `kubectl replace` drops it without making a new generation.
    pub has_finalizer: bool,
}

struct Worker {
    version: Version,
    orders: watch::Sender<Orders>,
    task: JoinHandle<()>,
    account: Option<String>,
    /// The stacks of its namespace that it waits for, or takes outputs from.
    neighbours: BTreeSet<String>,
}

#[derive(Default)]
pub struct Roster {
    workers: Mutex<BTreeMap<Key, Worker>>,
    /// Those that have been dismissed, and may still be releasing their states.
    leaving: Mutex<BTreeMap<Key, JoinHandle<()>>>,
}

impl Worker {
    fn nudge(&self) {
        self.orders.send_modify(|_| {});
    }

    fn interrupt(&self) {
        self.orders.send_modify(|orders| {
            if let Orders::Work { revision } = orders {
                *revision += 1;
            }
        });
    }
}

impl Roster {
    /// Tells a stack's worker what has changed, or else starts `work` as its worker.
    pub fn update<F>(
        &self,
        key: Key,
        version: Version,
        work: impl FnOnce(watch::Receiver<Orders>) -> F,
    ) where
        F: Future<Output = ()> + Send + 'static,
    {
        let mut workers = self.workers.lock();
        if let Some(worker) = workers.get_mut(&key) {
            let known = std::mem::replace(&mut worker.version, version);
            if (&known.uid, known.generation) != (&worker.version.uid, worker.version.generation) {
                worker.interrupt();
            } else if known != worker.version {
                worker.nudge();
            }
            return;
        }
        let (orders, receiver) = watch::channel(Orders::Work { revision: 0 });
        let (predecessor, work) = (self.leaving.lock().remove(&key), work(receiver));
        let task = tokio::spawn(async move {
            // A state's lease does not keep two runs of one leader apart, so this must.
            if let Some(predecessor) = predecessor {
                let _ = predecessor.await;
            }
            work.await;
        });
        workers.insert(
            key,
            Worker { version, orders, task, account: None, neighbours: BTreeSet::new() },
        );
    }

    pub fn dismiss(&self, key: &Key) {
        let Some(worker) = self.workers.lock().remove(key) else { return };
        worker.orders.send_replace(Orders::Leave);
        let mut leaving = self.leaving.lock();
        leaving.retain(|_, task| !task.is_finished());
        leaving.insert(key.clone(), worker.task);
    }

    pub fn keys(&self) -> BTreeSet<Key> {
        self.workers.lock().keys().cloned().collect()
    }

    /// Ends once every worker has left.
    pub async fn dismiss_all(&self) {
        self.keys().iter().for_each(|key| self.dismiss(key));
        let leaving = std::mem::take(&mut *self.leaving.lock());
        futures_util::future::join_all(leaving.into_values()).await;
    }

    /// A pass says this before it reads the Account, so that no change of that is missed.
    pub fn note_account(&self, key: &Key, account: &str) {
        if let Some(worker) = self.workers.lock().get_mut(key) {
            worker.account = Some(account.into());
        }
    }

    /// The same for other stacks.
    pub fn note_neighbours(&self, key: &Key, neighbours: BTreeSet<String>) {
        if let Some(worker) = self.workers.lock().get_mut(key) {
            worker.neighbours = neighbours;
        }
    }

    /// A right that has been taken away must not last until the end of an apply.
    pub fn interrupt_users_of(&self, account: &str) {
        let workers = self.workers.lock();
        let users = workers.values().filter(|worker| worker.account.as_deref() == Some(account));
        users.for_each(Worker::interrupt);
    }

    pub fn nudge_neighbours_of(&self, key: &Key) {
        let workers = self.workers.lock();
        let near =
            workers.range(key.neighbour("")..).take_while(|(it, _)| it.namespace == key.namespace);
        near.filter(|(_, worker)| worker.neighbours.contains(&key.name))
            .for_each(|(_, it)| it.nudge());
    }
}
