//! Faults between us and the cloud.

use ekstep_host::{Response, TransportError};

use crate::support::*;

fn raw(status: u16, body: &str) -> Twist {
    Twist::Answer(Ok(Response { status, headers: vec![], body: body.into() }))
}

#[test]
fn passing_faults_are_retried_with_the_same_token() {
    let faults: [fn() -> Twist; 8] = [
        || aws_error(429, "TooManyRequestsException", "slow down"),
        || aws_error(400, "ThrottlingException:http://internal", "slow down"),
        || aws_error(503, "ServiceUnavailableException", "later"),
        || aws_error(403, "ExpiredTokenException", "expired"),
        || raw(502, "<html>Bad Gateway</html>"),
        || Twist::Answer(Err(TransportError::NotSent("refused".into()))),
        || Twist::LoseReply,
        || Twist::Edit(|reply| reply.body.truncate(40)),
    ];
    for fault in faults {
        let world = World::new();
        world.twist("CreateNodegroup", 3, fault);
        world.apply(&workers(json!({})));
        let creates: Vec<_> = world.calls().into_iter().filter(|call| call.is_write()).collect();
        assert!(creates.len() == 4 && creates.iter().all(|call| call.body == creates[0].body));
        assert_eq!(world.groups().len(), 1);
    }
}

#[test]
fn lasting_faults_end_with_the_clouds_words() {
    let faults = [
        (500, "ServerException", "unavailable", 9),
        (429, "ThrottlingException", "throttled", 25),
        (403, "ExpiredTokenException", "credentials", 4),
        (403, "AccessDeniedException", "access-denied", 1),
        (400, "ResourceLimitExceededException", "quota", 1),
        (400, "InvalidParameterException", "rejected", 1),
    ];
    for (status, name, code, tries) in faults {
        let world = World::new();
        world.twist("CreateNodegroup", usize::MAX, move || aws_error(status, name, "because"));
        let error = world.failure(&workers(json!({})), Goal::Apply);
        assert_eq!(
            (&*error.code, world.calls().iter().filter(|call| call.is_write()).count()),
            (code, tries)
        );
        assert!(error.details["requestId"] == "req-1" && error.hint().is_some());
        assert_contains(error, &["CreateNodegroup", name, "because"]);
    }
}

#[test]
fn a_new_role_is_given_two_minutes() {
    for resource in [group(json!({})), profile(json!({}))] {
        let world = World::new();
        world.cloud().new_role(ROLE, world.now() + 200_000);
        assert_eq!(world.failure(&only(resource.clone()), Goal::Apply).code, "rejected");
        world.apply(&only(resource));
        assert!(world.calls().iter().any(|call| call.is_write() && !call.accepted()));
    }
}

#[test]
fn an_outage_in_the_middle_of_a_wait_only_costs_time() {
    let world = World::new();
    let outage = world.now() + 30_000..world.now() + 10 * MINUTE;
    world.intercept(
        move |call, _| if outage.contains(&call.at) { raw(503, "") } else { Twist::Pass },
    );
    world.apply(&workers(json!({})));
    assert_eq!(world.writes(), ["CreateNodegroup"]);
}

