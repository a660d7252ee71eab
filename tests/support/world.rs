//! The real engine and component against a simulated cloud, on a virtual clock.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};

use ekstep_engine::{
    Approval, Decision, Event, Goal, Observer, Plan, Problem, Refusal, Report, Request, RunOptions,
    Stack, Workspace,
};
use ekstep_host::typed::Client;
use ekstep_host::{Clock, Component, Error, Grants, Host, Subject, Verb, VirtualClock};
use ekstep_sim::{Cloud, Settings};
use ekstep_state::{Memory, Run, State, Store};
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};

use super::wire::{Call, Twist, Wire};

/// `./x mutants` points `EKSTEP_TEST_MODULE` at its own builds, which saves linking the tests again.
pub static COMPONENT: LazyLock<Component> =
    LazyLock::new(|| match std::env::var_os("EKSTEP_TEST_MODULE") {
        Some(path) => {
            Component::load_with_cache(&super::rogue::wrap(&std::fs::read(path).unwrap()), None)
                .unwrap()
        }
        None => {
            Component::load_with_cache(ekstep_embedded::COMPONENT, Some(&super::cache())).unwrap()
        }
    });
pub static KINDS: LazyLock<Client> = LazyLock::new(|| Client::new(World::new().host).unwrap());

pub struct World {
    pub wire: Arc<Wire>,
    pub host: Host,
    pub state: Arc<Memory>,
    pub parallel: usize,
    pub adopt: Cell<bool>,
    /// The other flags of the next runs.
    pub request: RefCell<Request>,
    pub until_wave: Cell<Option<usize>>,
    /// Most tests apply as a person would, so that a plan which fails to show something fails them.
    pub approval: Cell<Approval>,
    pub notes: RefCell<Vec<String>>,
    /// How long each piece of work took on the cloud's clock, by resource.
    pub durations: RefCell<Vec<(String, u64)>>,
    runtime: Runtime,
}

#[derive(Default)]
struct Heard {
    notes: Vec<String>,
    started: HashMap<String, u64>,
    durations: Vec<(String, u64)>,
}

impl Heard {
    fn add(&mut self, event: Event, now: u64) {
        match event {
            Event::Note(_, note) => self.notes.push(note.text),
            Event::Applying(_) | Event::Pausing(..) | Event::Wave(_) => {}
            Event::Started(id, _) => drop(self.started.insert(id.to_owned(), now)),
            Event::Finished(outcome) => {
                let began = self.started.remove_entry(&outcome.id);
                self.durations.extend(began.map(|(id, at)| (id, now - at)));
            }
        }
    }
}

impl World {
    pub fn new() -> Self {
        let clock = VirtualClock::new(1_750_000_000_000);
        let cloud = Mutex::new(Cloud::new(Settings::default()));
        let (log, hook, crashed, dead, skew, emulator) = Default::default();
        let wire = Arc::new(Wire {
            cloud,
            clock,
            log,
            hook,
            crashed,
            dead,
            skew,
            emulator,
            modelled: true.into(),
        });
        let host = Host::new(COMPONENT.clone(), wire.clone(), wire.clone())
            .with_grants(Grants::as_requested().allow_iam("/").allow("kubernetes:Evict"))
            .with_seed(1);
        let runtime = Builder::new_current_thread().enable_all().build().unwrap();
        World {
            wire,
            host,
            state: Arc::default(),
            parallel: 64,
            adopt: Cell::new(false),
            request: RefCell::default(),
            until_wave: Cell::default(),
            approval: Cell::new(Approval::Reviewed),
            notes: RefCell::default(),
            durations: RefCell::default(),
            runtime,
        }
    }

    /// A world in which `stack` has been applied.
    #[track_caller]
    pub fn with(stack: &Value) -> Self {
        let world = World::new();
        world.apply(stack);
        world
    }

    /// A world whose work takes seconds, so that it needs few polls.
    pub fn brisk() -> Self {
        let world = World::new();
        let mut cloud = world.cloud();
        let it = &mut cloud.settings_mut().durations;
        [it.nodegroup_create, it.nodegroup_delete, it.profile_create, it.profile_delete] =
            [4000; 4];
        [it.config_update, it.roll_base, it.roll_per_node] = [2000, 2000, 500];
        [
            it.cluster_create,
            it.cluster_delete,
            it.cluster_config_update,
            it.cluster_version_update,
        ] = [3000; 4];
        [it.addon_create, it.addon_update, it.addon_delete] = [2000, 2000, 4000];
        [it.node_join_failure, it.drain_timeout] = [8000; 2];
        drop(cloud);
        world
    }

