//! Which Kubernetes versions EKS supports, and at what price.

use std::collections::BTreeSet;

use ekstep_machine::Io;
use ekstep_resource::aws::rest::Rest;
use ekstep_resource::aws::unless_forbidden;
use ekstep_resource::error::Result;
use ekstep_resource::syntax::Minor;
use serde_json::Value;

const LIST: &str = "clusterVersions";

fn listing() -> Rest {
    Rest::eks("DescribeClusterVersions", "GET", "/cluster-versions".into())
}

/// Those of the listed versions whose status is one of these.
fn with_status(listed: &[Value], is_wanted: impl Fn(&Value) -> bool) -> BTreeSet<Minor> {
    let wanted = listed.iter().filter(|it| is_wanted(&it["versionStatus"]));
    wanted.filter_map(|it| Minor::parse(it["clusterVersion"].as_str()?)).collect()
}

/// Gives nothing if the endpoint, being an emulator, has no catalogue.
pub(super) async fn offered(io: &Io) -> Result<Option<BTreeSet<Minor>>> {
    let listed = listing().catalogue(io, LIST).await?;
    Ok(listed.map(|listed| with_status(&listed, |status| status != "UNSUPPORTED")))
}

/// Warns if a cluster at this version is past standard support.
pub(super) async fn warn_if_old(io: &Io, version: Minor) -> Result<()> {
    let listed =
        unless_forbidden(listing().pages_if_served(io, LIST).await)?.flatten().unwrap_or_default();
    let standard = with_status(&listed, |status| status == "STANDARD_SUPPORT");
    let Some(oldest) = standard.first().filter(|oldest| version < **oldest) else { return Ok(()) };
    let is_extended =
        with_status(&listed, |status| status == "EXTENDED_SUPPORT").contains(&version);
    let plight = if is_extended {
        "is in extended support, which costs more for each hour"
    } else {
        "is no longer supported, so EKS may upgrade the cluster at any time"
    };
    io.warn(format!("Kubernetes {version} {plight}; standard support begins with {oldest}"));
    Ok(())
}
