//! Whether a node group can use its launch template.

use ekstep_protocol::Upstream;
use ekstep_resource::aws::launch_template::{self, NodeOs, TEMPLATE_KIND, TemplateVersion};
use ekstep_resource::call::Call;
use ekstep_resource::error::Result;
use ekstep_resource::input::Input;
use ekstep_resource::json::{items, text};
use ekstep_resource::props::Problems;
use serde::Deserialize;
use serde_json::Value;

use super::model::{Attributes, Props};
use super::{Nodegroup, check};

/// What a template that names no AMI has for the nodes' operating system.
struct Boot {
    user_data: UserData,
    /// Whether it sizes the disk that holds the pods of Amazon Linux, and no other.
    sizes_only_the_usual_disk: bool,
}

enum UserData {
    /// It has none, or none that is known yet.
    None,
    For(NodeOs),
    /// Such as a bare script, with which EKS can merge nothing.
    Unfit,
}

impl UserData {
    fn of(text: &str) -> UserData {
        match NodeOs::of_user_data(text) {
            Some(os) => UserData::For(os),
            None if text.is_empty() => UserData::None,
            None => UserData::Unfit,
        }
    }
}

pub(super) async fn preflight(
    call: &Call,
    input: &Input<Nodegroup>,
    problems: &mut Problems,
) -> Result<()> {
    let (props, existing) = (&input.props, input.attributes.as_ref());
    let boot = if !problems.can_judge("/launchTemplate") {
        match input.json.upstream(TEMPLATE_KIND).collect::<Vec<_>>()[..] {
            [template] => planned_boot(template),
            _ => None,
        }
    } else if let Some(template) = &props.launch_template
        && let Some(selector) = template.selector()
        && let Some(version) =
            template.version.as_deref().or(existing.is_none().then_some("$Default"))
    {
        let found = launch_template::describe(&call.io, selector, version).await?;
        check_template(props, existing, &found.data, problems);
        existing_boot(&found)
    } else {
        None
    };
    if let Some(boot) = boot.filter(|_| problems.can_judge("/amiType")) {
        let ami_type = props.ami_type.as_deref().or_else(|| existing?.ami_type.as_deref());
        check_boot(call, NodeOs::of_ami_type(ami_type.unwrap_or_default()), &boot, problems);
    }
    Ok(())
}

/// With a custom AMI, EKS leaves the user data alone.
fn existing_boot(version: &TemplateVersion) -> Option<Boot> {
    let devices = items(&version.data["blockDeviceMappingSet"]).map(|it| text(&it["deviceName"]));
    text(&version.data["imageId"]).is_empty().then(|| Boot {
        user_data: UserData::of(&version.user_data()),
        sizes_only_the_usual_disk: devices.eq([NodeOs::Al2023.pod_device()]),
    })
}

/// The props are JSON, because they may hold unknown values.
fn planned_boot(Upstream { props, .. }: &Upstream) -> Option<Boot> {
    let os = match props.get("nodeSettings") {
        Some(settings) => {
            Some(Option::<NodeOs>::deserialize(&settings["os"]).ok()?.unwrap_or_default())
        }
        None => None,
    };
    props.get("imageId").is_none().then(|| Boot {
        user_data: os.map_or_else(|| UserData::of(text(&props["userData"])), UserData::For),
        sizes_only_the_usual_disk: os.is_none()
            && props.get("rootVolume").is_some()
            && props.get("volumes").is_none(),
    })
}

/// EKS accepts user data that it cannot merge with its own, and fails the group minutes later.
fn check_boot(call: &Call, os: NodeOs, boot: &Boot, problems: &mut Problems) {
    let setting = format!("`nodeSettings: {{ os: {} }}`", os.spelling());
    let fits = match boot.user_data {
        UserData::None => true,
        UserData::For(other) => other == os,
        UserData::Unfit => false,
    };
    if !fits {
        let form = match os {
            NodeOs::Al2023 => "a MIME multipart document",
            NodeOs::Bottlerocket => "TOML",
            NodeOs::Windows => "a <powershell> script",
        };
        let message = format!(
            "these nodes need user data that is {form}, and the launch template has another sort; \
             a template with {setting} writes the right one"
        );
        problems.add("/amiType", message);
    }
    if boot.sizes_only_the_usual_disk && os != NodeOs::Al2023 {
        call.io.warn(format!(
            "the launch template sizes {}, but these nodes keep their pods on {}; \
             give the template {setting}",
            NodeOs::Al2023.pod_device(),
            os.pod_device()
        ));
    }
}

fn check_template(
    props: &Props,
    existing: Option<&Attributes>,
    data: &Value,
    problems: &mut Problems,
) {
    let has = |member: &str| data.get(member).is_some_and(|value| value != "");
    if has("imageId") {
        check::check_custom_ami(props, problems);
    } else if props.ami_type.as_deref() == Some("CUSTOM") {
        problems.add("/amiType", "the launch template names no AMI");
    }
    if existing.is_some_and(|group| group.has_custom_ami() != has("imageId")) {
        problems.add(
            "/launchTemplate/version",
            "a group cannot switch between EKS's AMIs and a custom one in place",
        );
    }
    if has("instanceType") && !props.instance_types.is_empty() {
        problems
            .add("/instanceTypes", "leave this out: the launch template names an instance type");
    }
    let spot =
        data.pointer("/instanceMarketOptions/marketType").is_some_and(|market| market == "spot");
    let subnet = data["networkInterfaces"]
        .as_array()
        .into_iter()
        .flatten()
        .any(|it| it.get("subnetId").is_some());
    let forbidden = [
        (has("iamInstanceProfile"), "an instance profile"),
        (spot, "a spot request"),
        (subnet, "a subnet"),
        (has("instanceInitiatedShutdownBehavior"), "a shutdown behaviour"),
    ];
    for (_, what) in forbidden.iter().filter(|(present, _)| *present) {
        problems.add("/launchTemplate", format!("EKS refuses a launch template that sets {what}"));
    }
}
