//! Writing a stack file for what already exists in a cluster.

use ekstep_host::typed::Client;
use ekstep_host::{Code, Error, Note};
use ekstep_protocol::{Export, Input, Members, Options};
use futures_util::future::try_join_all;

use crate::stack::draft::{Draft, DraftResource, Ids, literal, make_literal};

/// One resource that exists.
struct Found {
    kind: String,
    export: Export,
}

/// The stack and stage that the file declares.
struct Home {
    stack: String,
    stage: String,
}

/// Describes a cluster and everything in it as the text of a stack file. It only reads.
///
/// Unless `stack` or `stage` names another, resources that a stack owns already keep its name, its
/// stage and their ids.
pub async fn import(
    client: &Client,
    cluster: &str,
    region: &str,
    stack: Option<&str>,
    stage: Option<&str>,
    on_note: impl Fn(Note),
) -> Result<String, Error> {
    let mut found = list_all(client, cluster, on_note).await?;
    // The rest refer to the cluster, so it comes first.
    found.sort_by_key(|it| !it.is_cluster());
    let Some(cluster_props) =
        found.first().filter(|it| it.is_cluster()).map(|it| it.export.props.clone())
    else {
        let message = format!("there is no cluster {cluster} in {region}");
        let hint = "check the name, the account and the region";
        return Err(Error::of(Code::NotFound, message).with_hint(hint));
    };
    let is_meant = |[owner, its_stage, _]: &[String; 3]| {
        stack.is_none_or(|wanted| wanted == owner) && stage.is_none_or(|wanted| wanted == its_stage)
    };
    let home = match found.iter().filter_map(|it| it.export.owner.clone()).find(is_meant) {
        Some([stack, stage, _]) => Home { stack, stage },
        None => {
            Home { stack: stack.unwrap_or(cluster).into(), stage: stage.unwrap_or("dev").into() }
        }
    };
    let ids = choose_ids(&found, &home);
    let resources =
        found.into_iter().zip(&ids).map(|(it, id)| it.declare(id, &ids[0], &cluster_props));
    let settings = [("stack", &*home.stack), ("stage", &home.stage), ("region", region)];
    let draft = Draft {
        comment: Vec::new(),
        settings: settings.map(|(key, text)| (key.into(), literal(text).into())).into(),
        resources: resources.collect(),
    };
    let unwritable = |why| Error::of(Code::Io, format!("the stack file cannot be written: {why}"));
    draft.to_yaml().map_err(unwritable)
}

async fn list_all(
    client: &Client,
    cluster: &str,
    on_note: impl Fn(Note),
) -> Result<Vec<Found>, Error> {
    let client = client.sharing_reads();
    let options = Options { cluster: Some(cluster.into()), export: true, ..Options::default() };
    let input = Input { options, ..Input::default() };
    let lists = client.manifest().kinds.keys().map(async |kind| {
        let exports: Vec<Export> = client.list(kind, &input, &on_note).await?;
        Ok::<_, Error>(exports.into_iter().map(move |export| Found { kind: kind.clone(), export }))
    });
    Ok(try_join_all(lists).await?.into_iter().flatten().collect())
}

impl Found {
    fn is_cluster(&self) -> bool {
        self.export.links.is_none()
    }

    /// The id in its ownership tags, if those name the stack and stage being written.
    fn own_id(&self, home: &Home) -> Option<&str> {
        let [stack, stage, id] = self.export.owner.as_ref()?;
        // The cluster's id must be one that a reference can hold.
        let is_usable = !self.is_cluster() || !id.contains(['.', '}']);
        (*stack == home.stack && *stage == home.stage && is_usable).then_some(id.as_str())
    }

    /// Puts the props that name the resource first, and references in place of the cluster's values.
    fn declare(self, id: &str, cluster_id: &str, cluster_props: &Members) -> DraftResource {
        let Export { props, first, links, .. } = self.export;
        let mut props: Vec<_> = props.into_iter().collect();
        props.sort_by_key(|(key, _)| first.iter().position(|it| it == key).unwrap_or(first.len()));
        for (key, value) in &mut props {
            match links.as_ref().and_then(|links| links.get(key)) {
                Some(attribute) if cluster_props.get(attribute) == Some(value) => {
                    *value = format!("${{{cluster_id}.{attribute}}}").into();
                }
                _ => make_literal(value),
            }
        }
        DraftResource { id: id.into(), kind: self.kind, depends_on: Vec::new(), props }
    }
}

/// A resource keeps its own id. Any other is named after its title, with a number if that is taken.
fn choose_ids(found: &[Found], home: &Home) -> Vec<String> {
    let mut ids = Ids::default();
    let kept: Vec<_> = found.iter().map(|it| it.own_id(home).filter(|id| ids.claim(id))).collect();
    let choose = |(it, kept): (&Found, Option<&str>)| match kept {
        Some(id) => id.to_owned(),
        None => ids.fresh(&it.export.title),
    };
    found.iter().zip(kept).map(choose).collect()
}
