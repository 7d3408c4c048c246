//! Checks a future that parses a line between yields: cancel_check bare|halfdone CHECKS YIELDS

use std::future::{poll_fn, Future};
use std::pin::pin;
use std::task::{Context, Poll, Waker};

async fn yield_now() {
    let mut has_yielded = false;
    poll_fn(|context| {
        if std::mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}

async fn total(lines: &[String]) -> u64 {
    let mut sum = 0;
    for line in lines {
        sum += line.parse::<u64>().unwrap();
        yield_now().await;
    }
    sum
}

/// The result, and how many times it was pending.
fn run_to_end(future: impl Future<Output = u64>) -> (u64, usize) {
    let mut future = pin!(future);
    let mut context = Context::from_waker(Waker::noop());
    let mut yields = 0;
    loop {
        match future.as_mut().poll(&mut context) {
            Poll::Ready(result) => return (result, yields),
            Poll::Pending => yields += 1,
        }
    }
}

fn check_by_hand<F: Future<Output = u64>>(factory: impl Fn() -> F, expected: u64) {
    let (result, yields) = run_to_end(factory());
    assert_eq!(result, expected);
    let mut context = Context::from_waker(Waker::noop());
    for polls in 1..=yields {
        {
            let mut dropped = pin!(factory());
            for _ in 0..polls {
                assert!(dropped.as_mut().poll(&mut context).is_pending());
            }
        }
        assert_eq!(run_to_end(factory()).0, expected);
    }
}

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let [checks, yields] = [2, 3].map(|at| arguments[at].parse::<u64>().unwrap());
    let numbers = (0..yields).map(|number| number * 7919);
    let lines: Vec<String> = numbers.clone().map(|number| number.to_string()).collect();
    let expected = numbers.sum();
    for _ in 0..checks {
        match arguments[1].as_str() {
            "bare" => check_by_hand(|| total(&lines), expected),
            "halfdone" => halfdone::assert_cancel_safe(|| total(&lines), expected),
            other => panic!("{other} is neither bare nor halfdone"),
        }
    }
}
