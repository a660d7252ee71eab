//! The IAM permissions that managing one resource takes, for `ekstep iam-policy`.

use ekstep_protocol::{Diff, Members, Permission, pattern_of, unknown_like};
use serde_json::Value;

/// Collects the permissions that a kind asks for.
pub struct Permissions {
    all: Vec<Permission>,
    reads: &'static [&'static str],
    foreseen: Members,
}

impl Permissions {
    pub(crate) fn add_to(mut self, diff: &mut Diff) {
        diff.permissions = Some(self.all);
        diff.foreseen.append(&mut self.foreseen);
    }

    /// `reads` are the actions that a plan needs too.
    pub fn new(reads: &'static [&'static str]) -> Self {
        Permissions { all: Vec::new(), reads, foreseen: Members::new() }
    }

    /// `resource` may hold `*`, and `${Region}` for the host to fill in.
    pub fn add(&mut self, actions: &[&str], resource: &str) {
        for &action in actions {
            let read = self.reads.contains(&action);
            self.all.push(Permission { action: action.into(), resource: resource.into(), read });
        }
    }

    /// For a call that a plan needs, although it is none of the kind's own reads.
    pub fn add_reading(&mut self, action: &str, resource: &str) {
        self.all.push(Permission { action: action.into(), resource: resource.into(), read: true });
    }

    /// Says what an attribute will match, so that a resource which refers to it asks for no more.
    pub fn foresee(&mut self, attribute: &str, pattern: &str) {
        self.foreseen.insert(attribute.into(), unknown_like(pattern));
    }

    /// For a prop that names a role for the service to use, if it is set.
    pub fn pass_role(&mut self, role: &Value, inspections: &[&str]) {
        if !role.is_null() {
            self.add(&["iam:PassRole"], or_any(role));
            self.add(inspections, or_any(role));
        }
    }

    /// The first use of a service in an account creates its role, with the caller's rights.
    pub fn link_service(&mut self, service: &str) {
        let role = format!("arn:*:iam::*:role/aws-service-role/{service}.amazonaws.com/*");
        self.add(&["iam:CreateServiceLinkedRole"], &role);
        self.add(&["iam:GetRole"], "arn:*:iam::*:role/*AWSServiceRoleForAmazonEKS*");
    }
}

/// A value that is not yet known could be anything, unless its pattern is known.
pub fn or_any(value: &Value) -> &str {
    value.as_str().or(pattern_of(value)).unwrap_or("*")
}
