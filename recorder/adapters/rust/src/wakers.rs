//! The wakers that tasks and checks are polled with.

use crate::abi::probe;
use std::future::Future;
use std::mem::ManuallyDrop;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, RawWaker, RawWakerVTable, Wake, Waker};
use std::thread::{self, Thread};

/// Stands behind a waker that lasts for one poll.
pub trait Lender: Sync {
    /// A future wants a waker to keep.
    fn keep(&self) -> Waker;
    /// A future asks to be polled again at once.
    fn poll_again(&self);
}

#[inline]
pub fn poll_with<L: Lender, T>(lender: &L, poll: impl FnOnce(&mut Context<'_>) -> T) -> T {
    unsafe fn clone<L: Lender>(lender: *const ()) -> RawWaker {
        let kept = ManuallyDrop::new((*lender.cast::<L>()).keep());
        RawWaker::new(kept.data(), kept.vtable())
    }
    unsafe fn wake<L: Lender>(lender: *const ()) {
        (*lender.cast::<L>()).poll_again();
    }
    let table = const { &RawWakerVTable::new(clone::<L>, wake::<L>, wake::<L>, |_| ()) };
    // SAFETY: the waker is only lent, for less than the lender lives, and its clones are others.
    let waker = ManuallyDrop::new(unsafe { Waker::new(std::ptr::from_ref(lender).cast(), table) });
    poll(&mut Context::from_waker(&waker))
}

/// A future must use its waker before it returns Pending, so the stack there is its await's.
pub struct Spy<'a>(pub &'a Waker);

impl Spy<'_> {
    fn note(&self) -> &Waker {
        if let Some(probe) = probe() {
            (probe.waits_here)();
        }
        self.0
    }
}

impl Lender for Spy<'_> {
    fn keep(&self) -> Waker {
        self.note().clone()
    }

    fn poll_again(&self) {
        self.note().wake_by_ref();
    }
}

pub fn block_on<F: Future>(future: F) -> F::Output {
    struct Unpark(Thread);
    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    let mut future = pin!(future);
    // Most checks never wait, and need no waker.
    if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
        return output;
    }
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => thread::park(),
        }
    }
}
