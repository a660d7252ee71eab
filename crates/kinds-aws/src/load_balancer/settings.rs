//! Tags and attributes, which the newer API handles alike for balancers and for target groups.

use std::collections::BTreeMap;

use ekstep_machine::Io;
use ekstep_protocol::pointer;
use ekstep_resource::aws::api::ELB;
use ekstep_resource::aws::tag_list::pairs;
use ekstep_resource::error::Result;
use ekstep_resource::tags::Tags;
use serde::Deserialize;
use serde_json::{Value, json};

use super::observe::tags;
use crate::plan::Plan;
use crate::reply::{Read, TagList};
use crate::tagging::Tagger;

pub(super) type AttributeMap = BTreeMap<String, String>;

pub(super) async fn tags_of(io: &Io, arn: &str) -> Result<Option<Tags>> {
    tags(io, ELB.request("DescribeTags", json!({ "ResourceArns": [arn] }))).await
}

pub(super) fn retag(plan: &mut Plan, arn: &str, observed: &Tags) {
    let request = |action, key: &str, tags: Value| {
        ELB.request(action, json!({ "ResourceArns": [arn], key: tags }))
    };
    let tagger = Tagger {
        remove: &|gone| request("RemoveTags", "TagKeys", json!(gone)),
        set: &|tags| request("AddTags", "Tags", pairs(tags)),
    };
    plan.retag(observed, &plan.tags(&[]), tagger);
}

/// How the attributes of one type of object are read and set.
pub(super) struct AttributeCalls {
    prop: &'static str,
    arn_parameter: &'static str,
    describe: &'static str,
    modify: &'static str,
}

pub(super) const OF_BALANCER: AttributeCalls = AttributeCalls {
    prop: "/attributes",
    arn_parameter: "LoadBalancerArn",
    describe: "DescribeLoadBalancerAttributes",
    modify: "ModifyLoadBalancerAttributes",
};

pub(super) const OF_TARGET_GROUP: AttributeCalls = AttributeCalls {
    prop: "/targetGroupAttributes",
    arn_parameter: "TargetGroupArn",
    describe: "DescribeTargetGroupAttributes",
    modify: "ModifyTargetGroupAttributes",
};

impl AttributeCalls {
    pub async fn read(&self, io: &Io, arn: &str) -> Result<AttributeMap> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Reply {
            attributes: TagList,
        }
        let request = ELB.request(self.describe, json!({ self.arn_parameter: arn }));
        let reply: Option<Reply> = request.read_optional(io).await?;
        Ok(reply.map(|reply| reply.attributes.0).unwrap_or_default())
    }

    /// Attributes that are not declared are left alone.
    pub fn converge(
        &self,
        plan: &mut Plan,
        arn: &str,
        observed: &AttributeMap,
        wanted: &AttributeMap,
    ) {
        let mut changed = wanted.clone();
        changed.retain(|name, value| {
            plan.differs(&pointer::child(self.prop, name), observed.get(name), value)
        });
        if !changed.is_empty() {
            let parameters = json!({ self.arn_parameter: arn, "Attributes": pairs(&changed) });
            plan.send("attributes", ELB.request(self.modify, parameters));
        }
    }
}
