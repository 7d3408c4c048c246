use halfdone::assert_cancel_safe;
use std::future::{pending, poll_fn};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::Arc;
use std::task::Poll;

/// Keeps no waker, as a future written for a test often does not.
async fn pause() {
    let mut paused = false;
    poll_fn(|_| if std::mem::replace(&mut paused, true) { Poll::Ready(()) } else { Poll::Pending })
        .await;
}

async fn on_a_thread() {
    let done = Arc::new(AtomicBool::new(false));
    let mut started = false;
    poll_fn(|context| {
        if !std::mem::replace(&mut started, true) {
            let (done, waker) = (done.clone(), context.waker().clone());
            std::thread::spawn(move || {
                done.store(true, SeqCst);
                waker.wake();
            });
            return Poll::Pending;
        }
        assert!(done.load(SeqCst), "it was polled before it was woken");
        Poll::Ready(())
    })
    .await;
}

#[test]
fn each_boundary_gets_a_cancelled_and_a_fresh_call() {
    let (mut started, mut finished) = (0, 0);
    let call = async || {
        started += 1;
        pause().await;
        pause().await;
        finished += 1;
    };
    assert_cancel_safe(call, ());
    assert_eq!((started, finished), (5, 3));
}

#[test]
fn a_real_wait_is_also_cancelled_when_it_is_ready() {
    let mut started = 0;
    let call = async || {
        started += 1;
        on_a_thread().await;
    };
    assert_cancel_safe(call, ());
    assert_eq!(started, 5);
}

#[test]
#[should_panic(expected = "boundary 2 of 3, while it was pending, a fresh call returned 1, not 0")]
fn the_failing_boundary_is_named() {
    let mut held = 0;
    let call = async || {
        pause().await;
        held += 1;
        pause().await;
        held -= 1;
        pause().await;
        held
    };
    assert_cancel_safe(call, 0);
}

#[test]
#[should_panic(expected = "with nothing cancelled, did not end in 5s")]
fn a_call_that_never_ends_fails() {
    assert_cancel_safe(pending::<()>, ());
}

struct Shelf(Vec<u8>);

impl Shelf {
    #[halfdone::consumes]
    async fn take(&mut self) -> Option<u8> {
        let top = self.0.pop()?;
        self.0.push(top);
        Some(top)
    }

    #[halfdone::suppress(reason = "a test", kind = "lost-input")]
    fn first(&mut self) -> &mut u8 {
        &mut self.0[0]
    }

    #[halfdone::commit]
    fn parse<T: std::str::FromStr>(text: &str) -> Result<T, Box<T::Err>> {
        Ok(text.parse()?)
    }
}

#[test]
fn attributes_and_tasks_change_nothing() {
    let mut shelf = Shelf(vec![1]);
    *shelf.first() = Shelf::parse("7").unwrap();
    let call = async || {
        let taken = halfdone::restartable("take", async || shelf.take().await);
        halfdone::cancellable(halfdone::task(taken)).await
    };
    assert_cancel_safe(call, Some(Some(7)));
}
