//! Which writes to IAM a component may send. Whoever can write a role can become an administrator,
//! so these need a grant of their own.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use roxmltree::{Document, Node};

use super::matches;
use crate::{Request, Response};

/// A role with fifty tags has about a third of this. The bound keeps the parser's recursion shallow.
const MOST_XML_TAGS: usize = 1000;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct IamGrant {
    paths: Vec<String>,
    names: Vec<String>,
    /// The ARN of the policy that must bound every role.
    pub boundary: Option<String>,
}

/// What IAM has told one operation. A write names a role or an instance profile without its path or
/// its boundary, so the host takes those from the replies that it has carried.
#[derive(Default)]
pub(crate) struct Sightings(Mutex<BTreeMap<(Sort, String), Sighting>>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sort {
    Role,
    InstanceProfile,
}

#[derive(Clone, Default)]
struct Sighting {
    path: String,
    boundary: Option<String>,
}

/// The parameters of a request that can be read in only one way.
struct Parameters(BTreeMap<String, String>);

pub(super) enum Scope {
    Path(String),
    /// A name, or a prefix of names.
    Name,
}

/// Only the exact text `/` stands for everything, so that neither `/*` nor `/$UNSET/` does.
pub(super) fn parse(pattern: &str) -> Result<Scope, &'static str> {
    let stem = pattern.strip_suffix('*').unwrap_or(pattern);
    if pattern == "/" {
        Ok(Scope::Path(pattern.into()))
    } else if stem.trim_matches(['/', '*']).is_empty() {
        Err("a wildcard grants nothing in IAM: give a path or a prefix, or / for everything")
    } else if !pattern.starts_with('/') && !stem.contains('*') {
        Ok(Scope::Name)
    } else if !pattern.contains('*') && !pattern.contains("//") {
        Ok(Scope::Path(format!("{}/", pattern.trim_end_matches('/'))))
    } else {
        Err("expected a path such as /teams/shop/, a name, or a prefix such as shop-*")
    }
}

impl IamGrant {
    /// A pattern that is none grants nothing.
    pub fn allow(&mut self, pattern: &str) {
        match parse(pattern) {
            Ok(Scope::Path(path)) => self.paths.push(path),
            Ok(Scope::Name) => self.names.push(pattern.into()),
            Err(_) => {}
        }
    }

    /// Any write that is not listed here, such as one to a user or a group, never passes.
    pub fn admit(&self, action: &str, request: &Request, seen: &Sightings) -> Result<(), String> {
        let given = Parameters::of(request).ok_or("its parameters can be read in two ways")?;
        let role = || self.existing(Sort::Role, given.get("RoleName"), seen);
        let profile =
            || self.existing(Sort::InstanceProfile, given.get("InstanceProfileName"), seen);
        let new = |sort, parameter| self.covers(sort, given.get(parameter), given.path());
        match action {
            "CreateRole" => {
                new("role", "RoleName")?;
                self.require_boundary(Some(given.get("PermissionsBoundary")))
            }
            "PutRolePermissionsBoundary" => {
                role()?;
                self.require_boundary(Some(given.get("PermissionsBoundary")))
            }
            "DeleteRolePermissionsBoundary" => role().and_then(|_| self.require_boundary(None)),
            "AttachRolePolicy" | "PutRolePolicy" | "UpdateAssumeRolePolicy" | "UpdateRole"
            // Taking away a policy that denies something gives a role more, too. So can a tag that
            // a condition tests.
            | "DetachRolePolicy" | "DeleteRolePolicy" | "TagRole" | "UntagRole" => {
                self.require_boundary(role()?.boundary.as_deref())
            }
            "AddRoleToInstanceProfile" => {
                profile()?;
                self.require_boundary(role()?.boundary.as_deref())
            }
            "DeleteRole" | "RemoveRoleFromInstanceProfile" => role().map(drop),
            "CreateInstanceProfile" => new("instance profile", "InstanceProfileName"),
            "DeleteInstanceProfile" | "TagInstanceProfile" | "UntagInstanceProfile" => {
                profile().map(drop)
            }
            "CreatePolicy" => self.policy(given.get("PolicyName"), given.path()),
            "CreatePolicyVersion" | "DeletePolicy" | "DeletePolicyVersion" | "TagPolicy"
            | "UntagPolicy" => {
                let (_, resource) = given.get("PolicyArn").split_once(":policy").unwrap_or_default();
                let (path, name) = resource.split_at(resource.rfind('/').map_or(0, |at| at + 1));
                self.policy(name, path)
            }
            "CreateOpenIDConnectProvider" => {
                self.covers("provider", given.get("Url").trim_start_matches("https://"), "/")
            }
            "AddClientIDToOpenIDConnectProvider"
            | "DeleteOpenIDConnectProvider"
            | "RemoveClientIDFromOpenIDConnectProvider"
            | "TagOpenIDConnectProvider"
            | "UntagOpenIDConnectProvider"
            | "UpdateOpenIDConnectProviderThumbprint" => {
                let arn = given.get("OpenIDConnectProviderArn");
                self.covers("provider", arn.split_once(":oidc-provider/").unwrap_or_default().1, "/")
            }
            _ => Err(format!("iam:{action} is never granted")),
        }
    }

