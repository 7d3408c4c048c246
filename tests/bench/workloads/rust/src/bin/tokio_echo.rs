#[tokio::main(flavor = "current_thread")]
async fn main() -> std::io::Result<()> {
    bench_workloads::echo().await
}
