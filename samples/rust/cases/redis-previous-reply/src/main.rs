//! Looks up two profiles, and does without the first if the cache is slow.

use redis::AsyncCommands;
use std::{env, error::Error, time::Duration};
use tokio::time::timeout;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let client = redis::Client::open(format!("redis://127.0.0.1:{}", env::var("REDIS_PORT")?))?;
    let mut cache = client.get_async_connection().await?;
    let () = cache.set("profile:ada", "Ada").await?;
    let () = cache.set("profile:bob", "Bob").await?;

    match timeout(Duration::from_secs(5), cache.get::<_, String>("profile:ada")).await {
        Ok(name) => assert_eq!(name?, "Ada"),
        Err(_) => eprintln!("the cache is slow"),
    }
    let name: String = cache.get("profile:bob").await?;
    assert_eq!(name, "Bob");
    Ok(())
}
