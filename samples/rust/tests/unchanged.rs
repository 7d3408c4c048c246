//! Tests that know nothing of halfdone.

use samples::connection;
use std::io::{Read, Write};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

const PATIENCE: Duration = Duration::from_secs(5);

/// A client of a server that doubles each number.
async fn doubler() -> TcpStream {
    let (client, mut server) = connection().await;
    tokio::spawn(async move {
        while let Ok(number) = server.read_u8().await {
            let _ = server.write_u8(number * 2).await;
        }
    });
    client
}

async fn ask(server: &mut TcpStream, number: u8) -> u8 {
    server.write_u8(number).await.unwrap();
    server.read_u8().await.unwrap()
}

#[tokio::test]
async fn buggy_stale_reply() {
    let mut server = doubler().await;
    let _ = timeout(PATIENCE, ask(&mut server, 1)).await;
    assert_eq!(ask(&mut server, 21).await, 42);
}

#[tokio::test]
async fn fixed_stale_reply() {
    let mut server = doubler().await;
    if timeout(PATIENCE, ask(&mut server, 1)).await.is_err() {
        server = doubler().await;
    }
    assert_eq!(ask(&mut server, 21).await, 42);
}

#[tokio::test]
async fn clean_unwraps_its_timeout() {
    let mut server = doubler().await;
    assert_eq!(timeout(PATIENCE, ask(&mut server, 1)).await.unwrap(), 2);
    assert_eq!(timeout(PATIENCE, ask(&mut server, 2)).await.expect("an answer"), 4);
    let third = timeout(PATIENCE, ask(&mut server, 3)).await;
    assert!(third.is_ok());
    tokio::select! {
        answer = ask(&mut server, 4) => assert_eq!(answer, 8),
        () = sleep(PATIENCE) => panic!("no answer"),
    }
}

#[tokio::test]
async fn clean_returns_its_timeout() -> Result<(), Box<dyn std::error::Error>> {
    let mut server = doubler().await;
    assert_eq!(timeout(PATIENCE, ask(&mut server, 1)).await?, 2);
    Ok(())
}

async fn ask_patiently(server: &mut TcpStream, number: u8) -> Option<u8> {
    timeout(PATIENCE, ask(server, number)).await.ok()
}

#[tokio::test]
async fn clean_asserts_on_what_timed_out() {
    let mut server = doubler().await;
    assert_eq!(ask_patiently(&mut server, 1).await, Some(2));
    let answer = ask_patiently(&mut server, 2).await;
    let is_right = matches!(answer, Some(4));
    assert!(is_right);
}

#[tokio::test]
async fn clean_server_closes_an_idle_connection() {
    let (mut client, mut server) = connection().await;
    tokio::spawn(async move {
        while let Ok(Ok(number)) = timeout(PATIENCE, server.read_u8()).await {
            server.write_u8(number * 2).await.unwrap();
        }
    });
    assert_eq!(ask(&mut client, 1).await, 2);
}

/// Refuses a second call while one is under way.
async fn ask_alone(server: &mut TcpStream, busy: &mut bool) -> Result<u8, &'static str> {
    if std::mem::replace(busy, true) {
        return Err("busy");
    }
    let answer = ask(server, 1).await;
    *busy = false;
    Ok(answer)
}

#[tokio::test]
async fn buggy_left_busy() {
    let (mut server, mut busy) = (doubler().await, false);
    let _ = timeout(PATIENCE, ask_alone(&mut server, &mut busy)).await;
    ask_alone(&mut server, &mut busy).await.unwrap();
}

#[tokio::test]
async fn fixed_left_busy() {
    let (mut server, mut busy) = (doubler().await, false);
    if timeout(PATIENCE, ask_alone(&mut server, &mut busy)).await.is_err() {
        (server, busy) = (doubler().await, false);
    }
    ask_alone(&mut server, &mut busy).await.unwrap();
}

// Slow I/O fails it, but nothing is cancelled.
#[tokio::test]
async fn clean_only_sleeps() {
    let mut server = doubler().await;
    let asking = tokio::spawn(async move { ask(&mut server, 1).await });
    sleep(Duration::from_millis(200)).await;
    assert!(asking.is_finished());
}

/// Moves money, with a call to the books in between.
async fn transfer(is_fixed: bool) {
    let mut accounts = [100, 0];
    let transfer = async {
        accounts[0] -= if is_fixed { 0 } else { 10 };
        sleep(Duration::from_millis(5)).await;
        accounts[0] -= if is_fixed { 10 } else { 0 };
        accounts[1] += 10;
    };
    let _ = timeout(PATIENCE, transfer).await;
    assert!(accounts[0] + accounts[1] == 100, "money was lost in a cancelled transfer");
}

#[tokio::test]
async fn buggy_slow_step() {
    transfer(false).await;
}

#[tokio::test]
async fn fixed_slow_step() {
    transfer(true).await;
}

/// A job on a thread cannot be cancelled, so giving it up loses what it reads.
async fn read_on_thread(is_fixed: bool) {
    let (line, mut device) = std::os::unix::net::UnixStream::pair().unwrap();
    device.write_all(b"ab").unwrap();
    let line = Arc::new(Mutex::new(line));
    let start = || {
        let line = line.clone();
        tokio::task::spawn_blocking(move || {
            let mut byte = [0];
            line.lock().unwrap().read_exact(&mut byte).unwrap();
            byte[0]
        })
    };
    let mut job = start();
    let first = loop {
        match timeout(PATIENCE, &mut job).await {
            Ok(byte) => break byte.unwrap(),
            Err(_) if is_fixed => {}
            Err(_) => job = start(),
        }
    };
    assert_eq!(first, b'a');
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn buggy_blocking_job() {
    read_on_thread(false).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn fixed_blocking_job() {
    read_on_thread(true).await;
}

fn read_on_smol(is_fixed: bool) {
    use smol::prelude::*;
    smol::block_on(async {
        let (mut feed, mut exchange) = smol::net::unix::UnixStream::pair().unwrap();
        let quotes = smol::spawn(async move { exchange.write_all(b"12501275").await });
        let mut price = [0; 4];
        let mut filled = 0;
        while filled < 4 {
            let read = async {
                match is_fixed {
                    true => feed.read(&mut price[filled..]).await.unwrap(),
                    false => feed.read_exact(&mut price).await.map(|()| 4).unwrap(),
                }
            };
            let idle = async {
                smol::Timer::after(PATIENCE).await;
                0
            };
            filled += read.or(idle).await;
        }
        assert_eq!(&price, b"1250");
        quotes.await.unwrap();
    });
}

#[test]
fn buggy_smol_read() {
    read_on_smol(false);
}

#[test]
fn fixed_smol_read() {
    read_on_smol(true);
}
