//! Dropping resources from a state by hand.

use ekstep_host::typed::Client;
use ekstep_host::{Code, Error};
use ekstep_state::{Edit, State};

use crate::kinds::marks_of;
use crate::{state_error, suggest};

/// Drops all of these resources from the state or none, and leaves the cloud as it is. Like what
/// `retain` lets go, they do not come back as strays.
pub async fn forget(state: &State, ids: &[String], client: &Client) -> Result<(), Error> {
    let mut edits = Vec::new();
    for id in ids {
        let snapshot = state.snapshot();
        let Some(instances) = snapshot.resources.get(id) else {
            let advice = suggest(id, snapshot.resources.keys().map(String::as_str));
            return Err(Error::of(Code::NotFound, format!("the state holds no `{id}`; {advice}")));
        };
        edits.extend(instances.iter().map(Edit::forget));
        edits.extend(instances.iter().filter_map(|it| marks_of(it, client)).map(Edit::Release));
    }
    state.commit(edits).await.map_err(state_error)
}
