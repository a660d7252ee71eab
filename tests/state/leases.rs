//! The lease on a state in S3, in virtual time against ministack.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use ekstep_host::{Clock, Request, Response, VirtualClock};
use ekstep_state::{Error, LEASE_MS, Phase, Run, State, Store, Waiting};
use futures_util::FutureExt;
use futures_util::future::{join, try_join_all};

use super::{in_virtual_time, lease, save};
use crate::support::bucket::{Bucket, Watch, s3_error, store};
use crate::support::emulator::forward;
use crate::support::*;

const HEAD: &str = "p/shop/dev/state.json";

/// Waits for the lease as the command does, and also gives what it would have printed.
async fn wait(
    store: Arc<dyn Store>,
    clock: &VirtualClock,
    timeout_ms: u64,
) -> (Result<State, Error>, Vec<String>) {
    let told = Mutex::new(Vec::new());
    let on_holder = |locked: &Error| told.lock().unwrap().push(locked.to_string());
    let waiting = Waiting { timeout_ms, timer: &*Watch::new(clock), on_holder: &on_holder };
    let state = State::await_lease(store, &Run::new("apply", "ben"), waiting).await;
    (state, told.into_inner().unwrap())
}

/// A store whose requests go through `twist`, which is also given the means to deliver them.
fn twisted(
    bucket: &Bucket,
    clock: &VirtualClock,
    twist: impl FnMut(&Request, &dyn Fn() -> Response) -> Option<Response> + Send + 'static,
) -> Arc<dyn Store> {
    let (url, twist, slow) = (bucket.url.clone(), Mutex::new(twist), clock.clone());
    store("p", Watch::new(clock), move |request| {
        let (reply, clock) =
            (twist.lock().unwrap()(&request, &|| forward(&url, &request)), slow.clone());
        async move { clock.sleep(30).map(|()| reply).await }.boxed()
    })
}

#[test]
fn a_killed_runs_lease_lapses_and_the_waiter_takes_over_its_record() {
    let bucket = Bucket::start();
    in_virtual_time(async |clock| {
        let killed = lease(&bucket.store("p", clock), "ana").await.unwrap();
        killed.commit(vec![save("A", "1", Phase::Creating)]).await.unwrap();
        drop(killed);
        let began = clock.now_ms();
        let (state, told) = wait(bucket.store("p", clock), clock, 10 * MINUTE).await;
        assert_eq!(clock.now_ms() - began, LEASE_MS);
        assert_eq!(state.unwrap().snapshot().instances("A")[0].phase, Phase::Creating);
        let [told] = told.try_into().unwrap();
        assert_contains(told, &["s3://team/p/shop/dev is locked by ana (apply, since "]);
    });
}

#[test]
fn a_live_holder_keeps_its_lease_through_a_long_wait_for_the_cloud() {
    let bucket = Bucket::start();
    in_virtual_time(async |clock| {
        let holder = lease(&bucket.store("p", clock), "ana").await.unwrap();
        let working = holder.while_leased(clock.sleep(4 * MINUTE));
        let (worked, (waited, _)) =
            join(working, wait(bucket.store("p", clock), clock, 3 * MINUTE)).await;
        assert!(matches!(waited, Err(Error::Locked { .. })));
        assert_eq!((worked, holder.confirm().await), (Ok(()), Ok(())));
    });
}

#[test]
fn a_holder_whose_machine_slept_may_write_nothing_more() {
    let bucket = Bucket::start();
    in_virtual_time(async |clock| {
        let (laptop, url) = (Watch::new(clock), bucket.url.clone());
        let carry = move |request| std::future::ready(Some(forward(&url, &request))).boxed();
        let sleeper = lease(&store("p", laptop.clone(), carry), "ana").await.unwrap();
        let successor = wait(bucket.store("p", clock), clock, MINUTE).await.0.unwrap();
        laptop.suspended_ms.store(LEASE_MS, Ordering::Relaxed);

        assert!(matches!(sleeper.confirm().await, Err(Error::LeaseLost { .. })));
        let late = sleeper.commit(vec![save("A", "1", Phase::Ready)]).await;
        assert!(matches!(late, Err(Error::LeaseLost { .. })), "{late:?}");
        sleeper.close("failed").await.unwrap();
        successor.commit(vec![save("B", "2", Phase::Ready)]).await.unwrap();
        let stored = bucket.store("p", clock).load().await.unwrap();
        assert_eq!(stored.resources.keys().collect::<Vec<_>>(), ["B"]);
    });
}

