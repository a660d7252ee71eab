//! Which operating system a group runs.

use crate::config::Field;

pub(super) struct Image {
    pub family: Family,
    /// An AMI of the user's.
    pub id: Option<String>,
}

#[derive(Clone, PartialEq)]
pub(super) enum Family {
    Al2023,
    Bottlerocket,
    /// With its edition and year, as in `FULL_2022`.
    Windows(String),
    /// One that EKS has no AMI of, so that the user's must bring its own way to join.
    Other,
}

impl Image {
    pub fn read(group: &Field) -> Self {
        let ami = group.get("ami");
        let id = ami.text().filter(|it| it.starts_with("ami-"));
        // The two words leave the choice to eksctl, and so to EKS here.
        if id.is_none() && ami.text().is_some_and(|it| it != "auto" && it != "auto-ssm") {
            ami.fault("expected an AMI's id, auto or auto-ssm");
        }
        let field = group.get("amiFamily");
        let name = field.text().unwrap_or_default().to_lowercase();
        let windows = name
            .strip_prefix("windowsserver")
            .and_then(|it| it.strip_suffix("container")?.split_at_checked(4));
        let family = match (name.as_str(), windows) {
            ("" | "amazonlinux2023", _) => Family::Al2023,
            ("bottlerocket", _) => Family::Bottlerocket,
            (_, Some((year, edition))) => {
                Family::Windows(format!("{}_{year}", edition.to_uppercase()))
            }
            ("bottlerocketfips", _) => {
                field.omit("the group gets plain Bottlerocket; give it a FIPS `amiType`");
                Family::Bottlerocket
            }
            _ if id.is_some() => Family::Other,
            _ => {
                field.omit(
                    "EKS has no current AMI of this family; the group gets Amazon Linux 2023",
                );
                Family::Al2023
            }
        };
        // Every AMI of EKS's runs containerd.
        let runtime = group.get("containerRuntime");
        if runtime.text().is_some_and(|it| it != "containerd") {
            runtime.omit("nodes run containerd");
        }
        Image { family, id }
    }
}

impl Family {
    pub fn is_windows(&self) -> bool {
        matches!(self, Family::Windows(_))
    }

    /// An instance type's name tells its processor and its accelerator, as in `g5g.xlarge`.
    pub fn ami_type(&self, instance_type: Option<&String>) -> String {
        let name = instance_type.and_then(|it| it.split('.').next()).unwrap_or_default();
        let (series, generation) = name.split_at(name.find(char::is_numeric).unwrap_or_default());
        let is_arm = name == "a1"
            || name.contains("-gb")
            || generation.trim_start_matches(char::is_numeric).starts_with('g');
        let architecture = if is_arm { "ARM_64" } else { "x86_64" };
        // g4ad has AMD's GPUs, for which EKS has no AMI.
        let has_nvidia = matches!(series, "g" | "gr" | "p") && name != "g4ad";
        match self {
            Family::Windows(edition) => format!("WINDOWS_{edition}_x86_64"),
            Family::Bottlerocket if has_nvidia => format!("BOTTLEROCKET_{architecture}_NVIDIA"),
            Family::Bottlerocket => format!("BOTTLEROCKET_{architecture}"),
            _ if has_nvidia => format!("AL2023_{architecture}_NVIDIA"),
            _ if matches!(series, "inf" | "trn") => "AL2023_x86_64_NEURON".into(),
            _ => format!("AL2023_{architecture}_STANDARD"),
        }
    }
}
