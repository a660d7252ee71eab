//! `ekstep replay --scrub`.

use std::collections::BTreeSet;

use crate::support::binary::User;
use crate::support::moto;
use crate::support::*;

const ACCOUNT: &str = "210987654321";

/// Scrubs `run.jsonl`, and gives the result's text. It must replay, and tell the same story.
#[track_caller]
fn scrub(user: &User, secrets: &[&str]) -> String {
    let result = user.json("replay run.jsonl --scrub clean.jsonl");
    let (original, clean) = (user.read("run.jsonl"), user.read("clean.jsonl"));
    for secret in secrets {
        assert!(original.contains(secret), "the journal lacks {secret}");
        let line = clean.lines().find(|line| line.to_lowercase().contains(&secret.to_lowercase()));
        assert!(line.is_none(), "{secret} stays; {result}\n{line:?}");
    }
    let story = |journal: &str| {
        let replay = user.json(&format!("replay {journal}"));
        let spans = replay["timeline"].as_array().unwrap().iter();
        let spans =
            spans.map(|it| json!([it["call"], it["actions"], it["outcome"], it["waitingMs"]]));
        (replay["steps"].clone(), spans.collect::<Vec<_>>())
    };
    assert_eq!(story("clean.jsonl"), story("run.jsonl"));
    clean
}

fn in_the_account(resources: Value) -> Value {
    json!({ "stack": "umbrellacorp-payments", "stage": "preprod", "account": ACCOUNT, "tags": { "costcentre": "zürich-ledger" }, "resources": resources })
}

#[test]
fn accounts_names_arns_and_addresses_are_replaced_and_it_still_replays() {
    let role = |preset| json!({ "type": "AWS.IAM.Role", "props": { "preset": preset } });
    let access = json!({ "subnetIds": "${Backbone.privateSubnetIds}", "publicAccessCidrs": ["203.0.113.64/26", "198.51.100.77/32"] });
    let user = User::with(&in_the_account(json!({
        "Backbone": { "type": "AWS.EC2.Network", "props": { "cidrBlock": "10.77.0.0/16" } },
        "Steward": role("cluster"),
        "Hauler": role("node"),
        "Flagship": { "type": "AWS.EKS.Cluster", "props": { "name": "checkout-blue", "roleArn": "${Steward.arn}", "resourcesVpcConfig": access } },
        // The name that this id gives is too long, so a hash takes the place of its end.
        "SettlementBatchCrunchersOfTheTreasury": group(json!({
            "clusterName": "${Flagship.name}", "nodeRole": "${Hauler.arn}", "subnets": "${Backbone.privateSubnetIds}",
            "labels": { "umbrellacorp.example/tenant": "globex" },
        })),
        "Oncall": entry(json!({ "clusterName": "${Flagship.name}", "principalArn": format!("arn:aws:iam::{ACCOUNT}:user/janedoerr"), "username": "janedoerr@umbrellacorp.example" })),
    })));
    user.ok("apply -f s.yaml --simulate --yes --record run.jsonl");
    let state = user.json("state show Backbone -f s.yaml --simulate");
    let vpc = state[0]["attributes"]["vpcId"].as_str().unwrap();
    let names = [
        "umbrellacorp",
        "payments",
        "preprod",
        "costcentre",
        "zürich",
        "ledger",
        "Backbone",
        "Flagship",
        "checkout",
        "Settlement",
        "globex",
        "janedoerr",
    ];
    let clean = scrub(
        &user,
        &[&names[..], &[ACCOUNT, vpc, "10.77.", "203.0.113.", "198.51.100."]].concat(),
    );

    // One account stands for the real one, and what says nothing about anybody stays readable.
    let accounts = clean.split("arn:aws:iam::").skip(1).map(|rest| rest.split(':').next().unwrap());
    let accounts: BTreeSet<_> = accounts.filter(|account| *account != "aws").collect();
    assert!(
        matches!(Vec::from_iter(&accounts)[..], [only] if only.starts_with("1000")),
        "{accounts:?}"
    );
    assert_contains(clean, &["AmazonEKSClusterPolicy", "us-east-1a", "0.0.0.0/0", "\"ACTIVE\""]);
}

#[test]
fn a_later_run_is_scrubbed_although_its_generated_names_come_from_the_state() {
    let stack = |size| {
        in_the_account(
            json!({ "Haulers": group(json!({ "nodeRole": format!("arn:aws:iam::{ACCOUNT}:role/hauler"), "instanceTypes": [size] })) }),
        )
    };
    let user = User::with(&stack("m6i.large"));
    user.ok("apply -f s.yaml --simulate --yes");
    user.write("s.yaml", stack("m7i.large").to_string());
    user.ok("apply -f s.yaml --simulate --yes --record run.jsonl");
    let clean = scrub(&user, &[ACCOUNT, "umbrellacorp", "payments", "Hauler"]);
    assert_contains(clean, &["m6i.large", "m7i.large"]);
}

