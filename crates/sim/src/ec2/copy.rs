//! Taking over the launch templates and the tags that a reply of the real EC2 describes.

use serde_json::Value;

use super::TemplateData;
use crate::ids;
use crate::replica::{items, member, text};
use crate::world::World;

impl World {
    pub fn copy_from_ec2(&mut self, reply: &Value) {
        for shown in items(&reply["launchTemplates"]) {
            let id = self.copy_template(shown, &shown["defaultVersionNumber"], None);
            items(&shown["tagSet"]).for_each(|tag| self.copy_tag(&id, tag));
        }
        for shown in items(&reply["launchTemplateVersionSet"]) {
            let number = &shown["versionNumber"];
            let default = if shown["defaultVersion"] == "true" { number } else { &Value::Null };
            let version = text(number)
                .parse()
                .ok()
                .map(|number| (number, data(&shown["launchTemplateData"])));
            self.copy_template(shown, default, version);
        }
        for tag in items(&reply["tagSet"]) {
            let id = text(&tag["resourceId"]);
            if ids::is_ec2("lt", &id) || ids::is_ec2("sg", &id) {
                self.copy_tag(&id, tag);
            }
        }
        self.register_templates();
    }

    /// Returns its id.
    fn copy_template(
        &mut self,
        shown: &Value,
        default: &Value,
        version: Option<(u32, TemplateData)>,
    ) -> String {
        let id = text(&shown["launchTemplateId"]);
        let template = self.templates.entry(&id, &text(&shown["launchTemplateName"]));
        template.default = text(default).parse().unwrap_or(template.default);
        template.versions.extend(version);
        id
    }

    fn copy_tag(&mut self, id: &str, tag: &Value) {
        self.ec2.ledger.add_tag(id, text(&tag["key"]), text(&tag["value"]));
    }
}

/// The user data stays among the other members, so that it reads back byte for byte.
fn data(shown: &Value) -> TemplateData {
    TemplateData {
        image_id: member(&shown["imageId"]),
        instance_type: member(&shown["instanceType"]),
        others: member(shown),
        ..TemplateData::default()
    }
}
