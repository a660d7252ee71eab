//! The add-ons on offer. Their versions have the form of the real ones, but are made up.

use std::ops::RangeInclusive;

use serde_json::{Value, json};

use super::schemas;
use crate::eks::call::Call;
use crate::eks::releases::{MINORS, SKEW_MAX, minor};
use crate::eks::{Eks, paging};
use crate::error::{Refusal, Result, require};
use crate::world::World;

pub(super) const QUERY: &[&str] =
    &["addonName", "kubernetesVersion", "types", "publishers", "owners", "maxResults", "nextToken"];
pub(super) const DEFAULT_NAMESPACE: &str = "kube-system";

pub(super) struct Product {
    pub name: &'static str,
    /// A daemon set is healthy with no nodes at all. A deployment is not.
    pub has_deployment: bool,
    /// The service account that can have a pod identity, and the IAM policy that it needs.
    pub identity: Option<(&'static str, &'static str)>,
    pub schema: fn() -> Value,
    kind: &'static str,
    /// For a Kubernetes minor: the add-on's own minor, its default patch and its latest patch.
    numbers: fn(u32) -> (u32, u32, u32),
}

static PRODUCTS: [Product; 8] = [
    Product {
        name: "vpc-cni",
        has_deployment: false,
        identity: Some(("aws-node", "AmazonEKS_CNI_Policy")),
        schema: schemas::vpc_cni,
        kind: "networking",
        numbers: |minor| (minor - 12, 0, 2),
    },
    Product {
        name: "coredns",
        has_deployment: true,
        identity: None,
        schema: schemas::coredns,
        kind: "networking",
        numbers: |minor| (11, minor - 28, minor - 28),
    },
    Product {
        name: "kube-proxy",
        has_deployment: false,
        identity: None,
        schema: schemas::kube_proxy,
        kind: "networking",
        numbers: |minor| (minor, 0, 3),
    },
    Product {
        name: "aws-ebs-csi-driver",
        has_deployment: true,
        identity: Some(("ebs-csi-controller-sa", "service-role/AmazonEBSCSIDriverPolicy")),
        schema: schemas::ebs_csi_driver,
        kind: "storage",
        numbers: |minor| (minor + 6, 0, 1),
    },
    Product {
        name: "eks-pod-identity-agent",
        has_deployment: false,
        identity: None,
        schema: schemas::pod_identity_agent,
        kind: "security",
        numbers: |minor| (3, minor - 27, minor - 27),
    },
    Product {
        name: "aws-efs-csi-driver",
        has_deployment: true,
        identity: Some(("efs-csi-controller-sa", "service-role/AmazonEFSCSIDriverPolicy")),
        schema: schemas::open,
        kind: "storage",
        numbers: |minor| (minor - 27, 0, 1),
    },
    Product {
        name: "amazon-cloudwatch-observability",
        has_deployment: true,
        identity: Some(("cloudwatch-agent", "CloudWatchAgentServerPolicy")),
        schema: schemas::open,
        kind: "observability",
        numbers: |minor| (minor - 26, 0, 1),
    },
    Product {
        name: "metrics-server",
        has_deployment: true,
        identity: None,
        schema: schemas::open,
        kind: "observability",
        numbers: |minor| (7, minor - 28, minor - 28),
    },
];

/// One version of an add-on.
struct Build {
    version: String,
    /// The Kubernetes minors that it runs on: the one it was made for, and the next few.
    minors: RangeInclusive<u32>,
    default_for: Option<u32>,
}

pub(super) fn find(name: &str) -> Option<&'static Product> {
    PRODUCTS.iter().find(|product| product.name == name)
}

/// What the simulator takes an add-on of a real catalogue for. The plan has checked its settings there.
static REAL: Product = Product {
    name: "",
    has_deployment: false,
    identity: None,
    schema: schemas::open,
    kind: "",
    numbers: |_| (0, 0, 0),
};

/// The product whose rules an add-on of this name is made and updated by.
pub(super) fn rules(world: &World, name: &str) -> Option<&'static Product> {
    if world.real_offers.is_some() { Some(&REAL) } else { find(name) }
}

