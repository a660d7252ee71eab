//! Careless edits under random faults. Whatever the engine agrees to do must lose nothing that is
//! guarded or in use.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use ekstep_engine::Refusal;
use ekstep_sim::Cloud;
use fastrand::Rng;

use super::chaos::{Chaos, Past, STALE, doom, send};
use super::draw_guarded::File;
use super::invariants::{arn, assert_destroys, id, name, objects, ours, path, serves};
use super::seeded::setting;
use crate::support::wire::Call;
use crate::support::*;

/// What the user has asked for in one run.
#[derive(Clone)]
struct Wishes {
    goal: Goal,
    stack: Value,
    /// By id, how each resource was last declared in a file whose plan was not refused.
    last_declared: BTreeMap<String, Value>,
}

impl Wishes {
    fn sets(&self, object: &Value, setting: &str) -> bool {
        id(object).and_then(|id| self.last_declared.get(id)).is_some_and(|it| it[setting] == true)
    }

    fn retained(&self) -> impl Iterator<Item = String> {
        let retained = self.last_declared.iter().filter(|(_, it)| it["retain"] == true);
        retained.map(|(id, _)| id.clone())
    }

    fn guards(&self, object: &Value) -> bool {
        let is_guarded = |it: &Value| it["protect"] == true || it["retain"] == true;
        let by_id = id(object).and_then(|id| self.last_declared.get(id));
        serves(object) && by_id.into_iter().chain(self.naming(object)).any(is_guarded)
    }

    /// In a destroy, the resources whose props name the object, whichever id its tags have.
    fn naming<'a>(&'a self, object: &'a Value) -> impl Iterator<Item = &'a Value> {
        let resources = self.stack["resources"].as_object().unwrap();
        let cluster = resources.values().find(|it| it["type"] == "AWS.EKS.Cluster");
        let names_it = move |resource: &&Value| {
            let props = &resource["props"];
            let home = match props["clusterName"].as_str() {
                Some(name) if name.starts_with("${") => &cluster.unwrap()["props"]["name"],
                _ => &props["clusterName"],
            };
            let keys = ["name", "nodegroupName", "addonName", "principalArn", "namespace"];
            let key = keys.into_iter().find(|key| props[key].is_string());
            *home == object["clusterName"] && key.is_some_and(|key| props[key] == object[key])
        };
        resources.values().filter(|_| self.goal == Goal::Destroy).filter(names_it)
    }

    /// Whether the file consents to a gap, in which the object's users have nothing to use.
    fn allows_gap(&self, object: &Value) -> bool {
        let mut declared = self.stack["resources"].as_object().unwrap().iter();
        self.goal == Goal::Apply
            && declared.any(|(other, resource)| {
                // A renamed resource keeps the first letter of its id.
                let is_own = other[..1] == id(object).unwrap()[..1];
                let is_home = other.starts_with('C') && object["clusterName"] != "demo";
                (is_own || is_home) && resource["deleteBeforeReplace"] == true
            })
    }

    /// Judges a write by trying it on a copy of the cloud.
    fn assert_honoured_by(&self, call: &Call, cloud: &Cloud) {
        let mut copy = cloud.clone();
        let before = objects(&mut copy, call.at);
        if !call.action.starts_with("Delete") || call.deliver(&mut copy).status != 200 {
            return;
        }
        let target = call.request.path.split('?').next().unwrap();
        let victim = before.iter().find(|it| path(it) == target).unwrap();
        let holds = |cluster: &Value, it: &Value| {
            cluster["clusterName"].is_null() && it["clusterName"] == cluster["name"]
        };
        for lost in before.iter().filter(|it| *it == victim || holds(victim, it)) {
            assert!(!self.guards(lost), "{call} loses {}, which is guarded", arn(lost));
            if id(lost).is_none() || !serves(lost) || self.allows_gap(lost) {
                continue;
            }
            for user in before.iter().filter(|it| it["tags"]["uses"] == arn(lost)) {
                let is_spare = before.iter().filter(|it| id(it) == id(user)).count() > 1;
                let needs_it = serves(user) && !is_spare && !self.sets(user, "retain");
                assert!(!needs_it, "{call} loses {}, which {} uses", arn(lost), arn(user));
            }
        }
        // EKS refuses to delete a protected cluster, but by then its nodes would be gone.
        if let Some(home) = before.iter().find(|it| holds(it, victim) && id(it).is_some()) {
            let is_doomed = self.goal == Goal::Destroy && !self.sets(home, "retain");
            assert!(
                !is_doomed || home["deletionProtection"] != true,
                "{call} empties {}",
                arn(home)
            );
        }
    }
}

struct Team {
    world: World,
    past: Arc<Mutex<Past>>,
    last_declared: BTreeMap<String, Value>,
    /// The ids that have had `retain` since a run last succeeded. One that fails may not lift it.
    maybe_retained: BTreeSet<String>,
    /// Each run so far, for whoever has to understand a failure.
    history: Vec<String>,
}

impl Drop for Team {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.history.join("\n"));
        }
    }
}

