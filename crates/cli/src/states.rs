//! Finding the state that the flags and the stack file mean, and holding its lease.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ekstep_engine::{Header, StackFile, connect_bucket, state_error};
use ekstep_host::typed::cluster_client;
use ekstep_host::{Aws, Code, Error};
use ekstep_state::{
    Bucket, Durability, LEASE_MS, Layout, Location, RealTimer, Run, Sqlite, State, StateName,
    Storage, Store, Waiting,
};

use crate::args::{DEFAULT_FILE, Shared, WhichState};
use crate::failure::Failure;
use crate::{interrupt, view};

const DEFAULT_FOLDER: &str = ".ekstep";
/// Simulated state is kept apart, so that it can never be mistaken for the real thing.
pub const SIMULATED: &str = "simulated";
/// Any region can say where a bucket is.
const ANY_REGION: &str = "us-east-1";

/// The simulated cloud of this stage is also that of the commands which name no stage.
const USUAL_STAGE: &str = "dev";

/// Stages are often in accounts of their own, so each has its own cloud in the simulator's `folder`.
pub fn simulated_cloud(folder: &Path, stage: &str) -> PathBuf {
    match stage {
        USUAL_STAGE => folder.into(),
        _ => folder.join(StateName { stack: "clouds".into(), stage: stage.into() }.path()),
    }
}

/// One state, found.
pub struct Chosen {
    pub store: Arc<dyn Store>,
    /// The stack file's settings, if a file said which state is meant.
    pub header: Option<Header>,
}

impl Shared {
    /// The flag wins over the file. The simulator never uses a file's bucket.
    pub fn location(&self, header: Option<&Header>) -> Location {
        let is_usable = |it: &Location| !self.simulate || matches!(it, Location::Folder(_));
        let declared = header.and_then(|header| header.state.clone()).filter(is_usable);
        let location =
            self.state.clone().or(declared).unwrap_or(Location::Folder(DEFAULT_FOLDER.into()));
        with_key(location, header.and_then(|header| header.state_kms_key.clone()))
    }

    /// The folder of the simulator's states and cloud.
    pub fn simulated_folder(&self, location: &Location) -> Result<PathBuf, Error> {
        match location {
            Location::Folder(folder) => Ok(folder.join(SIMULATED)),
            Location::S3(_) | Location::Kubernetes(_) => {
                Err(Error::of(Code::Usage, "--simulate keeps its state in a folder")
                    .with_hint("to try a shared state, serve the simulator with `ekstep sim`"))
            }
        }
    }

    /// A bucket is reached with the caller's own credentials, so that one can serve every account.
    pub async fn storage(
        &self,
        location: &Location,
        header: Option<&Header>,
    ) -> Result<Storage, Error> {
        match location {
            _ if self.simulate => Ok(Storage::Folder {
                folder: self.simulated_folder(location)?,
                durability: Durability::Kill,
            }),
            Location::Folder(folder) => {
                Ok(Storage::Folder { folder: folder.clone(), durability: Durability::PowerCut })
            }
            Location::S3(bucket) => {
                let aws = match Aws::from_env(header.and_then(|it| it.region.as_deref())).await {
                    Err(error) if error.is(Code::NoRegion) => Aws::from_env(Some(ANY_REGION)).await,
                    other => other,
                };
                connect_bucket(Arc::new(aws?), bucket).await
            }
            Location::Kubernetes(namespace) => {
                let unusable = |cause| {
                    Error::of(Code::BadState, format!("{namespace} cannot be used: {cause}"))
                };
                let client = cluster_client(namespace.context.as_deref()).map_err(unusable)?;
                let timer = Arc::new(RealTimer::default());
                Ok(Storage::Kubernetes { namespace: namespace.clone(), client, timer })
            }
        }
    }

    /// For the commands that work without a stack file. `at` is a location that wins over all others.
    pub async fn choose_state(
        &self,
        which: &WhichState,
        at: Option<&Location>,
    ) -> Result<Chosen, Failure> {
        let read = |path: &Path| StackFile::read(path)?.header(which.choice.inputs());
        let default_file =
            Some(Path::new(DEFAULT_FILE)).filter(|it| it.exists() && which.stack.is_none());
        let given = at.or(self.state.as_ref());
        if let Some(file) = which.file.as_deref().or(default_file.filter(|_| given.is_none())) {
            return self.state_of(read(file)?, given).await;
        }
        let location = given.cloned().unwrap_or_else(|| self.location(None));
        let storage = self.storage(&location, None).await?;
        let mut names = storage.names().await.map_err(state_error)?;
        names.retain(|name| {
            which.stack.as_ref().is_none_or(|it| *it == name.stack)
                && which.choice.stage.as_ref().is_none_or(|it| *it == name.stage)
        });
        // A file that nobody has named counts only if the location has its state.
        let nearby = default_file.and_then(|file| read(file).ok());
        match nearby {
            Some(header) if names.contains(&header.state_name()) => {
                self.state_of(header, given).await
            }
            // The one state of a location that others share is likely to be theirs.
            Some(header) if !matches!(storage, Storage::Folder { .. }) && !names.is_empty() => {
                let message = format!(
                    "{storage} holds no state of {}, which {DEFAULT_FILE} declares",
                    header.state_name()
                );
                Err(Error::of(Code::NotFound, message)
                    .with_hint("choose another with --stack or --stage")
                    .into())
            }
            _ => Ok(Chosen { store: sole_store(&storage, names, which).await?, header: None }),
        }
    }

