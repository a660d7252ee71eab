//! The fault simulation. `docs/testing.md` says what is injected and what must hold.

mod account;
mod chaos;
mod crashes;
mod draw;
mod draw_cluster;
mod draw_guarded;
mod garbage;
mod guarded;
pub mod invariants;
pub mod lifecycles;
pub mod seeded;
mod team;
mod teammate;
mod upgrades;
