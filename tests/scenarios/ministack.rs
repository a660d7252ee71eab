//! Add-ons, access entries and clusters against ministack, a second emulator that we did not write.

use std::net::{TcpListener, TcpStream};
use std::process::Stdio;

use crate::support::binary::{Running, User};
use crate::support::moto::{boto, python_tool};
use crate::support::*;

fn start(user: &mut User) -> Running {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut command = user.program(python_tool("ministack"));
    // By default it would bind every address and look for Docker.
    command.envs([
        ("BIND_HOST", "127.0.0.1"),
        ("MINISTACK_HOST", "127.0.0.1"),
        ("SFTP_ENABLED", "0"),
        ("IOT_MTLS_ENABLED", "0"),
    ]);
    command
        .env("GATEWAY_PORT", address.port().to_string())
        .env("MINISTACK_ACCOUNT_ID", "123456789012");
    command.env("DOCKER_HOST", format!("unix://{}", user.path("no-docker.sock").display()));
    let mut server = Running(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    while TcpStream::connect(address).is_err() {
        assert!(server.0.try_wait().unwrap().is_none(), "ministack did not start");
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
    user.set("AWS_ENDPOINT_URL", &format!("http://{address}"));
    server
}

#[test]
fn add_ons_and_access_entries_are_created_updated_and_deleted() {
    let version = |addon_version: &str, policy: Value| {
        stack(json!({
            "C": cluster(json!({})),
            "A": inside(addon("vpc-cni", json!({ "addonVersion": addon_version, "configurationValues": { "env": { "WARM_IP_TARGET": "1" } } }))),
            "E": inside(entry(json!({ "principalArn": ROLE, "kubernetesGroups": [addon_version], "accessPolicies": [policy] }))),
        }))
    };
    let mut user = User::new();
    let _server = start(&mut user);
    let theirs = format!(
        "[client('eks').describe_addon(clusterName='main', addonName='vpc-cni')['addon']['addonVersion'], \
        [it['policyArn'] for it in client('eks').list_associated_access_policies(clusterName='main', principalArn='{ROLE}')['associatedAccessPolicies']]]"
    );
    for (addon_version, policy) in [
        ("v1.19.0-eksbuild.1", policy("View", &[])),
        ("v1.19.2-eksbuild.1", policy("Edit", &["a"])),
    ] {
        user.write("s.yaml", version(addon_version, policy.clone()).to_string());
        user.ok("apply -f s.yaml --yes --time-scale 20");
        assert_eq!(boto(&user, &theirs), json!([addon_version, [policy["policyArn"]]]));
        user.ok("plan -f s.yaml --detailed-exitcode");
    }
    assert_eq!(user.json("list AWS.EKS.Addon")[0]["addonName"], "vpc-cni");
    user.ok("destroy -f s.yaml --yes --time-scale 20");
    assert_eq!(boto(&user, "client('eks').list_clusters()['clusters']"), json!([]));
}
