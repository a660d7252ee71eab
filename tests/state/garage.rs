//! Garage, an S3 server that takes a conditional write as an ordinary one.

use std::net::TcpStream;
use std::process::Stdio;

use crate::support::binary::{Ran, Running, User};
use crate::support::bucket::BUCKET;
use crate::support::port::free_address;
use crate::support::tool;

/// Starts it with the team's bucket, and gives `user` a key to that.
pub fn start(user: &mut User) -> Option<Running> {
    let garage = tool("teams/bin/garage")?;
    let [rpc, s3] = [(); 2].map(|()| free_address());
    let (key, secret) = (format!("GK{}", "0".repeat(24)), "0".repeat(64));
    let settings = format!(
        r#"metadata_dir = "meta"
        data_dir = "data"
        db_engine = "sqlite"
        replication_factor = 1
        rpc_bind_addr = "{rpc}"
        rpc_public_addr = "{rpc}"
        rpc_secret = "{secret}"
        s3_api = {{ s3_region = "us-east-1", api_bind_addr = "{s3}" }}"#
    );
    user.write("garage.toml", settings);
    user.set("GARAGE_CONFIG_FILE", "garage.toml");
    let mut server =
        Running(user.program(&garage).arg("server").stderr(Stdio::null()).spawn().unwrap());
    while [rpc, s3].iter().any(|address| TcpStream::connect(address).is_err()) {
        assert!(server.0.try_wait().unwrap().is_none(), "Garage did not start");
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
    let run = |line: &str| {
        let ran = Ran::of(user.program(&garage).args(line.split(' ')));
        assert_eq!(ran.code, 0, "{line}: {}", ran.err);
        ran.out
    };
    let node = run("node id --quiet");
    run(&format!("layout assign --zone a --capacity 1G {}", &node[..16]));
    run("layout apply --version 1");
    run(&format!("bucket create {BUCKET}"));
    run(&format!("key import --yes {key} {secret}"));
    run(&format!("bucket allow --read --write {BUCKET} --key {key}"));
    user.set("AWS_ACCESS_KEY_ID", &key);
    user.set("AWS_SECRET_ACCESS_KEY", &secret);
    user.set("AWS_ENDPOINT_URL_S3", &format!("http://{s3}"));
    Some(server)
}
