//! Trying the writes of a set, so that a plan fails with every object that would be refused.

use std::collections::BTreeSet;

use ekstep_machine::join_all;
use ekstep_resource::call::Call;
use ekstep_resource::error::Result;
use ekstep_resource::input::Input;

use super::Manifests;
use super::brief::{one_error, one_warning};
use super::documents::Placed;
use super::model::Member;
use super::order::{Stage, batches};
use super::survey::{Set, reach};
use crate::apply::{Before, is_past_checking};
use crate::cluster::{Reference, access, no_cluster};

pub async fn preflight(call: &Call, input: &Input<Manifests>) -> Result<()> {
    if is_past_checking(&input.json) {
        return Ok(());
    }
    let checked = async {
        match reach(call, input).await? {
            Some(cluster) => Set::new(call, input, &cluster).vet().await,
            None if input.json.waits_for_others() => Ok(()),
            None => Err(no_cluster(input.props.in_cluster.connection())),
        }
    };
    checked.await.or_else(|error| access::warn_or_fail(call, &input.json, error))
}

impl Set<'_> {
    async fn vet(&self) -> Result<()> {
        let (stored, mut due) = (self.stored(), self.wanted(&self.input.props).await?);
        let known = |placed: &Placed| {
            stored
                .get(&placed.place.key())
                .filter(|it| it.note.digest.as_ref() == Some(&placed.document.digest))
        };
        due.retain(|placed| known(placed).is_none_or(Member::is_due));
        let first_stage = due.iter().map(|placed| Stage::of(&placed.place)).min();
        let keys: BTreeSet<_> = due.iter().map(|placed| placed.place.key()).collect();
        let defined: BTreeSet<_> =
            due.iter().flat_map(|it| &it.document.defines).map(|it| &it.kind).collect();
        let (trial, others) = (self.trial(), Before::of(&self.input.json));
        let vet = async |placed: &Placed| {
            let namespace = placed.place.namespace.as_deref().map(Reference::of_namespace);
            let before = Before {
                anything: others.anything || first_stage < Some(Stage::of(&placed.place)),
                namespace: others.namespace || namespace.is_some_and(|it| keys.contains(&it.key())),
                definition: others.definition || defined.contains(&placed.place.qualified_kind()),
            };
            trial.vet(&placed.want(), None, before).await
        };
        let (mut refusals, mut doubts) = (Vec::new(), Vec::new());
        for batch in batches(&due, Placed::bytes) {
            for vetted in join_all(batch.iter().map(&vet)).await {
                match vetted {
                    Ok(doubt) => doubts.extend(doubt),
                    Err(error) => refusals.push(error),
                }
            }
        }
        // The diff has told of the doubts that the read met.
        if stored.values().all(|member| member.note.verdict.doubt.is_none()) {
            one_warning(doubts).into_iter().for_each(|text| self.call.io.warn(text));
        }
        refusals.dedup_by(|one, other| one.message == other.message);
        one_error(refusals)
    }
}
