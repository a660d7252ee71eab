//! What the operations of one plan share: instances, and look-ups such as that of their cluster.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::OnceCell;

use crate::pool::Pool;
use crate::{Reply, Request};

/// Most replies are wanted once, so the table is emptied when it has this many.
const MOST_REPLIES: usize = 512;

#[derive(Default)]
pub(crate) struct SharedReads {
    replies: Mutex<HashMap<Request, Arc<OnceCell<Reply>>>>,
    pub instances: Pool,
}

/// What one operation has asked already. Asking again means that it wants a fresh answer.
#[derive(Default)]
pub(crate) struct Asked(Mutex<HashSet<Request>>);

impl SharedReads {
    pub async fn get(
        &self,
        request: &Request,
        asked: &Asked,
        send: impl Future<Output = Reply>,
    ) -> Reply {
        // No two operations try the same write, and its body and its reply can be large.
        let is_dry_run = request.method == "PATCH";
        if is_dry_run || !asked.0.lock().insert(request.clone()) {
            return send.await;
        }
        let cell = {
            let mut table = self.replies.lock();
            if table.len() >= MOST_REPLIES {
                table.clear();
            }
            table.entry(request.clone()).or_default().clone()
        };
        // A server's refusal belongs to the operation that met it, and the next one asks for itself.
        let unless_refused = || async {
            match send.await {
                Ok(response) if response.status != 200 => Err(response),
                reply => Ok(reply),
            }
        };
        let reply = match cell.get_or_try_init(unless_refused).await {
            Ok(shared) => shared.clone(),
            Err(refusal) => Ok(refusal),
        };
        // Those that were waiting share a silence, or each would sit through it in turn. Those
        // that come later ask again.
        if reply.is_err() {
            self.replies.lock().remove(request);
        }
        reply
    }
}
