//! Writing a stack's outputs to a Secret of its namespace.

use ekstep_protocol::Members;
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::api::PostParams;
use kube::{Api, Resource, ResourceExt};

use super::Next;
use super::file::as_text;
use super::object::Object;
use super::standing::{Halt, Standing};
use crate::api::Reason;
use crate::operator::Leader;

/// The Secret belongs to the object, so Kubernetes deletes it with that.
pub async fn write(leader: &Leader, object: &Object<'_>, outputs: &Members) -> Result<(), Halt> {
    let stack = object.stored();
    let (Some(name), Some(namespace), Some(owner)) =
        (&stack.spec.outputs_secret, stack.namespace(), stack.owner_ref(&()))
    else {
        return Ok(());
    };
    let owner = OwnerReference { controller: Some(true), ..owner };
    let api = Api::<Secret>::namespaced(leader.operator.client.clone(), &namespace);
    let existing = api.get_opt(name).await?;
    // An earlier object of the same name counts too, since its Secret may not have been collected yet.
    let is_ours = |it: &OwnerReference| {
        (&it.api_version, &it.kind, &it.name) == (&owner.api_version, &owner.kind, &owner.name)
    };
    if existing.as_ref().is_some_and(|secret| !secret.owner_references().iter().any(is_ours)) {
        let problem =
            format!("spec.outputsSecret: the Secret `{name}` exists, and is not this stack's");
        return Err(Standing::of_problem(Reason::NotAllowed, problem).into());
    }
    let mut secret = existing.clone().unwrap_or_default();
    let data = outputs.iter().map(|(key, value)| (key.clone(), ByteString(as_text(value).into())));
    secret.data = (!outputs.is_empty()).then(|| data.collect());
    secret.metadata.name = Some(name.clone());
    secret.metadata.owner_references = Some(vec![owner]);
    match existing {
        Some(existing) if existing == secret => {}
        _ if !leader.leadership.lasts() => return Err(Halt::Go(Next::Again)),
        Some(_) => drop(api.replace(name, &PostParams::default(), &secret).await?),
        None => drop(api.create(&PostParams::default(), &secret).await?),
    }
    Ok(())
}

/// An output's name becomes a key of the Secret.
pub fn check_key(name: &str) -> Result<(), String> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.');
    if (1..=253).contains(&name.len())
        && name.chars().all(is_allowed)
        && name != "."
        && !name.starts_with("..")
    {
        return Ok(());
    }
    Err(format!(
        "spec.outputsSecret: the output `{name}` cannot be a key; use letters, digits, `-`, `_` and `.`"
    ))
}
