//! Trying an object that is to replace another, while that is still there.
//!
//! The server stops at a conflict or an immutable field, before it has judged the rest. So the
//! manifest is tried as a new object, under a name that stands in for its own.

use ekstep_resource::error::{Error, Result};
use ekstep_resource::kubernetes::{Refusal, is_taken, says_of_a_field};

use super::{Trial, Want, digest};
use crate::cluster::{Reference, Terms, not_served};

/// With its digest, a stand-in then fits the shortest limit of any kind, which is a CronJob's 52.
const KEPT_OF_A_NAME: usize = 36;

/// What the server says of a successor.
pub(super) enum Successor {
    Accepted,
    Refused(Error),
    /// The error is about the stand-in, the predecessor or the caller, and not about the manifest.
    Untried(Error),
}

impl Trial<'_> {
    pub(super) async fn try_successor(&self, want: &Want) -> Result<Successor> {
        let name = &want.place.name;
        let stand_in = name.chars().take(KEPT_OF_A_NAME).collect::<String>() + &digest(name);
        let place = Reference { name: stand_in.clone(), ..want.place.clone() };
        let endpoint = self.discovery.locate(&place, want.plural).await?;
        let endpoint = endpoint.ok_or_else(|| not_served(&want.place))?;
        let mut manifest = want.marked(&self.input.owner());
        manifest["metadata"]["name"] = stand_in.as_str().into();
        let terms = Terms { dry_run: true, ..Terms::default() };
        let Err(mut error) = endpoint.apply(manifest, terms).await else {
            return Ok(Successor::Accepted);
        };
        let blames_the_manifest = matches!(Refusal::of(&error), Refusal::Invalid | Refusal::Policy)
            && !is_taken(&error)
            && !says_of_a_field(&error, &stand_in);
        error.message = error.message.replace(&stand_in, name);
        Ok(if blames_the_manifest { Successor::Refused(error) } else { Successor::Untried(error) })
    }
}
