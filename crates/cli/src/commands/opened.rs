//! From a stack file or a saved plan to a workspace: its state, its cloud, and the values that only
//! those can give.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ekstep_engine::{
    Approval, Cloud, Goal, Plan, Remote, Report, Request, RunOptions, SavedPlan, Stack, StackFile,
    Workspace, is_kubernetes, state_error,
};
use ekstep_host::typed::Client;
use ekstep_host::{Code, Error};
use ekstep_state::{Durability, Layout, Location, Sqlite, State, StateName, Storage, Store};

use crate::args::{Choice, File, Shared};
use crate::failure::{Failure, about};
use crate::session::{Connection, Session};
use crate::simulated;
use crate::states::{simulated_cloud, with_key};
use crate::view::progress::Progress;

/// A stack whose state has been found, but not yet opened.
pub struct Located<'a> {
    session: &'a Session<'a>,
    choice: &'a Choice,
    origin: Origin,
    pub location: Location,
    storage: Storage,
    pub store: Arc<dyn Store>,
    /// The connection and its account, if those had to be proved before a shared state was written to.
    connected: Option<(Connection, String)>,
    /// The last wave of an upgrade that an apply may begin.
    pub until_wave: Option<usize>,
}

/// A stack that has been checked, and where it came from.
pub enum Origin {
    File(StackFile, Box<Stack>),
    Saved(Box<SavedPlan>),
}

/// A workspace, with the connection whose clock and simulated cloud it runs on.
pub struct Opened {
    pub workspace: Workspace,
    /// The plan that it was opened from.
    pub saved: Option<Plan>,
    connection: Connection,
    pub client: Client,
    /// The lease on a simulated cloud that other stacks share.
    _cloud_lease: Option<Arc<State>>,
}

impl Origin {
    /// Reads a stack file, and loads the components that it asks for.
    pub async fn of_file<'a>(
        shared: &'a Shared,
        file: &File,
    ) -> Result<(Session<'a>, Self), Failure> {
        let (session, file, stack) = Session::of_file(shared, file).await?;
        Ok((session, Origin::File(file, stack.into())))
    }

    /// The same for a saved plan. It holds no consent, so the user's is needed again.
    pub async fn of_plan<'a>(
        shared: &'a Shared,
        path: &Path,
        choice: &Choice,
    ) -> Result<(Session<'a>, Self), Failure> {
        let bytes = std::fs::read(path).map_err(about(path.display()))?;
        let main = shared.wasm(shared.component.as_deref()).await?;
        let mut saved = SavedPlan::parse(&String::from_utf8_lossy(&bytes), main.digest())?;
        let refuse = |message: String| Err(Error::of(Code::PlanChanged, message).into());
        if saved.simulated != shared.simulate {
            let with = if saved.simulated { "with" } else { "without" };
            return refuse(format!("the plan was made {with} --simulate, and must be applied so"));
        }
        if let Some(stage) = choice.stage.as_ref().filter(|&it| *it != saved.identity.stage) {
            return refuse(format!(
                "the plan is for stage `{}`, not `{stage}`",
                saved.identity.stage
            ));
        }
        // The plan settles the region, even if that came from the environment.
        let header = &mut saved.stack.header;
        header.region = Some(saved.identity.region.clone()).filter(|region| !region.is_empty());
        let session = Session::with_main(shared, &main, &header.components).await?;
        Ok((session, Origin::Saved(saved.into())))
    }

    fn stack(&self) -> &Stack {
        match self {
            Origin::File(_, stack) => stack,
            Origin::Saved(saved) => &saved.stack,
        }
    }

    fn location(&self, shared: &Shared) -> Location {
        let header = &self.stack().header;
        match (self, shared.state.clone()) {
            (Origin::File(..), _) => shared.location(Some(header)),
            (Origin::Saved(_), Some(given)) => with_key(given, header.state_kms_key.clone()),
            (Origin::Saved(saved), None) => saved.location.clone(),
        }
    }
}

impl<'a> Located<'a> {
    pub async fn new(
        session: &'a Session<'a>,
        choice: &'a Choice,
        origin: Origin,
    ) -> Result<Self, Failure> {
        let location = origin.location(session.shared);
        let stack = origin.stack();
        require_simulable(session, stack)?;
        let mut connected = None;
        if !matches!(location, Location::Folder(_))
            && !session.shared.simulate
            && stack.needs_aws(&session.offline)
        {
            connected = Some(connect_to_aws(session, stack).await?);
        }
        let storage = session.shared.storage(&location, Some(&stack.header)).await?;
        let store = storage
            .store(&stack.header.state_name(), stack.header.layout)
            .await
            .map_err(state_error)?;
        Ok(Located {
            session,
            choice,
            origin,
            location,
            storage,
            store,
            connected,
            until_wave: None,
        })
    }

    /// Opens it with a state that is only read.
    pub async fn read(self, request: Request) -> Result<Opened, Failure> {
        let state = State::read(self.store.clone()).await.map_err(state_error)?;
        self.open(Arc::new(state), None, request, Goal::Apply).await
    }

    /// Opens it with a state that this run has leased.
    pub async fn write(
        self,
        state: Arc<State>,
        request: Request,
        goal: Goal,
    ) -> Result<Opened, Failure> {
        let mut cloud_lease = None;
        if let Some(folder) = self.simulated_cloud().filter(|it| self.store.folder() != Some(it)) {
            let lock = Arc::new(Sqlite::new(&folder, Durability::Kill));
            cloud_lease = Some(self.session.shared.lease(lock, "simulate").await?);
        }
        self.open(state, cloud_lease, request, goal).await
    }

