//! The JSON Schema of a stack file, for editors.

use ekstep_host::typed::Client;
use serde_json::{Value, json};

/// Describes a whole stack file, with the props of every kind.
pub fn stack_schema(client: &Client) -> Value {
    let kinds = &client.manifest().kinds;
    let text = |description: &str| json!({ "type": "string", "description": description });
    let flag =
        |description: &str| lenient(json!({ "type": "boolean", "description": description }));
    let names = |description: &str| json!({ "type": ["array", "string"], "items": { "type": "string" }, "description": description });
    let by_kind = kinds.iter().map(|(name, kind)| {
        json!({
            "if": { "properties": { "type": { "const": name } }, "required": ["type"] },
            "then": { "properties": { "props": lenient(kind.props.clone()) } },
        })
    });
    let resource = json!({
        "type": "object",
        "required": ["type"],
        "properties": {
            "type": { "enum": kinds.keys().collect::<Vec<_>>(), "description": "The resource's kind." },
            "props": { "description": "The props of that kind." },
            "dependsOn": names("Resources to finish first, besides those that the props refer to."),
            "timeout": text("How long each wait may take, such as 90m."),
            "deleteBeforeReplace": flag("Lets a replacement delete the old resource first."),
            "retain": flag("Leaves the resource in the cloud instead of deleting it."),
            "protect": flag("Refuses any plan that would delete or replace the resource."),
            "forEach": { "type": ["array", "object", "string"], "description": "A list of names, or a mapping. Each item becomes a resource called ID/KEY." },
            "when": flag("Leaves the resource out unless this is true."),
            "movedFrom": { "type": ["string", "object"], "description": "The id that it had before. With forEach, those ids by key." },
        },
        "patternProperties": { "^x-": true },
        "additionalProperties": false,
        "allOf": by_kind.collect::<Vec<_>>(),
    });
    let account = json!({ "type": ["string", "integer"], "description": "The only AWS account that it may be in." });
    let region = text("Default: the AWS environment's.");
    let vars = json!({ "type": "object", "description": "Values for ${var:NAME}." });
    let role = json!({
        "type": ["string", "object"],
        "description": "The ARN of a role that manages the resources.",
        "required": ["roleArn"],
        "properties": {
            "roleArn": text("The role's ARN."),
            "externalId": text("What its trust policy asks for."),
            "sessionName": text("The session's name in CloudTrail. Default: ekstep."),
        },
        "additionalProperties": false,
    });
    let stage = json!({
        "type": ["object", "null"],
        "properties": { "account": account, "region": region, "assumeRole": role, "vars": vars },
        "patternProperties": { "^x-": true },
        "additionalProperties": false,
    });
    let upgrades = json!({
        "type": "object",
        "description": "The pace at which nodes are replaced.",
        "properties": {
            "pause": text("What comes before a wave that replaces nodes: none, manual, or a wait such as 30m."),
            "canary": names("The groups whose nodes are replaced first, in a wave of their own."),
            "rollNodes": text("In an upgrade by several minors: eachMinor, or once."),
        },
        "patternProperties": { "^x-": true },
        "additionalProperties": false,
    });
    let component = json!({
        "type": "object",
        "required": ["source", "key"],
        "properties": {
            "source": text("oci://REGISTRY/NAME@sha256:…, or FILE@sha256:…"),
            "key": text("The file of the cosign public key that has signed it, or that key's text."),
            "allow": names("The services and actions that it may use."),
            "allowCluster": names("The clusters that it may work on."),
            "allowNamespace": names("The Kubernetes namespaces that it may work in."),
            "allowKind": names("The Kubernetes kinds that it may work on, by their plurals."),
            "allowIam": names("The paths and names in IAM that it may write to."),
            "iamBoundary": text("The permissions boundary that its roles must have."),
        },
        "patternProperties": { "^x-": true },
        "additionalProperties": false,
    });
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "ekstep stack file",
        "type": "object",
        "required": ["stack", "resources"],
        "properties": {
            "$schema": { "type": "string" },
            "stack": text("The stack's name."),
            "stage": text("Which copy of the stack this is. Default: dev."),
            "stages": { "type": "object", "description": "The stages that --stage chooses from.", "additionalProperties": stage },
            "region": region,
            "account": account,
            "assumeRole": role,
            "vars": vars,
            "state": text("Where the state is kept: a folder, s3://BUCKET/PREFIX or kubernetes://NAMESPACE."),
            "stateKmsKey": text("The KMS key that encrypts a state in S3."),
            "tags": { "type": ["object", "string"], "description": "Tags for every resource that takes tags." },
            "tagPrefix": text("The prefix of the ownership tags. Default: ekstep."),
            "ignoreTags": names("Prefixes of tags that other tools manage."),
            "upgrades": upgrades,
            "components": { "type": "object", "description": "Components that bring further kinds, by name.", "additionalProperties": component },
            "resources": { "type": "object", "minProperties": 1, "additionalProperties": resource },
            "clusters": { "type": "object", "description": "Kubernetes clusters by name, each with `eks` or `context`." },
            "outputs": { "type": "object", "description": "Values to keep for `ekstep output`." },
        },
        "patternProperties": { "^x-": true },
        "additionalProperties": false,
    })
}

/// Widens a schema to what a file may hold: a reference or nothing in any place, an unquoted
/// number for text, and other spellings of an enum's values.
fn lenient(mut schema: Value) -> Value {
    let Some(keywords) = schema.as_object_mut() else { return schema };
    let types = match keywords.get("type").and_then(Value::as_str) {
        None => return schema,
        Some("string") => json!(["string", "number", "boolean", "null"]),
        Some(other) => {
            let types = json!([other, "string", "null"]);
            if !keywords.contains_key("x-connection") {
                keywords.insert("pattern".into(), json!(r"\$\{"));
            }
            types
        }
    };
    keywords.insert("type".into(), types);
    if let Some(values) = keywords.remove("enum") {
        keywords.insert("examples".into(), values);
    }
    for (key, value) in keywords {
        match (key.as_str(), value) {
            ("properties", Value::Object(all)) => {
                all.values_mut().for_each(|it| *it = lenient(it.take()))
            }
            ("items" | "additionalProperties", inner) => *inner = lenient(inner.take()),
            _ => {}
        }
    }
    schema
}
