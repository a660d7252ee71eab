//! Writing a stack file for what already exists in a cluster.

use std::collections::{BTreeMap, BTreeSet};

use ekstep_host::{Error, Host, Subject, Verb};
use futures_util::future::try_join_all;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::stack::write::Writer;
use crate::{Kinds, decode};

/// A resource as the component exports it.
#[derive(Deserialize)]
struct Export {
    #[serde(skip)]
    kind: String,
    title: String,
    props: Map<String, Value>,
    /// The props that say which resource this is, which read best at the top.
    #[serde(default)]
    first: Vec<String>,
    /// By prop, the attribute of its container that it may refer to. Nothing for a container.
    links: Option<BTreeMap<String, String>>,
    /// The stack, stage and id in its ownership tags.
    owner: Option<[String; 3]>,
}

/// Describes a cluster and everything in it as the text of a stack file. It only reads.
///
/// Unless `stack` names one, resources that a stack owns already keep its name and their ids.
pub async fn import(
    host: &Host,
    kinds: &Kinds,
    cluster: &str,
    region: &str,
    stack: Option<&str>,
) -> Result<String, Error> {
    let host = &host.sharing_reads();
    let lists = kinds.iter().map(async |(kind, _)| {
        let input = json!({ "options": { "cluster": cluster, "export": true } });
        let exports: Vec<Export> =
            decode("export", host.run(Verb::List, &Subject::of_kind(kind), input, drop).await?)?;
        Ok::<Vec<_>, Error>(
            exports.into_iter().map(|export| Export { kind: kind.clone(), ..export }).collect(),
        )
    });
    let mut exports: Vec<_> = try_join_all(lists).await?.into_iter().flatten().collect();
    exports.sort_by_key(|export| export.links.is_some());
    let Some(container) =
        exports.first().filter(|export| export.links.is_none()).map(|export| export.props.clone())
    else {
        return Err(Error::new("not-found", format!("there is no cluster {cluster} in {region}"))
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
    for (export, id) in exports.iter().zip(&ids) {
        writer.text.push('\n');
        writer.heading(1, id);
        writer.entry(2, "type", &json!(export.kind));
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
