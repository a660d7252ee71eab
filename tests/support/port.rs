//! Addresses for servers that are told where to listen, and bind a moment later.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// The system hands out no port this low by itself, so no other test's socket can take one.
const FIRST: u32 = 20_000;
const COUNT: u32 = 12_000;

/// An address on loopback that is free, and that no other test of this process is given.
pub fn free_address() -> SocketAddr {
    static GIVEN: AtomicU32 = AtomicU32::new(0);
    // Each process starts somewhere else, so that two runs on one machine seldom meet.
    let start = std::process::id().wrapping_mul(997) % COUNT;
    let ports = (0..COUNT).map(|_| FIRST + (start + GIVEN.fetch_add(1, Relaxed)) % COUNT);
    let mut addresses = ports.map(|port| SocketAddr::from((Ipv4Addr::LOCALHOST, port as u16)));
    addresses.find(|address| TcpListener::bind(address).is_ok()).expect("a port is free")
}
