//! What the log and the status say while an apply is under way.

use std::sync::Arc;

use ekstep_engine::{Event, Observer};
use ekstep_host::Level;
use ekstep_view::plan::words;
use ekstep_view::{duration, safe};
use tracing::{info, warn};

use super::Pass;
use super::standing::Standing;
use crate::api::Reason;

impl Pass<'_> {
    /// Logs what happens to each resource, and keeps the waves for [`Pass::showing_progress`].
    pub(super) fn observer(&self) -> Observer {
        let (progress, censor) = (self.progress.clone(), self.object.values.censor());
        Arc::new(move |event| match event {
            Event::Started(resource, work) => info!(resource = censor.apply(resource), "{work}"),
            Event::Note(resource, note) if note.level == Level::Warning => {
                warn!(resource = censor.apply(resource), "{}", safe(&censor.apply(&note.text)));
            }
            Event::Finished(outcome) => {
                let resource = censor.apply(&outcome.id);
                match &outcome.error {
                    None => {
                        info!(resource, ms = outcome.elapsed_ms, "{}", words(outcome.action).done)
                    }
                    Some(error) => {
                        warn!(resource, code = error.code, "{}", censor.apply(&error.message))
                    }
                }
            }
            Event::Wave(wave) => {
                progress.send_replace(format!("Wave {} of {} is under way.", wave.number, wave.of));
            }
            Event::Pausing(wave, ms) => {
                progress.send_replace(format!(
                    "Wave {} of {} begins after a pause of {}.",
                    wave.number,
                    wave.of,
                    duration(ms)
                ));
            }
            Event::Note(..) | Event::Applying(_) => {}
        })
    }

    /// Runs an apply, and says in the status which wave it has reached.
    pub(super) async fn showing_progress<T>(&mut self, apply: impl Future<Output = T>) -> T {
        let mut progress = self.progress.subscribe();
        let (ended, mut has_ended) = tokio::sync::oneshot::channel();
        let applying = async {
            let applied = apply.await;
            let _ = ended.send(());
            applied
        };
        // A write that is under way when the apply ends is finished, so that its result is known.
        let showing = async {
            loop {
                tokio::select! {
                    biased;
                    _ = &mut has_ended => break,
                    _ = progress.changed() => {}
                }
                let message = progress.borrow_and_update().clone();
                // The apply matters more than the news of it, so it goes on if this fails.
                let _ = self.object.publish(Standing::new(Reason::Applying, message)).await;
            }
        };
        tokio::join!(applying, showing).0
    }
}
