//! Instances that many calls use in turn, because starting one costs more than most calls do.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::instance::Instance;
use crate::{Component, Error};

/// More than this would only add memory, since few machines have more cores to run them on.
const MOST_INSTANCES: usize = 16;

/// It starts with no instance, and adds one whenever a thread would have to wait for another. So a
/// run on one thread has only one. A trap fails all the operations that its instance has in hand.
#[derive(Default)]
pub(crate) struct Pool(Mutex<VecDeque<Arc<Mutex<Instance>>>>);

impl Pool {
    /// The instance whose turn it is. All the steps of an operation must go to that one.
    pub fn next(&self, component: &Component) -> Result<Arc<Mutex<Instance>>, Error> {
        let mut instances = self.0.lock();
        instances.retain(|instance| instance.try_lock().is_none_or(|it| !it.is_broken));
        match instances.iter().position(|instance| !instance.is_locked()) {
            Some(idle) => instances.rotate_left(idle),
            None if instances.len() < MOST_INSTANCES => {
                instances.push_front(Arc::new(Mutex::new(Instance::new(component)?)));
            }
            None => {}
        }
        let chosen = instances[0].clone();
        instances.rotate_left(1);
        Ok(chosen)
    }
}
