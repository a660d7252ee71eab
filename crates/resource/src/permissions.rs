//! The IAM permissions that managing one resource takes, for `ekstep iam-policy`.

use serde::Serialize;
use serde_json::Value;

#[derive(Serialize)]
struct Permission {
    action: String,
    resource: String,
    /// Whether a plan needs it, and not only an apply.
    read: bool,
}

#[derive(Serialize)]
#[serde(transparent)]
pub struct Permissions {
    all: Vec<Permission>,
    #[serde(skip)]
    reads: &'static [&'static str],
}

impl Permissions {
    pub fn new(reads: &'static [&'static str]) -> Self {
        Permissions { all: Vec::new(), reads }
    }

    /// `resource` may hold `*`, and `${Region}` for the host to fill in.
    pub fn add(&mut self, actions: &[&str], resource: &str) {
        for &action in actions {
            let read = self.reads.contains(&action);
            self.all.push(Permission { action: action.into(), resource: resource.into(), read });
        }
    }

    /// For a call that the host makes for a plan, which is therefore not in the manifest.
    pub fn add_reading(&mut self, action: &str, resource: &str) {
        self.all.push(Permission { action: action.into(), resource: resource.into(), read: true });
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

/// A value that is not yet known could be anything.
pub fn or_any(value: &Value) -> &str {
    value.as_str().unwrap_or("*")
}
