//! Deleting an object and waiting until it is gone.

use ekstep_resource::aws::optional;
use ekstep_resource::call::SECOND_LOOK_MS;
use ekstep_resource::error::{Code, Error, Result};

use crate::MINUTE_MS;
use crate::collection::EksKind;
use crate::object::{Object, Status, Summary};
use crate::target::{Seen, Target};

/// Longer than it takes a capability that is being deleted to go.
const EMPTYING_MS: u64 = 5 * MINUTE_MS;

impl<K: EksKind> Target<'_, K> {
    pub async fn delete(&self, object: Object<K>) -> Result<()> {
        self.delete_with(object, &[]).await
    }

    /// `query` goes on the Delete request.
    pub async fn delete_with(&self, object: Object<K>, query: &[(&str, &str)]) -> Result<()> {
        let Some(object) = self.start_deleting(object, query).await? else { return Ok(()) };
        self.progress("deleting");
        let has_failed = |object: &Object<K>| *object.status() == Status::DeleteFailed;
        if has_failed(&object) {
            // Otherwise a lagging read would pass the last attempt's failure off as this one's.
            self.cx.io.sleep(SECOND_LOOK_MS).await;
        }
        match self.watch(object, self.cx.call.wait(), 0, &has_failed).await? {
            Seen::Gone => Ok(()),
            Seen::OutOfTime(object) => Err(self.timed_out(&object)),
            Seen::Reached(object) => {
                let hint = format!("{}, then run again", object.issues.cure());
                Err(self.unwell(Code::DeleteFailed, &object).hint(hint))
            }
        }
    }

    /// Sends the delete until EKS takes it. Gives nothing if the object went in the meantime.
    async fn start_deleting(
        &self,
        mut object: Object<K>,
        query: &[(&str, &str)],
    ) -> Result<Option<Object<K>>> {
        let mut queue = self.cx.call.queue();
        let mut emptying = self.cx.call.wait_at_most(EMPTYING_MS);
        while *object.status() != Status::Deleting {
            let Summary { cluster, key, .. } = object.summary();
            let request = K::COLLECTION.deleting(cluster, key);
            let request =
                query.iter().fold(request, |request, (key, value)| request.query(key, value));
            match optional(request.send(self.cx.io).await) {
                Ok(_) => break,
                // No turn will come for a cluster with a capability that the caller may not list.
                Err(error) if error.message.contains("capabilities attached") => {
                    if !emptying.pause().await {
                        return Err(
                            Error { code: Code::Rejected, ..error }.hint("delete those first")
                        );
                    }
                }
                Err(error) if error.code == Code::Busy => self.wait_turn(&mut queue, error).await?,
                Err(error) => return Err(error),
            }
            match self.cx.expect().await? {
                Some(latest) if latest.arn() == object.arn() => object = latest,
                _ => return Ok(None),
            }
            self.cx.claim(&object)?;
        }
        Ok(Some(object))
    }
}
