//! The events that Karpenter acts on.

use serde_json::{Value, json};

/// A rule's name takes 64 characters, and is the queue's with an ending.
pub(super) const LONGEST_QUEUE_NAME: usize = 52;

pub(super) struct Event {
    /// What follows the queue's name and a dash in the name of its rule.
    pub ending: &'static str,
    source: &'static str,
    detail_type: &'static str,
}

pub(super) const ALL: [Event; 5] = [
    Event { ending: "health", source: "aws.health", detail_type: "AWS Health Event" },
    Event {
        ending: "rebalance",
        source: "aws.ec2",
        detail_type: "EC2 Instance Rebalance Recommendation",
    },
    Event {
        ending: "reservation",
        source: "aws.ec2",
        detail_type: "EC2 Capacity Reservation Instance Interruption Warning",
    },
    Event {
        ending: "spot",
        source: "aws.ec2",
        detail_type: "EC2 Spot Instance Interruption Warning",
    },
    Event {
        ending: "state",
        source: "aws.ec2",
        detail_type: "EC2 Instance State-change Notification",
    },
];

impl Event {
    pub fn rule_name(&self, queue: &str) -> String {
        format!("{queue}-{}", self.ending)
    }

    pub fn pattern(&self) -> Value {
        json!({ "source": [self.source], "detail-type": [self.detail_type] })
    }
}
