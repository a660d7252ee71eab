//! The clusters whose secrets a key encrypts. KMS deletes such a key all the same, and the cluster is
//! then lost for good.

use ekstep_machine::Io;
use ekstep_resource::aws::eks::all_clusters;
use ekstep_resource::error::Result;
use ekstep_resource::json::{items, text};

#[derive(Clone)]
pub(crate) struct User {
    pub name: String,
    /// Whether it is being deleted.
    pub is_leaving: bool,
}

pub(super) async fn using(io: &Io, key_arn: &str) -> Result<Vec<User>> {
    let mut clusters = all_clusters(io).await?;
    clusters
        .retain(|it| items(&it["encryptionConfig"]).any(|it| it["provider"]["keyArn"] == key_arn));
    let users = clusters
        .iter()
        .map(|it| User { name: text(&it["name"]).into(), is_leaving: it["status"] == "DELETING" });
    Ok(users.collect())
}
