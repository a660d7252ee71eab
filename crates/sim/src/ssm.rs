//! SSM `GetParameter`, for the public parameters that name the newest AMI release.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::eks::releases;
use crate::error::{Refusal, Result};
use crate::message::{Request, Response};
use crate::world::World;

const CONTENT_TYPE: &str = "application/x-amz-json-1.1";

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
struct Input {
    name: String,
    #[serde(rename = "WithDecryption")]
    _with_decryption: Option<bool>,
}

pub(crate) fn handle(world: &World, request: &Request, id: &str) -> Response {
    let (status, body) = match get_parameter(world, request) {
        Ok(body) => (200, body),
        // Unlike REST-JSON, this protocol has the code in the body.
        Err(Refusal { status, code, message }) => {
            (status, json!({ "__type": code, "message": message }))
        }
    };
    Response::new(status, CONTENT_TYPE, id, body.to_string())
}

fn get_parameter(world: &World, request: &Request) -> Result<Value> {
    if (request.method.as_str(), request.path.as_str()) != ("POST", "/")
        || request.header("x-amz-target") != Some("AmazonSSM.GetParameter")
        || request.header("content-type") != Some(CONTENT_TYPE)
    {
        let message =
            format!("The simulator serves only AmazonSSM.GetParameter, as {CONTENT_TYPE}.");
        return Err(Refusal::new(400, "UnknownOperationException", message));
    }
    let Input { name, .. } = serde_json::from_slice(&request.body)
        .map_err(|error| Refusal::new(400, "ValidationException", error.to_string()))?;
    let release = family(&name)
        .and_then(|(ami_type, version)| releases::choose(world, ami_type, version, None).ok())
        .ok_or_else(|| Refusal::new(400, "ParameterNotFound", format!("No parameter {name}.")))?;
    let (partition, region) = (world.settings.partition(), &world.settings.region);
    Ok(json!({ "Parameter": {
        "ARN": format!("arn:{partition}:ssm:{region}::parameter{name}"),
        "Name": name,
        "Type": "String",
        "DataType": "text",
        "Value": release,
        "Version": 1,
    }}))
}

/// The Kubernetes version that a parameter is about, and an AMI type with the same releases.
fn family(name: &str) -> Option<(&'static str, &str)> {
    match name.strip_prefix("/aws/service/")?.split('/').collect::<Vec<_>>()[..] {
        ["eks", "optimized-ami", version, ref image @ .., "recommended", "release_version"] => {
            match image {
                ["amazon-linux-2023", "x86_64" | "arm64", "standard" | "nvidia" | "neuron"] => {
                    Some(("AL2023_x86_64_STANDARD", version))
                }
                ["amazon-linux-2" | "amazon-linux-2-gpu" | "amazon-linux-2-arm64"] => {
                    Some(("AL2_x86_64", version))
                }
                _ => None,
            }
        }
        ["bottlerocket", variant, "x86_64" | "arm64", "latest", "image_version"] => {
            let rest = variant.strip_prefix("aws-k8s-")?;
            let rest = rest.strip_suffix("-fips").unwrap_or(rest);
            Some(("BOTTLEROCKET_x86_64", rest.strip_suffix("-nvidia").unwrap_or(rest)))
        }
        _ => None,
    }
}
