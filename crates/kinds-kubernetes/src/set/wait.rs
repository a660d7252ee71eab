//! Waiting until the objects of a set are ready.

use ekstep_machine::try_join_all;
use ekstep_resource::error::{Code, Error, Result};

use super::documents::Placed;
use super::model::Member;
use super::order::batches;
use super::survey::Set;
use crate::cluster::{Live, Unready};

impl Set<'_> {
    /// All objects share one timeout, since they all get ready side by side.
    pub async fn await_all(&self, wanted: &[Placed<'_>], members: &mut [Member]) -> Result<()> {
        let mut pace = self.call.wait();
        while let Some((live, mut unready)) = self.look_again(wanted, members).await? {
            let others = members.iter().filter(|member| member.is_unready()).count() - 1;
            if others > 0 {
                unready.reason += &format!(" (other objects that are not ready: {others})");
            }
            let title = live.reference().title();
            self.call.io.progress(format!("waiting for {title}: {}", unready.reason));
            if unready.has_failed || !pace.pause().await {
                return Err(unready.error(self.discovery.api, &live).await);
            }
        }
        Ok(())
    }

    /// Brings the members that were not ready up to date. Of those that still are not, it gives the
    /// first that has failed, or else the first.
    async fn look_again(
        &self,
        wanted: &[Placed<'_>],
        members: &mut [Member],
    ) -> Result<Option<(Live, Unready)>> {
        let awaited: Vec<_> = (0..wanted.len()).filter(|&it| members[it].is_unready()).collect();
        let mut worst: Option<(Live, Unready)> = None;
        for batch in batches(&awaited, |&index| wanted[index].bytes()) {
            let looks = batch.iter().map(|&index| self.fetch_unless_expired(&wanted[index]));
            for (&index, live) in batch.iter().zip(try_join_all(looks).await?) {
                let Some(live) = live else {
                    members[index].note.trouble = None;
                    continue;
                };
                members[index] = self.member(&wanted[index], &live);
                if let Err(unready) = live.readiness()
                    && worst
                        .as_ref()
                        .is_none_or(|(_, known)| unready.has_failed && !known.has_failed)
                {
                    worst = Some((live, unready));
                }
            }
        }
        Ok(worst)
    }

    /// Gives nothing for a Job that has ended and gone.
    async fn fetch_unless_expired(&self, placed: &Placed<'_>) -> Result<Option<Live>> {
        let live = self.discovery.fetch(&placed.place, None).await?;
        if live.is_none() && !placed.want().expires() {
            let message = format!("{} was deleted before it was ready", placed.place.title());
            return Err(Error::new(Code::NotConverged, message).hint("stop whatever deletes it"));
        }
        Ok(live)
    }
}
