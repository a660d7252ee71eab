//! A list of pods without their containers. Those are other people's, and may have passwords in
//! their environment or their arguments.

use serde_json::Value;

use crate::{Request, Response};

/// By JSON Pointer into a pod, the members that hold its containers or a copy of them.
const WITHHELD: [(&str, &str); 5] = [
    ("/spec", "containers"),
    ("/spec", "ephemeralContainers"),
    ("/spec", "initContainers"),
    ("/metadata", "managedFields"),
    ("/metadata/annotations", "kubectl.kubernetes.io/last-applied-configuration"),
];

impl Response {
    /// If this answers a request for a list of pods, takes their containers out.
    pub(crate) fn withhold_containers(&mut self, request: &Request) {
        let is_about_pods = request.route().is_some_and(|it| it.resource == Some("pods"));
        let list = is_about_pods.then(|| serde_json::from_slice::<Value>(&self.body).ok());
        let Some(mut list) = list.flatten().filter(|it| it["items"].is_array()) else { return };
        for pod in list["items"].as_array_mut().into_iter().flatten() {
            for (parent, name) in WITHHELD {
                if let Some(Value::Object(members)) = pod.pointer_mut(parent) {
                    members.remove(name);
                }
            }
        }
        self.body = list.to_string().into_bytes();
    }
}
