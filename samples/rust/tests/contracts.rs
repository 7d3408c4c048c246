//! What a test does not assert, said with attributes.

use halfdone::traced;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::sync::Arc;
use std::time::Duration;
use tokio::task::yield_now;
use tokio::time::{sleep, timeout};

const MOMENT: Duration = Duration::from_millis(5);

#[derive(Default)]
struct Bank {
    charged: AtomicU32,
}

impl Bank {
    #[halfdone::commit]
    fn charge(&self, amount: u32) -> Result<(), String> {
        self.charged.fetch_add(amount, SeqCst);
        Ok(())
    }

    #[halfdone::watched]
    async fn pay(&self, amount: u32, mails_first: bool) -> Result<(), String> {
        if mails_first {
            sleep(MOMENT).await;
        }
        self.charge(amount)?;
        if !mails_first {
            sleep(MOMENT).await;
        }
        Ok(())
    }
}

async fn check_out(mails_first: bool) {
    if timeout(Duration::from_secs(5), Bank::default().pay(30, mails_first)).await.is_err() {
        println!("the payment did not go through");
    }
}

#[traced]
#[tokio::test]
async fn buggy_cancel_after_commit() {
    check_out(false).await;
}

#[traced]
#[tokio::test]
async fn fixed_cancel_after_commit() {
    check_out(true).await;
}

#[derive(Default)]
struct Exports {
    is_cancelled: AtomicBool,
}

impl Exports {
    #[halfdone::acknowledgment(publication = "Exports::publish", job = id)]
    fn cancel(&self, id: u32) {
        self.is_cancelled.store(true, SeqCst);
    }

    #[halfdone::watched(job = id)]
    fn publish(&self, id: u32) {
        println!("export {id} is ready");
    }

    async fn run(&self, id: u32, looks_again: bool) {
        if self.is_cancelled.load(SeqCst) {
            return;
        }
        yield_now().await;
        if !(looks_again && self.is_cancelled.load(SeqCst)) {
            self.publish(id);
        }
    }
}

async fn cancel_export(looks_again: bool) {
    let exports = Arc::new(Exports::default());
    let shared = exports.clone();
    let job = tokio::spawn(async move { shared.run(7, looks_again).await });
    sleep(MOMENT).await;
    exports.cancel(7);
    job.await.unwrap();
}

#[traced]
#[tokio::test]
async fn buggy_publish_after_ack() {
    cancel_export(false).await;
}

#[traced]
#[tokio::test]
async fn fixed_publish_after_ack() {
    cancel_export(true).await;
}
