//! Writing a stack file for what already exists in a cluster.

use std::collections::BTreeSet;

use ekstep_host::typed::Client;
use ekstep_host::{Code, Error};
use ekstep_protocol::{Export, Input, Options};
use futures_util::future::try_join_all;
use serde_json::{Value, json};

use crate::stack::write::Writer;

/// Describes a cluster and everything in it as the text of a stack file. It only reads.
///
/// Unless `stack` names one, resources that a stack owns already keep its name and their ids.
pub async fn import(
    client: &Client,
    cluster: &str,
    region: &str,
    stack: Option<&str>,
) -> Result<String, Error> {
    let client = client.sharing_reads();
    let options = Options { cluster: Some(cluster.into()), export: true, ..Options::default() };
    let input = Input { options, ..Input::default() };
    let lists = client.manifest().kinds.keys().map(async |kind| {
        let exports: Vec<Export> = client.list(kind, &input, drop).await?;
        Ok::<Vec<_>, Error>(exports.into_iter().map(|export| (kind, export)).collect())
    });
    let mut found: Vec<_> = try_join_all(lists).await?.into_iter().flatten().collect();
    found.sort_by_key(|(_, export)| export.links.is_some());
    let (kinds, mut exports): (Vec<_>, Vec<_>) = found.into_iter().unzip();
    let Some(container) =
        exports.first().filter(|export| export.links.is_none()).map(|export| export.props.clone())
    else {
        return Err(Error::of(
            Code::NotFound,
            format!("there is no cluster {cluster} in {region}"),
        )
        .with_hint("check the name, the account and the region"));
    };
    let owner = exports
        .iter()
        .find_map(|export| export.owner.clone())
        .filter(|[name, ..]| stack.is_none_or(|it| it == name));
    let ids = ids(&exports, owner.as_ref());
    for export in &mut exports {
        export.props.values_mut().for_each(escape);
        for (prop, attribute) in export.links.iter().flatten() {
            if let Some(value) =
                export.props.get_mut(prop).filter(|value| container.get(attribute) == Some(value))
            {
                *value = json!(format!("${{{}.{attribute}}}", ids[0]));
            }
        }
    }

    let mut writer = Writer::new(exports.iter().flat_map(|export| &export.props));
    let [name, stage, _] =
        owner.unwrap_or([stack.unwrap_or(cluster).into(), "dev".into(), String::new()]);
    for (key, value) in [("stack", name.as_str()), ("stage", &stage), ("region", region)] {
        writer.entry(0, key, &json!(value.replace("${", "$${")));
    }
    writer.text += "\nresources:";
    for ((export, id), kind) in exports.iter().zip(&ids).zip(kinds) {
        writer.text.push('\n');
        writer.heading(1, id);
        writer.entry(2, "type", &json!(kind));
        writer.heading(2, "props");
        let mut props: Vec<_> = export.props.iter().collect();
        props.sort_by_key(|(key, _)| {
            export.first.iter().position(|it| it == *key).unwrap_or(usize::MAX)
        });
        props.into_iter().for_each(|(key, value)| writer.entry(3, key, value));
    }
    Ok(writer.text)
}

/// `vpc-cni` becomes `VpcCni`, with a number if that is taken.
fn ids(exports: &[Export], stack: Option<&[String; 3]>) -> Vec<String> {
    let own = |export: &Export| {
        let [.., id] = export
            .owner
            .clone()
            .filter(|owner| stack.is_some_and(|stack| owner[..2] == stack[..2]))?;
        // The container's id must be one that a reference can hold.
        (export.links.is_some() || !id.contains(['.', '}'])).then_some(id)
    };
    let (reserved, mut taken): (BTreeSet<_>, _) =
        (exports.iter().filter_map(own).collect(), BTreeSet::new());
    let mut name = |export: &Export| {
        if let Some(id) = own(export).filter(|id| taken.insert(id.clone())) {
            return id;
        }
        let words = export
            .title
            .split(|c: char| !c.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty());
        let base: String = words.map(|word| word[..1].to_ascii_uppercase() + &word[1..]).collect();
        let mut candidates = (1..)
            .map(|n| if n == 1 && !base.is_empty() { base.clone() } else { format!("{base}{n}") });
        candidates.find(|id| !reserved.contains(id) && taken.insert(id.clone())).unwrap_or_default()
    };
    exports.iter().map(&mut name).collect()
}

/// Text from the cloud must not turn into a reference.
fn escape(value: &mut Value) {
    match value {
        Value::String(text) => *text = text.replace("${", "$${"),
        Value::Array(items) => items.iter_mut().for_each(escape),
        Value::Object(members) => members.values_mut().for_each(escape),
        _ => {}
    }
}
