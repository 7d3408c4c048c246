//! Books an order in a transaction unless the database is slow, and logs the attempt either way.

use std::{env, error::Error, time::Duration};
use tokio::time::timeout;
use tokio_postgres::{Client, NoTls};

async fn connect() -> Result<Client, Box<dyn Error>> {
    let settings = format!("host=127.0.0.1 user=postgres port={}", env::var("PG_PORT")?);
    let (client, connection) = tokio_postgres::connect(&settings, NoTls).await?;
    tokio::spawn(connection);
    Ok(client)
}

async fn book(client: &mut Client) -> Result<(), tokio_postgres::Error> {
    let transaction = client.transaction().await?;
    transaction.batch_execute("INSERT INTO events VALUES ('order')").await?;
    transaction.commit().await
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let mut client = connect().await?;
    client
        .batch_execute("CREATE TABLE IF NOT EXISTS events (what text); DELETE FROM events")
        .await?;

    match timeout(Duration::from_secs(5), book(&mut client)).await {
        Ok(booked) => booked?,
        Err(_) => eprintln!("the database is slow"),
    }
    client.batch_execute("INSERT INTO events VALUES ('attempt')").await?;

    let auditor = connect().await?;
    let logged = auditor.query("SELECT FROM events WHERE what = 'attempt'", &[]).await?;
    assert_eq!(logged.len(), 1);
    Ok(())
}
