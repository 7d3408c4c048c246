//! Drops a future at each of its boundaries, and requires a fresh one to give the right result.

use crate::abi::{probe, DETAIL_CHECKS};
use crate::task::restartable;
use crate::wakers::{block_on, poll_with, Lender};
use std::fmt::{self, Debug, Display};
use std::future::{poll_fn, Future};
use std::pin::{pin, Pin};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::task::{Context, Poll, Wake, Waker};
use std::thread;
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(5);
const POLLS_BETWEEN_LOOKS_AT_THE_CLOCK: usize = 4096;

/// Requires `factory()` to give `expected`, also after an earlier future was dropped at any of its
/// boundaries. It needs no runtime. Write `async || thing.call().await` to borrow `thing` mutably.
///
/// # Panics
///
/// With the boundary that it failed at, also if a call takes more than 5 s.
#[track_caller]
pub fn assert_cancel_safe<T: PartialEq + Debug>(factory: impl AsyncFnMut() -> T, expected: T) {
    if let Err(failure) = block_on(check(factory, expected, async || (), false)) {
        panic!("{failure}");
    }
}

/// As [`assert_cancel_safe`], on the caller's runtime. `on_pending` is awaited each time that a call
/// suspends, to let it go on.
#[track_caller]
pub fn assert_cancel_safe_async<T: PartialEq + Debug>(
    factory: impl AsyncFnMut() -> T,
    expected: T,
    on_pending: impl AsyncFnMut(),
) -> impl Future<Output = ()> {
    let caller = std::panic::Location::caller();
    async move {
        if let Err(failure) = check(factory, expected, on_pending, true).await {
            panic!("{failure} (checked at {caller})");
        }
    }
}

async fn check<T: PartialEq + Debug>(
    mut factory: impl AsyncFnMut() -> T,
    expected: T,
    on_pending: impl AsyncFnMut(),
    shares_thread: bool,
) -> Result<(), String> {
    let halfdone_cancels = probe().is_some_and(|probe| (probe.detail)() == DETAIL_CHECKS);
    let mut checker = Checker { expected, on_pending, shares_thread, halfdone_cancels, yields: 0 };
    if halfdone_cancels {
        let mut call = async || restartable("the_call_under_test", &mut factory).await;
        return checker.attempt(&mut call, None, &"the call").await.map(drop);
    }
    let whole = checker.attempt(&mut factory, None, &"the call, with nothing cancelled,").await?;
    checker.yields = if whole.waits { 0 } else { whole.boundaries };
    for boundary in 1..=whole.boundaries {
        // Where it only yields, it is ready as soon as it is pending.
        for ready in [false, true].into_iter().take(1 + usize::from(whole.waits)) {
            let cut = Cut { boundary, of: whole.boundaries, ready };
            checker.attempt(&mut factory, Some(cut), &Later(cut, "the call itself")).await?;
            checker.attempt(&mut factory, None, &Later(cut, "a fresh call")).await?;
        }
    }
    Ok(())
}

#[derive(Clone, Copy)]
struct Cut {
    boundary: usize,
    of: usize,
    ready: bool,
}

struct Later(Cut, &'static str);

impl Display for Later {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(Cut { boundary, of, ready }, subject) = self;
        let moment = if *ready { "when it was ready to resume" } else { "while it was pending" };
        write!(out, "with a cancel at boundary {boundary} of {of}, {moment}, {subject}")
    }
}

/// Says which call it was, if the code under test panics.
struct Blame<'a>(&'a (dyn Display + Sync));

impl Drop for Blame<'_> {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("assert_cancel_safe: {} panicked", self.0);
        }
    }
}

#[derive(Default)]
struct Course {
    boundaries: usize,
    waits: bool,
}

struct Checker<T, H> {
    expected: T,
    on_pending: H,
    shares_thread: bool,
    halfdone_cancels: bool,
    /// How often a whole call suspends, if it has shown that it never waits to be woken.
    yields: usize,
}

