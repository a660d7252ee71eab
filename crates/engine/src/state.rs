//! What this stack has made, in SQLite. `docs/state.md` describes the format.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::Path;

use ekstep_host::Error;
use rusqlite::{Connection, OpenFlags, OptionalExtension, params};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

const FORMAT: i32 = 1;
/// `eksp`, so that another program's database is never taken for ours.
const APPLICATION_ID: i32 = 0x656b_7370;
const TABLES: &str = "
    CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;
    CREATE TABLE instances (
        sequence INTEGER PRIMARY KEY,
        instance_id TEXT NOT NULL UNIQUE,
        id TEXT NOT NULL,
        kind TEXT NOT NULL,
        phase TEXT NOT NULL,
        props TEXT NOT NULL,
        attributes TEXT NOT NULL,
        replaces TEXT NOT NULL,
        settings TEXT NOT NULL
    ) STRICT;
    CREATE INDEX instances_by_id ON instances (id);";

/// What a state belongs to.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    /// The stack's name.
    pub stack: String,
    /// The stack's stage.
    pub stage: String,
    /// The AWS account's id, or empty for a stack that has never used AWS.
    pub account: String,
    /// The AWS region.
    pub region: String,
}

/// One instance of a resource. A resource has several only during a replacement.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Row {
    pub id: String,
    pub instance_id: String,
    pub kind: String,
    pub phase: Phase,
    /// The props last applied, or being created. Null for what was found rather than made.
    pub props: Value,
    /// Null until the cloud has been seen to hold it.
    pub attributes: Value,
    /// The props and attributes of its predecessor, until it is ready.
    pub replaces: Value,
    pub settings: Settings,
}

/// Written before the call that it describes, so that a kill leaves a record of the intent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Phase {
    Creating,
    Ready,
    Updating,
    Deleting,
}

/// What must still be known about a resource once it is gone from the stack file.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Settings {
    pub depends_on: Vec<String>,
    pub timeout_ms: Option<u64>,
    pub protect: bool,
    pub retain: bool,
}

/// An open state.
pub struct State {
    database: Connection,
    place: String,
    _lock: Option<File>,
}

impl State {
    /// Opens the state in `folder` for writing, and keeps other writers out until dropped.
    pub fn lock(folder: &Path) -> Result<Self, Error> {
        let place = folder.display().to_string();
        let failed = |error: std::io::Error| broken(&place, error);
        fs::create_dir_all(folder).map_err(failed)?;
        let path = folder.join("lock");
        let mut lock = File::options().create(true).append(true).open(&path).map_err(failed)?;
        match lock.try_lock() {
            Ok(()) => lock
                .set_len(0)
                .and_then(|()| write!(lock, "{}", std::process::id()))
                .map_err(failed)?,
            Err(TryLockError::Error(error)) => return Err(failed(error)),
            Err(TryLockError::WouldBlock) => {
                let holder = fs::read_to_string(path).unwrap_or_default();
                return Err(Error::new(
                    "locked",
                    format!("the state in {place} is locked by process {holder}"),
                )
                .with_hint("wait for that run to end; the lock goes with it"));
            }
        }
        Self::prepare(Connection::open(folder.join("state.db")), place, Some(lock))
    }

