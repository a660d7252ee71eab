//! Running branches side by side.

use std::convert::Infallible;
use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;

/// How many branches run at once. Every step polls them all, so this bounds the cost of a step.
const WIDTH: usize = 64;

/// Runs every branch and returns their results in order.
pub async fn join_all<T>(branches: impl IntoIterator<Item = impl Future<Output = T>>) -> Vec<T> {
    let branches = branches.into_iter().map(|branch| async { Ok::<_, Infallible>(branch.await) });
    let Ok(results) = try_join_all(branches).await;
    results
}

/// Like [`join_all`], but the first error drops the other branches.
pub async fn try_join_all<T, E>(
    branches: impl IntoIterator<Item = impl Future<Output = Result<T, E>>>,
) -> Result<Vec<T>, E> {
    let mut waiting = branches.into_iter().fuse();
    let mut running = Vec::new();
    let mut results: Vec<Option<T>> = Vec::new();
    poll_fn(|context| {
        let mut position = 0;
        loop {
            if position == running.len() {
                let Some(branch) = (running.len() < WIDTH).then(|| waiting.next()).flatten() else {
                    return if running.is_empty() { Poll::Ready(Ok(())) } else { Poll::Pending };
                };
                running.push((results.len(), Box::pin(branch)));
                results.push(None);
            }
            let (index, branch) = &mut running[position];
            match branch.as_mut().poll(context)? {
                Poll::Pending => position += 1,
                Poll::Ready(value) => {
                    results[*index] = Some(value);
                    drop(running.remove(position));
                }
            }
        }
    })
    .await?;
    Ok(results.into_iter().flatten().collect())
}

/// Runs `work` to its end, and `companion` beside it for at most that long.
pub async fn alongside<T>(work: impl Future<Output = T>, companion: impl Future<Output = ()>) -> T {
    let (mut work, mut companion) = (pin!(work), pin!(Some(companion)));
    poll_fn(|context| {
        let poll = work.as_mut().poll(context);
        if poll.is_pending()
            && companion.as_mut().as_pin_mut().is_some_and(|it| it.poll(context).is_ready())
        {
            companion.set(None);
        }
        poll
    })
    .await
}
