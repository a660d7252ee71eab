//! The steps to an instance, and to none.

use ekstep_resource::aws::api::EC2;
use ekstep_resource::error::{Code, Error};
use ekstep_resource::json::{items, or, set, set_of, sorted, text};
use serde_json::{Value, json};

use super::{BASTION_TYPE, INSTANCES, OWN_GROUP, registration};
use crate::bootstrap::{SINGLE_USE, is_stub};
use crate::drive::STEADY_TOKEN;
use crate::ec2::firewall::{self, INGRESS};
use crate::ec2::machine::{self, capitalised, metadata};
use crate::ec2::parts::tag_specification;
use crate::plan::{FINGERPRINT, Plan};

/// What counts only at launch, and is not read back as it was declared.
fn launched_with(props: &Value) -> [(&'static str, Value); 6] {
    let public = props["associatePublicIpAddress"].as_bool();
    let is_default = public == Some(true) && props["bastion"].is_object();
    [
        ("imageId", props["imageId"].clone()),
        ("userData", json!(text(&props["userData"]))),
        ("rootVolume", machine::volume(&props["rootVolume"])),
        ("associatePublicIpAddress", json!(public.filter(|_| !is_default))),
        ("spot", json!(props["spot"] == true)),
        ("iamInstanceProfile", props["iamInstanceProfile"].clone()),
    ]
}

pub(super) fn converge(plan: &mut Plan) {
    let (props, seen) = (plan.props, plan.seen);
    refuse_copies(plan);
    let (instance, own_groups) = (INSTANCES.get(seen, ""), bastion_group(plan));
    let mut groups = set(&props["securityGroupIds"]);
    groups.extend(
        own_groups
            .iter()
            .map(|role| OWN_GROUP.get(seen, role)["id"].as_str().unwrap_or("a new group")),
    );
    let groups = sorted(groups);
    if let Some(ended) = INSTANCES
        .among(seen)
        .next()
        .filter(|_| instance.is_null() && plan.has_sent(INSTANCES.create))
    {
        let message = format!(
            "{} ended at once: {}",
            text(&ended.1["id"]),
            text(&ended.1["stateReason"]["message"])
        );
        return plan.fail(
            Error::new(Code::CreateFailed, message).hint("remove the cause, then run again"),
        );
    }
    if !instance.is_null() {
        require_same_machine(plan, instance);
    }
    if plan.diff.replaces() {
        if text(&props["userData"]).contains(SINGLE_USE)
            && plan.input.previous_props["userData"] == props["userData"]
        {
            let message = "a new instance is needed, and this bootstrap data works only once; change its content too";
            plan.diff.problems.add("/userData", message);
        }
        return;
    }
    let request = launch_request(plan, &groups);
    let fingerprint = plan.fingerprint(&launched_with(props));
    plan.ensure(&INSTANCES, "", &[(FINGERPRINT, &fingerprint)], request);
    if instance.is_null() {
        return;
    }
    if instance["state"] == "pending" {
        plan.wait(text(&instance["id"]), "pending");
    }
    plan.then();
    // The other interfaces are the CNI's, which may give them other groups.
    let primary =
        items(&instance["networkInterfaceSet"]).find(|it| it["attachment"]["deviceIndex"] == "0");
    if let Some(interface) = primary.filter(|_| !groups.is_empty()) {
        let request = json!({ "NetworkInterfaceId": interface["networkInterfaceId"], "SecurityGroupId": groups });
        let request = EC2.request("ModifyNetworkInterfaceAttribute", request);
        plan.change(
            "/securityGroupIds",
            &json!(set_of(&interface["groupSet"], "groupId")),
            &json!(groups),
            request,
        );
    } else if plan
        .input
        .previous_props
        .get("securityGroupIds")
        .or(plan.input.previous_props.get("bastion"))
        .is_some()
        && groups.is_empty()
    {
        plan.diff
            .problems
            .add("/securityGroupIds", "an instance needs a security group, so name one");
    }
    let options = metadata(&props["metadataOptions"]);
    let mut request = capitalised(&options);
    request["InstanceId"] = instance["id"].clone();
    let request = EC2.request("ModifyInstanceMetadataOptions", request);
    plan.change("/metadataOptions", &metadata(&instance["metadataOptions"]), &options, request);
    registration::converge(plan, props);
    plan.then();
    plan.sweep(&INSTANCES, &[String::new()]);
    plan.sweep_groups(&OWN_GROUP, &own_groups);
}

/// Returns the one group that the instance has to itself, or none.
fn bastion_group(plan: &mut Plan) -> Vec<String> {
    let (bastion, seen) = (&plan.props["bastion"], plan.seen);
    if !bastion.is_object() {
        return Vec::new();
    }
    if seen.get("vpcId").is_some_and(Value::is_null) {
        let message = format!("there is no subnet {}", text(&plan.props["subnetId"]));
        plan.fail(Error::new(Code::NotFound, message));
    }
    let name = format!("{} ssh", plan.name);
    let create = json!({ "VpcId": seen["vpcId"], "GroupName": name, "GroupDescription": "SSH to a bastion" });
    let group = plan.ensure(&OWN_GROUP, "", &[], create);
    plan.then();
    let grants =
        firewall::declared(&json!([{ "port": 22, "cidrs": bastion["allowedCidrs"] }]), seen);
    if firewall::opens_ssh(group, &grants) {
        plan.diff.warn("the bastion's SSH will be open to the internet");
    }
    plan.allow("bastion", group, &INGRESS, &grants);
    plan.then();
    vec![String::new()]
}

fn launch_request(plan: &mut Plan, groups: &[&str]) -> Value {
    let (props, seen) = (plan.props, plan.seen);
    let mut request = machine::request(plan, &seen["root"]);
    let public = props["associatePublicIpAddress"]
        .as_bool()
        .or(props["bastion"].is_object().then_some(true));
    (request["ImageId"], request["InstanceType"]) =
        (seen["image"].clone(), or(&props["instanceType"], BASTION_TYPE));
    (request["MinCount"], request["MaxCount"], request["ClientToken"]) =
        (json!(1), json!(1), json!(STEADY_TOKEN));
    request["SecurityGroupId"] = Value::Null;
    request["NetworkInterface"] = json!([{
        "DeviceIndex": 0,
        "DeleteOnTermination": true,
        "SubnetId": props["subnetId"],
        "SecurityGroupId": groups,
        "AssociatePublicIpAddress": public,
    }]);
    request["TagSpecification"] =
        json!([tag_specification("volume", &plan.tags(&[("Name", plan.name)]))]);
    request
}

fn require_same_machine(plan: &mut Plan, instance: &Value) {
    let props = plan.props;
    plan.fixed("/subnetId", &instance["subnetId"], &props["subnetId"]);
    plan.fixed(
        "/instanceType",
        &instance["instanceType"],
        &or(&props["instanceType"], BASTION_TYPE),
    );
    if plan.manages("/keyName") {
        plan.fixed(
            "/keyName",
            &json!(instance["keyName"].as_str().filter(|it| !it.is_empty())),
            &props["keyName"],
        );
    }
    let mut changed = plan.changed_by_fingerprint(&launched_with(props), &instance["tags"]);
    changed.retain(|key| match *key {
        // Naming the AMI that a look-up gave changes nothing.
        "imageId" => instance["imageId"] != props["imageId"],
        // A lost state takes the name of the bootstrap data with it, but the machine has booted.
        "userData" if plan.input.previous_props.is_null() && is_stub(text(&props["userData"])) => {
            plan.diff.warn("this instance booted from other bootstrap data, and is kept");
            false
        }
        _ => true,
    });
    plan.fixed_unread(&changed);
}

/// The request token rules out a double of ours. So a second machine with these tags is somebody's
/// copy, as a restored backup is, and its disk is not ours to lose.
fn refuse_copies(plan: &mut Plan) {
    let alive = INSTANCES.among(plan.seen).filter(|(_, it)| it["state"] != "shutting-down");
    let ids: Vec<_> = alive.map(|(_, it)| text(&it["id"])).collect();
    if ids.len() > 1 {
        let message = format!("several instances have this resource's tags: {}", ids.join(", "));
        let hint = "remove the tag `ekstep::name` from each copy, or terminate it";
        plan.fail(Error::new(Code::Ambiguous, message).hint(hint));
    }
}

pub(super) fn remove(plan: &mut Plan) {
    refuse_copies(plan);
    registration::converge(plan, &Value::Null);
    plan.then();
    plan.sweep(&INSTANCES, &[]);
    plan.sweep_groups(&OWN_GROUP, &[]);
}
