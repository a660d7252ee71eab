//! What is particular to a state in Kubernetes.

use ekstep_state::{Edit, Error, Phase, Run, State, Term};

use super::stores::in_kubernetes;
use super::{lease, save};
use crate::support::apiserver::ApiServer;
use crate::support::{assert_contains, json};

/// One edit of three megabytes, which compression cannot fit into a Secret.
fn large_edit(seed: u64) -> Edit {
    let mut random = fastrand::Rng::with_seed(seed);
    let noise: String = std::iter::repeat_with(|| random.alphanumeric()).take(3 << 20).collect();
    Edit::Outputs(json!({ "noise": noise }).as_object().unwrap().clone())
}

fn secrets(server: &ApiServer, role: &str) -> Vec<String> {
    let listed = server.kubectl(&format!("get secrets -l ekstep.dev/role={role} -o name"));
    listed.lines().map(String::from).collect()
}

#[test]
fn a_state_larger_than_a_secret_is_whole_and_a_killed_run_leaves_no_litter_for_long() {
    in_kubernetes(async |server, one, other| {
        let term = |number| Some(Term { election: "a".into(), number });
        let run = |number| Run { term: term(number), ..Run::new("operator", "shop") };
        let killed = State::lease(one, &run(1)).await.unwrap();
        killed.commit(vec![large_edit(1)]).await.unwrap();
        killed.commit(vec![large_edit(2)]).await.unwrap();
        assert!(other.load().await.unwrap() == *killed.snapshot());
        let during = secrets(server, "chunk").len();

        let next = State::lease(other.clone(), &run(2)).await.unwrap();
        next.close("done").await.unwrap();
        assert!(other.load().await.unwrap() == *killed.snapshot());
        let at_rest = secrets(server, "chunk").len();
        assert!((2..=4).contains(&at_rest) && during >= 3 * at_rest, "{during}, {at_rest}");
        assert_eq!(secrets(server, "part"), [""; 0]);
    });
}

#[test]
fn a_state_whose_secret_was_edited_is_damaged_and_not_empty() {
    in_kubernetes(async |server, one, other| {
        let state = lease(&one, "ana").await.unwrap();
        state.commit(vec![save("A", "1", Phase::Ready)]).await.unwrap();
        let head = &secrets(server, "head")[0];
        server.kubectl(&format!(r#"patch {head} -p {{"data":{{"json.gz":"AAAA"}}}}"#));
        let error = other.load().await.unwrap_err();
        assert!(matches!(error, Error::Damaged { .. }), "{error}");
        assert_contains(error, &["kubernetes://default", head.trim_start_matches("secret/")]);
    });
}

#[test]
fn only_a_state_that_is_empty_and_free_is_removed() {
    in_kubernetes(async |server, one, other| {
        let forget = Edit::Forget { id: "A".into(), instance_id: "1".into() };
        for (edit, left) in [(save("A", "1", Phase::Ready), 1), (forget, 0)] {
            let state = lease(&one, "ana").await.unwrap();
            state.commit(vec![edit]).await.unwrap();
            other.remove_if_empty().await.unwrap();
            assert_eq!(secrets(server, "head").len(), 1);
            state.close("done").await.unwrap();
            other.remove_if_empty().await.unwrap();
            assert_eq!(secrets(server, "head").len(), left);
        }
    });
}
