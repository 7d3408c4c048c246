//! The echo with each end in `halfdone::task`, so that every poll passes through the crate.

use bench_workloads::{ask, listen, serve};

#[tokio::main(flavor = "current_thread")]
async fn main() -> std::io::Result<()> {
    let (address, listener) = listen().await?;
    let server = tokio::spawn(halfdone::task(serve(listener)));
    tokio::spawn(halfdone::task(ask(address))).await??;
    server.await?
}