#[test]
fn unlock_stops_a_live_holder_before_its_next_write() {
    let bucket = Bucket::start();
    in_virtual_time(async |clock| {
        let holder = lease(&bucket.store("p", clock), "ana").await.unwrap();
        let ended = bucket.store("p", clock).unlock().await.unwrap();
        assert_eq!(ended.unwrap().by, "ana");
        assert!(matches!(holder.confirm().await, Err(Error::LeaseLost { .. })));
        assert!(lease(&bucket.store("p", clock), "ben").await.is_ok());
    });
}

#[test]
fn a_lost_reply_or_a_conflict_neither_loses_a_commit_nor_repeats_it() {
    let bucket = Bucket::start();
    in_virtual_time(async |clock| {
        let mut writes = 0;
        let store = twisted(&bucket, clock, move |request, deliver| {
            if request.method != "PUT" || !request.path.ends_with(HEAD) {
                return Some(deliver());
            }
            writes += 1;
            match writes % 3 {
                0 => Some(deliver()).filter(|_| false),
                1 => Some(s3_error(409, "ConditionalRequestConflict")),
                _ => None,
            }
        });
        let state = lease(&store, "ana").await.unwrap();
        for id in ["A", "B"] {
            state.commit(vec![save(id, "1", Phase::Ready)]).await.unwrap();
        }
        let stored = bucket.store("p", clock).load().await.unwrap();
        assert_eq!((stored.version.serial, stored.resources.len()), (2, 2));
    });
}

#[test]
fn the_bytes_that_a_run_writes_grow_in_proportion_to_its_stack() {
    let bucket = Bucket::start();
    let written = |resources: usize| {
        bucket.send("DELETE", HEAD, "");
        let bytes = Arc::new(Mutex::new(0));
        in_virtual_time(async |clock| {
            let bytes = bytes.clone();
            let store = twisted(&bucket, clock, move |request, deliver| {
                *bytes.lock().unwrap() += request.body.len();
                Some(deliver())
            });
            let state = lease(&store, "ana").await.unwrap();
            for wave in (0..resources).step_by(64) {
                let edits = (wave..wave + 64).map(|n| save(&n.to_string(), "1", Phase::Ready));
                try_join_all(edits.map(|edit| state.commit(vec![edit]))).await.unwrap();
            }
            assert!(state.snapshot().version.serial <= resources as u64 / 32, "it did not batch");
            state.close("done").await.unwrap();
        });
        assert_eq!(bucket.keys("p/"), ["p/shop/dev/probe", HEAD]);
        *bytes.lock().unwrap()
    };
    let (small, large) = (written(512), written(2048));
    assert!(large < 5 * small, "{small} bytes, and then {large}");
}

#[test]
fn a_server_that_ignores_either_condition_is_refused() {
    let bucket = Bucket::start();
    for ignored in ["If-Match", "If-None-Match"] {
        in_virtual_time(async |clock| {
            let url = bucket.url.clone();
            let store = twisted(&bucket, clock, move |request, _| {
                let mut request = request.clone();
                request.headers.retain(|(name, _)| !name.eq_ignore_ascii_case(ignored));
                Some(forward(&url, &request))
            });
            let error = lease(&store, "ana").await.err().unwrap();
            assert_contains(error, &[&format!("its server ignores {ignored}")]);
        });
    }
    assert_eq!(bucket.keys("p/"), ["p/shop/dev/probe"]);
}

#[test]
fn only_a_missing_key_is_an_empty_state() {
    let bucket = Bucket::start();
    in_virtual_time(async |clock| {
        let page = Response { status: 404, headers: Vec::new(), body: "<p>Not here</p>".into() };
        for reply in [page, s3_error(404, "NoSuchBucket"), s3_error(403, "AccessDenied")] {
            let loaded = twisted(&bucket, clock, move |_, _| Some(reply.clone())).load().await;
            assert!(matches!(loaded, Err(Error::Unusable { .. })), "{loaded:?}");
        }
        let lacking = json!({ "format": 1, "nonce": "n", "serial": 1, "parts": [{ "id": "a", "count": 1 }], "edits": [] });
        let cases = [
            (String::new(), "is damaged"),
            (json!({ "format": 1 }).to_string(), "is damaged"),
            (lacking.to_string(), "a part that state.json names is missing"),
            (json!({ "format": 2 }).to_string(), "has format 2, and this ekstep reads 1"),
        ];
        for (body, problem) in cases {
            bucket.send("PUT", HEAD, &body);
            assert_contains(bucket.store("p", clock).load().await.unwrap_err(), &[problem]);
            assert_contains(
                lease(&bucket.store("p", clock), "ana").await.err().unwrap(),
                &[problem],
            );
        }
    });
}