    fn covers(&self, sort: &str, name: &str, path: &str) -> Result<(), String> {
        // The root covers even what the operation has not read, and so has no known path.
        let is_under = |granted: &String| granted == "/" || path.starts_with(granted);
        if matches(&self.names, name) || self.paths.iter().any(is_under) {
            return Ok(());
        }
        Err(format!(
            "IAM writes to the {sort} `{name}` are not granted, by its name or by its path"
        ))
    }

    fn existing(&self, sort: Sort, name: &str, seen: &Sightings) -> Result<Sighting, String> {
        let sighting = seen.0.lock().get(&(sort, name.into())).cloned().unwrap_or_default();
        let noun = match sort {
            Sort::Role => "role",
            Sort::InstanceProfile => "instance profile",
        };
        self.covers(noun, name, &sighting.path).map(|()| sighting)
    }

    fn policy(&self, name: &str, path: &str) -> Result<(), String> {
        // IAM keeps the names of policies apart whatever their path or their case.
        let boundary = self.boundary.as_ref().and_then(|arn| arn.rsplit('/').next());
        if boundary.is_some_and(|boundary| boundary.eq_ignore_ascii_case(name)) {
            return Err(format!("the policy `{name}` is the boundary, which may not be written"));
        }
        self.covers("policy", name, path)
    }

    fn require_boundary(&self, boundary: Option<&str>) -> Result<(), String> {
        match &self.boundary {
            Some(demanded) if boundary != Some(demanded) => {
                Err(format!("a role must have the permissions boundary {demanded}"))
            }
            _ => Ok(()),
        }
    }
}

impl Sightings {
    /// Takes note of what a successful reply says of a role or an instance profile.
    pub fn learn(&self, request: &Request, response: &Response) {
        if request.service == "iam" && response.status == 200 {
            self.learn_from_iam(request, response);
        }
    }

    fn learn_from_iam(&self, request: &Request, response: &Response) -> Option<()> {
        let given = Parameters::of(request)?;
        let (sort, element, name) = match given.get("Action") {
            "GetRole" | "CreateRole" => (Sort::Role, "Role", given.get("RoleName")),
            "GetInstanceProfile" | "CreateInstanceProfile" => {
                (Sort::InstanceProfile, "InstanceProfile", given.get("InstanceProfileName"))
            }
            "PutRolePermissionsBoundary" => {
                let mut all = self.0.lock();
                let role = all.entry((Sort::Role, given.get("RoleName").into())).or_default();
                role.boundary = Some(given.get("PermissionsBoundary").into());
                return Some(());
            }
            _ => return None,
        };
        let text = std::str::from_utf8(&response.body).ok()?;
        let document =
            Document::parse(Some(text).filter(|it| it.matches('<').count() < MOST_XML_TAGS)?)
                .ok()?;
        let entity = document.descendants().find(|node| node.tag_name().name() == element)?;
        let boundary = child(entity, "PermissionsBoundary")
            .and_then(|boundary| child(boundary, "PermissionsBoundaryArn")?.text());
        let sighting = Sighting {
            path: child(entity, "Path")?.text()?.into(),
            boundary: boundary.map(String::from),
        };
        self.0.lock().insert((sort, name.into()), sighting);
        Some(())
    }
}

fn child<'a, 'text>(parent: Node<'a, 'text>, name: &str) -> Option<Node<'a, 'text>> {
    parent.children().find(|node| node.tag_name().name() == name)
}

impl Parameters {
    /// A server may split at `;`, forgive the case or the escapes of a name, or take either of two
    /// values. A body that leaves it such a choice gives nothing.
    fn of(request: &Request) -> Option<Self> {
        let body =
            std::str::from_utf8(&request.body).ok().filter(|body| !body.contains([';', '+']))?;
        let mut all = BTreeMap::new();
        for pair in body.split('&') {
            let (name, value) = pair.split_once('=')?;
            let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'.');
            let value = percent_decode_str(value).decode_utf8().ok()?.into_owned();
            if !is_plain || all.insert(name.to_ascii_lowercase(), (name, value)).is_some() {
                return None;
            }
        }
        Some(Parameters(all.into_values().map(|(name, value)| (name.into(), value)).collect()))
    }

    /// One that is not given is empty, which no name or boundary equals.
    fn get(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    fn path(&self) -> &str {
        self.0.get("Path").map_or("/", String::as_str)
    }
}
