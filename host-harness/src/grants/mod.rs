//! What a component may do. A request passes only if the manifest asked for its action and the
//! user granted it.

mod iam;
#[cfg(test)]
mod tests;

use ekstep_protocol::Kind;
use ekstep_signing::{Api, S3_PRESIGN};
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::Value;

use self::iam::IamGrant;
pub(crate) use self::iam::Sightings;
use crate::action::{DRY_RUN, only_reads};
use crate::kubernetes::IDENTITY_PATH;
use crate::kubernetes::route::Route;
use crate::{Request, Verb};

/// Others, such as those of an ACL or of a copy's source, would do more than their action says.
const S3_HEADERS: &[&str] = &[
    "x-amz-checksum-sha256",
    "x-amz-sdk-checksum-algorithm",
    "x-amz-server-side-encryption",
    "x-amz-tagging",
];

/// It ends running pods, so no service or prefix grants it: only its own name does.
const EVICT: &str = "kubernetes:Evict";

/// Whether a call failed for want of a grant. The refusal has come back through the component, which
/// keeps only its words.
pub fn lacks_a_grant(error: &crate::Error) -> bool {
    error.message.contains(" not granted")
}

/// What the user allows. The default is nothing.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Grants {
    actions: Vec<String>,
    clusters: Vec<String>,
    namespaces: Vec<String>,
    kinds: Vec<String>,
    iam: IamGrant,
}

impl Grants {
    /// Whatever the manifest asks for, in any cluster: for a component that you trust. Writes to
    /// IAM need [`Grants::allow_iam`] as well, and evictions `allow("kubernetes:Evict")`.
    pub fn as_requested() -> Self {
        Grants::default().allow("*").allow_cluster("*").allow_namespace("*").allow_kind("*")
    }

    /// Allows a service (`eks`), an action (`eks:DescribeCluster`) or a prefix (`eks:Describe*`).
    /// `kubernetes:Evict` is allowed only by that very name.
    #[must_use]
    pub fn allow(mut self, pattern: &str) -> Self {
        let is_service = !pattern.contains([':', '*']);
        self.actions.push(if is_service { format!("{pattern}:*") } else { pattern.into() });
        self
    }

    /// Allows requests about a cluster, by its name or a prefix that ends in `*`.
    #[must_use]
    pub fn allow_cluster(mut self, pattern: &str) -> Self {
        self.clusters.push(pattern.into());
        self
    }

    /// Allows Kubernetes objects in a namespace, by its name or a prefix that ends in `*`. Those in
    /// no namespace need `*` itself.
    #[must_use]
    pub fn allow_namespace(mut self, pattern: &str) -> Self {
        self.namespaces.push(pattern.into());
        self
    }

    /// Allows Kubernetes objects of a kind, by its plural as in RBAC: `secrets`.
    #[must_use]
    pub fn allow_kind(mut self, pattern: &str) -> Self {
        self.kinds.push(pattern.into());
        self
    }

    /// Allows writes to the IAM roles, instance profiles, policies and OIDC providers under a path
    /// (`/teams/shop/`), of a name, or of a prefix (`shop-*`). `/` is all of them, and `*` is none.
    /// The action must be allowed too, but no pattern of actions implies this.
    #[must_use]
    pub fn allow_iam(mut self, pattern: &str) -> Self {
        self.iam.allow(pattern);
        self
    }

    /// Fails, with the reason, for a pattern with which [`Grants::allow_iam`] would grant nothing.
    pub fn check_iam_pattern(pattern: &str) -> Result<(), &'static str> {
        iam::parse(pattern).map(drop)
    }

    /// Demands that a role has this permissions boundary before its trust, tags or policies are
    /// written. The boundary's own policy cannot be written.
    #[must_use]
    pub fn require_iam_boundary(mut self, policy_arn: &str) -> Self {
        self.iam.boundary = Some(policy_arn.into());
        self
    }

    /// Whether an action is allowed, wherever it goes.
    pub(crate) fn covers(&self, action: &str) -> bool {
        if action == EVICT {
            return self.actions.iter().any(|granted| granted == EVICT);
        }
        // Whoever may write a patch may try one.
        matches(&self.actions, action)
            || (action == DRY_RUN && matches(&self.actions, "kubernetes:Patch"))
    }

    /// `kind` is what the manifest says about the kind that the operation is about.
    pub(crate) fn admit(
        &self,
        request: &Request,
        verb: Verb,
        kind: &Value,
        seen: &Sightings,
    ) -> Result<(), String> {
        check_shape(request)?;
        let action = request.action().ok_or_else(|| {
            format!(
                "{} {} is no action of the service `{}` that this host knows",
                request.method, request.path, request.service
            )
        })?;
        let is_read = only_reads(&action);
        if !is_read && !verb.writes() {
            return Err(format!("{action} writes, and this operation may only read"));
        }
        if !Kind::actions_in(kind).any(|asked| asked == action) {
            return Err(format!("the component's manifest does not ask for {action}"));
        }
        if !self.covers(&action) {
            return Err(format!("{action} is not granted"));
        }
        if let Some(write) = action.strip_prefix("iam:").filter(|_| !is_read) {
            self.iam.admit(write, request, seen)?;
        }
        // Every operation asks for the one namespace whose UID says which cluster this is.
        if let Some(Route { resource: Some(kind), namespace, .. }) = request.route()
            && !(request.method == "GET" && request.path == IDENTITY_PATH)
        {
            if !matches(&self.kinds, kind) {
                return Err(format!("the kind `{kind}` is not granted"));
            }
            if !matches(&self.namespaces, namespace.unwrap_or_default()) {
                return Err(format!("the namespace `{}` is not granted", namespace.unwrap_or("*")));
            }
        }
        match cluster(request) {
            Some(name) if !matches(&self.clusters, &name) => {
                Err(format!("the cluster `{name}` is not granted"))
            }
            _ => Ok(()),
        }
    }
}

