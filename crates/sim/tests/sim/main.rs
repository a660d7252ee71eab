//! The simulator's rules, seen through its requests and responses.

mod client;
mod clusters;
mod fargate;
mod nodegroups;
mod protocol;
mod rolls;
mod server;
mod stored;
mod tags;
