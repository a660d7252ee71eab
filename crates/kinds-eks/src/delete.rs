//! Deleting an object and waiting until it is gone.

use ekstep_resource::aws::rest::Rest;
use ekstep_resource::call::SECOND_LOOK_MS;
use ekstep_resource::error::{Code, Result};

use crate::collection::EksKind;
use crate::object::{Object, Status};
use crate::target::{Seen, Target};

impl<K: EksKind> Target<'_, K> {
    pub async fn delete(&self, object: Object<K>) -> Result<()> {
        self.delete_with(object, "").await
    }

    /// `query` goes on the Delete request.
    pub async fn delete_with(&self, object: Object<K>, query: &str) -> Result<()> {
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
        query: &str,
    ) -> Result<Option<Object<K>>> {
        let mut queue = self.cx.call.queue();
        while *object.status() != Status::Deleting {
            let action = format!("Delete{}", K::COLLECTION.action);
            match Rest::eks(action, "DELETE", object.path() + query).send(self.cx.io).await {
                Ok(()) => break,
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