    pub fn now(&self) -> u64 {
        self.wire.clock.now_ms()
    }

    pub fn cloud(&self) -> MutexGuard<'_, Cloud> {
        self.wire.cloud.lock().unwrap()
    }

    pub fn groups(&self) -> Vec<Value> {
        self.cloud().nodegroups(self.now())
    }

    pub fn profiles(&self) -> Vec<Value> {
        self.cloud().fargate_profiles(self.now())
    }

    /// The one node group.
    #[track_caller]
    pub fn group(&self) -> Value {
        let [group] = self.groups().try_into().expect("exactly one node group");
        group
    }

    #[track_caller]
    pub fn group_name(&self) -> String {
        self.group()["nodegroupName"].as_str().unwrap().to_owned()
    }

    pub fn autoscale(&self, desired: u32) {
        let name = self.group_name();
        assert!(self.cloud().autoscale(self.now(), "demo", &name, desired));
    }

    pub fn force_tag(&self, key: &str, value: Option<&str>) {
        let group = self.group();
        assert!(self.cloud().force_tag(group["nodegroupArn"].as_str().unwrap(), key, value));
    }

    /// Calls EKS as some other tool would.
    #[track_caller]
    pub fn outside(&self, method: &str, path: &str, body: Value) -> Value {
        super::served::call_eks(&mut self.cloud(), self.now(), method, path, body)
    }

    pub fn intercept(&self, hook: impl FnMut(&Call, &mut Cloud) -> Twist + Send + 'static) {
        *self.wire.hook.lock().unwrap() = Some(Box::new(hook));
    }

    /// Twists the next `times` calls of one action.
    pub fn twist(
        &self,
        action: &'static str,
        mut times: usize,
        twist: impl Fn() -> Twist + Send + 'static,
    ) {
        self.intercept(move |call, _| {
            if call.action != action || times == 0 {
                return Twist::Pass;
            }
            times -= 1;
            twist()
        });
    }

    pub fn calm(&self) {
        *self.wire.hook.lock().unwrap() = None;
    }

    /// The calls of the last plan, apply or operation.
    pub fn calls(&self) -> Vec<Call> {
        self.wire.log.lock().unwrap().clone()
    }

    /// The bodies of its accepted calls of one action, without their tokens.
    pub fn sent(&self, action: &str) -> Vec<Value> {
        let calls =
            self.calls().into_iter().filter(|call| call.action == action && call.accepted());
        let without_token = |mut call: Call| {
            call.body.as_object_mut().map(|body| body.remove("clientRequestToken"));
            call.body
        };
        calls.map(without_token).collect()
    }

    /// The actions of its writes that the cloud accepted.
    pub fn writes(&self) -> Vec<String> {
        self.calls()
            .into_iter()
            .filter(|call| call.is_write() && call.accepted())
            .map(|call| call.action)
            .collect()
    }

    /// Gives nothing if the host crashed.
    pub fn drive<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        self.wire.log.lock().unwrap().clear();
        *self.wire.dead.lock().unwrap() = false;
        let work = async {
            tokio::select! {
                biased;
                () = self.wire.crashed.notified() => None,
                result = work => Some(result),
            }
        };
        self.runtime.block_on(self.wire.clock.run(work))
    }

    pub fn wait(&self, duration: u64) {
        self.drive(self.wire.clock.sleep(duration));
    }

    pub fn parse(&self, text: &str) -> Result<Stack, Vec<Problem>> {
        let env = |name: &str| (name == "SIZE").then(|| "3".to_owned());
        Stack::parse("stack.yaml", text, &KINDS.on(self.host.clone()), &env)
    }

    /// A copy of the state as it is now, such as a backup or a colleague's folder would hold.
    pub fn copy_of_state(&self) -> Arc<Memory> {
        let copy = Arc::<Memory>::default();
        self.drive(async {
            let edits = self.state.load().await.unwrap().into_edits();
            leased(&copy).await.commit(edits).await.unwrap();
        });
        copy
    }

    /// The stack in this cloud, with any state.
    #[track_caller]
    pub fn workspace(&self, stack: &Value, state: State, observer: Observer) -> Workspace {
        let stack =
            self.parse(&stack.to_string()).unwrap_or_else(|problems| panic!("{problems:#?}"));
        let request = Request { adopt: self.adopt.get(), ..self.request.borrow().clone() };
        let options = RunOptions {
            request,
            parallel: self.parallel,
            until_wave: self.until_wave.get(),
            observer,
            ..RunOptions::default()
        };
        let client = KINDS.on(self.host.clone());
        let Settings { account, region, .. } = self.cloud().settings_mut().clone();
        let cloud = ekstep_engine::Cloud { client, account, region };
        Workspace::open(stack, Arc::new(state), cloud, options).unwrap()
    }

    /// Runs `work` on the stack, as one run of a front end. Gives nothing if the host crashed.
    #[track_caller]
    pub fn open<T>(&self, stack: &Value, work: impl AsyncFnOnce(&Workspace) -> T) -> Option<T> {
        let heard = Arc::new(Mutex::new(Heard::default()));
        let (listener, clock) = (heard.clone(), self.wire.clock.clone());
        let observer: Observer =
            Arc::new(move |event| listener.lock().unwrap().add(event, clock.now_ms()));
        let state = self.drive(leased(&self.state)).unwrap();
        let workspace = self.workspace(stack, state, observer);
        let result = self.drive(work(&workspace));
        let mut heard = heard.lock().unwrap();
        self.notes.borrow_mut().append(&mut heard.notes);
        self.durations.borrow_mut().append(&mut heard.durations);
        result
    }

    #[track_caller]
    pub fn plan(&self, stack: &Value) -> Plan {
        let plan = self.open(stack, async |it| it.plan(Goal::Apply).await).unwrap().unwrap();
        assert!(!self.calls().iter().any(Call::is_write), "a plan wrote");
        plan
    }

    /// The plan for the resource called `It`.
    #[track_caller]
    pub fn decision(&self, stack: &Value) -> Decision {
        self.plan(stack).decisions.into_iter().find(|decision| decision.id == "It").unwrap()
    }

    /// Plans and applies. Gives nothing if the host crashed.
    #[track_caller]
    pub fn attempt(&self, stack: &Value, goal: Goal) -> Option<Result<Report, Vec<Refusal>>> {
        self.open(stack, async |it| {
            Ok(it.apply(it.plan(goal).await?, self.approval.get()).await.unwrap())
        })
    }

    /// Applies, and checks that this succeeds and that doing it again would change nothing.
    #[track_caller]
    pub fn apply(&self, stack: &Value) -> Report {
        let report = self.attempt(stack, Goal::Apply).unwrap().unwrap();
        assert!(report.succeeded(), "{report:#?}");
        let calls = self.calls();
        let again = self.plan(stack);
        assert!(!again.has_changes(), "{again:#?}");
        *self.wire.log.lock().unwrap() = calls;
        report
    }

    #[track_caller]
    pub fn destroy(&self, stack: &Value) {
        let report = self.attempt(stack, Goal::Destroy).unwrap().unwrap();
        assert!(report.succeeded(), "{report:#?}");
    }

    /// The first error of a run that gets past its plan and then fails.
    #[track_caller]
    pub fn failure(&self, stack: &Value, goal: Goal) -> Error {
        let report = self.attempt(stack, goal).unwrap().unwrap();
        report.outcomes.into_iter().find_map(|outcome| outcome.error).expect("a failure")
    }

    /// The error of a run that is refused at plan time.
    #[track_caller]
    pub fn refusal(&self, stack: &Value, goal: Goal) -> Error {
        let refusal = self.attempt(stack, goal).unwrap().expect_err("a refusal").remove(0);
        assert!(!self.calls().iter().any(Call::is_write), "a refused run wrote");
        refusal.error
    }

    /// Runs one operation on the resource `It`, as a host without our engine would.
    pub fn run(&self, verb: Verb, kind: &str, input: Value) -> Result<Value, Error> {
        self.drive(
            self.host
                .run(verb, &subject(kind), input, |note| self.notes.borrow_mut().push(note.text)),
        )
        .unwrap()
    }

    /// Reconciles a resource as written in a stack. `input` adds to the call's input.
    pub fn reconcile(&self, resource: &Value, input: Value) -> Result<Value, Error> {
        let input = super::with(json!({ "props": resource["props"] }), input);
        self.run(Verb::Reconcile, resource["type"].as_str().unwrap(), input)
    }
}

pub async fn leased(store: &Arc<Memory>) -> State {
    State::lease(store.clone(), &Run::new("apply", "a test")).await.unwrap()
}

pub fn subject(kind: &str) -> Subject {
    let instance_id = "0123456789abcdef0123456789abcdef".into();
    Subject {
        kind: kind.into(),
        stack: "shop".into(),
        stage: "dev".into(),
        id: "It".into(),
        instance_id,
    }
}