    async fn open(
        mut self,
        state: Arc<State>,
        cloud_lease: Option<Arc<State>>,
        request: Request,
        goal: Goal,
    ) -> Result<Opened, Failure> {
        let session = self.session;
        let (connection, account) = self.connect(&state).await?;
        let client = session.offline.on(connection.host.clone());
        let cloud = Cloud { client: client.clone(), account, region: connection.region.clone() };
        let progress = Progress::new();
        let options = RunOptions {
            request,
            parallel: session.shared.parallel.into(),
            threads: connection.threads(),
            until_wave: self.until_wave,
            observer: Arc::new(move |event| progress.show(event)),
        };
        let (workspace, saved) = match self.origin {
            Origin::Saved(saved) => {
                let (workspace, plan) = saved.open(state, cloud, options, self.choice.inputs())?;
                (workspace, Some(plan))
            }
            Origin::File(file, mut stack) => {
                if stack.wants.is_anything() {
                    let remote = remote(&stack, &cloud, &self.storage, goal).await?;
                    *stack = file.load(&session.offline, self.choice.inputs(), &remote)?;
                }
                (Workspace::open(*stack, state, cloud, options)?, None)
            }
        };
        Ok(Opened { workspace, saved, connection, client, _cloud_lease: cloud_lease })
    }

    async fn connect(&mut self, state: &State) -> Result<(Connection, String), Error> {
        if let Some(connected) = self.connected.take() {
            return Ok(connected);
        }
        let (session, stack) = (self.session, self.origin.stack());
        let has_used_aws = state.snapshot().owner().is_some_and(|it| !it.account.is_empty());
        let connection = match self.simulated_cloud() {
            Some(folder) => {
                session.simulate(&folder, stack.header.region.as_deref(), Some(&stack.header))?
            }
            None if has_used_aws || stack.needs_aws(&session.offline) => {
                return connect_to_aws(session, stack).await;
            }
            None => session.connect_without_aws()?,
        };
        let account = connection.account(None).await?;
        Ok((connection, account))
    }

    /// A state at the top of its folder has its cloud beside it, whatever its stage.
    fn simulated_cloud(&self) -> Option<PathBuf> {
        let Storage::Folder { folder, .. } = &self.storage else { return None };
        self.session.shared.simulate.then(|| match self.store.folder() == Some(folder) {
            true => folder.clone(),
            false => simulated_cloud(folder, &self.origin.stack().header.stage),
        })
    }
}

async fn connect_to_aws(
    session: &Session<'_>,
    stack: &Stack,
) -> Result<(Connection, String), Error> {
    let header = &stack.header;
    let connection =
        session.connect_to_aws(header.region.as_deref(), header.assume_role.as_ref()).await?;
    let account = connection.account(stack.longest_timeout_ms()).await?;
    header.require_account(&account)?;
    Ok((connection, account))
}

async fn remote(
    stack: &Stack,
    cloud: &Cloud,
    storage: &Storage,
    goal: Goal,
) -> Result<Remote, Error> {
    let mut remote = Remote {
        account: Some(cloud.account.clone()),
        region: Some(cloud.region.clone()),
        ..Remote::default()
    };
    for other in &stack.wants.stacks {
        let name = StateName { stack: other.clone(), stage: stack.header.stage.clone() };
        let store = storage.store(&name, Layout::Shared).await.map_err(state_error)?;
        let outputs = store.load().await.map_err(state_error)?.outputs;
        // A destroy goes by the state, so it still works after the other stack has been destroyed.
        if goal == Goal::Apply || !outputs.is_empty() {
            remote.outputs.insert(other.clone(), outputs);
        }
    }
    Ok(remote)
}

/// Refuses a kind that `--simulate` cannot serve.
fn require_simulable(session: &Session, stack: &Stack) -> Result<(), Error> {
    for kind in stack.kinds().filter(|_| session.shared.simulate) {
        if is_kubernetes(session.offline.kind(kind)?) {
            let message =
                format!("the simulator does not model {kind}, or anything else inside a cluster");
            let hint = "use a real API server, such as a local one";
            return Err(Error::of(Code::Usage, message).with_hint(hint));
        }
        let is_of_aws = kind.starts_with("AWS.") || !session.offline.is_of_main_component(kind);
        if is_of_aws && !simulated::models(kind) {
            let message = format!("the simulator does not model {kind}");
            let hint = "point AWS_ENDPOINT_URL at an emulator such as moto";
            return Err(Error::of(Code::Usage, message).with_hint(hint));
        }
    }
    Ok(())
}

impl Opened {
    /// Runs `work`, moving the clock for it if that is virtual.
    pub async fn run<T>(&self, work: impl Future<Output = T>) -> T {
        self.connection.run(work).await
    }

    pub async fn plan(&self, goal: Goal) -> Result<Plan, Failure> {
        let plan = self.run(self.workspace.plan(goal)).await;
        plan.map_err(|refusals| Failure::of_plan(refusals, self.workspace.stack(), &self.client))
    }

    pub async fn apply(&self, plan: Plan, approval: Approval) -> Result<Report, Error> {
        let report = self.run(self.workspace.apply(plan, approval)).await;
        self.connection.save()?;
        report
    }
}
