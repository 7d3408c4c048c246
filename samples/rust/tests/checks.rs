//! `assert_cancel_safe`. The buggy ones fail in a plain `cargo test` too.

use halfdone::{assert_cancel_safe, assert_cancel_safe_async};
use samples::{connection, pause};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::{mpsc, Mutex};

#[test]
fn clean_yields_twice() {
    assert_cancel_safe(
        async || {
            pause().await;
            pause().await;
            6 * 7
        },
        42,
    );
}

/// Gives the frames that a reader would see, and whatever is left over.
fn frames(wire: &mut String) -> String {
    std::mem::take(wire)
}

#[test]
fn clean_staged_frame() {
    let mut wire = String::new();
    assert_cancel_safe(
        async || {
            let mut frame = String::from("5:");
            pause().await;
            frame += "hello";
            pause().await;
            wire += &frame;
            frames(&mut wire)
        },
        "5:hello".to_owned(),
    );
}

#[test]
fn buggy_partial_flush() {
    let mut wire = String::new();
    assert_cancel_safe(
        async || {
            wire += "5:";
            pause().await;
            wire += "hello";
            frames(&mut wire)
        },
        "5:hello".to_owned(),
    );
}

#[test]
fn fixed_partial_flush() {
    let mut wire = String::new();
    assert_cancel_safe(
        async || {
            if wire.is_empty() {
                wire += "5:";
            }
            pause().await;
            wire += "hello";
            frames(&mut wire)
        },
        "5:hello".to_owned(),
    );
}

/// Each whole call takes the one order that is there, and places the next.
struct Kitchen {
    orders: mpsc::UnboundedReceiver<&'static str>,
    counter: mpsc::UnboundedSender<&'static str>,
}

impl Kitchen {
    fn new() -> Self {
        let (counter, orders) = mpsc::unbounded_channel();
        counter.send("tea").unwrap();
        Self { orders, counter }
    }

    fn serve(&self, order: Option<&'static str>) -> Option<&'static str> {
        self.counter.send("tea").unwrap();
        order
    }
}

#[test]
fn buggy_item_taken_before_suspending() {
    let mut kitchen = Kitchen::new();
    assert_cancel_safe(
        async || {
            let order = kitchen.orders.try_recv().ok();
            pause().await;
            kitchen.serve(order)
        },
        Some("tea"),
    );
}

#[test]
fn fixed_item_taken_before_suspending() {
    let mut kitchen = Kitchen::new();
    assert_cancel_safe(
        async || {
            pause().await;
            let order = kitchen.orders.try_recv().ok();
            kitchen.serve(order)
        },
        Some("tea"),
    );
}

#[tokio::test]
async fn buggy_state_under_lock() {
    let accounts = Mutex::new([100, 0]);
    let transfer = async || {
        let mut accounts = accounts.lock().await;
        accounts[0] -= 10;
        tokio::task::yield_now().await;
        accounts[1] += 10;
        accounts[0] + accounts[1]
    };
    assert_cancel_safe_async(transfer, 100, async || ()).await;
}

#[tokio::test]
async fn fixed_state_under_lock() {
    let accounts = Mutex::new([100, 0]);
    let transfer = async || {
        let mut accounts = accounts.lock().await;
        tokio::task::yield_now().await;
        accounts[0] -= 10;
        accounts[1] += 10;
        accounts[0] + accounts[1]
    };
    assert_cancel_safe_async(transfer, 100, async || ()).await;
}

// A price always comes whole here, so only halfdone's latent boundaries show this one.
#[tokio::test]
async fn buggy_latent_read() {
    let (mut feed, mut exchange) = connection().await;
    let quote = async || exchange.write_u32(1250).await.unwrap();
    assert_cancel_safe_async(async || feed.read_u32().await.unwrap(), 1250, quote).await;
}

#[tokio::test]
async fn fixed_latent_read() {
    let (mut feed, mut exchange) = connection().await;
    let mut bytes = Vec::new();
    let next = async || {
        while bytes.len() < 4 {
            feed.read_buf(&mut bytes).await.unwrap();
        }
        bytes.drain(..4).fold(0, |price, byte| price << 8 | u32::from(byte))
    };
    assert_cancel_safe_async(next, 1250, async || exchange.write_u32(1250).await.unwrap()).await;
}
