//! Running the real `ekstep` binary in a folder of its own, where it can reach only loopback.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use serde_json::Value;
use tempfile::TempDir;

pub const EKSTEP: &str = env!("CARGO_BIN_EXE_ekstep");

pub struct User {
    folder: TempDir,
    pub env: Vec<(&'static str, String)>,
    /// The binary that `command` runs, and the arguments that it always gets.
    ekstep: (PathBuf, Vec<String>),
}

#[derive(Debug, serde::Deserialize)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

/// A process that ends with the test.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Running {
    /// Discards the rest of its standard error, so that a chatty server never stalls on a full pipe.
    pub fn ignore_log(&mut self) {
        let mut log = self.0.stderr.take().unwrap();
        std::thread::spawn(move || std::io::copy(&mut log, &mut std::io::sink()));
    }

    /// Reads its standard error until a line holds `text`, and returns that line.
    pub fn await_line(&mut self, text: &str) -> String {
        let mut lines = BufReader::new(self.0.stderr.as_mut().unwrap()).lines().map(Result::unwrap);
        lines
            .find(|line| line.contains(text))
            .unwrap_or_else(|| panic!("it ended without saying `{text}`"))
    }
}

impl User {
    pub fn new() -> Self {
        let env = [
            ("AWS_ACCESS_KEY_ID", "dummy-key"),
            ("AWS_SECRET_ACCESS_KEY", "dummy-secret"),
            ("AWS_REGION", "us-east-1"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("AWS_ENDPOINT_URL", "http://127.0.0.1:9"),
        ];
        User {
            folder: TempDir::new().unwrap(),
            env: env.map(|(name, value)| (name, value.into())).into(),
            ekstep: (EKSTEP.into(), Vec::new()),
        }
    }

    /// A user whose `s.yaml` holds `stack`.
    pub fn with(stack: &Value) -> Self {
        let user = User::new();
        user.write("s.yaml", format!("{stack:#}"));
        user
    }

    /// A user whose `s.yaml` is one of the examples.
    pub fn with_example(name: &str) -> Self {
        let user = User::new();
        user.write("s.yaml", std::fs::read(super::root().join("examples").join(name)).unwrap());
        user
    }

    pub fn set(&mut self, name: &'static str, value: &str) {
        self.env.retain(|(other, _)| *other != name);
        self.env.push((name, value.into()));
    }

    /// Makes every later command run `binary`, with `flags` at its end.
    pub fn switch_to(&mut self, binary: impl Into<PathBuf>, flags: &str) {
        self.ekstep = (binary.into(), flags.split_whitespace().map(String::from).collect());
    }

    pub fn endpoint(&self) -> &str {
        &self.env.iter().find(|(name, _)| *name == "AWS_ENDPOINT_URL").unwrap().1
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Any program, with this user's folder and nothing but this user's environment.
    pub fn program(&self, program: impl AsRef<Path>) -> Command {
        // With an empty cache, each of the first tests would compile the component for itself.
        LazyLock::force(&super::world::COMPONENT);
        let mut command = Command::new(program.as_ref());
        command.current_dir(&self.folder).env_clear().envs(self.env.clone());
        command.env("HOME", self.folder.path()).env("EKSTEP_CACHE_DIR", super::cache());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// `line` is split at spaces.
    pub fn command(&self, line: &str) -> Command {
        let (binary, flags) = &self.ekstep;
        let mut command = self.program(binary);
        command.args(line.split(' ')).args(flags);
        command
    }

    pub fn start(&self, line: &str) -> Running {
        Running(self.command(line).spawn().unwrap())
    }

    pub fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line))
    }

    /// The standard output of a run that must succeed.
    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        let ran = self.run(line);
        assert_eq!(ran.code, 0, "{}{}", ran.out, ran.err);
        ran.out
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{line} --json"))).unwrap()
    }

    /// The standard error of a run that must fail.
    #[track_caller]
    pub fn fails(&self, line: &str) -> String {
        let ran = self.run(line);
        assert_eq!(ran.code, 1, "{}{}", ran.out, ran.err);
        ran.err
    }

    /// Starts `ekstep sim` and points this user at it.
    pub fn serve_simulator(&mut self, time_scale: u32) -> Running {
        let mut server = self.start(&format!("sim --listen 127.0.0.1:0 --time-scale {time_scale}"));
        let url =
            BufReader::new(server.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        self.set("AWS_ENDPOINT_URL", &url);
        server
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran {
            code: output.status.code().unwrap(),
            out: text(output.stdout),
            err: text(output.stderr),
        }
    }
}
