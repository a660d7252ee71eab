//! Launch templates, and their versions.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::describe::{Listing, describe};
use super::ledger::TEMPLATE;
use super::{TAGS, TOKEN, TemplateData, once, refuse};
use crate::error::Result;
use crate::ids;
use crate::params::{Params, Tags};
use crate::service::Action;
use crate::world::World;

const ID: &str = "LaunchTemplateId";
const NAME: &str = "LaunchTemplateName";
const DATA: &str = "LaunchTemplateData";
const VERSIONS: &str = "LaunchTemplateVersion";

pub(super) const ACTIONS: &[Action] = &[
    Action::new("CreateLaunchTemplate", &[NAME, DATA, TAGS, TOKEN], |world, params| {
        once(world, params, create)
    }),
    Action::new("DescribeLaunchTemplates", &[ID, NAME, "Filter", "MaxResults"], describe_templates),
    Action::new("DeleteLaunchTemplate", &[ID, NAME], delete),
    Action::new("CreateLaunchTemplateVersion", &[ID, NAME, DATA, TOKEN], |world, params| {
        once(world, params, add_version)
    }),
    Action::new("DescribeLaunchTemplateVersions", &[ID, NAME, VERSIONS], describe_versions),
    Action::new("DeleteLaunchTemplateVersions", &[ID, NAME, VERSIONS], delete_versions),
];

const fn first_version() -> u32 {
    1
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Template {
    pub id: String,
    pub name: String,
    pub(super) versions: BTreeMap<u32, TemplateData>,
    /// The number of the default version. Only a copy of a real template has another than the first.
    #[serde(default = "first_version")]
    pub(super) default: u32,
}

impl Template {
    fn latest(&self) -> u32 {
        self.versions.keys().next_back().copied().unwrap_or(0)
    }

    /// Resolves `$Latest`, `$Default` or a number.
    pub fn version(&self, version: &str) -> Result<(u32, &TemplateData)> {
        let number = match version {
            "$Latest" => self.latest(),
            "$Default" => self.default,
            number => number.parse().map_err(|_| {
                let message = "Invalid launch template version: either '$Default', '$Latest', or a \
                               numeric version are allowed.";
                refuse("InvalidParameterValue", message)
            })?,
        };
        self.versions.get(&number).map(|data| (number, data)).ok_or_else(|| {
            let message = format!(
                "Could not find the specified version {number} for the launch template with ID {}.",
                self.id
            );
            refuse("InvalidLaunchTemplateId.VersionNotFound", message)
        })
    }

    fn describe(&self) -> Value {
        json!({
            "launchTemplateId": self.id,
            "launchTemplateName": self.name,
            "defaultVersionNumber": self.default,
            "latestVersionNumber": self.latest(),
        })
    }

    fn describe_version(&self, world: &World, number: u32) -> Value {
        json!({
            "launchTemplateId": self.id,
            "launchTemplateName": self.name,
            "versionNumber": number,
            "defaultVersion": number == self.default,
            "createdBy": world.settings.caller_arn(),
            "launchTemplateData": self.versions.get(&number).map(TemplateData::describe),
        })
    }
}

/// Templates by id.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Templates(BTreeMap<String, Template>);

impl Templates {
    fn named(&self, name: &str) -> Option<&Template> {
        self.0.values().find(|template| template.name == name)
    }

    /// The template with this id, which is made if it is missing.
    pub(super) fn entry(&mut self, id: &str, name: &str) -> &mut Template {
        let new = Template {
            id: id.into(),
            name: name.into(),
            versions: BTreeMap::new(),
            default: first_version(),
        };
        self.0.entry(id.into()).or_insert(new)
    }

    /// Adds a version to such a template, and returns its number.
    fn add(&mut self, id: &str, name: &str, data: TemplateData) -> u32 {
        let template = self.entry(id, name);
        let version = template.latest().saturating_add(1);
        template.versions.insert(version, data);
        version
    }
}

impl World {
    /// The same without a request, for a template that shows at once. Returns its id too.
    pub fn add_template(&mut self, name: &str, data: TemplateData) -> (String, u32) {
        let usual_id = || ids::ec2("lt", ids::hash(&[name.as_bytes()]));
        let id = self.templates.named(name).map_or_else(usual_id, |template| template.id.clone());
        let version = self.templates.add(&id, name, data);
        self.register_templates();
        (id, version)
    }

    /// Enters the templates that no request has made into the ledger.
    pub fn register_templates(&mut self) {
        for id in self.templates.0.keys() {
            self.ec2.ledger.add(id, Tags::new());
        }
    }

    pub fn template(&self, id: Option<&str>, name: Option<&str>) -> Result<&Template> {
        let one_of = "Either provide launch template ID or launch template name in the request.";
        let shows = |template: &&Template| self.ec2.ledger.shows(&template.id, self.now);
        let missing = |code, by: &str, value| {
            refuse(
                code,
                format!(
                    "The specified launch template, with template {by} {value}, does not exist."
                ),
            )
        };
        match (id, name) {
            (Some(_), Some(_)) => Err(refuse("InvalidParameterCombination", one_of)),
            (None, None) => Err(refuse("MissingParameter", one_of)),
            (Some(id), None) if !ids::is_ec2("lt", id) => Err(refuse(
                "InvalidLaunchTemplateId.Malformed",
                format!("The specified ID for the launch template, {id}, is malformed."),
            )),
            (Some(id), None) => (self.templates.0.get(id).filter(shows))
                .ok_or_else(|| missing("InvalidLaunchTemplateId.NotFound", "ID", id)),
            (None, Some(name)) => (self.templates.named(name).filter(shows)).ok_or_else(|| {
                missing("InvalidLaunchTemplateName.NotFoundException", "name", name)
            }),
        }
    }
}

fn find<'a>(world: &'a World, params: &Params) -> Result<&'a Template> {
    world.template(params.text(ID), params.text(NAME))
}