/// The version that was asked for, if the cluster can run it, or else the default.
pub(super) fn choose(
    world: &World,
    name: &str,
    cluster_version: &str,
    asked: Option<&str>,
) -> Result<String> {
    let minor = minor(cluster_version)?;
    let offered: Vec<_> = match &world.real_offers {
        None => {
            let builds = find(name).into_iter().flat_map(Product::builds);
            let fitting = builds.filter(|build| build.minors.contains(&minor));
            fitting.map(|build| (build.version, build.default_for == Some(minor))).collect()
        }
        Some(real) => match real.addons.get(name).and_then(|it| it.get(cluster_version)) {
            Some(versions) => versions.clone().into_iter().collect(),
            // The real EKS was not asked about this, so nothing is known against it.
            None => Vec::from_iter(asked.map(|asked| (asked.to_owned(), false))),
        },
    };
    let is_chosen =
        |(version, is_default): &(String, bool)| asked.map_or(*is_default, |it| it == version);
    let unsupported = || Refusal::invalid("Addon version specified is not supported");
    offered.into_iter().find(is_chosen).map(|(version, _)| version).ok_or_else(unsupported)
}

pub(super) fn check_step(name: &str, from: &str, to: &str) -> Result<()> {
    let own_minor = |version: &str| version.split('.').nth(1)?.parse::<u32>().ok();
    let step = own_minor(from).zip(own_minor(to)).map_or(0, |(from, to)| from.abs_diff(to));
    require!(
        name != "vpc-cni" || step <= 1,
        "Updating VPC-CNI can only go up or down 1 minor version at a time, not from {from} to {to}."
    );
    Ok(())
}

impl Product {
    fn builds(&self) -> impl Iterator<Item = Build> {
        MINORS.flat_map(|minor| {
            let (own, default, latest) = (self.numbers)(minor);
            [(default, 1), (latest, 9), (latest, 10)].map(|(patch, number)| Build {
                version: format!("v1.{own}.{patch}-eksbuild.{number}"),
                minors: minor..=(minor + SKEW_MAX).min(*MINORS.end()),
                default_for: (number == 1).then_some(minor),
            })
        })
    }

    /// The entry in `DescribeAddonVersions`, unless the call's filters leave nothing of it.
    fn listing(&self, call: &Call) -> Option<Value> {
        let is_wanted = call.admits("addonName", self.name)
            && call.admits("types", self.kind)
            && call.admits("publishers", "eks")
            && call.admits("owners", "aws");
        let mut builds: Vec<_> = is_wanted.then(|| self.builds().collect())?;
        // AWS promises no order. This one misleads both a client that takes the first for the
        // latest and one that sorts the versions as text.
        builds.sort_by(|a: &Build, b| b.version.cmp(&a.version));
        let versions: Vec<_> = builds.iter().filter_map(|it| self.show(it, call)).collect();
        (!versions.is_empty()).then(|| {
            json!({
                "addonName": self.name,
                "type": self.kind,
                "publisher": "eks",
                "owner": "aws",
                "defaultNamespace": DEFAULT_NAMESPACE,
                "addonVersions": versions,
            })
        })
    }

    fn show(&self, build: &Build, call: &Call) -> Option<Value> {
        let compatibilities = build.minors.clone().rev().filter_map(|minor| {
            let version = format!("1.{minor}");
            call.admits("kubernetesVersion", &version).then(|| {
                json!({
                    "clusterVersion": version,
                    "platformVersions": ["*"],
                    "defaultVersion": build.default_for == Some(minor),
                })
            })
        });
        let compatibilities: Vec<_> = compatibilities.collect();
        (!compatibilities.is_empty()).then(|| {
            json!({
                "addonVersion": build.version,
                "architecture": ["amd64", "arm64"],
                "computeTypes": ["ec2"],
                "compatibilities": compatibilities,
                "requiresConfiguration": false,
                "requiresIamPermissions": self.identity.is_some(),
            })
        })
    }
}

/// `DescribeAddonVersions`. An unknown name or Kubernetes version gives an empty list.
pub(super) fn versions(_: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    let products = PRODUCTS.iter().map(|product| (product.name.into(), product)).collect();
    paging::page_with(world, call, "addons", &products, |_, product| product.listing(call))
}

/// `DescribeAddonConfiguration`.
pub(super) fn configuration(_: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    let (Some(name), Some(version)) = (call.param("addonName"), call.param("addonVersion")) else {
        return Err(Refusal::invalid("Both addonName and addonVersion are required."));
    };
    let product = find(name).filter(|product| product.builds().any(|it| it.version == version));
    let product = product
        .ok_or_else(|| Refusal::not_found(format!("No addon {name} at version {version}.")))?;
    let identities = product.identity.iter().map(|(account, policy)| {
        let policy = format!("arn:{}:iam::aws:policy/{policy}", world.settings.partition());
        json!({ "serviceAccount": account, "recommendedManagedPolicies": [policy] })
    });
    Ok(json!({
        "addonName": name,
        "addonVersion": version,
        "configurationSchema": (product.schema)().to_string(),
        "podIdentityConfiguration": identities.collect::<Value>(),
    }))
}
