//! Writing the objects of a set in their order, and deleting those that have left.

use std::collections::BTreeMap;

use ekstep_machine::{Pace, join_all};
use ekstep_resource::error::{Code, Error, Result};
use ekstep_resource::kubernetes::Refusal;

use super::brief::one_error;
use super::documents::Placed;
use super::model::{Attributes, Member};
use super::order::{Stage, batches};
use super::survey::Set;
use crate::cluster::{Reference, Terms};

/// How often a write is tried again that the server may take a moment later.
const RETRIES: u32 = 4;

/// Says what a failure from now on leaves behind.
type Record<'r> = &'r dyn Fn(&Attributes) -> Result<()>;

impl Set<'_> {
    /// `members` are those of this call's survey.
    pub async fn converge(
        mut self,
        mut members: Vec<Member>,
        record: Record<'_>,
    ) -> Result<Attributes> {
        let mut left = members.split_off(members.iter().take_while(|it| it.is_wanted()).count());
        let documents = self.input.props.documents().all.iter();
        let documents: BTreeMap<_, _> = documents.map(|it| (&it.digest, it)).collect();
        let placed = |member: &Member| {
            let document = documents.get(member.note.digest.as_ref()?)?;
            Some(Placed { place: member.place.clone(), document })
        };
        let wanted: Option<Vec<_>> = members.iter().map(placed).collect();
        let wanted =
            wanted.ok_or_else(|| Error::input("reconcile takes no `upstream` or `factsOnly`"))?;
        // An object could not be reached any more once its definition has withdrawn its version.
        let definitions: BTreeMap<_, _> = documents
            .values()
            .filter_map(|it| it.defines.as_ref())
            .map(|it| (&it.kind, it))
            .collect();
        let is_withdrawn = |object: &Reference| {
            definitions.get(&object.qualified_kind()).is_some_and(|it| !it.serves(object))
        };
        let early: Vec<_> = left.extract_if(.., |member| is_withdrawn(&member.place)).collect();
        self.remove(&early).await?;
        let written = self.write_all(&wanted, &mut members).await;
        record(&self.attributes(&[&members[..], &left].concat()))?;
        written?;
        self.remove(&left).await?;
        self.ledger.holder = Some(self.call.subject.id.clone());
        if self.input.props.waits() {
            let waited = self.await_all(&wanted, &mut members).await;
            record(&self.attributes(&members))?;
            waited?;
        }
        Ok(self.attributes(&members))
    }

    async fn write_all(&self, wanted: &[Placed<'_>], members: &mut [Member]) -> Result<()> {
        let redefines = members.iter().any(|it| it.is_due() && it.note.defines.is_some());
        for stage in Stage::ALL {
            let is_due = |&index: &usize| {
                members[index].is_due() && Stage::of(&wanted[index].place) == stage
            };
            let due: Vec<_> = (0..wanted.len()).filter(is_due).collect();
            self.discovery
                .prepare(&due.iter().map(|&it| &wanted[it].place).collect::<Vec<_>>())
                .await?;
            for batch in batches(&due, |&index| wanted[index].bytes()) {
                let writes = batch
                    .iter()
                    .map(|&index| self.write(&wanted[index], &members[index], redefines));
                let mut errors = Vec::new();
                for (&index, written) in batch.iter().zip(join_all(writes).await) {
                    match written {
                        Ok(member) => members[index] = member,
                        Err(error) => errors.push(error),
                    }
                }
                one_error(errors)?;
            }
        }
        Ok(())
    }

    /// `redefines` says that this apply changes a definition, whose new schema takes a moment to hold.
    async fn write(&self, placed: &Placed<'_>, member: &Member, redefines: bool) -> Result<Member> {
        let endpoint = self.discovery.await_kind(&placed.place, None).await?;
        let mut uid = member.pin();
        if member.note.verdict.replaces() || member.note.terminating {
            endpoint.delete(uid.take()).await?;
        }
        self.call.io.progress(format!("applying {}", placed.place.title()));
        let terms = Terms { uid, force: self.input.props.in_cluster.is_forced(), dry_run: false };
        let may_pass = |error: &Error| {
            let is_early =
                matches!(Refusal::of(error), Refusal::Invalid) || error.code == Code::NotFound;
            error.code == Code::Busy || (redefines && placed.place.is_custom() && is_early)
        };
        let mut pace = Pace::backoff(&self.call.io, RETRIES);
        loop {
            match endpoint.apply(placed.want().marked(&self.input.owner()), terms).await {
                Ok(live) => return Ok(self.member(placed, &live)),
                Err(error) if may_pass(&error) && pace.pause().await => {}
                Err(error) => return Err(error),
            }
        }
    }

    /// Deletes objects that the set holds, and waits until they are gone.
    pub async fn remove(&self, members: &[Member]) -> Result<()> {
        let remove =
            async |member: &Member| match self.discovery.locate(&member.place, None).await? {
                Some(endpoint) if member.place.is_permanent() => {
                    endpoint.release(member.pin()).await
                }
                Some(endpoint) => endpoint.delete(member.pin()).await,
                None => Ok(()),
            };
        self.discovery.prepare(&members.iter().map(|it| &it.place).collect::<Vec<_>>()).await?;
        for stage in Stage::ALL.into_iter().rev() {
            let due = members.iter().filter(|member| Stage::of(&member.place) == stage);
            one_error(
                join_all(due.map(&remove)).await.into_iter().filter_map(Result::err).collect(),
            )?;
        }
        Ok(())
    }
}

impl Member {
    /// The uid to which a write is pinned.
    fn pin(&self) -> Option<&str> {
        self.uid.as_deref().filter(|uid| !uid.is_empty())
    }
}