impl<T: PartialEq + Debug, H: AsyncFnMut()> Checker<T, H> {
    async fn attempt(
        &mut self,
        factory: &mut impl AsyncFnMut() -> T,
        cut: Option<Cut>,
        subject: &(dyn Display + Sync),
    ) -> Result<Course, String> {
        let blame = Blame(subject);
        let mut call = pin!(factory());
        let mut course = Course::default();
        let wakes = Wakes::default();
        let mut began = None;
        course.boundaries = cut.map_or(self.yields, |cut| self.yields.min(cut.boundary - 1));
        let mut early = poll_unwatched(call.as_mut(), course.boundaries);
        let result = loop {
            if early.is_some() {
                break early.take();
            }
            wakes.at_once.store(false, Relaxed);
            if let Poll::Ready(result) = poll_with(&wakes, |context| call.as_mut().poll(context)) {
                break Some(result);
            }
            course.boundaries += 1;
            let here = cut.filter(|cut| cut.boundary == course.boundaries);
            if here.is_some_and(|cut| !cut.ready) {
                break None;
            }
            (self.on_pending)().await;
            // A future that has kept no waker can only want to be polled again.
            let relay =
                wakes.relay.get().filter(|relay| !wakes.at_once.load(Relaxed) && relay.is_in_use());
            course.waits |= relay.is_some() || self.shares_thread;
            if relay.is_some() || course.boundaries % POLLS_BETWEEN_LOOKS_AT_THE_CLOCK == 0 {
                // halfdone sees a hang by itself, and sooner.
                let limit = (!self.halfdone_cancels)
                    .then(|| *began.get_or_insert_with(Instant::now) + PATIENCE);
                if let Some(relay) = relay {
                    relay.wait(limit).await;
                }
                if limit.is_some_and(|limit| Instant::now() >= limit) {
                    let boundary = course.boundaries;
                    return Err(format!(
                        "{subject} did not end in {PATIENCE:?}, at boundary {boundary}"
                    ));
                }
            }
            if self.shares_thread {
                yield_now().await;
            }
            if here.is_some() {
                break None;
            }
        };
        std::mem::forget(blame);
        match result {
            Some(result) if result != self.expected => {
                Err(format!("{subject} returned {result:?}, not {:?}", self.expected))
            }
            _ => Ok(course),
        }
    }
}

// Most polls are made here. Inlined into a future, its counter would not stay in a register.
#[inline(never)]
fn poll_unwatched<F: Future>(mut call: Pin<&mut F>, times: usize) -> Option<F::Output> {
    let mut context = Context::from_waker(Waker::noop());
    (0..times).find_map(|_| match call.as_mut().poll(&mut context) {
        Poll::Ready(result) => Some(result),
        Poll::Pending => None,
    })
}

async fn yield_now() {
    let mut has_yielded = false;
    poll_fn(|context| match std::mem::replace(&mut has_yielded, true) {
        true => Poll::Ready(()),
        false => {
            context.waker().wake_by_ref();
            Poll::Pending
        }
    })
    .await;
}

/// How one call asks to be polled again, apart from whatever its hook awaits.
#[derive(Default)]
struct Wakes {
    at_once: AtomicBool,
    relay: OnceLock<Arc<Relay>>,
}

impl Lender for Wakes {
    fn keep(&self) -> Waker {
        self.relay.get_or_init(Arc::default).clone().into()
    }

    #[inline]
    fn poll_again(&self) {
        self.at_once.store(true, Relaxed);
    }
}

#[derive(Default)]
struct Relay {
    state: Mutex<(bool, Option<Waker>)>,
    alarm: OnceLock<thread::Thread>,
}

impl Wake for Relay {
    fn wake(self: Arc<Self>) {
        let (_, waiter) = std::mem::replace(&mut *self.state.lock().unwrap(), (true, None));
        waiter.into_iter().for_each(Waker::wake);
    }
}

impl Relay {
    fn is_in_use(self: &Arc<Self>) -> bool {
        Arc::strong_count(self) > 1 || self.state.lock().unwrap().0
    }

    async fn wait(self: &Arc<Self>, limit: Option<Instant>) {
        poll_fn(|context| {
            let mut state = self.state.lock().unwrap();
            if std::mem::take(&mut state.0) || limit.is_some_and(|limit| Instant::now() >= limit) {
                return Poll::Ready(());
            }
            state.1 = Some(context.waker().clone());
            if let Some(limit) = limit {
                self.alarm.get_or_init(|| self.set_alarm(limit));
            }
            Poll::Pending
        })
        .await;
    }

    // No runtime's timer can be assumed.
    fn set_alarm(self: &Arc<Self>, limit: Instant) -> thread::Thread {
        let relay = Arc::downgrade(self);
        let alarm = thread::spawn(move || {
            while relay.strong_count() > 0 && Instant::now() < limit {
                thread::park_timeout(limit.saturating_duration_since(Instant::now()));
            }
            relay.upgrade().into_iter().for_each(Wake::wake);
        });
        alarm.thread().clone()
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.alarm.get().into_iter().for_each(thread::Thread::unpark);
    }
}