#[test]
fn a_bad_reply_is_never_taken_for_absence() {
    let world = World::with(&workers(json!({})));
    for (status, body) in [
        (200, "{}"),
        (200, r#"{"nodegroup":{"nodegroupName":"w"}}"#),
        (404, "<html>no</html>"),
        (200, ""),
    ] {
        world.twist("DescribeNodegroup", usize::MAX, move || raw(status, body));
        assert_eq!(world.refusal(&workers(json!({})), Goal::Apply).code, "unavailable");
    }
}

#[test]
fn one_stale_not_found_orphans_nothing() {
    let world = World::with(&workers(json!({})));
    world.twist("DescribeNodegroup", 1, || aws_error(404, "ResourceNotFoundException", "no"));
    world.destroy(&workers(json!({})));
    assert!(world.groups().is_empty());
}

#[test]
fn a_fleet_backs_off_together_when_throttled() {
    let world = World::new();
    world.cloud().settings_mut().quotas.set("nodegroups-per-cluster", 200).unwrap();
    let (mut tokens, mut filled_at) = (10.0, 0);
    world.intercept(move |call, _| {
        tokens = f64::min(
            10.0,
            tokens + (call.at - std::mem::replace(&mut filled_at, call.at)) as f64 / 100.0,
        );
        if tokens < 1.0 {
            return aws_error(429, "TooManyRequestsException", "Rate exceeded");
        }
        tokens -= 1.0;
        Twist::Pass
    });
    world.apply(&stack((0..200).map(|n| (format!("G{n}"), group(json!({})))).collect()));
    let calls = world.calls();
    let throttled = calls.iter().filter(|call| call.answer.is_none()).count();
    assert!(throttled > 0 && throttled * 10 < calls.len(), "{throttled} of {}", calls.len());
}

#[test]
fn retries_end_with_the_timeout_and_are_reported_meanwhile() {
    let faults: [fn() -> Twist; 3] = [
        || Twist::Answer(Err(TransportError::NoReply("silence".into()))),
        || aws_error(503, "ServiceUnavailableException", "later"),
        || aws_error(429, "ThrottlingException", "slow down"),
    ];
    for (fault, code) in faults.into_iter().zip(["unavailable", "unavailable", "throttled"]) {
        let world = World::new();
        world.twist("DescribeNodegroup", usize::MAX, fault);
        let started = world.now();
        let input = json!({ "options": { "timeoutMs": 10_000 } });
        assert_eq!(world.reconcile(&group(json!({})), input).unwrap_err().code, code);
        assert_eq!(world.now() - started, 10_000);
        assert_contains(&world.notes.borrow()[0], &["retrying: DescribeNodegroup"]);
    }
}

#[test]
fn the_wait_for_a_new_role_ends_with_the_timeout() {
    let world = World::new();
    let started = world.now();
    world.cloud().new_role(ROLE, started + MINUTE);
    let input = json!({ "options": { "timeoutMs": 10_000 } });
    assert_eq!(world.reconcile(&group(json!({})), input).unwrap_err().code, "rejected");
    assert_eq!(world.now() - started, 10_000);
}

#[test]
fn once_a_retry_succeeds_the_work_is_reported_again() {
    let world = World::new();
    let outage = world.now() + 30_000..world.now() + 50_000;
    world.intercept(
        move |call, _| if outage.contains(&call.at) { raw(503, "") } else { Twist::Pass },
    );
    world.reconcile(&group(json!({})), json!({})).unwrap();
    let notes = world.notes.borrow();
    let first_words: Vec<_> = notes.iter().filter_map(|note| note.split(' ').next()).collect();
    assert_eq!(first_words, ["creating", "retrying:", "creating"]);
}

#[test]
fn a_host_that_shares_anothers_rate_limits_slows_down_when_that_one_is_throttled() {
    let last_of_twenty_reads_ms = |is_shared: bool| {
        let world = World::new();
        let mut other = world.host.joined_to(world.wire.clone(), world.wire.clone());
        if is_shared {
            other = other.with_rate_limits_of(&world.host);
        }
        let input = json!({ "props": group(json!({ "nodegroupName": "a" }))["props"] });
        let mut is_first = true;
        world.intercept(move |_, _| match std::mem::take(&mut is_first) {
            true => aws_error(429, "TooManyRequestsException", "Rate exceeded"),
            false => Twist::Pass,
        });
        world.run(Verb::Read, NODEGROUP, input.clone()).unwrap();
        let (began, subject) = (world.now(), world::subject(NODEGROUP));
        let reads = (0..20).map(|_| other.run(Verb::Read, &subject, input.clone(), drop));
        world.drive(futures_util::future::try_join_all(reads)).unwrap().unwrap();
        world.now() - began
    };
    assert!(last_of_twenty_reads_ms(true) >= last_of_twenty_reads_ms(false) + 2_000);
}
