//! Format 1 on a server: the head, and the parts that it names during a run.
//!
//! The head holds the lease and the latest edits together. So one conditional write both commits
//! and proves that its writer still holds the lease. Once the edits grow large they move into a
//! part, which keeps the cost of a commit the same however large the stack is. When the lease is
//! released, everything moves back into the head, so a state at rest is one object.

use serde::{Deserialize, Serialize};

use crate::{Edit, Run};

pub(super) const FORMAT: i32 = 1;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Head {
    pub format: i32,
    /// New for each write. Equal bodies can share an ETag, and by this a writer whose reply was
    /// lost knows its own write.
    pub nonce: String,
    pub holder: Option<Run>,
    pub serial: u64,
    /// The edits in these come first.
    pub parts: Vec<Series>,
    pub edits: Vec<Edit>,
}

/// What every format has, so that a newer one is told from damage.
#[derive(Deserialize)]
pub(super) struct Header {
    pub format: i32,
}

/// The parts that one lease has written, numbered from zero. Each is a list of edits.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Series {
    pub id: String,
    pub count: u32,
}

impl Head {
    pub fn is_held_by(&self, run: &Run) -> bool {
        self.holder.as_ref().is_some_and(|holder| holder.id == run.id)
    }

    /// The names of its parts, in order.
    pub fn part_names(&self) -> impl Iterator<Item = String> + use<> {
        let names = |Series { id, count }| (0..count).map(move |number| part_name(&id, number));
        self.parts.clone().into_iter().flat_map(names)
    }

    /// Adds a part to the series `id`, and returns its name.
    pub fn add_part(&mut self, id: &str) -> String {
        match self.parts.last_mut().filter(|series| series.id == id) {
            Some(series) => {
                series.count += 1;
                part_name(id, series.count - 1)
            }
            None => {
                self.parts.push(Series { id: id.into(), count: 1 });
                part_name(id, 0)
            }
        }
    }
}

fn part_name(series: &str, number: u32) -> String {
    format!("part-{series}-{number}.json")
}
