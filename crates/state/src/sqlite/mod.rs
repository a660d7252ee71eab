//! A state in a folder on this machine: the files, their locking and their permissions.

mod tables;

use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io::{ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

use self::tables::{FORMAT, Header};
use crate::{Edit, Error, Lease, Run, Snapshot, Store};

/// What a commit must survive.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    /// A power cut, so each commit waits for the disk.
    PowerCut,
    /// Only the end of the process, which is enough for a simulated cloud.
    Kill,
}

/// A state in `state.db` of a folder.
pub struct Sqlite {
    folder: PathBuf,
    durability: Durability,
    writer: Mutex<Writer>,
}

enum Writer {
    Unopened,
    Open(Connection),
    Closed,
}

/// A failure of the file system or of SQLite, before it is given a location.
#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Database(#[from] rusqlite::Error),
    #[error(transparent)]
    Located(#[from] Error),
}

impl Sqlite {
    /// Touches nothing yet. The folder is made by the first lease, and the file by the first commit.
    pub fn new(folder: &Path, durability: Durability) -> Self {
        Sqlite { folder: folder.into(), durability, writer: Mutex::new(Writer::Unopened) }
    }

    pub(crate) fn file(&self) -> PathBuf {
        self.folder.join("state.db")
    }

    fn read(&self) -> Result<Snapshot, Fault> {
        match fs::metadata(self.file()) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Snapshot::default()),
            Err(error) => return Err(error.into()),
            Ok(file) if file.len() == 0 => return Err(self.emptied().into()),
            Ok(_) => {}
        }
        // SQLite writes only to undo a commit that a kill cut short, and only if it may.
        let database = Connection::open_with_flags(self.file(), OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        match self.read_from(database) {
            Err(Fault::Database(error)) if self.only_lacks_a_log(&error) => {
                let path = percent_encode_path(&self.file());
                let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
                self.read_from(Connection::open_with_flags(
                    format!("file:{path}?immutable=1"),
                    flags,
                )?)
            }
            other => other,
        }
    }

    /// 0.1.0 left its files in write-ahead mode, in which even a reader makes a log beside the file.
    /// A read-only folder forbids that. If neither a log nor a journal is there, the file is whole.
    fn only_lacks_a_log(&self, error: &rusqlite::Error) -> bool {
        matches!(error.sqlite_error_code(), Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen))
            && ["state.db-wal", "state.db-journal"].iter().all(|it| !self.folder.join(it).exists())
    }

    fn read_from(&self, mut database: Connection) -> Result<Snapshot, Fault> {
        let transaction = database.transaction()?;
        self.require_format(&transaction)?;
        self.require_whole_pages(&transaction)?;
        Ok(tables::load(&transaction)?)
    }

    /// SQLite notices a missing page, but silently pads one that is cut short with zeros.
    fn require_whole_pages(&self, database: &Connection) -> Result<(), Fault> {
        let page_size: u32 = database.pragma_query_value(None, "page_size", |row| row.get(0))?;
        if fs::metadata(self.file())?.len().is_multiple_of(page_size.into()) {
            return Ok(());
        }
        let cause = "state.db is cut short".into();
        Err(Error::Damaged { location: self.location(), cause }.into())
    }

    fn require_format(&self, database: &Connection) -> Result<(), Fault> {
        let location = self.location();
        let error = match tables::header(database)? {
            Header::Ours { format: FORMAT } => return Ok(()),
            Header::Ours { format } => {
                Error::NewerFormat { location, found: format, known: FORMAT }
            }
            Header::Blank => self.emptied(),
            Header::Foreign => {
                Error::Unusable { location, cause: "state.db is another program's database".into() }
            }
        };
        Err(error.into())
    }

    /// To take such a file for an empty state would orphan everything that it held.
    fn emptied(&self) -> Error {
        Error::Damaged { location: self.location(), cause: "state.db is empty".into() }
    }

    fn write(&self, serial: u64, edits: &[Edit]) -> Result<(), Fault> {
        let mut writer = self.writer.lock();
        if let Writer::Unopened = *writer {
            *writer = Writer::Open(self.open_for_writing()?);
        }
        let Writer::Open(database) = &mut *writer else {
            let cause = "the run is stopping".into();
            return Err(Error::Unusable { location: self.location(), cause }.into());
        };
        let transaction = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
        if tables::serial(&transaction)? != serial {
            return Err(Error::Overtaken { location: self.location() }.into());
        }
        tables::store(&transaction, serial + 1, edits)?;
        Ok(transaction.commit()?)
    }

    fn open_for_writing(&self) -> Result<Connection, Fault> {
        if !self.file().try_exists()? {
            self.create()?;
        }
        let database = self.connect(&self.file())?;
        self.require_format(&database)?;
        fs::set_permissions(self.file(), Permissions::from_mode(0o600))?;
        // Unlike a write-ahead log, a rollback journal leaves everything in the one file after each
        // commit. So the file can be copied alone, and read from a read-only folder.
        database.pragma_update(None, "journal_mode", "DELETE")?;
        Ok(database)
    }

    /// The file gets its name only once it has its tables, so an empty one is always damage.
    fn create(&self) -> Result<(), Fault> {
        self.create_folder()?;
        let draft = tempfile::NamedTempFile::new_in(&self.folder)?;
        tables::create(&self.connect(draft.path())?)?;
        draft.persist_noclobber(self.file()).map_err(|failure| failure.error)?;
        Ok(())
    }

    fn connect(&self, file: &Path) -> rusqlite::Result<Connection> {
        let database = Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        let level = match self.durability {
            Durability::PowerCut => "EXTRA",
            Durability::Kill => "OFF",
        };
        database.pragma_update(None, "synchronous", level)?;
        Ok(database)
    }

    fn create_folder(&self) -> std::io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)
    }

    /// The operating system ends the lock with its process, so it never goes stale.
    fn lock(&self) -> Result<File, Fault> {
        self.create_folder()?;
        let path = self.folder.join("lock");
        let mut lock = File::options().create(true).append(true).open(&path)?;
        match lock.try_lock() {
            Ok(()) => {
                lock.set_len(0)?;
                write!(lock, "{}", std::process::id())?;
                Ok(lock)
            }
            Err(TryLockError::Error(error)) => Err(error.into()),
            Err(TryLockError::WouldBlock) => {
                let holder = format!("process {}", fs::read_to_string(path)?);
                Err(Error::Locked { location: self.location(), holder }.into())
            }
        }
    }

    fn locate(&self, fault: Fault) -> Error {
        let location = self.location();
        match fault {
            Fault::Located(error) => error,
            Fault::Database(error) if is_damage(&error) => {
                Error::Damaged { location, cause: error.to_string() }
            }
            other => Error::Unusable { location, cause: other.to_string() },
        }
    }
}

