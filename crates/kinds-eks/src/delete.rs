//! Deleting an object and waiting until it is gone.

use ekstep_resource::aws::rest::Rest;
use ekstep_resource::call::SECOND_LOOK_MS;
use ekstep_resource::error::{Code, Result};

use super::object::{Object, cure};
use super::target::{Seen, Target};

impl Target<'_> {
    pub async fn delete(&self) -> Result<()> {
        self.delete_with("").await
    }

    /// `query` goes on the Delete request.
    pub async fn delete_with(&self, query: &str) -> Result<()> {
        let Some(object) = self.expect().await? else { return Ok(()) };
        if !self.is_stored(&object) {
            self.call
                .io
                .warn(format!("{} is a namesake of the one to delete, and stays", self.title()));
            return Ok(());
        }
        let Some(object) = self.start_deleting(object, query).await? else { return Ok(()) };
        self.progress("deleting");
        if object.status == "DELETE_FAILED" {
            // Otherwise a lagging read would pass the last attempt's failure off as this one's.
            self.call.io.sleep(SECOND_LOOK_MS).await;
        }
        match self.watch(object, self.call.wait(), 0, &|now| now.status == "DELETE_FAILED").await? {
            Seen::Gone => Ok(()),
            Seen::OutOfTime(object) => Err(self.timed_out(&object)),
            Seen::Reached(object) => {
                let cure = cure(&object.issues).unwrap_or("remove the cause");
                let error = object
                    .failure(Code::DeleteFailed, &format!("{} is DELETE_FAILED", self.title()));
                Err(error.hint(format!("{cure}, then run again")))
            }
        }
    }

    /// Sends the delete until EKS takes it. Gives nothing if the object went in the meantime.
    async fn start_deleting(&self, mut object: Object, query: &str) -> Result<Option<Object>> {
        let mut queue = self.call.queue();
        loop {
            self.claim(&object)?;
            if object.status == "DELETING" {
                return Ok(Some(object));
            }
            let request = Rest::eks(
                format!("Delete{}", self.collection.action),
                "DELETE",
                object.path.clone() + query,
            );
            match request.send(&self.call.io).await {
                Ok(()) => return Ok(Some(object)),
                Err(error) if error.code == Code::Busy => self.wait_turn(&mut queue, error).await?,
                Err(error) => return Err(error),
            }
            match self.expect().await? {
                Some(latest) if latest.arn == object.arn => object = latest,
                _ => return Ok(None),
            }
        }
    }
}