fn create(world: &mut World, params: &Params) -> Result<Value> {
    let (name, data) = (params.required(NAME)?, TemplateData::of(params)?);
    let is_legal = name.chars().all(|c| c.is_ascii_alphanumeric() || "().-/_".contains(c));
    if !is_legal || !(3..=128).contains(&name.len()) {
        let message = format!("The launch template name '{name}' is not valid.");
        return Err(refuse("InvalidLaunchTemplateName.MalformedException", message));
    }
    if world.templates.named(name).is_some() {
        let code = "InvalidLaunchTemplateName.AlreadyExistsException";
        return Err(refuse(code, "Launch template name already in use."));
    }
    let id = TEMPLATE.create(world, params)?;
    world.templates.add(&id, name, data);
    Ok(
        json!({ "launchTemplate": world.ec2.ledger.with_tags(&id, world.templates.0[&id].describe()) }),
    )
}

fn describe_templates(world: &mut World, params: &Params) -> Result<Value> {
    const LISTING: Listing = Listing {
        member: "launchTemplates",
        filters: &[("launch-template-name", "launchTemplateName")],
    };
    let names = params.texts(NAME);
    names.iter().try_for_each(|name| world.template(None, Some(name)).map(drop))?;
    let all = world.templates.0.iter();
    let chosen = all.filter(|(_, it)| names.is_empty() || names.contains(&it.name.as_str()));
    describe(world, params, (TEMPLATE, ID), &LISTING, chosen.map(|(id, it)| (id, it.describe())))
}

/// EC2 does not ask whether anything still uses the template.
fn delete(world: &mut World, params: &Params) -> Result<Value> {
    let id = find(world, params)?.id.clone();
    world.ec2.ledger.delete(&id);
    Ok(json!({ "launchTemplate": world.templates.0.remove(&id).map(|it| it.describe()) }))
}

fn add_version(world: &mut World, params: &Params) -> Result<Value> {
    let Template { id, name, .. } = find(world, params)?.clone();
    let number = world.templates.add(&id, &name, TemplateData::of(params)?);
    Ok(json!({ "launchTemplateVersion": world.templates.0[&id].describe_version(world, number) }))
}

/// The numbers of the versions that the request names.
fn asked_for(template: &Template, params: &Params) -> Result<BTreeSet<u32>> {
    params.texts(VERSIONS).into_iter().map(|version| Ok(template.version(version)?.0)).collect()
}

fn describe_versions(world: &mut World, params: &Params) -> Result<Value> {
    let template = find(world, params)?;
    let asked = asked_for(template, params)?;
    let newest_first = template.versions.keys().rev();
    let wanted = newest_first.filter(|number| asked.is_empty() || asked.contains(number));
    let shown: Value = wanted.map(|number| template.describe_version(world, *number)).collect();
    Ok(json!({ "launchTemplateVersionSet": shown }))
}

fn delete_versions(world: &mut World, params: &Params) -> Result<Value> {
    let template = find(world, params)?;
    let (id, asked) = (template.id.clone(), asked_for(template, params)?);
    if asked.contains(&template.default) {
        return Err(params.invalid("The default version of a launch template cannot be deleted."));
    }
    world
        .templates
        .0
        .entry(id)
        .and_modify(|it| it.versions.retain(|number, _| !asked.contains(number)));
    let deleted: Value = asked.iter().map(|number| json!({ "versionNumber": number })).collect();
    Ok(json!({
        "successfullyDeletedLaunchTemplateVersionSet": deleted,
        "unsuccessfullyDeletedLaunchTemplateVersionSet": [],
    }))
}
