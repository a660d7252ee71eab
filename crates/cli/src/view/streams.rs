//! The standard streams. A write that fails is remembered here, so that work in hand can finish
//! and the command still fails in the end.

use std::fmt::{Arguments, Display};
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::sync::OnceLock;

use ekstep_host::{Code, Error};

use super::{safe_document, safe_lines};

/// One stream, with the first error that writing to it met.
struct Stream {
    name: &'static str,
    failure: OnceLock<io::Error>,
}

static OUT: Stream = Stream { name: "standard output", failure: OnceLock::new() };
static ERR: Stream = Stream { name: "standard error", failure: OnceLock::new() };

impl Stream {
    fn write(&self, mut writer: impl Write, text: Arguments) {
        if let Err(error) = writer.write_fmt(text).and_then(|()| writer.flush()) {
            self.failure.get_or_init(|| error);
        }
    }
}

/// Writes a line of the result.
pub fn out(text: impl Display) {
    OUT.write(io::stdout().lock(), format_args!("{text}\n"));
}

/// Writes text exactly, for a script to read, unless it is going to a terminal.
pub fn out_raw(text: &str) {
    if io::stdout().is_terminal() { out(safe_lines(text)) } else { out(text) }
}

/// Writes the text of a file exactly, unless it is going to a terminal.
pub fn out_document(text: &str) {
    if io::stdout().is_terminal() { out(safe_document(text)) } else { out(text) }
}

/// Writes a line of progress, or of a warning or an error.
pub fn err(text: impl Display) {
    ERR.write(io::stderr().lock(), format_args!("{text}\n"));
}

/// Fails if any output so far was lost. A reader that has had enough, as with `| head`, is no loss.
pub fn ensure_shown() -> Result<(), Error> {
    ensure_written(|error| error.kind() != ErrorKind::BrokenPipe)
}

fn ensure_written(matters: fn(&io::Error) -> bool) -> Result<(), Error> {
    for stream in [&OUT, &ERR] {
        if let Some(error) = stream.failure.get().filter(|error| matters(error)) {
            return Err(Error::of(Code::Io, format!("cannot write to {}: {error}", stream.name)));
        }
    }
    Ok(())
}

/// Asks about what was just shown, and fails unless the answer is yes.
pub fn confirm(question: &str) -> Result<(), Error> {
    // Nobody can agree to what they could not read, whatever the reason was.
    ensure_written(|_| true)?;
    ERR.write(io::stderr().lock(), format_args!("\n{question} [y/N] "));
    ensure_written(|_| true)?;
    let mut answer = String::new();
    match io::stdin().read_line(&mut answer) {
        Ok(1..) if matches!(&*answer.trim().to_lowercase(), "y" | "yes") => Ok(()),
        Ok(1..) => Err(Error::of(Code::Declined, "nothing was changed")),
        Ok(0) | Err(_) => {
            err("");
            Err(Error::of(Code::Declined, "no answer came, so nothing was changed")
                .with_hint("pass --yes to skip the question"))
        }
    }
}
