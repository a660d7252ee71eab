//! Which store in a location is that of which stack and stage.

use std::collections::BTreeSet;
use std::fmt;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use object_store::ObjectStore;
use object_store::path::Path as Key;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use crate::kubernetes::Secrets;
use crate::retry::persist;
use crate::s3::S3;
use crate::shared::Shared;
use crate::{Bucket, Durability, Error, Namespace, Sqlite, Store, Timer};

/// What makes any name one segment of a path or a key.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
/// The part of a folder that holds the states which are not at its top.
const STACKS: &str = "stacks";

/// A location that is ready for use.
pub enum Storage {
    /// A folder on this machine.
    Folder {
        /// Its path.
        folder: PathBuf,
        /// What a commit must survive.
        durability: Durability,
    },
    /// A part of a bucket.
    S3 {
        /// Which part.
        bucket: Bucket,
        /// The way to the bucket. It must not retry, because the store has its own rules for that.
        objects: Arc<dyn ObjectStore>,
        /// The time that leases go by.
        timer: Arc<dyn Timer>,
    },
    /// The Secrets of a namespace.
    Kubernetes {
        /// Which namespace.
        namespace: Namespace,
        /// The way to its cluster.
        client: kube::Client,
        /// The time that leases go by.
        timer: Arc<dyn Timer>,
    },
}

/// What tells the states of one location apart.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct StateName {
    /// The stack's name.
    pub stack: String,
    /// The stack's stage.
    pub stage: String,
}

/// Where in a folder a state goes that is not there yet.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Layout {
    /// At the top, even if another state is there. The run is then refused, which catches a stack
    /// that was renamed by mistake.
    Alone,
    /// Beside any others, in `stacks/STACK/STAGE`.
    Shared,
}

impl StateName {
    /// `STACK/STAGE`, in a form that any file system and any bucket can hold.
    pub fn path(&self) -> String {
        let encode = |name| utf8_percent_encode(name, ESCAPED);
        format!("{}/{}", encode(&self.stack), encode(&self.stage))
    }

    fn decode(stack: &str, stage: &str) -> Self {
        let decode = |name| percent_decode_str(name).decode_utf8_lossy().into_owned();
        StateName { stack: decode(stack), stage: decode(stage) }
    }
}

impl fmt::Display for StateName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "stack `{}`, stage `{}`", self.stack, self.stage)
    }
}

impl Storage {
    /// The store of one stack and stage, which need not hold anything yet.
    pub async fn store(&self, name: &StateName, layout: Layout) -> Result<Arc<dyn Store>, Error> {
        match self {
            Storage::S3 { bucket, objects, timer } => {
                let location = format!("{bucket}/{}", name.path());
                let folder = key(&location, &bucket.folder_of(name))?;
                let shelf = S3 { store: objects.clone(), folder };
                Ok(Arc::new(Shared::new(shelf, location, timer.clone())))
            }
            Storage::Kubernetes { namespace, client, timer } => {
                let shelf = Secrets::new(client.clone(), &namespace.name, name);
                Ok(Arc::new(Shared::new(shelf, format!("{namespace} ({name})"), timer.clone())))
            }
            Storage::Folder { folder, durability } => {
                let beside = Sqlite::new(&folder.join(STACKS).join(name.path()), *durability);
                let top = Sqlite::new(folder, *durability);
                let is_at_the_top = !beside.file().exists()
                    && (layout == Layout::Alone || name_of(&top).await?.as_ref() == Some(name));
                Ok(Arc::new(if is_at_the_top { top } else { beside }))
            }
        }
    }

    /// The states that it holds.
    pub async fn names(&self) -> Result<BTreeSet<StateName>, Error> {
        let mut names = BTreeSet::new();
        match self {
            Storage::S3 { bucket, objects, timer } => {
                let location = bucket.to_string();
                let root = S3 { store: objects.clone(), folder: key(&location, &bucket.prefix)? };
                let found = persist(&**timer, || root.states_below()).await;
                let found = found.map_err(|fault| fault.at(&location))?;
                names.extend(found.iter().map(|(stack, stage)| StateName::decode(stack, stage)));
            }
            Storage::Kubernetes { namespace, client, timer } => {
                let found = persist(&**timer, || Secrets::states_in(client, &namespace.name)).await;
                names.extend(found.map_err(|fault| fault.at(&namespace.to_string()))?);
            }
            Storage::Folder { folder, durability } => {
                names.extend(name_of(&Sqlite::new(folder, *durability)).await?);
                let stacks = folder.join(STACKS);
                for stack in subfolders(&stacks)? {
                    for stage in subfolders(&stacks.join(&stack))? {
                        let store = Sqlite::new(&stacks.join(&stack).join(&stage), *durability);
                        if store.file().exists() {
                            names.insert(StateName::decode(&stack, &stage));
                        }
                    }
                }
            }
        }
        Ok(names)
    }
}

impl fmt::Display for Storage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Storage::Folder { folder, .. } => folder.display().fmt(formatter),
            Storage::S3 { bucket, .. } => bucket.fmt(formatter),
            Storage::Kubernetes { namespace, .. } => namespace.fmt(formatter),
        }
    }
}

fn key(location: &str, text: &str) -> Result<Key, Error> {
    Key::parse(text)
        .map_err(|cause| Error::Unusable { location: location.into(), cause: cause.to_string() })
}

async fn name_of(store: &Sqlite) -> Result<Option<StateName>, Error> {
    let identity = store.load().await?.identity;
    Ok(identity.map(|it| StateName { stack: it.stack, stage: it.stage }))
}

fn subfolders(folder: &Path) -> Result<Vec<String>, Error> {
    let list = || -> std::io::Result<_> {
        let mut names = Vec::new();
        for entry in std::fs::read_dir(folder)? {
            let entry = entry?;
            if entry.path().is_dir() {
                names.push(entry.file_name().to_string_lossy().into_owned());
            }
        }
        Ok(names)
    };
    match list() {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        listed => listed.map_err(|cause| Error::Unusable {
            location: folder.display().to_string(),
            cause: cause.to_string(),
        }),
    }
}
