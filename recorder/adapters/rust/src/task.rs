//! Futures that halfdone follows as tasks.

use crate::abi::{self, probe, text, CallOutcome, Probe, Role, TaskOutcome};
use crate::call::{declare, Call};
use crate::wakers::{poll_with, Spy};
use std::ffi::c_void;
use std::future::{poll_fn, Future, IntoFuture};
use std::panic::Location;
use std::pin::{pin, Pin};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

/// What a task shares with the thread that releases it, and with the scope that it cancels.
#[derive(Default)]
struct Orders {
    parked: Mutex<Option<Waker>>,
    cut: AtomicBool,
}

struct Steps {
    probe: &'static Probe,
    name: String,
    cancellable: bool,
    orders: Arc<Orders>,
    id: u32,
    outcome: TaskOutcome,
    is_running: bool,
}

unsafe extern "C" fn release(orders: *const c_void) {
    let waker = Arc::from_raw(orders.cast::<Orders>()).parked.lock().unwrap().take();
    waker.into_iter().for_each(Waker::wake);
}

impl Steps {
    fn new(name: &str, cancellable: bool) -> Option<Box<Self>> {
        Some(Box::new(Self {
            probe: probe()?,
            name: abi::plain_name(name),
            cancellable,
            orders: Arc::default(),
            id: 0,
            outcome: TaskOutcome::Returned,
            is_running: false,
        }))
    }

    /// Whether that was an order to cancel.
    fn obey(&mut self, act: u32) -> bool {
        if act == abi::CANCEL {
            self.outcome = TaskOutcome::Cancelled;
        }
        let cuts = act == abi::CANCEL || act == abi::RESTART;
        self.orders.cut.fetch_or(cuts, SeqCst);
        cuts
    }

    #[cold]
    fn poll<F: Future>(&mut self, mut future: Pin<&mut F>, waker: &Waker) -> Poll<F::Output> {
        let probe = self.probe;
        if self.id == 0 {
            self.id = (probe.native_task)(text(&self.name).as_ptr(), self.cancellable);
        }
        if let Some(kept) = self.orders.parked.lock().unwrap().as_mut() {
            kept.clone_from(waker);
            return Poll::Pending;
        }
        let act = (probe.before_step)(self.id);
        if act == abi::PARK {
            *self.orders.parked.lock().unwrap() = Some(waker.clone());
            (probe.park)(release, Arc::into_raw(self.orders.clone()).cast());
            return Poll::Pending;
        }
        self.obey(act);
        loop {
            (probe.task_resumed)(self.id);
            self.is_running = true;
            let poll = poll_with(&Spy(waker), |context| future.as_mut().poll(context));
            self.is_running = false;
            if poll.is_ready() {
                (probe.task_ended)(std::mem::take(&mut self.id), self.outcome);
                return poll;
            }
            if !self.obey((probe.after_step)(self.id, 0, false)) {
                return poll;
            }
        }
    }
}

// Its future has just been dropped.
impl Drop for Steps {
    fn drop(&mut self) {
        if self.id != 0 {
            (self.probe.task_ended)(self.id, self.outcome);
        }
    }
}

/// A future that halfdone follows. See [`task`].
#[must_use = "futures do nothing unless they are polled"]
pub struct Task<F> {
    future: F,
    steps: Option<Box<Steps>>,
}

impl<F: Future> Future for Task<F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        // SAFETY: the future is never moved out, not by drop either.
        let Self { future, steps } = unsafe { self.get_unchecked_mut() };
        let future = unsafe { Pin::new_unchecked(future) };
        match steps {
            None => future.poll(context),
            Some(steps) => steps.poll(future, context.waker()),
        }
    }
}

// What the future's destructors do is its task's last step.
impl<F> Drop for Task<F> {
    fn drop(&mut self) {
        let Some(steps) = self.steps.as_mut().filter(|steps| steps.id != 0) else { return };
        let probe = steps.probe;
        if steps.is_running {
            steps.outcome = TaskOutcome::Failed;
        } else {
            steps.outcome = TaskOutcome::Cancelled;
            (probe.cancel_requested)(steps.id, abi::CANCELLED_BY_TASK, (probe.running_task)());
            (probe.task_resumed)(steps.id);
        }
    }
}

/// Has halfdone follow a future as a task: each `Pending` is a boundary with its await's stack.
/// From the first such task on, all that tokio spawns is followed too.
pub fn task<F: IntoFuture>(future: F) -> Task<F::IntoFuture> {
    Task { future: future.into_future(), steps: Steps::new(std::any::type_name::<F>(), false) }
}

async fn until_cut<F: Future>(orders: &Orders, future: F) -> Option<F::Output> {
    let mut future = pin!(future);
    poll_fn(|context| match orders.cut.swap(false, SeqCst) {
        true => Poll::Ready(None),
        false => future.as_mut().poll(context).map(Some),
    })
    .await
}

/// As [`task`], but halfdone may also drop the future at any boundary, which gives `None`.
pub async fn cancellable<F: Future>(future: F) -> Option<F::Output> {
    let Some(steps) = Steps::new(std::any::type_name::<F>(), true) else {
        return Some(future.await);
    };
    let orders = steps.orders.clone();
    Task { future: until_cut(&orders, future), steps: Some(steps) }.await
}

/// Makes a call, and says that it may be dropped at any boundary and made afresh. halfdone does so.
/// `--op` and contracts know it by `name`.
#[track_caller]
pub fn restartable<'a, T>(
    name: &'a str,
    mut factory: impl AsyncFnMut() -> T + 'a,
) -> impl Future<Output = T> + 'a {
    let source = Location::caller();
    async move {
        let Some(steps) = Steps::new(name, false) else { return factory().await };
        declare(Role::Restartable, name, "", "", source);
        let orders = steps.orders.clone();
        let calls = async {
            // The stack of a later call would be the same, but for an optimiser's unrolling.
            let stack = Call::stack();
            loop {
                let call = Call::start(name, stack, 0, None);
                if let Some(output) = until_cut(&orders, factory()).await {
                    call.end(CallOutcome::Returned);
                    break output;
                }
            }
        };
        Task { future: calls, steps: Some(steps) }.await
    }
}
