//! Which instance types a group runs, and how they are bought.

use crate::config::Field;

pub(super) const CAPACITY_BLOCK: &str = "CAPACITY_BLOCK";
const DEFAULT_TYPE: &str = "m5.large";
/// The sizes that every general family has, by their number of vCPUs.
const SIZES: [(i64, &str); 7] = [
    (2, "large"),
    (4, "xlarge"),
    (8, "2xlarge"),
    (16, "4xlarge"),
    (32, "8xlarge"),
    (48, "12xlarge"),
    (64, "16xlarge"),
];
/// The series of each amount of memory per vCPU, in GiB.
const SERIES: [(i64, &str); 3] = [(2, "c"), (4, "m"), (8, "r")];
/// The burstable sizes that have two vCPUs and less memory than those series, by GiB.
const BURSTABLE: [(i64, &str); 2] = [(1, "micro"), (2, "small")];

pub(super) struct Machines {
    pub types: Vec<String>,
    pub capacity_type: Option<&'static str>,
}

impl Machines {
    /// `needs_type` is false if a template of the user's may name one.
    pub fn read(group: &Field, needs_type: bool) -> Self {
        let distribution = group.get("instancesDistribution");
        let mut types =
            [group.get("instanceTypes").texts(), distribution.get("instanceTypes").texts()]
                .concat();
        types.extend(group.get("instanceType").text().filter(|it| it != "mixed"));
        if types.is_empty() {
            types = selected(&group.get("instanceSelector"));
        }
        if types.is_empty() && needs_type {
            types.push(DEFAULT_TYPE.into());
        }
        let market =
            group.get("instanceMarketOptions").get("marketType").one_of(&["capacity-block"]);
        let capacity_type = if market.is_some() {
            Some(CAPACITY_BLOCK)
        } else {
            (group.get("spot").is_on() || is_all_spot(&distribution)).then_some("SPOT")
        };
        Machines { types, capacity_type }
    }
}

fn is_all_spot(distribution: &Field) -> bool {
    let (base, share) = (
        distribution.get("onDemandBaseCapacity"),
        distribution.get("onDemandPercentageAboveBaseCapacity"),
    );
    let reason = "a managed node group is all spot or all on demand; this one is on demand";
    let is_spot = match (base.integer().unwrap_or(0), share.integer().unwrap_or(100)) {
        (_, 100) => false,
        (0, 0) => true,
        (_, 0) => {
            base.omit(reason);
            false
        }
        _ => {
            share.omit(reason);
            false
        }
    };
    // A managed spot group always rebalances, and picks its pools by price and capacity.
    distribution.get("capacityRebalance").settle();
    let strategy = distribution.get("spotAllocationStrategy");
    if strategy.text().is_some_and(|it| it != "price-capacity-optimized") {
        strategy.note("EKS picks spot pools by price and capacity");
    }
    distribution.get("spotInstancePools").omit("EKS picks spot pools by price and capacity");
    distribution.get("maxPrice").omit("a managed node group pays up to the on-demand price");
    is_spot
}

/// Only EC2 knows every type that fits. The general families follow a rule, which gives some of them.
fn selected(selector: &Field) -> Vec<String> {
    if !selector.is_given() {
        return Vec::new();
    }
    let Some(types) = general_types(selector) else {
        selector.omit(&format!("only EC2 can say which types fit; the group gets {DEFAULT_TYPE}"));
        return Vec::new();
    };
    selector.note(&format!("of the types that fit, the group gets {}", types.join(", ")));
    types
}

fn general_types(selector: &Field) -> Option<Vec<String>> {
    let is_plain =
        ["gpus", "neuron_devices"].map(|key| selector.get(key).integer().unwrap_or(0)) == [0, 0];
    let cpus = selector.get("vCPUs").integer().filter(|_| is_plain)?;
    let memory = selector.get("memory").text()?;
    let gib: i64 = memory.trim_end_matches("GiB").trim().parse().ok()?;
    let is_arm = match selector.get("cpuArchitecture").text().as_deref() {
        None | Some("x86_64" | "amd64") => false,
        Some("arm64") => true,
        Some(_) => return None,
    };
    if let Some((_, size)) = BURSTABLE.into_iter().find(|(its_gib, _)| (2, *its_gib) == (cpus, gib))
    {
        let families = if is_arm { &["t4g"][..] } else { &["t3", "t3a"] };
        return Some(families.iter().map(|family| format!("{family}.{size}")).collect());
    }
    let (_, size) = SIZES.into_iter().find(|(count, _)| *count == cpus)?;
    let (_, series) = SERIES.into_iter().find(|(each, _)| each * cpus == gib)?;
    let generations = if is_arm { &["6g", "7g"][..] } else { &["6i", "6a", "7i"] };
    Some(generations.iter().map(|generation| format!("{series}{generation}.{size}")).collect())
}