fn is_damage(error: &rusqlite::Error) -> bool {
    matches!(error, rusqlite::Error::FromSqlConversionFailure(..))
        || matches!(
            error.sqlite_error_code(),
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)
        )
}

fn percent_encode_path(path: &Path) -> String {
    percent_encode(path.as_os_str().as_bytes(), NON_ALPHANUMERIC).to_string()
}

// A commit is short, so these do their work at once and do not hand it to another thread.
impl Store for Sqlite {
    fn location(&self) -> String {
        self.folder.display().to_string()
    }

    fn folder(&self) -> Option<&Path> {
        Some(&self.folder)
    }

    fn load(&self) -> BoxFuture<'_, Result<Snapshot, Error>> {
        Box::pin(async { self.read().map_err(|fault| self.locate(fault)) })
    }

    fn lease(self: Arc<Self>, _: &Run) -> BoxFuture<'_, Result<Box<dyn Lease>, Error>> {
        Box::pin(async {
            let lock = self.lock().map_err(|fault| self.locate(fault))?;
            Ok(Box::new(FileLease { store: self, _lock: lock }) as Box<dyn Lease>)
        })
    }

    fn unlock(&self) -> BoxFuture<'_, Result<Option<Run>, Error>> {
        Box::pin(async {
            if self.folder.exists() {
                self.lock().map_err(|fault| self.locate(fault))?;
            }
            Ok(None)
        })
    }

    fn stop(&self) {
        *self.writer.lock() = Writer::Closed;
    }
}

struct FileLease {
    store: Arc<Sqlite>,
    _lock: File,
}

impl Lease for FileLease {
    fn commit<'a>(&'a self, serial: u64, edits: &'a [Edit]) -> BoxFuture<'a, Result<(), Error>> {
        let store = &self.store;
        Box::pin(async move { store.write(serial, edits).map_err(|fault| store.locate(fault)) })
    }
}