    /// Opens the state in `folder` for reading. It creates nothing and waits for nobody.
    pub fn read(folder: &Path) -> Result<Self, Error> {
        let (file, place) = (folder.join("state.db"), folder.display().to_string());
        match fs::metadata(&file) {
            Ok(found) if found.len() > 0 => {
                // Not read-only: that would leave SQLite's side files behind.
                Self::prepare(
                    Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_WRITE),
                    place,
                    None,
                )
            }
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
                Err(broken(&place, error))
            }
            _ => Self::in_memory(),
        }
    }

    /// An empty state that is kept nowhere.
    pub fn in_memory() -> Result<Self, Error> {
        Self::prepare(Connection::open_in_memory(), "memory".into(), None)
    }

    fn prepare(
        database: rusqlite::Result<Connection>,
        place: String,
        lock: Option<File>,
    ) -> Result<Self, Error> {
        let state = State {
            database: database.map_err(|error| broken(&place, error))?,
            place,
            _lock: lock,
        };
        let header = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
            FROM pragma_application_id, pragma_user_version";
        let header =
            state.with(|db| db.query_row(header, [], |row| <(i32, i32, i32)>::try_from(row)))?;
        match header {
            (APPLICATION_ID, FORMAT, _) => Ok(state),
            (APPLICATION_ID, newer, _) => {
                let message = format!(
                    "the state in {} has format {newer}, and this ekstep reads {FORMAT}",
                    state.place
                );
                Err(Error::new("bad-state", message).with_hint("use a newer ekstep"))
            }
            (0, 0, 0) => {
                let setup = format!(
                    "PRAGMA journal_mode = WAL; BEGIN; {TABLES}
                    PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT}; COMMIT;"
                );
                state.with(|db| db.execute_batch(&setup)).map(|()| state)
            }
            _ => Err(broken(&state.place, "state.db is another program's database")),
        }
    }

    /// Stops waiting for the disk at each write. A kill still loses nothing, but a power cut may.
    pub fn skip_syncing(&self) -> Result<(), Error> {
        self.with(|db| db.execute_batch("PRAGMA synchronous = OFF"))
    }

    fn with<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T, Error> {
        work(&self.database).map_err(|error| broken(&self.place, error))
    }

    fn meta<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, Error> {
        let query = "SELECT value FROM meta WHERE key = ?";
        self.with(|db| db.query_row(query, [key], |row| column(row, 0)).optional())
    }

    fn set_meta(&self, key: &str, value: Value) -> Result<(), Error> {
        if self.meta(key)?.as_ref() == Some(&value) {
            return Ok(());
        }
        self.with(|db| {
            db.execute("REPLACE INTO meta VALUES (?, ?)", params![key, value.to_string()])
        })
        .map(drop)
    }

    /// Whose state this is. One that holds no resource is anybody's.
    pub fn identity(&self) -> Result<Option<Identity>, Error> {
        let used = self.with(|db| {
            db.query_row("SELECT EXISTS (SELECT 1 FROM instances)", [], |row| row.get(0))
        })?;
        if used { self.meta("identity") } else { Ok(None) }
    }

    /// Fails if the state was made for something else. `pick` takes a part out of its identity.
    pub fn expect(
        &self,
        part: &str,
        wanted: &str,
        pick: fn(Identity) -> String,
    ) -> Result<(), Error> {
        match self.identity()?.map(pick).filter(|stored| stored != wanted && !stored.is_empty()) {
            None => Ok(()),
            Some(stored) => {
                let message =
                    format!("the state in {} is for {part} `{stored}`, not `{wanted}`", self.place);
                Err(Error::new("wrong-state", message)
                    .with_hint(format!("use {part} `{stored}`, or another folder with --state")))
            }
        }
    }

    /// Records whose state this is, before the first write.
    pub fn bind(&self, identity: &Identity) -> Result<(), Error> {
        self.set_meta("identity", json!(identity))
    }

    /// The salt of this state's secret placeholders, once it has one.
    pub fn salt(&self) -> Result<Option<String>, Error> {
        self.meta("salt")
    }

    /// Keeps the salt for later runs.
    pub fn set_salt(&self, salt: &str) -> Result<(), Error> {
        self.set_meta("salt", json!(salt))
    }

    /// The outputs of the last apply.
    pub fn outputs(&self) -> Result<Map<String, Value>, Error> {
        Ok(self.meta("outputs")?.unwrap_or_default())
    }

    pub(crate) fn set_outputs(&self, outputs: &Map<String, Value>) -> Result<(), Error> {
        self.set_meta("outputs", json!(outputs))
    }

    /// Every instance by resource.
    pub(crate) fn rows(&self) -> Result<BTreeMap<String, Vec<Row>>, Error> {
        let mut found = BTreeMap::<_, Vec<_>>::new();
        for row in self.select("", [])? {
            found.entry(row.id.clone()).or_insert_with(|| Vec::with_capacity(1)).push(row);
        }
        Ok(found)
    }

    pub(crate) fn rows_of(&self, id: &str) -> Result<Vec<Row>, Error> {
        self.select("WHERE id = ?", [id])
    }

    /// The most recently written come first.
    fn select(&self, filter: &str, values: impl rusqlite::Params) -> Result<Vec<Row>, Error> {
        let query = format!(
            "SELECT id, instance_id, kind, json_quote(phase), props, attributes, replaces, settings
            FROM instances {filter} ORDER BY sequence DESC"
        );
        let read = |row: &rusqlite::Row| {
            Ok(Row {
                id: row.get(0)?,
                instance_id: row.get(1)?,
                kind: row.get(2)?,
                phase: column(row, 3)?,
                props: column(row, 4)?,
                attributes: column(row, 5)?,
                replaces: column(row, 6)?,
                settings: column(row, 7)?,
            })
        };
        self.with(|db| db.prepare_cached(&query)?.query_map(values, read)?.collect())
    }

    pub(crate) fn save(&self, row: &Row) -> Result<(), Error> {
        let statement = "REPLACE INTO instances VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)";
        let [props, attributes, replaces, settings] =
            [&row.props, &row.attributes, &row.replaces, &json!(row.settings)]
                .map(Value::to_string);
        let phase = json!(row.phase);
        let values = params![
            row.instance_id,
            row.id,
            row.kind,
            phase.as_str(),
            props,
            attributes,
            replaces,
            settings
        ];
        self.with(|db| db.prepare_cached(statement)?.execute(values)).map(drop)
    }

    /// Turns on `protect` or `retain` for every instance of a resource that lacks it.
    pub(crate) fn guard(&self, id: &str, setting: &str) -> Result<(), Error> {
        let statement =
            "UPDATE instances SET settings = json_set(settings, '$.' || ?2, json('true'))
            WHERE id = ?1 AND NOT settings ->> ?2";
        self.with(|db| db.prepare_cached(statement)?.execute([id, setting])).map(drop)
    }

    pub(crate) fn forget(&self, row: &Row) -> Result<(), Error> {
        let statement = "DELETE FROM instances WHERE instance_id = ?";
        self.with(|db| db.prepare_cached(statement)?.execute([&row.instance_id])).map(drop)
    }

    /// Saves one instance and forgets others, all or nothing.
    pub(crate) fn exchange<'a>(
        &self,
        new: &Row,
        old: impl IntoIterator<Item = &'a Row>,
    ) -> Result<(), Error> {
        let transaction =
            self.database.unchecked_transaction().map_err(|error| broken(&self.place, error))?;
        old.into_iter().try_for_each(|row| self.forget(row))?;
        self.save(new)?;
        transaction.commit().map_err(|error| broken(&self.place, error))
    }
}

fn column<T: DeserializeOwned>(row: &rusqlite::Row, index: usize) -> rusqlite::Result<T> {
    serde_json::from_str(row.get_ref(index)?.as_str()?).map_err(|error| {
        rusqlite::Error::FromSqlConversionFailure(index, rusqlite::types::Type::Text, error.into())
    })
}

fn broken(place: &str, cause: impl std::fmt::Display) -> Error {
    Error::new("bad-state", format!("the state in {place} cannot be used: {cause}"))
}
