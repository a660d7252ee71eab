//! Whether an object does its job yet, by the conventions that kstatus documents. A Job differs:
//! it counts once it has succeeded, and not once it has started.

use ekstep_resource::call::duration;
use ekstep_resource::error::{Code, Error};
use ekstep_resource::json::{items, members, text};
use serde_json::Value;

use super::{Api, Live};

/// Why an object is not ready.
pub struct Unready {
    pub reason: String,
    /// Whether its controller has given up, so that waiting cannot help.
    pub has_failed: bool,
}

type Readiness = Result<(), Unready>;

impl Live {
    pub fn readiness(&self) -> Readiness {
        let object = Object(self.json());
        if self.is_terminating() {
            return waiting("it is being deleted".into());
        }
        object.require_current(&self.json()["status"])?;
        object.fail_if("Stalled", "True")?;
        object.wait_if("Reconciling", "True")?;
        match self.reference().qualified_kind().as_str() {
            "APIService" => object.require("Available"),
            "CustomResourceDefinition" => object
                .fail_if("NamesAccepted", "False")
                .and_then(|()| object.require("Established")),
            "DaemonSet" => object.daemon_set(),
            "Deployment" => object.deployment(),
            "Job" => object.job(),
            "Pod" => object.pod(),
            "ReplicaSet" | "ReplicationController" => object.replica_set(),
            "StatefulSet" => object.stateful_set(),
            _ if object.condition("Ready").is_some() => object.require("Ready"),
            _ => Ok(()),
        }
    }
}

impl Unready {
    /// The failure of a wait for `live`, with what its pods say.
    pub async fn error(self, api: Api<'_>, live: &Live) -> Error {
        let title = live.reference().title();
        let mut error = if self.has_failed {
            Error::new(Code::Degraded, format!("{title} has failed: {}", self.reason))
                .hint("mend the cause; a Job runs again once it is deleted or its manifest changes")
        } else {
            let waited = duration(api.call.timeout_ms());
            Error::new(
                Code::TimedOut,
                format!("{title} is not ready after {waited}: {}", self.reason),
            )
            .hint("see the object's events for the cause, or raise `timeout`")
        };
        let labels = members(&live.json()["spec"]["selector"]["matchLabels"]);
        let selector: Vec<_> =
            labels.map(|(key, value)| format!("{key}={}", text(value))).collect();
        // The wait has failed whatever the pods say, so a failure to list them must not hide that.
        if let (Some(namespace), false) = (&live.reference().namespace, selector.is_empty())
            && let Ok(pods) = api.pods(namespace, &selector.join(",")).await
            && let Some((pod, trouble)) =
                items(&pods).find_map(|it| Some((it, Object(it).trouble()?)))
        {
            error.message += &format!("\npod {}: {trouble}", text(&pod["metadata"]["name"]));
        }
        error
    }
}

const UNSEEN: &str = "its controller has not seen this version of it yet";

fn waiting(reason: String) -> Readiness {
    Err(Unready { reason, has_failed: false })
}

fn failed(reason: String) -> Readiness {
    Err(Unready { reason, has_failed: true })
}

/// `Available is False (MinimumReplicasUnavailable: Deployment does not have …)`.
fn quote(condition: &Value) -> String {
    let (name, status) = (text(&condition["type"]), text(&condition["status"]));
    match explain(condition) {
        why if why.is_empty() => format!("{name} is {status}"),
        why => format!("{name} is {status} ({why})"),
    }
}

/// The `reason` and the `message` of a condition or of a container's state.
fn explain(state: &Value) -> String {
    let parts = ["reason", "message"].into_iter().map(|key| text(&state[key]));
    let parts: Vec<_> = parts.filter(|part| !part.is_empty()).collect();
    parts.join(": ").chars().take(500).collect()
}

#[derive(Clone, Copy)]
struct Object<'a>(&'a Value);

impl<'a> Object<'a> {
    fn deployment(self) -> Readiness {
        if self
            .condition("Progressing")
            .is_some_and(|it| it["reason"] == "ProgressDeadlineExceeded")
        {
            return self.fail_if("Progressing", "False");
        }
        self.wait_if("ReplicaFailure", "True")?;
        let counts = [("updatedReplicas", "updated"), ("availableReplicas", "available")];
        let counted = self.count(self.replicas(), &counts).and_then(|()| self.without_surplus());
        counted.map_err(|unready| match self.condition_if("Available", "False") {
            Some(it) => Unready { reason: format!("{}; {}", unready.reason, quote(it)), ..unready },
            None => unready,
        })
    }

    fn daemon_set(self) -> Readiness {
        if self.status("observedGeneration").is_none() {
            return waiting(UNSEEN.into());
        }
        let mut counts =
            &[("updatedNumberScheduled", "updated"), ("numberAvailable", "available")][..];
        if self.is_updated_by_hand() {
            counts = &counts[1..];
        }
        self.count(self.status("desiredNumberScheduled").unwrap_or(0), counts)
    }

