//! Ordinary tests with one more line, which makes awaits with no I/O boundaries.

use halfdone::traced;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{mpsc, oneshot, Mutex, Notify, Semaphore};
use tokio::task::yield_now;
use tokio::time::{sleep, timeout};

const MOMENT: Duration = Duration::from_millis(50);
const PATIENCE: Duration = Duration::from_secs(5);

/// Aborts a worker that moves money, and counts the money.
async fn abort_transfers(is_fixed: bool) {
    let accounts = Arc::new(Mutex::new([100, 0]));
    let shared = accounts.clone();
    let worker = tokio::spawn(async move {
        let mut accounts = shared.lock().await;
        if is_fixed {
            yield_now().await;
        }
        accounts[0] -= 10;
        if !is_fixed {
            yield_now().await;
        }
        accounts[1] += 10;
        drop(accounts);
        sleep(PATIENCE).await;
    });
    sleep(MOMENT).await;
    worker.abort();
    assert_eq!(accounts.lock().await.iter().sum::<i32>(), 100);
}

#[traced]
#[tokio::test]
async fn buggy_aborted_under_lock() {
    abort_transfers(false).await;
}

#[traced]
#[tokio::test]
async fn fixed_aborted_under_lock() {
    abort_transfers(true).await;
}

/// A job needs a slot, which another task has for a moment.
async fn run_job(is_fixed: bool) {
    let (submit, mut jobs) = mpsc::unbounded_channel();
    submit.send("report").unwrap();
    drop(submit);
    let slots = Arc::new(Semaphore::new(1));
    let slot = slots.clone().acquire_owned().await.unwrap();
    tokio::spawn(async move {
        yield_now().await;
        drop(slot);
    });
    let mut next = async || {
        if is_fixed {
            let _slot = slots.acquire().await;
            return jobs.recv().await;
        }
        let job = jobs.recv().await;
        let _slot = slots.acquire().await;
        job
    };
    let job = loop {
        if let Ok(job) = timeout(PATIENCE, next()).await {
            break job;
        }
    };
    assert_eq!(job, Some("report"));
}

#[traced]
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn buggy_item_before_permit() {
    run_job(false).await;
}

#[traced]
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn fixed_item_before_permit() {
    run_job(true).await;
}

/// Waits to be told that a result is on its way, and then for the result.
async fn await_result(is_fixed: bool) {
    let started = Arc::new(Notify::new());
    let (reply, mut result) = oneshot::channel();
    let tell = started.clone();
    tokio::spawn(async move {
        tell.notify_one();
        yield_now().await;
        reply.send(7).unwrap();
    });
    let mut has_started = false;
    let mut wait = async || {
        if !has_started {
            started.notified().await;
            has_started = is_fixed;
        }
        (&mut result).await
    };
    while timeout(PATIENCE, wait()).await.is_err() {}
}

#[traced]
#[tokio::test]
async fn buggy_notification_before_reply() {
    await_result(false).await;
}

#[traced]
#[tokio::test]
async fn fixed_notification_before_reply() {
    await_result(true).await;
}

/// When saving is slow, a status line is written under the same lock.
async fn save_with_status(is_fixed: bool) {
    let journal = Arc::new(Mutex::new(Vec::new()));
    let flushing = journal.clone().lock_owned().await;
    tokio::spawn(async move {
        yield_now().await;
        drop(flushing);
    });
    let mut save = Box::pin(async { journal.lock().await.push("saved") });
    tokio::select! {
        () = &mut save => {}
        () = sleep(PATIENCE) => {
            if is_fixed {
                drop(save);
            }
            journal.lock().await.push("slow");
        }
    }
}

#[traced]
#[tokio::test]
async fn buggy_future_never_polled_again() {
    save_with_status(false).await;
}

#[traced]
#[tokio::test]
async fn fixed_future_never_polled_again() {
    save_with_status(true).await;
}
