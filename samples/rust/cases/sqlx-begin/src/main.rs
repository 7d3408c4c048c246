//! Starts a report in a transaction unless the database is slow, and logs the attempt either way.

use sqlx::postgres::PgPoolOptions;
use sqlx::{Connection, Executor, PgConnection};
use std::{env, error::Error, time::Duration};
use tokio::time::timeout;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let url = format!("postgres://postgres@127.0.0.1:{}?sslmode=disable", env::var("PG_PORT")?);
    let pool = PgPoolOptions::new().max_connections(1).connect(&url).await?;
    pool.execute("CREATE TABLE IF NOT EXISTS attempts (id int); DELETE FROM attempts").await?;

    match timeout(Duration::from_secs(5), pool.begin()).await {
        Ok(transaction) => transaction?.commit().await?,
        Err(_) => eprintln!("the database is slow"),
    }
    pool.execute("INSERT INTO attempts VALUES (1)").await?;

    let mut auditor = PgConnection::connect(&url).await?;
    let logged = auditor.fetch_all("SELECT id FROM attempts").await?;
    assert_eq!(logged.len(), 1);
    Ok(())
}
