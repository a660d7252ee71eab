//! What a request to Kubernetes is about, as its path says.

use crate::Request;

/// Parameters that only say how to write, or which part of a list to read. Others could start a
/// watch or change a reply's form.
const PARAMETERS: [&str; 7] = [
    "continue",
    "fieldManager",
    "fieldSelector",
    "fieldValidation",
    "force",
    "labelSelector",
    "limit",
];

const DRY_RUN: &str = "dryRun=All";
const PATCH_TYPES: [&str; 2] = ["application/apply-patch+yaml", "application/merge-patch+json"];

pub(crate) struct Route<'a> {
    pub verb: &'static str,
    /// Nothing for discovery.
    pub resource: Option<&'a str>,
    /// Nothing for what is in no namespace. A namespace is in itself.
    pub namespace: Option<&'a str>,
}

impl Request {
    /// Nothing for a subresource other than a pod's eviction, such as `exec` or `proxy`, or for
    /// anything else unusual.
    pub(crate) fn route(&self) -> Option<Route<'_>> {
        let (path, query) = self.path.split_once('?').unwrap_or((&self.path, ""));
        let is_dry_run = self.is_dry_run(query);
        let is_known = |pair: &str| {
            pair.is_empty()
                || (is_dry_run && pair == DRY_RUN)
                || PARAMETERS.contains(&pair.split('=').next().unwrap_or_default())
        };
        let segments: Vec<_> = path.split('/').skip(1).collect();
        let rest = match segments[..] {
            _ if self.service != "kubernetes" || !query.split('&').all(is_known) => return None,
            ["api", "v1", "namespaces", namespace, "pods", _, "eviction"] => {
                let is_plain =
                    self.method == "POST" && !path.contains('%') && !segments.contains(&"");
                let route =
                    Route { verb: "Evict", resource: Some("pods"), namespace: Some(namespace) };
                return is_plain.then_some(route);
            }
            [".well-known", "openid-configuration"] | ["apis", _] => &[],
            ["api", _, ref rest @ ..] | ["apis", _, _, ref rest @ ..] => rest,
            _ => return None,
        };
        let (namespace, resource, name) = match *rest {
            [] => (None, None, None),
            ["namespaces", name] => (Some(name), Some("namespaces"), Some(name)),
            ["namespaces", _, "status" | "finalize"] | ["watch" | "proxy", ..] => return None,
            ["namespaces", namespace, resource] => (Some(namespace), Some(resource), None),
            ["namespaces", namespace, resource, name] => {
                (Some(namespace), Some(resource), Some(name))
            }
            [resource] => (None, Some(resource), None),
            [resource, name] => (None, Some(resource), Some(name)),
            _ => return None,
        };
        // The server decodes the path first, so an escape could hide a slash or respell a resource.
        let before_name = &path[..path.len() - name.map_or(0, str::len)];
        let hides = before_name.contains('%')
            || path.to_ascii_lowercase().contains("%2f")
            || segments.contains(&"");
        let verb = match (self.method.as_str(), name) {
            _ if hides => return None,
            ("GET", _) => "Get",
            ("PATCH", Some(_)) if is_dry_run => "DryRun",
            ("PATCH", Some(_)) => "Patch",
            ("DELETE", Some(_)) => "Delete",
            _ => return None,
        };
        Some(Route { verb, resource, namespace })
    }

    /// Only a patch proves by its query that the server stores nothing. The body of a delete or of
    /// an eviction has options of its own, which win over the query.
    fn is_dry_run(&self, query: &str) -> bool {
        let is_a_patch = |(name, value): &(String, String)| {
            name.eq_ignore_ascii_case("content-type") && PATCH_TYPES.contains(&value.as_str())
        };
        self.method == "PATCH"
            && self.headers.iter().any(is_a_patch)
            && query.split('&').filter(|pair| *pair == DRY_RUN).count() == 1
    }

    pub(crate) fn is_about_secrets(&self) -> bool {
        self.route().is_some_and(|route| {
            route.resource.is_some_and(|it| it.eq_ignore_ascii_case("secrets"))
        })
    }
}