impl Team {
    /// Returns whether the plan was refused.
    fn attempt(&mut self, rng: &mut Rng, stack: Value, goal: Goal) -> bool {
        let world = &self.world;
        let mut last_declared = self.last_declared.clone();
        last_declared.extend(stack["resources"].as_object().unwrap().clone());
        let wishes = Wishes { goal, stack, last_declared };
        let mut chaos = Chaos::new(rng, world);
        chaos.meddling = false;
        let mut chaos = rng.bool().then_some(chaos);
        doom(rng, world);
        let (judge, past) = (wishes.clone(), self.past.clone());
        world.intercept(move |call, cloud| {
            judge.assert_honoured_by(call, cloud);
            let past = &mut past.lock().unwrap();
            chaos.as_mut().map_or(Twist::Pass, |chaos| chaos.twist(call, cloud, past))
        });
        world.adopt.set(rng.bool());
        self.history.push(format!("{goal:?}, adopting {}: {}", world.adopt.get(), wishes.stack));
        let was_planned = Cell::new(false);
        let result = world.open(&wishes.stack, async |workspace| {
            let plan = workspace.plan(goal).await?;
            was_planned.set(true);
            Ok::<_, Vec<Refusal>>(workspace.apply(plan, Approval::Reviewed).await.unwrap())
        });
        self.history.push(format!("  wrote {:?}, and ended as {}", world.writes(), json!(result)));
        world.calm();
        world.wait(STALE + 1);
        if was_planned.get() {
            self.last_declared.clone_from(&wishes.last_declared);
            self.maybe_retained.extend(wishes.retained());
            self.dispose_of_what_was_released();
        }
        if result.as_ref().is_some_and(|it| it.as_ref().is_ok_and(|report| report.succeeded())) {
            self.assert_holds_each_once(&wishes);
            self.maybe_retained = wishes.retained().collect();
        }
        matches!(result, Some(Err(_)))
    }

    /// Only `retain` may leave an object that the state does not know. Its new keeper deletes it.
    fn dispose_of_what_was_released(&self) {
        let world = &self.world;
        for object in ours(world).iter().filter(|it| it["status"] != "DELETING") {
            let snapshot = world.state.snapshot();
            let mut known = snapshot.resources.values().flatten();
            let is_known = known.any(|instance| match &instance.attributes {
                Some(attributes) => {
                    attributes.to_value().as_object().unwrap().values().any(|it| it == arn(object))
                }
                None => Some(&*instance.id) == id(object),
            });
            drop(snapshot);
            if is_known {
                continue;
            }
            let was_retained = id(object).is_some_and(|id| self.maybe_retained.contains(id));
            assert!(was_retained, "{} is orphaned", arn(object));
            if object["clusterName"].is_null() {
                world.cloud().remove_cluster(name(object));
                continue;
            }
            world.cloud().clear_dooms();
            // EKS takes no delete while it is still at work on the object.
            world.wait(MINUTE);
            send(&mut world.cloud(), world.now(), "DELETE", path(object), None);
            world.wait(MINUTE);
        }
    }

    fn assert_holds_each_once(&self, wishes: &Wishes) {
        let found = ours(&self.world);
        let ids: Vec<_> = found.iter().filter_map(id).collect();
        for id in &ids {
            let is_wanted = wishes.goal == Goal::Apply && wishes.stack["resources"][id].is_object();
            let count = ids.iter().filter(|other| *other == id).count();
            assert!(is_wanted && count == 1, "a run that succeeded left {count} of `{id}`");
        }
    }

    /// Somebody presses "upgrade" in the console, after which the file's version is in the past.
    fn upgrade_from_outside(&self) -> bool {
        let world = &self.world;
        let Some(cluster) = ours(world).into_iter().find(|it| it["clusterName"].is_null()) else {
            return false;
        };
        let minor: u32 = cluster["version"].as_str().unwrap()[2..].parse().unwrap();
        let body = json!({ "version": format!("1.{}", minor + 1) });
        let path = path(&cluster) + "/updates";
        let was_accepted = send(&mut world.cloud(), world.now(), "POST", path, Some(body));
        world.wait(MINUTE);
        was_accepted
    }

    /// Takes every guard off by hand, since the resources that have them may have left the file.
    fn drop_guards(&self) {
        let world = &self.world;
        world.cloud().clear_dooms();
        world.wait(MINUTE);
        for instance in world.state.snapshot().resources.values_mut().flatten() {
            instance.settings.protect = false;
            instance.settings.retain = false;
            if let Some(Value::Object(props)) = instance.props.as_mut().map(Arc::make_mut) {
                props.remove("deletionProtection");
            }
        }
        for object in ours(world) {
            world.cloud().force_tag(arn(&object), "ekstep::freed", None);
        }
        for cluster in ours(world).iter().filter(|it| it["deletionProtection"] == true) {
            let body = json!({ "deletionProtection": false });
            world.outside("POST", &(path(cluster) + "/update-config"), body);
        }
        world.wait(MINUTE);
    }
}

pub fn run(rng: &mut Rng) {
    let world = setting(rng);
    let mut file = File::new(rng);
    let history = vec![format!("Apply: {}", file.stack())];
    let (past, last_declared, maybe_retained) = Default::default();
    let mut team = Team { world, past, last_declared, maybe_retained, history };
    team.world.apply(&file.stack());
    for _ in 0..rng.usize(3..8) {
        let mut edited = file.clone();
        for _ in 0..rng.usize(1..4) {
            edited.edit(rng);
        }
        let goal = if rng.u8(..6) == 0 { Goal::Destroy } else { Goal::Apply };
        let was_upgraded = goal == Goal::Destroy && rng.bool() && team.upgrade_from_outside();
        let was_refused = team.attempt(rng, edited.stack(), goal);
        if !was_refused {
            file = edited;
        }
        file.raise_version(was_upgraded.into());
    }
    team.drop_guards();
    file.drop_guards();
    team.world.adopt.set(false);
    assert_destroys(&team.world, &file.stack());
}
