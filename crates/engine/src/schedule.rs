//! Runs tasks concurrently, each after those it waits for.

use std::collections::VecDeque;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

/// Tasks are numbered from zero.
pub(crate) struct Schedule {
    followers: Vec<Vec<usize>>,
    waiting: Vec<usize>,
}

impl Schedule {
    pub fn new(tasks: usize) -> Self {
        Schedule { followers: vec![Vec::new(); tasks], waiting: vec![0; tasks] }
    }

    pub fn order(&mut self, first: usize, then: usize) {
        self.followers[first].push(then);
        self.waiting[then] += 1;
    }

    /// Runs every task once. A task is told of the first failed one among those it waited for,
    /// and returns whether it failed itself.
    pub async fn run(mut self, parallel: usize, task: impl AsyncFn(usize, Option<usize>) -> bool) {
        let count = self.waiting.len();
        let mut ready: VecDeque<_> = (0..count).filter(|&index| self.waiting[index] == 0).collect();
        let mut blocker = vec![None; count];
        let mut running = FuturesUnordered::new();
        let task = &task;
        loop {
            while running.len() < parallel.max(1)
                && let Some(index) = ready.pop_front()
            {
                let blocker = blocker[index];
                running.push(async move { (index, task(index, blocker).await) });
            }
            let Some((index, failed)) = running.next().await else {
                // Dependencies stored by different runs can form a cycle, which any order breaks.
                let Some(stuck) = self.waiting.iter().position(|&count| count > 0) else { return };
                self.waiting[stuck] = 0;
                ready.push_back(stuck);
                continue;
            };
            for &follower in &self.followers[index] {
                blocker[follower] = blocker[follower].or(failed.then_some(index));
                if self.waiting[follower] == 1 {
                    ready.push_back(follower);
                }
                self.waiting[follower] = self.waiting[follower].saturating_sub(1);
            }
        }
    }
}
