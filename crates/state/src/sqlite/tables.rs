//! Format 1: a snapshot as two tables, whose values are JSON.

use std::collections::BTreeSet;

use rusqlite::{Connection, OptionalExtension, Result, Row, params};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::snapshot::note_run;
use crate::{Edit, Instance, Released, Snapshot, Version};

pub(super) const FORMAT: i32 = 1;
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

/// What a database says that it is.
pub(super) enum Header {
    Ours { format: i32 },
    Blank,
    Foreign,
}

pub(super) fn header(database: &Connection) -> Result<Header> {
    let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
        FROM pragma_application_id, pragma_user_version";
    Ok(match database.query_row(query, [], |row| <(i32, i32, i32)>::try_from(row))? {
        (APPLICATION_ID, format, _) => Header::Ours { format },
        (0, 0, 0) => Header::Blank,
        _ => Header::Foreign,
    })
}

pub(super) fn create(database: &Connection) -> Result<()> {
    database.execute_batch(&format!(
        "BEGIN; {TABLES}
        PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT}; COMMIT;"
    ))
}

/// A state that only 0.1.0 has written has no serial, and counts from zero.
pub(super) fn serial(database: &Connection) -> Result<u64> {
    Ok(meta(database, "serial")?.unwrap_or(0))
}

pub(super) fn load(database: &Connection) -> Result<Snapshot> {
    let mut snapshot = Snapshot {
        version: Version { lineage: meta(database, "lineage")?, serial: serial(database)? },
        identity: meta(database, "identity")?,
        salt: meta(database, "salt")?,
        outputs: meta(database, "outputs")?.unwrap_or_default(),
        resources: Default::default(),
        released: released(database)?,
        is_incomplete: meta(database, "incomplete")?.unwrap_or(false),
        upgrade: meta(database, "upgrade")?.flatten(),
        history: meta(database, "history")?.unwrap_or_default(),
    };
    let query =
        "SELECT id, instance_id, kind, json_quote(phase), props, attributes, replaces, settings
        FROM instances ORDER BY sequence";
    for instance in database.prepare(query)?.query_map([], instance)? {
        snapshot.save(instance?);
    }
    Ok(snapshot)
}

/// Each has a row of its own, so that letting many go does not rewrite them all each time.
fn released(database: &Connection) -> Result<BTreeSet<Released>> {
    let mut query = database.prepare("SELECT value FROM meta WHERE key LIKE 'released %'")?;
    query.query_map([], |row| parse(row, 0))?.collect()
}

fn key_of(Released { kind, marks }: &Released) -> String {
    format!("released {kind} {marks}")
}

fn instance(row: &Row) -> Result<Instance> {
    Ok(Instance {
        id: row.get(0)?,
        instance_id: row.get(1)?,
        kind: row.get(2)?,
        phase: parse(row, 3)?,
        props: parse(row, 4)?,
        attributes: parse(row, 5)?,
        replaces: parse(row, 6)?,
        settings: parse(row, 7)?,
    })
}

pub(super) fn store(database: &Connection, serial: u64, edits: &[Edit]) -> Result<()> {
    for edit in edits {
        match edit {
            Edit::Save(instance) => save(database, instance)?,
            Edit::Forget { instance_id, .. } => {
                let statement = "DELETE FROM instances WHERE instance_id = ?";
                database.prepare_cached(statement)?.execute([instance_id])?;
            }
            Edit::Lineage(lineage) => set_meta(database, "lineage", lineage)?,
            Edit::Identity(identity) => set_meta(database, "identity", identity)?,
            Edit::Salt(salt) => set_meta(database, "salt", salt)?,
            Edit::Outputs(outputs) => set_meta(database, "outputs", outputs)?,
            Edit::Release(released) => set_meta(database, &key_of(released), released)?,
            Edit::Incomplete(is_incomplete) => set_meta(database, "incomplete", is_incomplete)?,
            Edit::Upgrade(upgrade) => set_meta(database, "upgrade", upgrade)?,
            Edit::Run(past) => {
                let mut history = meta(database, "history")?.unwrap_or_default();
                note_run(&mut history, past.clone());
                set_meta(database, "history", &history)?;
            }
        }
    }
    set_meta(database, "serial", &serial)
}

/// The row gets a new `sequence`, which is what makes it the most recent.
fn save(database: &Connection, instance: &Instance) -> Result<()> {
    let statement = "REPLACE INTO instances VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)";
    database.prepare_cached(statement)?.execute(params![
        instance.instance_id,
        instance.id,
        instance.kind,
        json!(instance.phase).as_str(),
        text(&instance.props)?,
        text(&instance.attributes)?,
        text(&instance.replaces)?,
        text(&instance.settings)?,
    ])?;
    Ok(())
}

fn meta<T: DeserializeOwned>(database: &Connection, key: &str) -> Result<Option<T>> {
    let mut query = database.prepare_cached("SELECT value FROM meta WHERE key = ?")?;
    query.query_row([key], |row| parse(row, 0)).optional()
}

fn set_meta(database: &Connection, key: &str, value: &impl Serialize) -> Result<()> {
    database.prepare_cached("REPLACE INTO meta VALUES (?, ?)")?.execute([key, &text(value)?])?;
    Ok(())
}

fn text(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value)
        .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
}

fn parse<T: DeserializeOwned>(row: &Row, column: usize) -> Result<T> {
    serde_json::from_str(row.get_ref(column)?.as_str()?).map_err(|error| {
        rusqlite::Error::FromSqlConversionFailure(column, rusqlite::types::Type::Text, error.into())
    })
}
