//! What UpdateNodegroupVersion changes: the Kubernetes version, the AMI release and the launch
//! template's version. Each replaces every node.

use ekstep_protocol::Options;
use ekstep_resource::aws::rest::compact;
use ekstep_resource::diff::Diff;
use ekstep_resource::props::Problems;
use ekstep_resource::syntax::Minor;
use serde_json::{Value, json};

use super::model::{Attributes, Props};
use super::{aliases, check};
use crate::cluster::rollback;

/// The version that the props ask for, outright or through their AMI release.
pub(super) fn declared(props: &Props, ami_type: Option<&str>) -> Option<Minor> {
    let own_numbering = ami_type.is_some_and(|ami| ami.starts_with("BOTTLEROCKET"));
    let release = props.release_version.as_deref().filter(|_| !own_numbering);
    props.version.as_deref().and_then(Minor::parse).or(release.and_then(Minor::of_release))
}

/// The prop that a problem with the declared version is about.
pub(super) fn path(props: &Props) -> &'static str {
    if props.version.is_some() { "/version" } else { "/releaseVersion" }
}

/// The members are set where the group differs.
pub(super) struct VersionDelta<'a> {
    props: &'a Props,
    observed: &'a Attributes,
    version: Option<String>,
    release: Option<&'a String>,
    template: Option<&'a String>,
    /// Whether the host asks for the call although nothing differs.
    is_asked_for: bool,
}

impl<'a> VersionDelta<'a> {
    pub fn new(props: &'a Props, observed: &'a Attributes) -> Self {
        let version = declared(props, observed.ami_type.as_deref()).map(|minor| minor.to_string());
        // An alias that the host did not resolve cannot be compared, and must not roll the nodes.
        let template =
            props.launch_template.as_ref().and_then(|template| template.version.as_ref());
        let template = template.filter(|number| !number.starts_with('$'));
        let current_template = observed.launch_template.as_ref().and_then(|it| it.version.as_ref());
        VersionDelta {
            props,
            observed,
            version: version.filter(|version| observed.version.as_ref() != Some(version)),
            release: props.release_version.as_ref().filter(|it| {
                *it != aliases::LATEST && observed.release_version.as_ref() != Some(it)
            }),
            template: template.filter(|number| current_template != Some(number)),
            is_asked_for: false,
        }
    }

    pub fn asked_for(self, is_asked_for: bool) -> Self {
        VersionDelta { is_asked_for, ..self }
    }

    fn is_empty(&self) -> bool {
        self.version.is_none()
            && self.release.is_none()
            && self.template.is_none()
            && !self.is_asked_for
    }

    /// Whether the nodes are replaced, or may be once the props are known.
    pub fn may_roll(&self, problems: &Problems) -> bool {
        let paths = ["/version", "/releaseVersion", "/launchTemplate"];
        !self.is_empty() || paths.iter().any(|path| !problems.can_judge(path))
    }

    /// The version that the group has and the older one that it is to get, if it goes back.
    pub fn way_back(&self) -> Option<(Minor, Minor)> {
        let to = Minor::parse(self.version.as_deref()?)?;
        self.observed.minor().filter(|from| to < *from).map(|from| (from, to))
    }

    pub fn describe(&self, options: &Options, diff: &mut Diff) {
        let observed = self.observed;
        if self.version.is_some() {
            diff.update("/version", &observed.version, &self.version);
            diff.keeps_step = true;
        }
        if self.release.is_some() {
            diff.update("/releaseVersion", &observed.release_version.as_ref(), &self.release);
        }
        if self.template.is_some() {
            let current = observed.launch_template.as_ref().and_then(|it| it.version.as_ref());
            diff.update("/launchTemplate/version", &current, &self.template);
        }
        if self.is_asked_for {
            diff.update("/nodes", "current", "rolled");
            diff.warn(
                "unless `releaseVersion` or a launch template fixes the AMI, the nodes get the newest \
                 release; EKS may keep nodes that are up to date, which --replace does not",
            );
        }
        let way_back = self.way_back();
        diff.goes_first = way_back.is_some();
        if diff.replaces() {
            return;
        }
        if observed.has_custom_ami() {
            check::check_custom_ami(self.props, &mut diff.problems);
        }
        if let Some(message) =
            way_back.and_then(|(from, to)| rollback::refusal("node group", from, to, options))
        {
            diff.problems.add(path(self.props), message);
        }
        // A release belongs to one version.
        if self.props.version.is_none() && !diff.problems.can_judge("/releaseVersion") {
            diff.unsettle("version");
        }
        if self.may_roll(&diff.problems) {
            diff.unsettle("releaseVersion");
            let verb = if self.is_empty() { "may" } else { "will" };
            let force = if self.props.force_update == Some(true) {
                ", even against disruption budgets"
            } else {
                ""
            };
            diff.disrupt(format!(
                "{} {verb} be drained and replaced in turn{force}",
                observed.nodes()
            ));
        }
    }

    /// The body of the call, if one is needed.
    pub fn request(&self) -> Option<Value> {
        if self.is_empty() {
            return None;
        }
        let observed = self.observed;
        // EKS reads back both the id and the name, but takes only one.
        let names_template = self.template.is_some() || self.is_asked_for;
        let template =
            observed.launch_template.as_ref().filter(|_| names_template).map(|current| {
                let name = current.name.as_ref().filter(|_| current.id.is_none());
                let version = self.template.or(current.version.as_ref());
                json!({ "id": current.id, "name": name, "version": version })
            });
        // Left out, the version may become the cluster's, and the release becomes the newest.
        let version = self.version.as_ref().or(observed.version.as_ref());
        Some(compact(json!({
            "version": version.filter(|_| !observed.has_custom_ami()),
            "releaseVersion": self.props.release_version,
            "launchTemplate": template,
            "force": self.props.force_update.filter(|force| *force),
        })))
    }
}
