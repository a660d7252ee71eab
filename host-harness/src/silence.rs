//! Waiting for a server that does not answer: the user hears of it, and a timeout ends it.

use std::pin::pin;

use ekstep_protocol::Code;
use futures_util::future::{Either, select};

use crate::{Aws, Clock, Error, Level, Note, RealClock};

/// When the user first hears of the silence. It is also the shortest timeout: a sound server can
/// take this long, and giving up on a write leaves its outcome in doubt.
const FIRST_NOTE_MS: u64 = 5_000;
const NOTE_INTERVAL_MS: u64 = 30_000;

/// Nothing came for this many seconds.
pub(crate) struct Silence {
    pub seconds: u64,
}

/// Waits for `reply` from `server` for at most `timeout_ms`, with a note now and then.
pub(crate) async fn await_reply<T>(
    reply: impl Future<Output = T>,
    server: &str,
    timeout_ms: u64,
    clock: &dyn Clock,
    mut on_note: impl FnMut(Note),
) -> Result<T, Silence> {
    let watch = async {
        let mut waited_ms = 0;
        let mut pause_ms = FIRST_NOTE_MS;
        loop {
            clock.sleep_in_real_time(pause_ms).await;
            waited_ms += pause_ms;
            let seconds = waited_ms / 1000;
            if waited_ms >= timeout_ms {
                return Silence { seconds };
            }
            let text = format!("still waiting for a reply from {server}, after {seconds}s");
            on_note(Note { level: Level::Progress, text });
            pause_ms = NOTE_INTERVAL_MS.min(timeout_ms - waited_ms);
        }
    };
    // The reply is polled first, so one that is ready at once starts no timer.
    match select(pin!(reply), pin!(watch)).await {
        Either::Left((reply, _)) => Ok(reply),
        Either::Right((silence, _)) => Err(silence),
    }
}

impl Aws {
    /// [`Aws::account`] under the rule for an operation's requests. It serves ekstep's own engines.
    #[doc(hidden)]
    pub async fn account_within(
        &self,
        timeout_ms: Option<u64>,
        on_note: impl FnMut(Note),
    ) -> Result<String, Error> {
        let timeout_ms = timeout_ms.unwrap_or(u64::MAX);
        let clock = RealClock::default();
        match await_reply(self.account(), "AWS (STS)", timeout_ms, &clock, on_note).await {
            Ok(account) => account,
            Err(Silence { seconds }) => {
                let message = format!("AWS (STS) did not answer within {seconds}s");
                Err(Error::of(Code::Unavailable, message)
                    .with_hint("check the network, the region and AWS_ENDPOINT_URL"))
            }
        }
    }
}
