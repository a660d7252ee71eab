use super::*;

fn get(path: usize) -> Request {
    Request { path: path.to_string(), ..Request::default() }
}

fn echo(requests: &[Request]) -> Vec<Reply> {
    let reply = |r: &Request| Response { body: r.path.clone().into(), ..Response::default() };
    requests.iter().map(reply).map(Ok).collect()
}

/// Runs to the end with a clock that never moves. Returns batch sizes, sleeps and the result.
fn run<T>(mut machine: Machine<T>) -> (Vec<usize>, Vec<u64>, T) {
    let (mut batches, mut sleeps, mut replies) = (vec![], vec![], vec![]);
    loop {
        match machine.advance(5, std::mem::take(&mut replies)).unwrap().next {
            Next::Http(requests) => {
                batches.push(requests.len());
                replies = echo(&requests);
            }
            Next::Sleep(duration) => sleeps.push(duration),
            Next::Done(value) => return (batches, sleeps, value),
        }
    }
}

#[test]
fn joined_requests_share_steps_and_keep_their_order() {
    let (batches, _, replies) =
        run(Machine::new(0, |io| async move { join_all((0..100).map(|n| io.send(get(n)))).await }));
    assert_eq!(batches, [64, 36]);
    assert_eq!(replies, echo(&(0..100).map(get).collect::<Vec<_>>()));
}

#[test]
fn joined_sleeps_overlap() {
    let (_, sleeps, _) = run(Machine::new(0, |io| async move {
        join_all([300, 100].map(|duration| io.sleep(duration))).await
    }));
    assert_eq!(sleeps, [100, 200]);
}

#[test]
fn a_failed_join_sends_nothing_for_its_other_branches() {
    let (batches, ..) = run(Machine::new(0, |io| async move {
        let io = &io;
        let branch = |n| async move { if n == 0 { Ok(io.send(get(n)).await) } else { Err(()) } };
        assert!(try_join_all((0..2).map(branch)).await.is_err());
        io.send(get(9)).await
    }));
    assert_eq!(batches, [1]);
}

#[test]
fn polling_spends_exactly_its_budget_in_few_short_pauses() {
    let (_, sleeps, ()) = run(Machine::new(7, |io| async move {
        let mut pace = Pace::polling(&io, 1_200_000);
        while pace.pause().await {}
    }));
    assert_eq!(sleeps.iter().sum::<u64>(), 1_200_000);
    assert!(sleeps.len() < 120 && sleeps.iter().all(|&pause| pause <= 14_000));
}

#[test]
fn backoff_doubles_up_to_a_cap() {
    let (_, sleeps, ()) = run(Machine::new(7, |io| async move {
        let mut pace = Pace::backoff(&io, 10);
        while pace.pause().await {}
    }));
    assert_eq!(sleeps.len(), 10);
    assert!(sleeps[0] <= 500 && sleeps[3] >= 2_000 && (10_000..=20_000).contains(&sleeps[9]));
}

#[test]
fn misuse_is_an_error() {
    let mut machine = Machine::new(0, |io| async move { io.send(get(1)).await });
    machine.advance(0, vec![]).unwrap();
    assert_eq!(machine.advance(0, vec![]), Err(Misuse::ReplyCount { expected: 1, got: 0 }));
    assert_eq!(machine.advance(0, vec![]), Err(Misuse::Finished));
}
