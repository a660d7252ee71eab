//! The GitHub Actions example. Its scripts run as written, each job on a runner of its own, against
//! ministack's S3 and the simulator. GitHub's own actions and its `gh` command are played here.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use ekstep_sim::Cloud;

use crate::support::binary::{EKSTEP, Ran, User};
use crate::support::bucket::Bucket;
use crate::support::served::Served;
use crate::support::*;

const EXAMPLE: &str = "examples/github/ekstep.yml";

struct Repository {
    user: User,
    workflow: Value,
}

impl Repository {
    /// Publishes an archive in the layout of `./x dist`, which holds a link to the binary.
    fn new(mut user: User) -> Self {
        for folder in ["ekstep-0/bin", "github", "artifacts"] {
            fs::create_dir_all(user.path(folder)).unwrap();
        }
        symlink(EKSTEP, user.path("ekstep-0/bin/ekstep")).unwrap();
        symlink(root().join("tests/teams/gh.sh"), user.path("github/gh")).unwrap();
        let pack = "tar czf archive.tar.gz ekstep-0 && sha256sum archive.tar.gz";
        let sum = Ran::of(user.program("/bin/bash").args(["-c", pack])).out;
        let url = format!("file://{}", user.path("archive.tar.gz").display());
        user.set("EKSTEP_SHA256", &sum[..64]);
        user.set("EKSTEP_URL", &url);
        user.set("GH_REPO", "acme/shop");
        user.set("GITHUB_WORKFLOW", "ekstep");
        user.set("GITHUB_SHA", "merged");
        user.set("NUMBER", "7");
        let path = root().join(EXAMPLE);
        let workflow = moto::boto(&user, &format!("__import__('yaml').safe_load(open({path:?}))"));
        user.set("STAGE", workflow["env"]["STAGE"].as_str().unwrap());
        Repository { user, workflow }
    }

    /// Runs the job for an event, and gives what its first failing step printed.
    fn on(&self, event: &str) -> Result<(), String> {
        let mut jobs = self.workflow["jobs"].as_object().unwrap().values();
        let job = jobs.find(|job| job["if"] == format!("github.event_name == '{event}'")).unwrap();
        let runner = tempfile::TempDir::new().unwrap();
        for folder in ["work", "temp"] {
            fs::create_dir(runner.path().join(folder)).unwrap();
        }
        job["steps"].as_array().unwrap().iter().try_for_each(|step| self.step(step, runner.path()))
    }

    fn step(&self, step: &Value, runner: &Path) -> Result<(), String> {
        let work = runner.join("work");
        if let Some(action) = step["uses"].as_str() {
            self.play(action, &step["with"], &work);
            return Ok(());
        }
        let added = fs::read_to_string(runner.join("path")).unwrap_or_default().replace('\n', ":");
        let mut shell = self.user.program("/bin/bash");
        shell.args(["-eo", "pipefail", "-c", step["run"].as_str().unwrap()]).current_dir(work);
        shell.env("PATH", format!("{added}{}:/usr/bin:/bin", self.user.path("github").display()));
        shell.env("GITHUB_PATH", runner.join("path")).env("RUNNER_TEMP", runner.join("temp"));
        let ran = Ran::of(shell.env("GITHUB_STEP_SUMMARY", self.user.path("summary.md")));
        if ran.code == 0 { Ok(()) } else { Err(ran.out + &ran.err) }
    }

    fn play(&self, action: &str, inputs: &Value, work: &Path) {
        match action.split('@').next().unwrap() {
            "actions/checkout" => {
                fs::copy(self.user.path("s.yaml"), work.join("ekstep.yaml")).unwrap();
            }
            "actions/upload-artifact" => {
                let [name, path] = ["name", "path"].map(|key| inputs[key].as_str().unwrap());
                let folder = self.user.path("artifacts").join(name);
                fs::create_dir_all(&folder).unwrap();
                fs::copy(work.join(path), folder.join(path)).unwrap();
            }
            other => assert_eq!(other, "aws-actions/configure-aws-credentials"),
        }
    }
}

#[test]
fn a_pull_request_is_planned_its_merge_is_applied_and_drift_is_found_at_night() {
    let header = json!({ "state": "s3://team/ekstep", "stages": { "prod": {} } });
    let mut user = User::with(&with(only(entry(json!({}))), header));
    let (cloud, bucket) = (Served::start(&mut user, 1.0), Bucket::start());
    bucket.serve(&mut user);
    let mut repository = Repository::new(user);
    let ours = || {
        let all = cloud.with(Cloud::access_entries);
        all.into_iter().find(|it| it["tags"]["ekstep::stage"] == "prod")
    };

    repository.on("pull_request").unwrap();
    assert_contains(repository.user.read("comment.md"), &["stage `prod`", "1 to create"]);
    assert_eq!((ours(), bucket.keys("ekstep")), (None, vec![]));

    repository.on("push").unwrap();
    repository.on("schedule").unwrap();
    let arn = ours().unwrap()["accessEntryArn"].take();
    assert!(cloud.with(|cloud, _| cloud.force_tag(arn.as_str().unwrap(), "cost", Some("42"))));
    repository.on("schedule").unwrap_err();
    assert_contains(repository.user.read("summary.md"), &["tags.cost"]);

    assert_contains(repository.on("push").unwrap_err(), &["the state has changed"]);
    repository.user.set("GITHUB_SHA", "pushed-directly");
    assert_contains(repository.on("push").unwrap_err(), &["came from no pull request"]);
    repository.user.set("EKSTEP_SHA256", &"0".repeat(64));
    assert_contains(repository.on("pull_request").unwrap_err(), &["did NOT match"]);
}

#[test]
fn actionlint_finds_nothing_in_it() {
    let Some(actionlint) = tool("teams/bin/actionlint") else { return };
    let ran = Ran::of(User::new().program(actionlint).arg(root().join(EXAMPLE)));
    assert_eq!((ran.code, ran.out.as_str()), (0, ""), "{}", ran.err);
}
