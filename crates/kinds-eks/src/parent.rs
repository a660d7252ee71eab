//! The cluster that an object lives in, as it will be when the object's turn comes.

use ekstep_protocol::Upstream;
use ekstep_resource::aws::arn;
use ekstep_resource::aws::eks::CLUSTER_KIND;
use ekstep_resource::call::Call;
use ekstep_resource::error::{Code, Error, Result};
use ekstep_resource::input::Untyped;
use ekstep_resource::props::Problems;
use ekstep_resource::syntax::Minor;

use crate::cluster::{self, Attributes};
use crate::object::Status;

/// What matters about a cluster. Any of it may be unknown while a plan is about to change it.
#[derive(Default)]
pub(crate) struct Parent {
    /// Its name, if it exists already and will stay. Only then can its present members be in the way.
    pub lasting_name: Option<String>,
    pub version: Option<Minor>,
    /// Whether the plan moves this very cluster to another version.
    pub changes_version: bool,
    authentication_mode: Option<String>,
    pub has_auto_mode: bool,
    account: Option<String>,
}

impl Parent {
    /// Fails if the cluster cannot take new objects.
    pub async fn find(call: &Call, input: &Untyped) -> Result<Self> {
        let name = input.props["clusterName"].as_str();
        let mut changing = input.upstream(CLUSTER_KIND);
        if let Some(cluster) = changing.find(|it| it.attributes["name"].as_str() == name) {
            let planned = Parent::planned(cluster);
            return Ok(Parent {
                account: call.options.account.clone().or(planned.account),
                ..planned
            });
        }
        let Some(name) = name else { return Ok(Parent::default()) };
        match cluster::describe(&call.io, name).await? {
            None => Err(Error::new(Code::NotFound, format!("there is no cluster {name}"))
                .hint("check the name, the account and the region")),
            Some(cluster) if matches!(cluster.status, Status::Deleting | Status::Failed) => {
                let message = format!("cluster {name} is {}", cluster.status);
                Err(Error::new(Code::Rejected, message).hint("use a cluster that is ACTIVE"))
            }
            Some(cluster) => Ok(Parent::existing(cluster)),
        }
    }

    fn existing(cluster: Attributes) -> Self {
        Parent {
            version: cluster.minor(),
            changes_version: false,
            authentication_mode: cluster.access_mode().map(String::from),
            has_auto_mode: cluster.has_auto_mode(),
            account: account(&cluster.arn),
            lasting_name: Some(cluster.name),
        }
    }

    /// A plan gives only the attributes that are certain, and props with unknown values in them, so
    /// neither fits its type.
    fn planned(Upstream { props, attributes, .. }: &Upstream) -> Self {
        let setting = |pointer| props.pointer(pointer).or(attributes.pointer(pointer));
        let arn = attributes["arn"].as_str();
        let mode = setting("/accessConfig/authenticationMode").and_then(|mode| mode.as_str());
        Parent {
            lasting_name: arn.and(attributes["name"].as_str()).map(String::from),
            version: attributes["version"].as_str().and_then(Minor::parse),
            // A change of version renews the platform version, and nothing else does.
            changes_version: !props.is_null()
                && arn.is_some()
                && attributes.get("platformVersion").is_none(),
            authentication_mode: mode.map(String::from),
            has_auto_mode: setting("/computeConfig/enabled").is_some_and(|on| on == true),
            account: arn.or(attributes["roleArn"].as_str()).and_then(account),
        }
    }

    /// `needs` begins the sentence that says what for.
    pub fn require_access_entries(&self, needs: &str, problems: &mut Problems) {
        if self.authentication_mode.as_deref() == Some("CONFIG_MAP") {
            let mode = "this cluster's authenticationMode is CONFIG_MAP";
            problems.add("/clusterName", format!("{mode}; {needs} API_AND_CONFIG_MAP or API"));
        }
    }

    /// EKS passes only roles of the cluster's own account.
    pub fn check_role(&self, role: &str, path: &str, problems: &mut Problems) {
        check_account(self.account.as_deref(), role, path, problems);
    }
}

/// The same for a cluster in the account `ours`, if that is known.
pub(crate) fn check_account(ours: Option<&str>, role: &str, path: &str, problems: &mut Problems) {
    if let (Some(ours), Some(theirs)) = (ours, account(role))
        && ours != theirs
    {
        let message = format!("the role is in account {theirs}, but the cluster is in {ours}");
        problems.add(path, message);
    }
}

fn account(arn: &str) -> Option<String> {
    arn::parse(arn).map(|arn| arn.account.into())
}
