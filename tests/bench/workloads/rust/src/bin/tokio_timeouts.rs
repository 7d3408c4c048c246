//! COUNT requests to an echo in the process, with a timeout on each step.

use bench_workloads::{listen, serve};
use std::net::SocketAddr;
use std::time::Duration;
use std::{env, io};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

const LIMIT: Duration = Duration::from_secs(4);

async fn ask(server: SocketAddr, number: u64) -> io::Result<u64> {
    let mut stream = timeout(LIMIT, TcpStream::connect(server)).await??;
    timeout(LIMIT, stream.write_u64(number)).await??;
    timeout(LIMIT, stream.read_u64()).await?
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> io::Result<()> {
    let count = env::args().nth(1).and_then(|text| text.parse().ok());
    for number in 0..count.expect("COUNT is a number") {
        let (address, listener) = listen().await?;
        let server = tokio::spawn(serve(listener));
        match ask(address, number).await {
            Ok(reply) => assert_eq!(reply, number),
            Err(error) => assert_eq!(error.kind(), io::ErrorKind::TimedOut),
        }
        server.abort();
        let _ = server.await;
    }
    Ok(())
}