    /// The state of a stack file, in its own location unless another is `given`.
    async fn state_of(&self, header: Header, given: Option<&Location>) -> Result<Chosen, Failure> {
        let location = match given {
            Some(location) => with_key(location.clone(), header.state_kms_key.clone()),
            None => self.location(Some(&header)),
        };
        let storage = self.storage(&location, Some(&header)).await?;
        let store =
            storage.store(&header.state_name(), header.layout).await.map_err(state_error)?;
        Ok(Chosen { store, header: Some(header) })
    }

    /// Opens a state for writing. A lease on a server can outlive a killed run, so that is waited out.
    pub async fn lease(&self, store: Arc<dyn Store>, command: &str) -> Result<Arc<State>, Error> {
        let default_ms = if store.folder().is_some() { 0 } else { 3 * LEASE_MS };
        let timeout_ms = self
            .lock_timeout
            .map_or(default_ms, |it| it.as_millis().try_into().unwrap_or(u64::MAX));
        let on_holder = |locked: &ekstep_state::Error| {
            view::err(view::safe(&format!(
                "Waiting up to {}: {locked}.",
                view::duration(timeout_ms)
            )));
        };
        let waiting = Waiting { timeout_ms, timer: &RealTimer::default(), on_holder: &on_holder };
        let state = State::await_lease(store, &Run::new(command, &operator()), waiting).await;
        let state = Arc::new(state.map_err(state_error)?);
        interrupt::release_on_interrupt(&state);
        Ok(state)
    }
}

pub fn with_key(location: Location, kms_key: Option<String>) -> Location {
    match location {
        Location::S3(bucket) => Location::S3(Bucket { kms_key, ..bucket }),
        other => other,
    }
}

async fn sole_store(
    storage: &Storage,
    names: BTreeSet<StateName>,
    which: &WhichState,
) -> Result<Arc<dyn Store>, Error> {
    let names = without_empty_states(storage, names).await.map_err(state_error)?;
    let is_narrowed = which.stack.is_some() || which.choice.stage.is_some();
    match (names.first(), names.len(), storage) {
        (Some(name), 1, _) => storage.store(name, Layout::Shared).await.map_err(state_error),
        (None, _, Storage::Folder { folder, durability }) if !is_narrowed => {
            Ok(Arc::new(Sqlite::new(folder, *durability)))
        }
        (None, ..) => Err(Error::of(Code::NotFound, format!("{storage} holds no such state"))),
        (Some(_), ..) => {
            let names: Vec<_> = names.iter().map(ToString::to_string).collect();
            let message = format!("{storage} holds several states:\n{}", names.join("\n"));
            Err(Error::of(Code::Usage, message).with_hint("choose one with -f, --stack or --stage"))
        }
    }
}

/// A destroyed stage or a mistyped one leaves an empty state, which is meant only if all are empty.
async fn without_empty_states(
    storage: &Storage,
    names: BTreeSet<StateName>,
) -> Result<BTreeSet<StateName>, ekstep_state::Error> {
    let mut in_use = BTreeSet::new();
    for name in names.iter().filter(|_| names.len() > 1) {
        if !storage.store(name, Layout::Shared).await?.load().await?.resources.is_empty() {
            in_use.insert(name.clone());
        }
    }
    Ok(if in_use.is_empty() { names } else { in_use })
}

/// Runs `work` under the lease, and then releases that. `result` says what the history is told.
pub async fn holding<T>(
    state: &State,
    work: impl Future<Output = Result<T, Failure>>,
    result: impl FnOnce(&T) -> String,
) -> Result<T, Failure> {
    let done = state.while_leased(work).await.unwrap_or_else(|lost| Err(state_error(lost).into()));
    let closed = state.close(&done.as_ref().map_or_else(|_| "failed".into(), result)).await;
    // All the work is in the state already, and a lease that is not released lapses.
    if let (Ok(_), Err(error)) = (&done, closed) {
        view::warn(&format!("the lease could not be released: {error}"));
    }
    done
}

/// Who runs this, for whoever has to wait for it.
fn operator() -> String {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let user = ["GITHUB_ACTOR", "USER", "LOGNAME"].into_iter().find_map(variable);
    let user = user.map(|user| format!("{user}@")).unwrap_or_default();
    format!("{user}{}, process {}", gethostname::gethostname().display(), std::process::id())
}
