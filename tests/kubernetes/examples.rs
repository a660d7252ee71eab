//! The example of each Kubernetes kind, through the binary.

use super::reconcilers::daemon_set;
use crate::scenarios::kind_examples::{example, kinds};
use crate::support::apiserver::ApiServer;

#[test]
fn the_example_of_each_kind_applies_converges_and_is_destroyed() {
    let Some(mut server) = ApiServer::start(None) else { return };
    server.user.set("DB_PASSWORD", "dummy-password");
    // An EKS cluster comes with these two.
    for name in ["aws-node", "kube-proxy"] {
        server.put(daemon_set(name));
    }
    for kind in kinds().iter().filter(|kind| kind.starts_with("Kubernetes.")) {
        server.user.write("s.yaml", example(kind).replace("eks: demo", "context: test"));
        server.user.ok("apply -f s.yaml --yes --time-scale 10");
        server.user.ok("plan -f s.yaml --detailed-exitcode");
        server.destroy();
    }
}
