//! The two ends of an echo. Its programs take COUNT and TEXT_FILE.

use std::net::SocketAddr;
use std::{env, fs, io};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

const SIZE: usize = 32;

pub async fn listen() -> io::Result<(SocketAddr, TcpListener)> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    Ok((listener.local_addr()?, listener))
}

pub async fn serve(listener: TcpListener) -> io::Result<()> {
    let (mut stream, _) = listener.accept().await?;
    stream.set_nodelay(true)?;
    let mut buffer = [0; 4096];
    loop {
        match stream.read(&mut buffer).await? {
            0 => return Ok(()),
            size => stream.write_all(&buffer[..size]).await?,
        }
    }
}

pub async fn ask(server: SocketAddr) -> io::Result<()> {
    let arguments: Vec<String> = env::args().collect();
    let count: usize = arguments[1].parse().expect("COUNT is a number");
    // Text, since padding or one repeated message would flatter the compression.
    let text = fs::read(&arguments[2])?;
    let mut stream = TcpStream::connect(server).await?;
    stream.set_nodelay(true)?;
    let mut reply = [0; SIZE];
    for number in 0..count {
        let message = &text[number * 7919 % (text.len() - SIZE)..][..SIZE];
        stream.write_all(message).await?;
        stream.read_exact(&mut reply).await?;
        assert_eq!(reply, message);
    }
    Ok(())
}

pub async fn echo() -> io::Result<()> {
    let (address, listener) = listen().await?;
    let server = tokio::spawn(serve(listener));
    tokio::spawn(ask(address)).await??;
    server.await?
}
