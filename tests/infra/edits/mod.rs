//! Random edits to a stack on moto, with failures half-way through a plan.
//!
//! moto deletes much that AWS would refuse to, so only ekstep can keep these invariants:
//! nothing protected or retained is lost, and nothing is deleted while something still uses it.

mod file;

use std::collections::{BTreeMap, BTreeSet};

use ekstep_state::{Instance, Phase, Store};
use fastrand::Rng;
use serde::Deserialize;

use self::file::File;
use super::{Lab, ec2_error};
use crate::faults::seeded::for_seeds;
use crate::support::*;

const RUNS: usize = 8;

/// An object in the cloud, as boto3 sees it.
#[derive(Debug, Deserialize)]
struct Object {
    /// The id of its resource.
    owner: String,
    /// The name of its resource.
    name: String,
    uses: Vec<String>,
}

/// By their ids in the cloud.
type Holdings = BTreeMap<String, Object>;

fn holdings(lab: &Lab) -> Holdings {
    let ran = moto::python(&lab.user, include_str!("holdings.py"), "");
    serde_json::from_str(&ran.out).expect(&ran.err)
}

fn stored(lab: &Lab) -> Vec<Instance> {
    let snapshot = lab.world.drive(lab.world.state.load()).unwrap().unwrap();
    snapshot.resources.into_values().flatten().collect()
}

/// Makes one of the next writes fail, or the host die at it.
fn sabotage(lab: &Lab, rng: &mut Rng) {
    let (doomed, manner, mut writes) = (rng.usize(..10), rng.u8(..4), 0..);
    lab.world.intercept(move |call, _| match manner {
        _ if !call.is_write() || writes.next() != Some(doomed) => Twist::Pass,
        0 | 1 => Twist::Crash { delivered: manner == 0 },
        _ => ec2_error("UnauthorizedOperation"),
    });
}

/// What a user may expect to be left after one run.
struct Expectations {
    before: Holdings,
    /// The objects that are protected or retained.
    guarded: BTreeSet<String>,
    /// The objects that an earlier run retained and dropped from the state. Nothing knows them.
    forgotten: BTreeSet<String>,
}

impl Expectations {
    /// `guards` says by id which resources are protected or retained.
    fn new(before: Holdings, stored: &[Instance], guards: &BTreeMap<String, bool>) -> Self {
        let record = |object: &Object| {
            let has_name =
                |json: &Option<Value>| json.as_ref().is_some_and(|it| it["name"] == object.name);
            stored.iter().find(|it| {
                let attributes = it.attributes.as_ref().map(|it| it.to_value());
                it.id == object.owner && (has_name(&attributes) || has_name(&it.props_to_value()))
            })
        };
        // The guards pass over a create that failed, and over a delete that has begun.
        let is_guarded = |object: &Object| {
            let has_served =
                record(object).is_some_and(|it| matches!(it.phase, Phase::Ready | Phase::Updating));
            has_served && guards.get(&object.owner) == Some(&true)
        };
        let ids = |matches: &dyn Fn(&Object) -> bool| {
            before.iter().filter(|(_, object)| matches(object)).map(|(id, _)| id.clone()).collect()
        };
        Expectations {
            guarded: ids(&is_guarded),
            forgotten: ids(&|it| record(it).is_none()),
            before,
        }
    }

    fn check(&self, after: &Holdings) {
        let is_lost = |id: &String| self.before.contains_key(id) && !after.contains_key(id);
        for id in &self.guarded {
            assert!(
                !is_lost(id),
                "{id} is protected or retained, and was lost: {:?}",
                self.before[id]
            );
        }
        for (id, user) in after.iter().filter(|(id, _)| !self.forgotten.contains(*id)) {
            let lost = user.uses.iter().find(|used| is_lost(used));
            assert_eq!(lost, None, "this was deleted while {id} still uses it: {user:?}");
        }
    }
}

fn edit_and_apply(rng: &mut Rng) {
    let (lab, mut file) = (Lab::new(), File::draw(rng));
    // A resource keeps its objects under a new id only with this.
    lab.world.adopt.set(true);
    lab.world.apply(&file.stack());
    let mut cloud = holdings(&lab);
    // By id, the guards that the state is certain to remember once a resource has left the file.
    let mut remembered = file.guards();
    for run in 1..=RUNS {
        let stored = stored(&lab);
        let applied = stored
            .iter()
            .rev()
            .filter_map(|it| Some((it.id.clone(), it.props_to_value()?)))
            .collect();
        let mut edited = file.clone();
        for _ in 0..rng.usize(1..4) {
            edited.edit(rng, &applied);
        }
        let goal = if run == RUNS { Goal::Destroy } else { Goal::Apply };
        let guards = remembered.clone().into_iter().chain(edited.guards()).collect();
        let expected = Expectations::new(cloud, &stored, &guards);

        lab.world.calm();
        if rng.bool() {
            sabotage(&lab, rng);
        }
        println!("{goal:?} {}", edited.stack());
        let result = lab.world.attempt(&edited.stack(), goal);
        let writes = lab.world.writes();
        cloud = holdings(&lab);
        let errors: Vec<_> = match &result {
            Some(Ok(report)) => report.outcomes.iter().filter_map(|it| it.error.clone()).collect(),
            Some(Err(refusals)) => refusals.iter().map(|it| it.error.clone()).collect(),
            None => Vec::new(),
        };
        println!("  wrote {writes:?}, and met {errors:?}");
        expected.check(&cloud);

        if let Some(Err(_)) = result {
            assert_eq!(writes, [""; 0], "a refused run wrote");
            continue;
        }
        let has_succeeded = result.is_some() && errors.is_empty();
        for (id, is_guarded) in edited.guards() {
            let was_guarded = remembered.get(&id) == Some(&true);
            remembered.insert(id, is_guarded && (has_succeeded || was_guarded));
        }
        file = edited;
    }
}

#[test]
fn nothing_guarded_or_in_use_is_lost() {
    for_seeds("infra", 0..4, edit_and_apply);
}
