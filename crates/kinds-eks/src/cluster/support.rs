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

/// The versions as EKS lists them.
pub(super) struct Catalogue(Vec<Value>);

impl Catalogue {
    /// Gives nothing if the endpoint, being an emulator, has no catalogue.
    pub async fn fetch(io: &Io) -> Result<Option<Self>> {
        Ok(listing().catalogue(io, LIST).await?.map(Catalogue))
    }

    fn with_status(&self, is_wanted: impl Fn(&Value) -> bool) -> BTreeSet<Minor> {
        let wanted = self.0.iter().filter(|it| is_wanted(&it["versionStatus"]));
        wanted.filter_map(|it| Minor::parse(it["clusterVersion"].as_str()?)).collect()
    }

    pub fn offered(&self) -> BTreeSet<Minor> {
        self.with_status(|status| status != "UNSUPPORTED")
    }

    pub fn is_in_extended_support(&self, version: Minor) -> bool {
        self.with_status(|status| status == "EXTENDED_SUPPORT").contains(&version)
    }
}

/// Warns if a cluster at this version is past standard support.
pub(super) async fn warn_if_old(io: &Io, version: Minor) -> Result<()> {
    let listed = unless_forbidden(listing().pages_if_served(io, LIST).await)?;
    let catalogue = Catalogue(listed.flatten().unwrap_or_default());
    let standard = catalogue.with_status(|status| status == "STANDARD_SUPPORT");
    let Some(oldest) = standard.first().filter(|oldest| version < **oldest) else { return Ok(()) };
    let plight = if catalogue.is_in_extended_support(version) {
        "is in extended support, which costs more for each hour"
    } else {
        "is no longer supported, so EKS may upgrade the cluster at any time"
    };
    io.warn(format!("Kubernetes {version} {plight}; standard support begins with {oldest}"));
    Ok(())
}
