//! The kinds under a cluster, against moto. boto3 checks the results.

mod balancers;
mod bootstrap;
mod checks;
mod edits;
mod examples;
mod faults;
mod guards;
mod machines;
mod networks;
mod policies;
mod replacements;
mod rollouts;
mod safety;
mod storage;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use self::policies::{Purpose, Run};
use crate::support::binary::{Running, User};
use crate::support::moto::{self, boto};
use crate::support::wire::Call;
use crate::support::*;

pub const IMAGE: &str = "ssm:/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64";

/// A stack, and the calls that applying it made.
type Applied = (Value, Vec<Call>);

/// The real engine and component, with a transport in front of an emulator that tests can meddle with.
pub struct Lab {
    pub world: World,
    pub user: User,
    /// The calls of every `apply` and `destroy`, each with its stack.
    history: Arc<Mutex<Vec<Applied>>>,
    _emulator: Running,
}

pub fn resource(kind: &str, props: Value) -> Value {
    json!({ "type": format!("AWS.{kind}"), "props": props })
}

/// A stack with a small network called `Net`.
pub fn on_a_network(resources: Value) -> Value {
    let network = resource("EC2.Network", json!({ "zoneCount": 2, "natGateways": "none" }));
    stack(with(json!({ "Net": network }), resources))
}

pub fn inventory(user: &User) -> Value {
    let ran = moto::python(user, include_str!("inventory.py"), "");
    serde_json::from_str(&ran.out).expect(&ran.err)
}

impl Lab {
    pub fn new() -> Self {
        Lab::on(moto::start_empty)
    }

    pub fn on(start: fn(&mut User) -> Running) -> Self {
        let (world, mut user) = (World::new(), User::new());
        let emulator = start(&mut user);
        world.wire.emulator.set(user.endpoint().into()).unwrap();
        // That check is of the simulator as much as of us. `finish` has one for requests alone.
        world.wire.modelled.store(false, std::sync::atomic::Ordering::Relaxed);
        Lab { world, user, history: Arc::default(), _emulator: emulator }
    }

    /// Applies, checks that the next plan is clean, and returns each resource's attributes.
    #[track_caller]
    pub fn apply(&self, stack: &Value) -> Value {
        self.world.apply(stack);
        let calls = self.world.calls();
        self.history.lock().unwrap().push((stack.clone(), calls.clone()));
        let attributes = crate::account::attributes(&self.world, stack);
        *self.world.wire.log.lock().unwrap() = calls;
        attributes
    }

    /// Destroys, and checks everything that was sent against the API models and `iam-policy`.
    #[track_caller]
    pub fn finish(&self, stack: &Value) {
        self.world.destroy(stack);
        let mut history = self.history.lock().unwrap();
        history.push((stack.clone(), self.world.calls()));
        let (mut requests, mut runs, mut before) = (BTreeSet::new(), Vec::new(), Vec::new());
        for (stack, calls) in history.drain(..) {
            for call in calls.iter().filter(|call| call.request.path == "/") {
                requests.insert((call.request.service.clone(), call.action.clone(), form(call)));
            }
            // What leaves a stack needs the policy of the one before.
            let policy = self.policy(&stack, Purpose::Apply);
            runs.push(Run { statements: [before, policy.clone()].concat(), calls });
            before = policy;
        }
        assert_eq!(self.denied(&runs), "");
        requests.retain(|(service, ..)| service != "s3");
        let requests = json!(requests).to_string();
        let ran = moto::python(&self.user, include_str!("conform.py"), &requests);
        assert_eq!((ran.code, ran.out.as_str()), (0, ""), "{}", ran.err);
    }

    #[track_caller]
    pub fn boto(&self, expression: &str) -> Value {
        boto(&self.user, expression)
    }

    /// The same with `ec2` as a client.
    #[track_caller]
    pub fn ec2(&self, expression: &str) -> Value {
        self.boto(&format!("(lambda ec2: {expression})(client('ec2'))"))
    }
}

pub fn xml(status: u16, body: &str) -> Twist {
    Twist::Answer(Ok(ekstep_host::Response { status, headers: Vec::new(), body: body.into() }))
}

pub fn ec2_error(code: &str) -> Twist {
    xml(
        400,
        &format!(
            "<Response><Errors><Error><Code>{code}</Code><Message>no</Message></Error></Errors></Response>"
        ),
    )
}

pub fn form(call: &Call) -> String {
    String::from_utf8_lossy(&call.request.body).into_owned()
}