#[test]
fn names_in_base64_and_in_another_servers_replies_are_replaced_too() {
    let data = json!({ "instanceType": "m6i.large", "imageId": "ami-0123456789abcdef0", "userData": "#!/bin/sh\n/etc/eks/bootstrap.sh umbrellacorp-payments --apiserver-endpoint https://vault.initech.example\n" });
    let template = json!({ "type": "AWS.EC2.LaunchTemplate", "props": data });
    let mut user = User::with(&with(
        in_the_account(json!({ "Blueprint": template })),
        json!({ "account": null }),
    ));
    let _moto = moto::start_empty(&mut user);
    user.ok("apply -f s.yaml --yes --record run.jsonl --time-scale 100");
    scrub(&user, &["123456789012", "payments", "Blueprint", "initech"]);
    let decoded = "[word for word in ['bootstrap', 'payments', 'initech'] if any(word.encode() in __import__('base64').b64decode(run + '==') \
        for run in __import__('re').findall('IyEv[A-Za-z0-9+/]{4,}', open('clean.jsonl').read()) if len(run) % 4 != 1)]";
    assert_eq!(moto::boto(&user, decoded), json!(["bootstrap"]));
}

#[test]
fn the_keys_in_a_presigned_url_are_replaced() {
    let props = json!({ "store": "s3", "bucket": "umbrellacorp-boot", "presignSeconds": 600, "content": "#!/bin/sh" });
    let mut user = User::with(&only(json!({ "type": "AWS.EC2.BootstrapData", "props": props })));
    let _moto = moto::start_empty(&mut user);
    moto::boto(&user, "client('s3').create_bucket(Bucket='umbrellacorp-boot')");
    user.set("AWS_ACCESS_KEY_ID", "ASIADUMMYDUMMYDUMMY1");
    user.set("AWS_SESSION_TOKEN", "FwoDummyTokenPartOne/DummyTokenPartTwo+DummyTokenPartThree==");
    user.ok("apply -f s.yaml --yes --record run.jsonl --time-scale 100");
    let journal = user.read("run.jsonl");
    let signature = &journal.split("X-Amz-Signature=").nth(1).unwrap()[..64];
    scrub(&user, &["umbrellacorp", "ASIADUMMY", "PartOne", "PartTwo", "PartThree", signature]);
}

#[test]
fn the_names_in_a_policy_are_replaced() {
    let condition = json!({ "StringEquals": { "aws:PrincipalOrgID": "o-k7x2mzq9wp", "sub": "repo:blorgorg/ledgerbook:*" } });
    let resources =
        ["arn:aws:s3:::gribble-invoices/*", "arn:aws:sns:us-east-1:123456789012:pagerfeed:1"];
    let statement = json!({ "Sid": "ForMallory", "Effect": "Allow", "Action": "s3:GetObject", "Resource": resources, "Condition": condition });
    let policies = json!({ "reads": { "Version": "2012-10-17", "Statement": [statement] } });
    let role = json!({ "type": "AWS.IAM.Role", "props": { "preset": "node", "inlinePolicies": policies } });
    let user = User::with(&in_the_account(json!({ "Hauler": role })));
    user.ok("apply -f s.yaml --simulate --yes --record run.jsonl");
    let clean = scrub(
        &user,
        &["k7x2mzq9wp", "blorgorg", "ledgerbook", "gribble", "invoices", "pagerfeed", "Mallory"],
    );
    assert_contains(clean, &["s3:GetObject"]);
}

#[test]
fn a_word_that_the_run_depends_on_stays_and_is_named() {
    let user = User::with(&in_the_account(
        json!({ "Hauler": { "type": "AWS.IAM.Role", "props": { "name": "fargate-hauler", "preset": "fargate" } } }),
    ));
    user.ok("apply -f s.yaml --simulate --yes --record run.jsonl");
    let ran = user.run("replay run.jsonl --scrub clean.jsonl");
    assert_contains(ran.err, &["so they stay: ", "fargate"]);
    let clean = user.read("clean.jsonl");
    assert!(clean.contains("RoleName=fargate-") && !clean.contains("hauler"));
}

#[test]
fn it_overwrites_nothing_and_refuses_a_journal_that_does_not_replay() {
    let user = User::new();
    let journal = std::fs::read_to_string(root().join("tests/journals/roll.jsonl")).unwrap();
    user.write("run.jsonl", &journal);
    assert_contains(
        user.fails("replay run.jsonl --scrub run.jsonl"),
        &["run.jsonl exists", "name another file"],
    );
    assert_eq!(user.read("run.jsonl"), journal);

    user.write("run.jsonl", journal.replace(r#""method":"POST""#, r#""method":"PUT""#));
    assert_contains(
        user.fails("replay run.jsonl --scrub out.jsonl"),
        &["only a journal that replays"],
    );
    assert!(!user.path("out.jsonl").exists());

    user.write("run.jsonl", &journal[..journal.len() * 2 / 3]);
    user.ok("replay run.jsonl --scrub out.jsonl");
    assert_contains(user.ok("replay out.jsonl"), &["Identical"]);
}
