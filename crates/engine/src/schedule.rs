//! Says which tasks may start, given those that have finished. The caller runs them.

use std::collections::VecDeque;

/// Tasks are numbered from zero, and their order has no cycle.
pub(crate) struct Schedule {
    followers: Vec<Vec<usize>>,
    /// For each task, how many unfinished ones it waits for.
    waiting: Vec<usize>,
    ready: VecDeque<usize>,
    free_slots: usize,
}

impl Schedule {
    /// Each pair in `order` is a task and one that waits for it. At most `parallel` run at once.
    pub fn new(tasks: usize, order: impl Iterator<Item = (usize, usize)>, parallel: usize) -> Self {
        let mut followers = vec![Vec::new(); tasks];
        let mut waiting = vec![0; tasks];
        for (first, then) in order {
            followers[first].push(then);
            waiting[then] += 1;
        }
        let ready = (0..tasks).filter(|&task| waiting[task] == 0).collect();
        Schedule { followers, waiting, ready, free_slots: parallel.max(1) }
    }

    /// A task that may start now.
    pub fn start(&mut self) -> Option<usize> {
        let free_slots = self.free_slots.checked_sub(1)?;
        let task = self.ready.pop_front()?;
        self.free_slots = free_slots;
        Some(task)
    }

    /// The tasks that wait directly for this one.
    pub fn followers(&self, task: usize) -> &[usize] {
        &self.followers[task]
    }

    /// Frees the task's slot. A follower that `is_urgent` starts before every other ready task.
    pub fn finish(&mut self, task: usize, is_urgent: impl Fn(usize) -> bool) {
        self.free_slots += 1;
        for &follower in &self.followers[task] {
            self.waiting[follower] -= 1;
            match self.waiting[follower] {
                0 if is_urgent(follower) => self.ready.push_front(follower),
                0 => self.ready.push_back(follower),
                _ => {}
            }
        }
    }

    /// Whether some task still waits. Once nothing runs, that means the order had a cycle.
    pub fn is_stuck(&self) -> bool {
        self.waiting.iter().any(|&count| count > 0)
    }
}
