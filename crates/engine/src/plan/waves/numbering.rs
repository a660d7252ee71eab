//! The numbers of an upgrade's waves, which stay the same when it is stopped and taken up again.

use std::collections::HashMap;

use ekstep_protocol::has_unknown;
use ekstep_state::{Move, Upgrade};
use serde::{Deserialize, Serialize};

use super::Outline;
use crate::Pause;
use crate::plan::Planner;

/// What a plan has to do with the upgrade that the state says is under way.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Course {
    /// None is under way.
    #[default]
    Fresh,
    /// Its waves are what is left of that one, and have their numbers from it.
    Resumed,
    /// Its waves take the place of that one, and count from 1.
    Renumbered,
    /// `--target` leaves a part of that one out, so the state's record of it stays as it is.
    Aside,
}

impl Planner {
    /// Numbers the waves, and leaves the first its pause only if the last apply still owes that.
    pub(super) fn number(&self, outlines: &mut [Outline]) -> Course {
        let begun = self.workspace.upgrade();
        let is_within_reach = |begun: &Upgrade| {
            let mut left = begun.waves.iter().skip(begun.done).flatten();
            // A part of the stack with nothing to move does not show that the upgrade is over.
            !self.is_partial() || (!outlines.is_empty() && left.all(|it| self.is_targeted(&it.id)))
        };
        let count = outlines.len();
        let afresh = |course| (course, (1..=count).collect(), count);
        let (course, numbers, of) = match &begun {
            None => afresh(Course::Fresh),
            Some(begun) if !is_within_reach(begun) => afresh(Course::Aside),
            Some(begun) => match numbers_in(begun, outlines) {
                Some(numbers) => (Course::Resumed, numbers, begun.waves.len()),
                None => afresh(Course::Renumbered),
            },
        };
        for (outline, number) in outlines.iter_mut().zip(numbers) {
            (outline.number, outline.of) = (number, of);
        }
        if let Some(first) = outlines.first_mut()
            && !begun.is_some_and(|begun| self.owes_the_pause(&begun, course, first))
        {
            first.pause = None;
        }
        course
    }

    /// Whether the last apply was cut off before the pause that comes before `first` had ended.
    fn owes_the_pause(&self, begun: &Upgrade, course: Course, first: &Outline) -> bool {
        let waits_again = begun.is_waiting && matches!(first.pause, Some(Pause::For(_)));
        match course {
            Course::Resumed => waits_again || begun.done + 1 < first.number,
            // Whoever cuts a pause off in order to go back has seen enough.
            _ => waits_again && !self.workspace.options.request.rollback,
        }
    }
}

/// The numbers that some waves have in an upgrade which has begun, if they are what is left of it.
fn numbers_in(begun: &Upgrade, outlines: &[Outline]) -> Option<Vec<usize>> {
    let number = |outline: &Outline| {
        let values: HashMap<_, _> =
            outline.moves.iter().map(|it| ((&it.id, &it.path), &it.to)).collect();
        // A value that was not known then may be any now.
        let is_among = |Move { id, path, to }: &Move| {
            values.get(&(id, path)).is_some_and(|now| has_unknown(to) || *now == to)
        };
        let planned = (1..).zip(&begun.waves).filter(|(_, wave)| wave.iter().any(is_among));
        match planned.collect::<Vec<_>>()[..] {
            [(number, _)] => Some(number),
            // An edit has brought this wave about, or has joined several into it.
            _ => None,
        }
    };
    let numbers: Vec<usize> = outlines.iter().map(number).collect::<Option<_>>()?;
    numbers.is_sorted_by(|earlier, later| earlier < later).then_some(numbers)
}