    fn stateful_set(self) -> Readiness {
        if self.is_updated_by_hand() {
            return Ok(());
        }
        self.count(self.replicas(), &[("readyReplicas", "ready")])?;
        self.without_surplus()?;
        let held_back = self.0["spec"]["updateStrategy"]["rollingUpdate"]["partition"].as_i64();
        let due = self.replicas().saturating_sub(held_back.unwrap_or(0));
        self.count(due, &[("updatedReplicas", "updated")])
    }

    fn replica_set(self) -> Readiness {
        self.wait_if("ReplicaFailure", "True")?;
        self.count(self.replicas(), &[("availableReplicas", "available")])?;
        self.without_surplus()
    }

    fn job(self) -> Readiness {
        self.fail_if("Failed", "True")?;
        if self.condition_if("Complete", "True").is_some() || self.0["spec"]["suspend"] == true {
            return Ok(());
        }
        let [active, failures] = ["active", "failed"].map(|key| self.status(key).unwrap_or(0));
        waiting(format!("it has not completed; pods: {active} active, {failures} failed"))
    }

    fn pod(self) -> Readiness {
        let phase = text(&self.0["status"]["phase"]);
        let reason = || self.trouble().unwrap_or_else(|| format!("its phase is {phase}"));
        match phase {
            "Succeeded" => Ok(()),
            "Failed" => failed(reason()),
            _ if self.condition_if("Ready", "True").is_some() => Ok(()),
            _ => waiting(reason()),
        }
    }

    /// What keeps a pod from being ready, as far as it says.
    fn trouble(self) -> Option<String> {
        let status = &self.0["status"];
        let containers =
            ["initContainerStatuses", "containerStatuses"].map(|key| items(&status[key]));
        let of_a_container = containers.into_iter().flatten().find_map(|container| {
            let (waiting, ended) =
                (&container["state"]["waiting"], &container["state"]["terminated"]);
            let why = match ended["exitCode"].as_i64() {
                Some(code @ 1..) => format!("exit code {code} ({})", explain(ended)),
                _ => Some(explain(waiting)).filter(|why| !why.is_empty())?,
            };
            Some(format!("container {}: {why}", text(&container["name"])))
        });
        let unmet =
            || self.condition_if("PodScheduled", "False").or(self.condition_if("Ready", "False"));
        of_a_container.or_else(|| unmet().filter(|_| status["phase"] != "Succeeded").map(quote))
    }

    fn is_updated_by_hand(self) -> bool {
        self.0["spec"]["updateStrategy"]["type"] == "OnDelete"
    }

    fn replicas(self) -> i64 {
        self.0["spec"]["replicas"].as_i64().unwrap_or(1)
    }

    fn status(self, key: &str) -> Option<i64> {
        self.0["status"][key].as_i64()
    }

    /// Each of `counts` is a member of the status that must reach `due`, with its word.
    fn count(self, due: i64, counts: &[(&str, &str)]) -> Readiness {
        for (key, word) in counts {
            let count = self.status(key).unwrap_or(0);
            if count < due {
                return waiting(format!("{count}/{due} pods are {word}"));
            }
        }
        Ok(())
    }

    fn without_surplus(self) -> Readiness {
        match self.status("replicas").unwrap_or(0).saturating_sub(self.replicas()) {
            surplus @ 1.. => waiting(format!("old pods have yet to end: {surplus}")),
            _ => Ok(()),
        }
    }

    fn condition(self, name: &str) -> Option<&'a Value> {
        items(&self.0["status"]["conditions"]).find(|condition| condition["type"] == name)
    }

    fn condition_if(self, name: &str, status: &str) -> Option<&'a Value> {
        self.condition(name).filter(|condition| condition["status"] == status)
    }

    fn wait_if(self, name: &str, status: &str) -> Readiness {
        self.condition_if(name, status).map_or(Ok(()), |condition| waiting(quote(condition)))
    }

    fn fail_if(self, name: &str, status: &str) -> Readiness {
        self.condition_if(name, status).map_or(Ok(()), |condition| failed(quote(condition)))
    }

    /// A status or a condition may say which version of the object it is about.
    fn require_current(self, report: &Value) -> Readiness {
        let seen = report["observedGeneration"].as_i64();
        let is_stale = seen.is_some() && seen < self.0["metadata"]["generation"].as_i64();
        if is_stale { waiting(UNSEEN.into()) } else { Ok(()) }
    }

    fn require(self, name: &str) -> Readiness {
        let Some(condition) = self.condition(name) else {
            return waiting(format!("it has no {name} condition yet"));
        };
        self.require_current(condition)?;
        if condition["status"] == "True" { Ok(()) } else { waiting(quote(condition)) }
    }
}
