//! Our fields as the protocol's schemas.

use super::messages::{
    Attribute, Block, NestedBlock, NestingMode, Object, Schema, SchemaResponse, ServerCapabilities,
};
use crate::kind::TIMEOUTS;
use crate::provider::Provider;
use crate::settings::Settings;
use crate::types::{Field, Role, Type};

/// The format of the state. Attributes can be added without raising it.
pub const VERSION: i64 = 1;

pub fn all(provider: &Provider) -> SchemaResponse {
    let about = "Manages Amazon EKS and what is in and under it.";
    let mut response = SchemaResponse {
        provider: Some(schema(&Settings::fields(), about)),
        server_capabilities: Some(ServerCapabilities { plan_destroy: true }),
        ..SchemaResponse::default()
    };
    for (name, kind) in &provider.kinds {
        let resource = schema(&kind.fields, &kind.description);
        let data_source = schema(&kind.data_source_fields, &kind.description);
        response.resource_schemas.insert(name.clone(), resource);
        response.data_source_schemas.insert(name.clone(), data_source);
    }
    response
}

fn schema(fields: &[Field], description: &str) -> Schema {
    Schema { version: VERSION, block: Some(block(fields, description)) }
}

fn block(fields: &[Field], description: &str) -> Block {
    let mut block = Block { description: description.into(), ..Block::default() };
    for field in fields {
        match &field.shape {
            // Every other provider has `timeouts` as a block, so users expect one.
            Type::Object(members) if field.key == TIMEOUTS => block.block_types.push(NestedBlock {
                type_name: field.name.clone(),
                block: Some(self::block(members, &field.description)),
                nesting: NestingMode::Single.into(),
            }),
            _ => block.attributes.push(attribute(field)),
        }
    }
    block
}

fn attribute(field: &Field) -> Attribute {
    let mut attribute = Attribute {
        name: field.name.clone(),
        description: field.description.clone(),
        required: field.role == Role::Required,
        optional: matches!(field.role, Role::Optional | Role::Defaulted),
        computed: field.is_computed(),
        sensitive: field.sensitive,
        ..Attribute::default()
    };
    let (element, nesting) = match &field.shape {
        Type::List(element) => (&**element, NestingMode::List),
        Type::Map(element) => (&**element, NestingMode::Map),
        other => (other, NestingMode::Single),
    };
    // Only the members of a nested type can be optional one by one.
    if let Type::Object(members) = element {
        let attributes = members.iter().map(self::attribute).collect();
        attribute.nested_type = Some(Object { attributes, nesting: nesting.into() });
    } else {
        attribute.r#type = field.shape.cty().to_string().into();
    }
    attribute
}
