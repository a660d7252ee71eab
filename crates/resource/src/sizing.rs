//! The size of a group of nodes, which an autoscaler may own.

use ekstep_protocol::pointer;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::props::Problems;

/// The bounds and the size of a group of nodes.
#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Scaling {
    /// The minimum number of nodes.
    #[schemars(range(min = 0))]
    pub min_size: Option<i64>,
    /// The maximum number of nodes.
    #[schemars(range(min = 1))]
    pub max_size: Option<i64>,
    /// The desired number of nodes.
    #[schemars(range(min = 0))]
    pub desired_size: Option<i64>,
}

/// The size in some attributes. Of several groups, a successor takes over from the largest.
pub fn current_size(attributes: &serde_json::Value) -> Option<i64> {
    attributes["scalingConfig"]["desiredSize"].as_i64()
}

/// Where props of this schema have a size that an autoscaler may move.
pub(crate) fn autoscaled(schema: &serde_json::Value) -> Vec<String> {
    let size = schema.pointer("/properties/scalingConfig/properties/desiredSize");
    size.map(|_| "/scalingConfig/desiredSize".to_owned()).into_iter().collect()
}

impl Scaling {
    /// How many nodes the group is meant to have.
    pub fn size(self) -> u64 {
        self.desired_size.and_then(|size| size.try_into().ok()).unwrap_or_default()
    }

    /// Reports sizes that are out of order.
    pub fn check(self, problems: &mut Problems) {
        let sizes = [
            ("minSize", self.min_size),
            ("desiredSize", self.desired_size),
            ("maxSize", self.max_size),
        ];
        for (low, high) in [(0, 2), (0, 1), (1, 2)] {
            if let ((low_name, Some(low)), (high_name, Some(high))) = (sizes[low], sizes[high])
                && low > high
            {
                let message = format!("{low_name} {low} is above {high_name} {high}");
                return problems.add(&pointer::child("/scalingConfig", low_name), message);
            }
        }
    }

    /// The declared size, if the policy says that it overrides the current one.
    pub fn imposed(self, policy: Option<&str>, old: Option<Scaling>) -> Option<i64> {
        match policy {
            Some("enforce") => self.desired_size,
            Some("initial") => None,
            _ => self
                .desired_size
                .filter(|_| old.is_some_and(|old| old.desired_size != self.desired_size)),
        }
    }

    /// What `current` should become. The size is clamped into the declared bounds, and bounds that
    /// are not declared give way to what is.
    pub fn wanted(self, imposed: Option<i64>, current: Scaling) -> Scaling {
        let size = imposed.or(current.desired_size).map(|size| {
            size.max(self.min_size.unwrap_or(size)).min(self.max_size.unwrap_or(i64::MAX))
        });
        Scaling {
            min_size: self.min_size.or(current.min_size.min(size)),
            max_size: self.max_size.or(current.max_size.max(size)),
            desired_size: size,
        }
    }

    /// The sizes of a new group that succeeds none.
    pub fn fresh(self) -> Scaling {
        let fewest = self.min_size.or(Some(1));
        self.wanted(
            self.desired_size,
            Scaling { min_size: fewest, max_size: Some(1), desired_size: fewest },
        )
    }
}
