//! A cloud kept in a folder: a snapshot, and a log of the writes that came after it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::cloud::Cloud;
use crate::message::{Request, Response};
use crate::settings::Settings;

/// Raise this whenever the serialised form of [`Cloud`] changes incompatibly.
const FORMAT: u32 = 1;
const SNAPSHOT: &str = "cloud.json";
const SNAPSHOT_DRAFT: &str = "cloud.json.new";
const LOG: &str = "writes.jsonl";

#[derive(Serialize, Deserialize)]
struct Snapshot<C> {
    format: u32,
    /// How many writes the cloud includes. A kill may leave some of them in the log too.
    writes: u64,
    cloud: C,
}

/// An accepted write. Only the headers that say what it means are kept: others may hold credentials.
#[derive(Serialize, Deserialize)]
struct Entry {
    number: u64,
    now: u64,
    /// 0.1.0 logged only the writes of EKS, and named no service.
    service: Option<String>,
    #[serde(default)]
    headers: Vec<(String, String)>,
    method: String,
    path: String,
    body: String,
}

/// A [`Cloud`] that outlives its process, even one killed at any moment.
///
/// A write is on disk before it is answered, and no file exists before the first one. The folder
/// is not locked: it is for one process at a time.
#[derive(Debug)]
pub struct Stored {
    dir: PathBuf,
    cloud: Cloud,
    writes: u64,
    /// Open only while the snapshot and the log together reproduce `cloud`. Otherwise the next
    /// write takes a snapshot, so nothing is ever appended after a cut line or other settings.
    log: Option<File>,
    /// Whether the snapshot lacks anything, be it only the time.
    unsaved: bool,
}

impl Stored {
    /// Loads the cloud in `dir`, or starts a new one. `settings` replace the stored ones.
    pub fn open(dir: &Path, settings: Settings) -> io::Result<Stored> {
        let cloud = Cloud::new(settings.clone());
        let mut stored = Stored { dir: dir.into(), cloud, writes: 0, log: None, unsaved: false };
        if let Some(bytes) = read(&dir.join(SNAPSHOT))? {
            stored.load(&bytes)?;
            stored.replay(&read(&dir.join(LOG))?.unwrap_or_default())?;
            *stored.cloud.settings_mut() = settings;
        }
        Ok(stored)
    }

    /// The latest time the cloud has seen, in epoch milliseconds; 0 for a new one.
    pub fn time(&self) -> u64 {
        self.cloud.world.now
    }

    /// The cloud itself. What is done to it reaches the disk with the next write, or the next
    /// [`save`](Stored::save) of a cloud that has had one.
    pub fn cloud_mut(&mut self) -> &mut Cloud {
        self.log = None;
        self.unsaved = true;
        &mut self.cloud
    }

    /// Answers as [`Cloud::handle`] does, and records the request if it changed anything.
    pub fn handle(&mut self, now: u64, request: &Request) -> io::Result<Response> {
        let timers = self.cloud.world.timer_count();
        let time = self.time();
        let response = self.cloud.handle(now, request);
        // Work that a client has seen finish must not be running again on its next start, and
        // the time that a client has waited must count then too.
        self.unsaved |= self.cloud.world.timer_count() != timers || self.time() != time;
        if response.status == 200 && Cloud::is_write(request) {
            self.record(request)?;
        }
        Ok(response)
    }

    /// Folds the log into the snapshot, atomically. Does nothing if nothing has changed, or if the
    /// cloud has never had a write.
    pub fn save(&mut self) -> io::Result<()> {
        if self.unsaved && self.writes > 0 { self.snapshot() } else { Ok(()) }
    }

    fn record(&mut self, request: &Request) -> io::Result<()> {
        self.writes += 1;
        self.unsaved = true;
        let Some(mut log) = self.log.take() else { return self.snapshot() };
        let header = |name: &str| Some((name.to_owned(), request.header(name)?.to_owned()));
        let mut line = serde_json::to_vec(&Entry {
            number: self.writes,
            now: self.time(),
            service: Some(request.service.clone()),
            headers: Vec::from_iter(
                ["content-type", "x-amz-target"].into_iter().filter_map(header),
            ),
            method: request.method.clone(),
            path: request.path.clone(),
            body: String::from_utf8_lossy(&request.body).into_owned(),
        })?;
        line.push(b'\n');
        log.write_all(&line)?;
        self.log = Some(log);
        Ok(())
    }

    fn snapshot(&mut self) -> io::Result<()> {
        self.log = None;
        fs::create_dir_all(&self.dir)?;
        let snapshot = Snapshot { format: FORMAT, writes: self.writes, cloud: &self.cloud };
        let mut draft = File::create(self.dir.join(SNAPSHOT_DRAFT))?;
        draft.write_all(&serde_json::to_vec(&snapshot)?)?;
        draft.sync_all()?;
        // A log without a snapshot belongs to a cloud that someone removed.
        if !self.dir.join(SNAPSHOT).try_exists()? {
            File::create(self.dir.join(LOG))?;
        }
        fs::rename(self.dir.join(SNAPSHOT_DRAFT), self.dir.join(SNAPSHOT))?;
        self.log = Some(File::create(self.dir.join(LOG))?);
        self.unsaved = false;
        Ok(())
    }

    fn load(&mut self, bytes: &[u8]) -> io::Result<()> {
        let damaged = |error| self.unusable(SNAPSHOT, &format!("is damaged ({error})"));
        let Snapshot::<IgnoredAny> { format, .. } =
            serde_json::from_slice(bytes).map_err(damaged)?;
        if format != FORMAT {
            return Err(self.unusable(SNAPSHOT, &format!("has format {format}, not {FORMAT}")));
        }
        let Snapshot { writes, cloud, .. } = serde_json::from_slice(bytes).map_err(damaged)?;
        (self.writes, self.cloud) = (writes, cloud);
        // A cloud of 0.1.0 lacks what its clusters and templates are in the other services.
        self.cloud.world.register_templates();
        self.cloud.eks.register(&mut self.cloud.world);
        Ok(())
    }

    fn replay(&mut self, log: &[u8]) -> io::Result<()> {
        // A line without its newline was cut short, so its write was never answered.
        let lines = log.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n"));
        for line in lines {
            let Entry { number, now, service, headers, method, path, body } =
                serde_json::from_slice(line)
                    .map_err(|error| self.unusable(LOG, &format!("is damaged ({error})")))?;
            if number <= self.writes {
                continue;
            }
            self.cloud.world.replays_first_release = service.is_none();
            let service = service.unwrap_or("eks".into());
            let request = Request { service, method, path, headers, body: body.into() };
            if number - 1 != self.writes || self.cloud.handle(now, &request).status != 200 {
                return Err(self.unusable(LOG, &format!("does not replay at write {number}")));
            }
            self.writes = number;
            self.unsaved = true;
        }
        self.cloud.world.replays_first_release = false;
        Ok(())
    }

    fn unusable(&self, file: &str, problem: &str) -> io::Error {
        let message = format!(
            "{} {problem}; remove its folder to start a new simulated cloud",
            self.dir.join(file).display()
        );
        io::Error::new(io::ErrorKind::InvalidData, message)
    }
}

fn read(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Ok(bytes) => Ok(Some(bytes)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(io::Error::new(error.kind(), format!("{}: {error}", path.display()))),
    }
}
