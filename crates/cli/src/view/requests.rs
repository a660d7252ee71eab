//! `-v`: a line on standard error for each request.

use std::io::{self, Write};

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

/// Only the host's events are shown, because those of the AWS SDK can hold keys.
pub fn show_requests() {
    let ours = Targets::new().with_target("ekstep_host", Level::DEBUG);
    let lines =
        tracing_subscriber::fmt::layer().with_target(false).with_level(false).with_writer(|| Line);
    tracing_subscriber::registry().with(ours).with(lines).init();
}

/// Takes one event at a time.
struct Line;

impl Write for Line {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        super::err(super::safe(String::from_utf8_lossy(bytes).trim_end()));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
