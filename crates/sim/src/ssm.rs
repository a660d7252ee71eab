//! SSM `GetParameter`, for the public parameters that name the newest AMI and its release.

use serde_json::{Value, json};

use crate::ec2::images;
use crate::eks::releases;
use crate::error::{Refusal, Result};
use crate::params::Params;
use crate::service::{Action, Protocol, Service};
use crate::world::World;

pub(crate) const SERVICE: Service = Service {
    name: "ssm",
    protocol: Protocol::Json {
        target_prefix: "AmazonSSM",
        content_type: "application/x-amz-json-1.1",
    },
    actions: &[&[Action::new("GetParameter", &["Name", "WithDecryption"], get_parameter)]],
    authorize: |world, action, params| {
        world.authorize(action, &arn(world, params.text("Name").unwrap_or_default()))
    },
};

fn arn(world: &World, name: &str) -> String {
    let (partition, region) = (world.settings.partition(), &world.settings.region);
    format!("arn:{partition}:ssm:{region}::parameter{name}")
}

fn get_parameter(world: &mut World, params: &Params) -> Result<Value> {
    let name = params.required("Name")?;
    let value = value_of(world, name)
        .ok_or_else(|| Refusal::new(400, "ParameterNotFound", format!("No parameter {name}.")))?;
    Ok(json!({ "Parameter": {
        "ARN": arn(world, name),
        "Name": name,
        "Type": "String",
        "DataType": "text",
        "Value": value,
        "Version": 1,
    }}))
}

fn value_of(world: &World, name: &str) -> Option<String> {
    let (folder, leaf) = name.rsplit_once('/')?;
    let (ami_type, version) = family(folder)?;
    let release = releases::recommended(world, ami_type, version)?;
    let release_leaf =
        if releases::is_bottlerocket(ami_type) { "image_version" } else { "release_version" };
    match leaf {
        "image_id" => Some(images::id(folder, &release)),
        _ => (leaf == release_leaf).then_some(release),
    }
}

/// The Kubernetes version that a folder is about, and an AMI type with the same releases.
fn family(folder: &str) -> Option<(&'static str, &str)> {
    match folder.strip_prefix("/aws/service/")?.split('/').collect::<Vec<_>>()[..] {
        ["eks", "optimized-ami", version, ref image @ .., "recommended"] => match image {
            ["amazon-linux-2023", "x86_64" | "arm64", "standard" | "nvidia" | "neuron"] => {
                Some(("AL2023_x86_64_STANDARD", version))
            }
            ["amazon-linux-2" | "amazon-linux-2-gpu" | "amazon-linux-2-arm64"] => {
                Some(("AL2_x86_64", version))
            }
            _ => None,
        },
        ["bottlerocket", variant, "x86_64" | "arm64", "latest"] => {
            let rest = variant.strip_prefix("aws-k8s-")?;
            let rest = rest.strip_suffix("-fips").unwrap_or(rest);
            Some(("BOTTLEROCKET_x86_64", rest.strip_suffix("-nvidia").unwrap_or(rest)))
        }
        _ => None,
    }
}
