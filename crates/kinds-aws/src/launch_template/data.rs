//! A version's data and the props in one form, so that they compare by meaning.

use ekstep_resource::json::{items, or, set};
use serde_json::{Value, json};

use crate::ec2::machine::{metadata, user_data, volume};
use crate::plan::digest;
use crate::tagging::mapping;

/// The user data is long, and would fill a plan.
fn fingerprint(base64: Option<&str>) -> Option<String> {
    base64.filter(|it| !it.is_empty()).map(|it| format!("(text {})", digest(it, 12)))
}

pub(super) fn wanted(props: &Value) -> Value {
    json!({
        "imageId": props["imageId"],
        "instanceType": props["instanceType"],
        "keyName": props["keyName"],
        "securityGroupIds": set(&props["securityGroupIds"]),
        "iamInstanceProfile": props["iamInstanceProfile"],
        "userData": fingerprint(user_data(props).as_deref()),
        "rootVolume": volume(&props["rootVolume"]),
        "metadataOptions": metadata(&props["metadataOptions"]),
        "spot": props["spot"] == true,
        "instanceTags": or(&props["instanceTags"], json!({})),
    })
}

pub(super) fn observed(data: &Value) -> Value {
    let given = |value: &Value| value.as_str().filter(|it| !it.is_empty()).map(String::from);
    let (profile, options) = (&data["iamInstanceProfile"], &data["metadataOptions"]);
    let instances = items(&data["tagSpecificationSet"]).find(|it| it["resourceType"] == "instance");
    json!({
        "imageId": given(&data["imageId"]),
        "instanceType": given(&data["instanceType"]),
        "keyName": given(&data["keyName"]),
        "securityGroupIds": set(&data["securityGroupIdSet"]),
        "iamInstanceProfile": given(&profile["arn"]).or(given(&profile["name"])),
        "userData": fingerprint(data["userData"].as_str()),
        "rootVolume": volume(&data["blockDeviceMappingSet"][0]["ebs"]),
        // Our default is not EC2's, so a version that does not say differs.
        "metadataOptions": options.get("httpTokens").map(|_| metadata(options)),
        "spot": data["instanceMarketOptions"]["marketType"] == "spot",
        "instanceTags": mapping(instances.map_or(&Value::Null, |it| &it["tagSet"])),
    })
}

/// User data changes with every bootstrap token, which is no reason to replace a running machine.
pub(crate) fn rollout_hash(data: &Value) -> String {
    let mut data = data.clone();
    data.as_object_mut().map(|members| members.remove("userData"));
    // Nor are the template's own tags, should they be listed here.
    let tags = data
        .as_object_mut()
        .and_then(|members| members.remove("tagSpecificationSet"))
        .unwrap_or_default();
    let launched: Value =
        items(&tags).filter(|it| it["resourceType"] != "launch-template").cloned().collect();
    digest(&format!("{data}{launched}"), 32)
}
