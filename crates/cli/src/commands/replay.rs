//! `ekstep replay`.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use ekstep_host::{Code, Error, Replayer, Scrubbed};
use serde_json::{Value, json};

use super::{Done, SUCCESS};
use crate::args::Shared;
use crate::components::within_usual_limits;
use crate::failure::about;
use crate::files;
use crate::view::junit::{self, Case, Verdict};
use crate::view::{self, count, safe};

/// A journal is scrubbed in memory, where it takes about ten times its size.
const LARGEST_TO_SCRUB_MIB: u64 = 64;

#[derive(clap::Args)]
pub struct Replay {
    /// A file written by --record, or a folder of them
    file: PathBuf,
    /// Also show what happened and where the time went
    #[arg(long)]
    timeline: bool,
    /// Compare the requests and what each call came to, but not notes or messages
    #[arg(long)]
    requests_only: bool,
    /// Also write the result as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write a copy to this new file, with account ids, names and addresses replaced
    #[arg(long, value_name = "OUT", conflicts_with_all = ["timeline", "junit", "requests_only"])]
    scrub: Option<PathBuf>,
    /// A further component that the journal's stack had
    #[arg(long, value_name = "PATH|oci://REF")]
    with: Vec<String>,
}

type Replayed = Result<ekstep_host::Replay, Error>;

pub async fn replay(shared: &Shared, args: &Replay) -> Done {
    shared.require_use_for_key(!args.with.is_empty())?;
    let component = shared.wasm(shared.component.as_deref()).await?.load()?;
    let digest = component.digest().to_owned();
    let mut replayer = Replayer::new(component);
    for source in &args.with {
        let further = shared.wasm(Some(source)).await?.load()?;
        replayer = replayer.with_component(within_usual_limits(further))?;
    }
    if args.requests_only {
        replayer = replayer.requests_only();
    }
    if let Some(out) = &args.scrub {
        return scrub(shared, &replayer, &args.file, out);
    }
    let run = |path: PathBuf| {
        let file = File::open(&path).map_err(about(path.display()));
        let replayed = file.and_then(|file| replayer.run(BufReader::new(file)));
        (path, replayed)
    };
    let results: Vec<_> = journals(&args.file)?.into_iter().map(run).collect();
    if let Some(path) = &args.junit {
        let cases: Vec<_> = results.iter().map(|(path, replayed)| case(path, replayed)).collect();
        files::write_junit(path, &junit::report("replay", &cases), shared)?;
    }
    let report = Report { shared, args, digest };
    match &results[..] {
        [(_, replayed)] if !args.file.is_dir() => report.show_one(&replayed.clone()?),
        all => report.show_all(all),
    }
    Ok(ExitCode::from(u8::from(!results.iter().all(|(_, replayed)| is_same(replayed)))))
}

/// The file itself, or each `.jsonl` file in a folder and the folders in it.
fn journals(path: &Path) -> Result<Vec<PathBuf>, Error> {
    fn add(folder: &Path, found: &mut Vec<PathBuf>) -> io::Result<()> {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            // A link to a folder is not followed, because it may lead back here.
            if entry.file_type()?.is_dir() {
                add(&entry.path(), found)?;
            } else if entry.path().extension().is_some_and(|it| it.eq_ignore_ascii_case("jsonl")) {
                found.push(entry.path());
            }
        }
        Ok(())
    }
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut found = Vec::new();
    add(path, &mut found).map_err(about(path.display()))?;
    if found.is_empty() {
        let message = format!("{} holds no file that ends in .jsonl", path.display());
        return Err(Error::of(Code::BadJournal, message));
    }
    found.sort();
    Ok(found)
}

fn is_same(replayed: &Replayed) -> bool {
    replayed.as_ref().is_ok_and(|replay| replay.divergence.is_none())
}

