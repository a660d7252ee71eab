//! Launch templates, and EC2 `DescribeLaunchTemplateVersions`.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::error::{Refusal, Result};
use crate::message::{Request, Response};
use crate::query::{Form, document, leaf, node};
use crate::world::World;
use crate::{ids, sts};

const NAMESPACE: &str = "http://ec2.amazonaws.com/doc/2016-11-15/";
const DEFAULT_VERSION: u32 = 1;

/// The parts of a launch template version that matter to EKS.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TemplateData {
    /// A custom AMI, which makes a node group's `amiType` `CUSTOM`.
    pub image_id: Option<String>,
    /// An instance type, which rules out `instanceTypes` on the node group.
    pub instance_type: Option<String>,
    /// An instance profile's name or ARN. EKS refuses a template that has one.
    pub instance_profile: Option<String>,
    /// Whether the template asks for Spot instances. EKS refuses one that does.
    pub spot: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Template {
    pub id: String,
    pub name: String,
    versions: BTreeMap<u32, TemplateData>,
}

impl Template {
    fn latest(&self) -> u32 {
        self.versions.keys().next_back().copied().unwrap_or(0)
    }

    /// Resolves `$Latest`, `$Default` or a number.
    pub fn version(&self, version: &str) -> Result<(u32, &TemplateData)> {
        let number = match version {
            "$Latest" => self.latest(),
            "$Default" => DEFAULT_VERSION,
            number => number.parse().map_err(|_| {
                let message = "Invalid launch template version: either '$Default', '$Latest', or a \
                               numeric version are allowed.";
                Refusal::new(400, "InvalidParameterValue", message)
            })?,
        };
        self.versions.get(&number).map(|data| (number, data)).ok_or_else(|| {
            let message = format!(
                "Could not find the specified version {number} for the launch template with ID {}.",
                self.id
            );
            Refusal::new(400, "InvalidLaunchTemplateId.VersionNotFound", message)
        })
    }
}

/// Templates by id. The id follows from the name, so one map serves both look-ups.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Templates(BTreeMap<String, Template>);

impl Templates {
    fn id(name: &str) -> String {
        ids::ec2("lt", ids::hash(&[name.as_bytes()]))
    }

    pub fn add(&mut self, name: &str, data: TemplateData) -> (String, u32) {
        let id = Templates::id(name);
        let new = Template { id: id.clone(), name: name.into(), versions: BTreeMap::new() };
        let template = self.0.entry(id.clone()).or_insert(new);
        let version = template.latest().saturating_add(1);
        template.versions.insert(version, data);
        (id, version)
    }

    pub fn find(&self, id: Option<&str>, name: Option<&str>) -> Result<&Template> {
        let refuse = |code, message: &str| Refusal::new(400, code, message);
        let one_of = "Either provide launch template ID or launch template name in the request.";
        match (id, name) {
            (Some(_), Some(_)) => Err(refuse("InvalidParameterCombination", one_of)),
            (None, None) => Err(refuse("MissingParameter", one_of)),
            (Some(id), None) if !ids::is_ec2("lt", id) => Err(refuse(
                "InvalidLaunchTemplateId.Malformed",
                &format!("The specified ID for the launch template, {id}, is malformed."),
            )),
            (Some(id), None) => self.0.get(id).ok_or_else(|| {
                refuse(
                    "InvalidLaunchTemplateId.NotFound",
                    &format!(
                        "The specified launch template, with template ID {id}, does not exist."
                    ),
                )
            }),
            (None, Some(name)) => self.0.get(&Templates::id(name)).ok_or_else(|| {
                let message = format!(
                    "The specified launch template, with template name {name}, does not exist."
                );
                refuse("InvalidLaunchTemplateName.NotFoundException", &message)
            }),
        }
    }
}

pub(crate) fn handle(world: &World, request: &Request, id: &str) -> Response {
    let (status, body) = match describe_versions(world, request) {
        Ok(items) => {
            let children = [leaf("requestId", id), node("launchTemplateVersionSet", &items)];
            (200, document("DescribeLaunchTemplateVersionsResponse", NAMESPACE, &children))
        }
        // EC2's error envelope differs from that of every other Query service.
        Err(refusal) => {
            let error = [leaf("Code", refusal.code), leaf("Message", &refusal.message)];
            let children = [node("Errors", &[node("Error", &error)]), leaf("RequestID", id)];
            (refusal.status, node("Response", &children))
        }
    };
    Response::new(status, "text/xml;charset=UTF-8", id, body)
}

fn describe_versions(world: &World, request: &Request) -> Result<Vec<String>> {
    let mut form = Form::for_action(request, "DescribeLaunchTemplateVersions", "2016-11-15")?;
    let (id, name) = (form.take("LaunchTemplateId"), form.take("LaunchTemplateName"));
    let asked = form.take_list("LaunchTemplateVersion");
    form.finish()?;

    let template = world.templates.find(id.as_deref(), name.as_deref())?;
    let numbers = asked.iter().map(|version| Ok(template.version(version)?.0));
    let numbers = numbers.collect::<Result<BTreeSet<u32>>>()?;
    let newest_first = template.versions.iter().rev();
    let wanted = newest_first.filter(|(number, _)| asked.is_empty() || numbers.contains(number));
    let items = wanted.map(|(&number, data)| {
        let members = [
            leaf("createdBy", &sts::caller_arn(&world.settings)),
            leaf("defaultVersion", &(number == DEFAULT_VERSION).to_string()),
            node("launchTemplateData", &data_members(data)),
            leaf("launchTemplateId", &template.id),
            leaf("launchTemplateName", &template.name),
            leaf("versionNumber", &number.to_string()),
        ];
        node("item", &members)
    });
    Ok(items.collect())
}

fn data_members(data: &TemplateData) -> Vec<String> {
    let profile = |profile: &String| {
        let member = if profile.starts_with("arn:") { "arn" } else { "name" };
        node("iamInstanceProfile", &[leaf(member, profile)])
    };
    let members = [
        data.instance_profile.as_ref().map(profile),
        data.image_id.as_ref().map(|image| leaf("imageId", image)),
        data.spot.then(|| node("instanceMarketOptions", &[leaf("marketType", "spot")])),
        data.instance_type.as_ref().map(|kind| leaf("instanceType", kind)),
    ];
    members.into_iter().flatten().collect()
}
