//! The fault simulation. `docs/testing.md` says what is injected and what must hold.

mod chaos;
mod crashes;
mod draw;
mod garbage;
mod invariants;
pub mod lifecycles;
mod seeded;
