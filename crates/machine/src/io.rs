//! The handle through which a function waits for requests and time.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::mem::take;
use std::rc::Rc;
use std::task::Poll;

use crate::{Level, Misuse, Next, Note, Reply, Request};

/// Requests beyond this many wait for the next step, so that a wide join stays a modest batch.
const BATCH: usize = 64;

type Slot = Rc<Cell<Option<Reply>>>;

/// A function's only way out.
#[derive(Clone)]
pub struct Io(Rc<RefCell<Shared>>);

#[derive(Default)]
struct Shared {
    now_ms: Option<u64>,
    elapsed_ms: u64,
    slept_ms: u64,
    /// The sleep that the host is in, if any.
    sleeping_ms: u64,
    timeout_ms: Option<u64>,
    wake_at_ms: Option<u64>,
    queued: Vec<(Request, Slot)>,
    in_flight: Vec<Slot>,
    notes: Vec<Note>,
    last_progress: String,
    setback: Option<String>,
    random: u64,
}

impl Io {
    pub(crate) fn new(seed: u64) -> Self {
        Io(Rc::new(RefCell::new(Shared { random: seed, ..Shared::default() })))
    }

    /// Sends one request. Requests of joined branches leave in one step.
    pub async fn send(&self, request: Request) -> Reply {
        let slot = Slot::default();
        self.0.borrow_mut().queued.push((request, slot.clone()));
        poll_fn(|_| slot.take().map_or(Poll::Pending, Poll::Ready)).await
    }

    /// Waits at least `duration_ms`.
    pub async fn sleep(&self, duration_ms: u64) {
        let until = self.elapsed_ms().saturating_add(duration_ms);
        poll_fn(|_| {
            let mut shared = self.0.borrow_mut();
            if shared.elapsed_ms >= until {
                return Poll::Ready(());
            }
            shared.wake_at_ms = Some(shared.wake_at_ms.map_or(until, |other| other.min(until)));
            Poll::Pending
        })
        .await;
    }

    /// Time since the first step. It never goes back, whatever the host's clock does.
    pub fn elapsed_ms(&self) -> u64 {
        self.0.borrow().elapsed_ms
    }

    /// How long the host has slept for this function. No jump of its clock adds to this, so at least
    /// as much time has really passed.
    pub fn slept_ms(&self) -> u64 {
        self.0.borrow().slept_ms
    }

    /// The time on the host's clock, in milliseconds since the Unix epoch. It may jump, so it is
    /// only for comparing with the cloud's dates.
    pub fn now_ms(&self) -> u64 {
        self.0.borrow().now_ms.unwrap_or_default()
    }

    /// Sets what [`Io::timeout_ms`] gives.
    pub fn set_timeout(&self, timeout_ms: u64) {
        self.0.borrow_mut().timeout_ms = Some(timeout_ms);
    }

    /// How long any one wait of the function may take, such as the retries of a request.
    pub fn timeout_ms(&self) -> u64 {
        self.0.borrow().timeout_ms.unwrap_or(u64::MAX)
    }

    /// Says what is happening now. Saying the same again adds nothing.
    pub fn progress(&self, text: String) {
        let mut shared = self.0.borrow_mut();
        if shared.last_progress != text {
            shared.last_progress.clone_from(&text);
            shared.notes.push(Note { level: Level::Progress, text });
        }
    }

    /// Says what holds the work up, until [`Io::recovered`]. Saying the same again adds nothing.
    pub fn setback(&self, text: String) {
        let mut shared = self.0.borrow_mut();
        if shared.setback.as_ref() != Some(&text) {
            shared.setback = Some(text.clone());
            shared.notes.push(Note { level: Level::Progress, text });
        }
    }

    /// After a setback, says again what was happening before it.
    pub fn recovered(&self) {
        let mut shared = self.0.borrow_mut();
        if shared.setback.take().is_some() && !shared.last_progress.is_empty() {
            let text = shared.last_progress.clone();
            shared.notes.push(Note { level: Level::Progress, text });
        }
    }

    /// Says something that the user should still see at the end.
    pub fn warn(&self, text: String) {
        self.0.borrow_mut().notes.push(Note { level: Level::Warning, text });
    }

    /// A number from 0 to `limit`, fixed by the seed.
    pub(crate) fn jitter(&self, limit: u64) -> u64 {
        let mut shared = self.0.borrow_mut();
        // Knuth's MMIX generator, whose high bits are the good ones.
        shared.random =
            shared.random.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (shared.random >> 33) % limit.saturating_add(1)
    }

    pub(crate) fn resume(&self, now_ms: u64, replies: Vec<Reply>) -> Result<(), Misuse> {
        let mut shared = self.0.borrow_mut();
        let slots = take(&mut shared.in_flight);
        if slots.len() != replies.len() {
            return Err(Misuse::ReplyCount { expected: slots.len(), got: replies.len() });
        }
        for (slot, reply) in slots.into_iter().zip(replies) {
            slot.set(Some(reply));
        }
        // A sleep counts in full even if the clock stood still or jumped back, so every wait ends.
        let passed = shared.now_ms.map_or(0, |before| now_ms.saturating_sub(before));
        let slept = take(&mut shared.sleeping_ms);
        shared.slept_ms = shared.slept_ms.saturating_add(slept);
        shared.elapsed_ms = shared.elapsed_ms.saturating_add(passed.max(slept));
        shared.now_ms = Some(now_ms);
        shared.wake_at_ms = None;
        Ok(())
    }

    pub(crate) fn suspend<T>(&self) -> Option<Next<T>> {
        let mut shared = self.0.borrow_mut();
        // A branch that was dropped no longer wants its request sent.
        shared.queued.retain(|(_, slot)| Rc::strong_count(slot) > 1);
        if shared.queued.is_empty() {
            shared.sleeping_ms = shared.wake_at_ms? - shared.elapsed_ms;
            return Some(Next::Sleep(shared.sleeping_ms));
        }
        let count = shared.queued.len().min(BATCH);
        let (requests, slots) = shared.queued.drain(..count).unzip();
        shared.in_flight = slots;
        Some(Next::Http(requests))
    }

    pub(crate) fn take_notes(&self) -> Vec<Note> {
        take(&mut self.0.borrow_mut().notes)
    }
}
