//! The simulator's rules, seen through its requests and responses.

mod access;
mod addons;
mod client;
mod clusters;
mod fargate;
mod nodegroups;
mod pod_identity;
mod protocol;
mod rolls;
mod server;
mod ssm;
mod stored;
mod tags;
mod upgrades;
