//! The three places for chunks.

use ekstep_machine::Io;
use ekstep_resource::aws::api::{ApiRequest, PRESIGN, S3, SECRETS, SSM};
use ekstep_resource::aws::encode;
use ekstep_resource::aws::tag_list::pairs;
use ekstep_resource::error::Result;
use ekstep_resource::tags::Tags;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::model::Service;
use super::observe::Seen;
use crate::plan::Plan;
use crate::reply::{Read, TagList};
use crate::tagging::Tagger;
use crate::writes::TOKEN;

pub(super) struct Store {
    pub service: Service,
    /// What the chunks' names start with, or the object's URL.
    pub location: String,
}

/// The replies of all three services, each of which has its own word for the tags.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Tagged {
    tags: Option<TagList>,
    tag_list: Option<TagList>,
    tag_set: Option<TagList>,
    /// A secret has one while it is being deleted.
    deleted_date: Option<IgnoredAny>,
}

impl Store {
    pub fn new(name: &str, seen: &Seen) -> Self {
        let location = match seen.store {
            Service::SecretsManager => format!("ekstep/{name}/"),
            Service::Ssm => format!("/ekstep/{name}/"),
            Service::S3 => {
                let [bucket, folder] =
                    [&seen.bucket, &seen.folder].map(|it| it.as_deref().unwrap_or_default());
                format!("s3://{bucket}/{folder}/{name}")
            }
        };
        Store { service: seen.store, location }
    }

    /// That of a secret or a parameter.
    fn name(&self, index: usize) -> String {
        format!("{}{index}", self.location)
    }

    /// Adds the one object to a request's parameters.
    fn on_object(&self, mut parameters: Value) -> Value {
        let (bucket, key) =
            self.location.trim_start_matches("s3://").split_once('/').unwrap_or_default();
        parameters["Bucket"] = bucket.into();
        parameters["Key"] = key.into();
        parameters
    }

    /// A call about the tags of one chunk.
    fn tagging(&self, action: &'static str, index: usize, mut parameters: Value) -> ApiRequest {
        match self.service {
            Service::SecretsManager => {
                parameters["SecretId"] = self.name(index).into();
                SECRETS.request(action, parameters)
            }
            Service::Ssm => {
                parameters["ResourceType"] = "Parameter".into();
                parameters["ResourceId"] = self.name(index).into();
                SSM.request(action, parameters)
            }
            Service::S3 => S3.request(action, self.on_object(parameters)),
        }
    }

    /// Gives nothing if the chunk is not there. None of these calls gives its value.
    pub async fn tags(&self, io: &Io, index: usize) -> Result<Option<Tags>> {
        let action = match self.service {
            Service::SecretsManager => "DescribeSecret",
            Service::Ssm => "ListTagsForResource",
            Service::S3 => "GetObjectTagging",
        };
        let reply: Option<Tagged> =
            self.tagging(action, index, json!({})).read_optional(io).await?;
        let alive = reply.filter(|it| it.deleted_date.is_none());
        Ok(alive.map(|it| it.tags.or(it.tag_list).or(it.tag_set).unwrap_or_default().0))
    }

    pub async fn presign(&self, io: &Io, seconds: i64) -> Result<String> {
        let parameters = self.on_object(json!({ "Query": { "X-Amz-Expires": seconds } }));
        PRESIGN.request("GetObject", parameters).read(io).await
    }

    pub fn put(&self, index: usize, value: &str, tags: &Tags) -> ApiRequest {
        let request = match self.service {
            Service::SecretsManager => {
                let parameters = json!({
                    "Name": self.name(index),
                    "SecretBinary": value,
                    "Tags": pairs(tags),
                    "ClientRequestToken": TOKEN,
                });
                SECRETS.request("CreateSecret", parameters)
            }
            Service::Ssm => {
                let parameters = json!({
                    "Name": self.name(index),
                    "Value": value,
                    "Type": "SecureString",
                    "Tags": pairs(tags),
                });
                SSM.request("PutParameter", parameters)
            }
            Service::S3 => {
                let pair =
                    |(key, value): (&String, &String)| format!("{}={}", encode(key), encode(value));
                let headers = json!({
                    "x-amz-server-side-encryption": "aws:kms",
                    "x-amz-tagging": tags.iter().map(pair).collect::<Vec<_>>().join("&"),
                });
                S3.request(
                    "PutObject",
                    self.on_object(json!({ "Body": value, "Headers": headers })),
                )
            }
        };
        request.sensitive()
    }

    pub fn retag(&self, plan: &mut Plan, index: usize, observed: &Tags, wanted: &Tags) {
        let (set, remove) = match self.service {
            Service::SecretsManager => ("TagResource", "UntagResource"),
            Service::Ssm => ("AddTagsToResource", "RemoveTagsFromResource"),
            Service::S3 => {
                let put = |xml| self.tagging("PutObjectTagging", index, json!({ "Xml": xml }));
                return plan.replace_tags(observed, wanted, &put);
            }
        };
        let tagger = Tagger {
            remove: &|gone| self.tagging(remove, index, json!({ "TagKeys": gone })),
            set: &|tags| self.tagging(set, index, json!({ "Tags": pairs(tags) })),
        };
        plan.retag(observed, wanted, tagger);
    }

    pub fn delete(&self, index: usize) -> ApiRequest {
        match self.service {
            Service::SecretsManager => {
                let parameters =
                    json!({ "SecretId": self.name(index), "ForceDeleteWithoutRecovery": true });
                SECRETS.request("DeleteSecret", parameters)
            }
            Service::Ssm => SSM.request("DeleteParameter", json!({ "Name": self.name(index) })),
            Service::S3 => S3.request("DeleteObject", self.on_object(json!({}))),
        }
    }
}