fn case(path: &Path, replayed: &Replayed) -> Case {
    let verdict = match replayed.as_ref().map(|replay| &replay.divergence) {
        Ok(None) => Verdict::Passed,
        Ok(Some(divergence)) => Verdict::Failed(divergence.to_string()),
        Err(error) => Verdict::Error(error.to_string()),
    };
    Case { name: path.display().to_string(), verdict }
}

struct Report<'a> {
    shared: &'a Shared,
    args: &'a Replay,
    /// That of the component which replayed.
    digest: String,
}

impl Report<'_> {
    fn show_one(&self, replay: &ekstep_host::Replay) {
        if replay.recorded_with != self.digest {
            let (theirs, ours) = (&replay.recorded_with, &self.digest);
            view::warn(&format!(
                "comparing with another build of the component\nrecorded with {theirs}\nreplayed with {ours}"
            ));
        }
        if self.shared.json {
            view::json(&self.json(replay));
        } else {
            self.show("", replay);
        }
    }

    fn show_all(&self, results: &[(PathBuf, Replayed)]) {
        let passed = results.iter().filter(|(_, replayed)| is_same(replayed)).count();
        if self.shared.json {
            let entry = |(path, replayed): &(PathBuf, Replayed)| {
                let mut entry = match replayed {
                    Ok(replay) => self.json(replay),
                    Err(error) => json!({ "ok": false, "error": error }),
                };
                entry["file"] = path.display().to_string().into();
                entry
            };
            let journals: Value = results.iter().map(entry).collect();
            return view::json(&json!({ "ok": passed == results.len(), "journals": journals }));
        }
        for (path, replayed) in results {
            let name = safe(&format!("{}: ", path.display()));
            match replayed {
                Ok(replay) => self.show(&name, replay),
                Err(error) => view::out(format!("{name}{}", view::safe_lines(&error.message))),
            }
        }
        view::out(format!("\n{passed} of {} replayed.", count(results.len(), "journal")));
    }

    fn json(&self, replay: &ekstep_host::Replay) -> Value {
        let mut result = json!(replay);
        result["ok"] = json!(replay.divergence.is_none());
        result["replayedWith"] = json!(self.digest);
        result
    }

    fn show(&self, name: &str, replay: &ekstep_host::Replay) {
        if self.args.timeline {
            view::timeline::show(&replay.timeline);
        }
        let (steps, operations) =
            (count(replay.steps as usize, "step"), count(replay.timeline.len(), "operation"));
        let same = if self.args.requests_only { "The same requests" } else { "Identical" };
        view::out(match &replay.divergence {
            Some(divergence) => {
                let divergence = view::safe_lines(&divergence.to_string());
                format!("{name}Diverged after {steps}: {divergence}")
            }
            None if replay.cut => {
                format!("{name}{same} up to where the journal was cut: {steps} in {operations}.")
            }
            None => format!("{name}{same}: {steps} in {operations}."),
        });
    }
}

fn scrub(shared: &Shared, replayer: &Replayer, path: &Path, out: &Path) -> Done {
    let (mut journal, limit) = (Vec::new(), LARGEST_TO_SCRUB_MIB << 20);
    let read = File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut journal));
    if read.map_err(about(path.display()))? as u64 > limit {
        let message = format!("--scrub takes a journal of at most {LARGEST_TO_SCRUB_MIB} MiB");
        let hint = "record a smaller run, such as one with --target";
        return Err(Error::of(Code::BadJournal, message).with_hint(hint).into());
    }
    files::require_outside_state(out, shared)?;
    let Scrubbed { journal, replaced, kept, .. } = replayer.scrub(&journal)?;
    files::write_new_private(out, &journal)?;
    if !kept.is_empty() {
        view::warn(&format!("the run depends on these, so they stay: {}", kept.join(", ")));
    }
    if shared.json {
        view::json(&json!({ "ok": true, "replaced": replaced, "kept": kept }));
    } else {
        let replaced = count(replaced, "word");
        view::out(safe(&format!("Wrote {}, with {replaced} replaced.", out.display())));
        view::out(
            "Free text, certificates and compressed data stay, so read it before you share it.",
        );
    }
    SUCCESS
}
