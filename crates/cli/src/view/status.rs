//! `ekstep status`, as a table and as JSON.

use ekstep_engine::{Standing, Status, Upgrade};
use ekstep_protocol::pointer::field_name;
use ekstep_state::{Identity, Phase};
use serde_json::{Value, json};

use super::{out, table, waves};

/// The attributes that hold a version, the most telling first.
const VERSIONS: [&str; 3] = ["releaseVersion", "addonVersion", "version"];
/// How many drifted fields a row of the table names.
const MOST_FIELDS: usize = 3;

pub fn json(
    all: &[Status],
    upgrade: Option<&Upgrade>,
    identity: &Identity,
    is_whole: bool,
) -> Value {
    let mut result = json!(identity);
    result["ok"] = json!(is_whole);
    result["resources"] = all.iter().map(resource).collect();
    result["upgrade"] = upgrade_json(upgrade);
    result
}

pub(super) fn upgrade_json(upgrade: Option<&Upgrade>) -> Value {
    let describe = |Upgrade { waves, done, .. }: &Upgrade| json!({ "done": done, "of": waves.len(), "next": waves.get(*done) });
    upgrade.map(describe).into()
}

pub(super) fn resource(Status { id, kind, standing }: &Status) -> Value {
    let mut row = json!({ "id": id, "type": kind });
    row["health"] = match standing {
        Standing::Unrecorded => json!("not-in-state"),
        Standing::Gone => json!("gone"),
        Standing::Taken => json!("taken"),
        Standing::Unreadable(error) => {
            row["error"] = json!(error);
            json!("unreadable")
        }
        Standing::Present { address, health, phase, attributes, drift } => {
            row["address"] = json!(address);
            row["phase"] = json!(phase);
            row["version"] = json!(VERSIONS.iter().find_map(|name| attributes[name].as_str()));
            row["size"] = attributes["scalingConfig"].clone();
            match drift {
                Ok(changes) => row["drift"] = json!(changes),
                Err(error) => row["error"] = json!(error),
            }
            json!(health)
        }
    };
    row
}

pub(super) const COLUMNS: [&str; 6] = ["id", "type", "health", "version", "size", "drift"];

pub fn show(all: &[Status], upgrade: Option<&Upgrade>) {
    table(&COLUMNS, &all.iter().map(row).collect::<Vec<_>>());
    if let Some(upgrade) = upgrade {
        out(format!("\n{}", waves::status(upgrade).join("\n")));
    }
}

/// The text of each column.
pub(super) fn row(status: &Status) -> Value {
    let mut row = resource(status);
    if let Standing::Present { phase, .. } = status.standing
        && phase != Phase::Ready
    {
        let [health, phase] = ["health", "phase"].map(|key| row[key].as_str().unwrap_or_default());
        row["health"] = format!("{health}, left {phase}").into();
    }
    let [now, least, most] = ["desiredSize", "minSize", "maxSize"].map(|key| &row["size"][key]);
    row["size"] =
        if now.is_null() { "".into() } else { format!("{now} ({least} to {most})").into() };
    row["version"] = row["version"].as_str().unwrap_or_default().into();
    row["drift"] = drift(&status.standing).into();
    row
}

fn drift(standing: &Standing) -> String {
    match standing {
        Standing::Present { drift: Ok(changes), .. } if changes.is_empty() => "none".into(),
        Standing::Present { drift: Ok(changes), .. } => {
            let mut fields: Vec<_> =
                changes.iter().take(MOST_FIELDS).map(|it| field_name(&it.path)).collect();
            fields.extend(
                (changes.len() > MOST_FIELDS)
                    .then(|| format!("and {} more", changes.len() - MOST_FIELDS)),
            );
            fields.join(", ")
        }
        Standing::Present { drift: Err(_), .. } => "too far to compare; see `ekstep plan`".into(),
        _ => String::new(),
    }
}
