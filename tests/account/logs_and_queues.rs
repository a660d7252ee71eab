//! Log groups, and Karpenter's queue.

use super::*;

const NAME: &str = "/aws/eks/main/cluster";

fn logs(props: Value) -> Value {
    resource("Logs.LogGroup", with(json!({ "name": NAME }), props))
}

fn logging() -> Value {
    cluster(json!({ "logging": { "clusterLogging": [{ "types": ["api"], "enabled": true }] } }))
}

#[test]
fn retention_and_key_come_and_go() {
    let key = resource("KMS.Key", json!({ "policy": key_policy() }));
    let both = |props| stack(json!({ "K": key, "It": logs(props) }));
    let full = both(json!({ "retentionInDays": 30, "kmsKeyId": "${K.arn}" }));
    let world = World::with(&full);
    let all = attributes(&world, &full);
    assert_eq!(
        (&all["It"]["retentionInDays"], &all["It"]["kmsKeyId"]),
        (&json!(30), &all["K"]["arn"])
    );
    world.apply(&both(json!({})));
    let mut writes = world.writes();
    writes.sort();
    assert_eq!(writes, ["DeleteRetentionPolicy", "DisassociateKmsKey"]);
    assert_contains(problems(&only(logs(json!({ "retentionInDays": 31 })))), &["retentionInDays"]);
}

#[test]
fn the_group_that_eks_made_for_our_cluster_is_taken_over() {
    let world = World::with(&stack(json!({ "C": logging() })));
    assert!(inventory(&world).iter().any(|arn| arn.contains(NAME)));
    let both = stack(json!({ "C": logging(), "It": logs(json!({ "retentionInDays": 7 })) }));
    world.apply(&both);
    assert_eq!(world.writes(), ["TagResource", "PutRetentionPolicy"]);
    world.destroy(&both);
    assert_eq!(inventory(&world), inventory(&World::new()));
}

#[test]
fn any_other_group_needs_adoption() {
    let world = World::new();
    call(&world, "logs:CreateLogGroup", json!({ "logGroupName": "/app/web" }));
    assert_eq!(
        world.refusal(&only(logs(json!({ "name": "/app/web" }))), Goal::Apply).code,
        "unowned"
    );
}

#[test]
fn the_queue_gets_five_rules_and_a_policy_for_them_and_all_go_together() {
    let it = only(resource("EKS.InterruptionQueue", json!({ "name": "shop" })));
    let world = World::with(&it);
    let pattern = |rule: &Value| rule["EventPattern"].as_str().unwrap().parse::<Value>().unwrap();
    let mut events: Vec<_> =
        world.sent("PutRule").iter().map(|it| pattern(it)["detail-type"][0].to_string()).collect();
    events.sort();
    assert_eq!(
        events.join(" "),
        r#""AWS Health Event" "EC2 Capacity Reservation Instance Interruption Warning" "EC2 Instance Rebalance Recommendation" "EC2 Instance State-change Notification" "EC2 Spot Instance Interruption Warning""#
    );
    let arn = format!("arn:aws:sqs:us-east-1:{ACCOUNT}:shop");
    assert_eq!(
        world.sent("PutTargets").iter().filter(|it| it["Targets"][0]["Arn"] == arn).count(),
        5
    );
    let settings = json!([world.sent("CreateQueue"), world.sent("SetQueueAttributes")]);
    assert_contains(settings, &["events.amazonaws.com", "aws:SecureTransport", "\"300\""]);
    world.destroy(&it);
    assert_eq!(inventory(&world), inventory(&World::new()));
    // SQS refuses the name for a minute.
    world.apply(&it);
}

#[test]
fn the_group_of_an_earlier_cluster_needs_adoption() {
    let world = World::new();
    call(&world, "logs:CreateLogGroup", json!({ "logGroupName": NAME }));
    let both = stack(json!({ "C": logging(), "It": logs(json!({ "retentionInDays": 7 })) }));
    assert_eq!(world.refusal(&both, Goal::Apply).code, "unowned");
    world.apply(&stack(json!({ "C": logging() })));
    assert_eq!(world.refusal(&both, Goal::Apply).code, "unowned");
}