fn matches(patterns: &[String], text: &str) -> bool {
    patterns
        .iter()
        .any(|it| it.strip_suffix('*').map_or(it == text, |prefix| text.starts_with(prefix)))
}

/// The path is appended to an origin and the headers are signed, so neither may hold anything that
/// a URL parser, a proxy or a server could read as more than a path or a hint about the body.
fn check_shape(request: &Request) -> Result<(), String> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~%/?&=:,+*@".contains(&byte);
    let path = request.path.split('?').next().unwrap_or_default();
    let climbs = decode(path).split(['/', '\\']).any(|segment| matches!(segment, "." | ".."));
    let is_path =
        path.starts_with('/') && !path.contains("//") && request.path.bytes().all(is_plain);
    if !is_path || climbs || request.path.len() > 16 << 10 {
        return Err("its path is not a plain, percent-encoded path and query".into());
    }
    let (may_have_scope, headers): (_, &[_]) = match request.service.as_str() {
        // Another form of reply could carry a Secret's values past the vault.
        "kubernetes" => (true, &["content-type"]),
        "s3" => (true, S3_HEADERS),
        S3_PRESIGN => (true, &[]),
        _ if Api::of(request.unsigned()).is_some_and(|api| api.target_prefix.is_some()) => {
            (false, &["accept", "content-type", "x-amz-target"])
        }
        _ => (false, &["accept", "content-type"]),
    };
    if request.scope.as_ref().map_or(request.service == "kubernetes", |_| !may_have_scope) {
        return Err("only Kubernetes and S3 take a scope, and Kubernetes needs one".into());
    }
    for (index, (name, value)) in request.headers.iter().enumerate() {
        let is_allowed = headers.iter().any(|it| name.eq_ignore_ascii_case(it));
        let is_repeat =
            request.headers[..index].iter().any(|(other, _)| other.eq_ignore_ascii_case(name));
        if !is_allowed
            || is_repeat
            || value.len() > if name == "x-amz-tagging" { 8 << 10 } else { 256 }
            || !value.bytes().all(|byte| (b' '..=b'~').contains(&byte))
        {
            return Err(format!("a component may not set the header `{name}` like this"));
        }
    }
    Ok(())
}

/// The cluster that a request is about, if any. Where that cannot be told it is the empty name,
/// which only `*` matches.
fn cluster(request: &Request) -> Option<String> {
    // A derived struct refuses a body that gives the name twice.
    #[derive(Deserialize)]
    struct NewCluster {
        name: String,
    }
    if let Some(scope) = request.scope.as_ref().filter(|_| request.service == "kubernetes") {
        return Some(scope.split_once(':').map_or("", |(_, name)| name).to_owned());
    }
    let segments: Vec<_> = request.path.split('?').next()?.split('/').skip(1).map(decode).collect();
    let name = match segments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        _ if request.service != "eks" => return None,
        ["clusters"] if request.method == "GET" => return None,
        ["clusters"] => serde_json::from_slice::<NewCluster>(&request.body).ok().map(|it| it.name),
        ["clusters", name, ..] => Some(name.to_owned()),
        ["tags", arn] => {
            arn.splitn(6, ':').nth(5).and_then(|it| it.split('/').nth(1)).map(String::from)
        }
        _ => return None,
    };
    Some(name.filter(|name| !name.contains('/')).unwrap_or_default())
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}
