//! The three places for chunks.

use ekstep_machine::Io;
use ekstep_resource::aws::api::{ApiRequest, S3, SECRETS, SSM};
use ekstep_resource::aws::encode;
use ekstep_resource::error::Result;
use ekstep_resource::json::text;
use ekstep_resource::tags::Tags;
use serde_json::{Value, json};

use crate::drive::TOKEN;
use crate::plan::Plan;
use crate::tagging::{mapping, pairs};

#[derive(PartialEq)]
pub(super) enum Service {
    Secrets,
    Parameters,
    Objects,
}

pub(super) struct Store {
    pub service: Service,
    /// What the chunks' names start with, or the object's URL.
    pub location: String,
}

impl Store {
    pub fn new(name: &str, place: &Value) -> Self {
        let (service, location) = match text(&place["store"]) {
            "s3" => (
                Service::Objects,
                format!("s3://{}/{}/{name}", text(&place["bucket"]), text(&place["folder"])),
            ),
            "ssm" => (Service::Parameters, format!("/ekstep/{name}/")),
            _ => (Service::Secrets, format!("ekstep/{name}/")),
        };
        Store { service, location }
    }

    pub fn object(&self) -> Value {
        let (bucket, key) =
            self.location.trim_start_matches("s3://").split_once('/').unwrap_or_default();
        json!({ "Bucket": bucket, "Key": key })
    }

    /// A call about one chunk. `actions` are for each service in turn.
    fn request(&self, actions: [&'static str; 3], index: usize, mut more: Value) -> ApiRequest {
        let name = format!("{}{index}", self.location);
        match self.service {
            Service::Secrets => {
                more[if actions[0] == "CreateSecret" { "Name" } else { "SecretId" }] = name.into();
                SECRETS.request(actions[0], more)
            }
            Service::Parameters if actions[1].ends_with("Parameter") => {
                more["Name"] = name.into();
                SSM.request(actions[1], more)
            }
            Service::Parameters => {
                (more["ResourceType"], more["ResourceId"]) = (json!("Parameter"), json!(name));
                SSM.request(actions[1], more)
            }
            Service::Objects => {
                let object = self.object();
                (more["Bucket"], more["Key"]) = (object["Bucket"].clone(), object["Key"].clone());
                S3.request(actions[2], more)
            }
        }
    }

    /// Null if the chunk is not there. None of these calls gives its value.
    pub async fn tags(&self, io: &Io, index: usize) -> Result<Value> {
        let reply = self
            .request(
                ["DescribeSecret", "ListTagsForResource", "GetObjectTagging"],
                index,
                json!({}),
            )
            .find(io)
            .await?;
        let list = ["Tags", "TagList", "TagSet"]
            .iter()
            .find_map(|key| reply.get(key))
            .unwrap_or(&Value::Null);
        Ok(if reply.is_null() || !reply["DeletedDate"].is_null() {
            Value::Null
        } else {
            mapping(list)
        })
    }

    pub fn put(&self, index: usize, value: &str, tags: &Tags) -> ApiRequest {
        let request = match self.service {
            Service::Secrets => {
                json!({ "SecretBinary": value, "Tags": pairs(tags), "ClientRequestToken": TOKEN })
            }
            Service::Parameters => {
                json!({ "Value": value, "Type": "SecureString", "Tags": pairs(tags) })
            }
            Service::Objects => {
                let tags: Vec<_> = tags
                    .iter()
                    .map(|(key, value)| format!("{}={}", encode(key), encode(value)))
                    .collect();
                json!({ "Body": value, "Headers": { "x-amz-server-side-encryption": "aws:kms", "x-amz-tagging": tags.join("&") } })
            }
        };
        self.request(["CreateSecret", "PutParameter", "PutObject"], index, request).sensitive()
    }

    pub fn retag(&self, plan: &mut Plan, index: usize, observed: &Value, wanted: &Tags) {
        let set = |key: &str, tags| {
            self.request(
                ["TagResource", "AddTagsToResource", "PutObjectTagging"],
                index,
                json!({ key: tags }),
            )
        };
        let remove = |gone: &[String]| {
            self.request(
                ["UntagResource", "RemoveTagsFromResource", ""],
                index,
                json!({ "TagKeys": gone }),
            )
        };
        match self.service {
            Service::Objects => plan.replace_tags(observed, wanted, &|xml| set("Xml", xml)),
            _ => plan.retag(observed, wanted, &remove, &|tags| set("Tags", tags)),
        }
    }

    pub fn delete(&self, index: usize) -> ApiRequest {
        let at_once = (self.service == Service::Secrets).then_some(true);
        self.request(
            ["DeleteSecret", "DeleteParameter", "DeleteObject"],
            index,
            json!({ "ForceDeleteWithoutRecovery": at_once }),
        )
    }
}
