//! What a launch template's author asks about machines, although none can be launched.

use serde_json::{Value, json};

use crate::error::Result;
use crate::ids;
use crate::params::Params;
use crate::service::Action;
use crate::world::World;

pub(super) const ACTIONS: &[Action] = &[
    Action::new("DescribeImages", &["ImageId"], describe_images),
    Action::new("DescribeInstanceTypes", &["InstanceType"], describe_types),
    // The nodes of EKS are not shown.
    Action::new("DescribeInstances", &["Filter", "InstanceId", "MaxResults"], |_, _| {
        Ok(json!({ "reservationSet": [] }))
    }),
];

/// The AMI of one release of the images that Systems Manager lists in `folder`.
pub(crate) fn id(folder: &str, release: &str) -> String {
    ids::ec2("ami", ids::hash(&[folder.as_bytes(), release.as_bytes()]))
}

/// Every AMI exists, and has the root disk of Amazon Linux.
fn describe_images(_: &mut World, params: &Params) -> Result<Value> {
    let images = params.texts("ImageId").into_iter().map(|id| {
        json!({
            "imageId": id,
            "imageState": "available",
            "rootDeviceName": "/dev/xvda",
            "rootDeviceType": "ebs",
            "blockDeviceMapping": [{ "deviceName": "/dev/xvda", "ebs": { "volumeSize": 20 } }],
        })
    });
    Ok(json!({ "imagesSet": images.collect::<Value>() }))
}

fn describe_types(_: &mut World, params: &Params) -> Result<Value> {
    let types = params.texts("InstanceType").into_iter().map(|name| {
        // Graviton families have a `g` just after the generation.
        let after_series = name.trim_start_matches(|c: char| c.is_ascii_lowercase());
        let is_arm = after_series.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with('g');
        let architecture = if is_arm { "arm64" } else { "x86_64" };
        json!({ "instanceType": name, "processorInfo": { "supportedArchitectures": [architecture] } })
    });
    Ok(json!({ "instanceTypeSet": types.collect::<Value>() }))
}
