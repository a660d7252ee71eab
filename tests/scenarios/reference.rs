//! The reference page of each kind is generated from the manifest. `./x bless` writes them again.

use std::collections::BTreeSet;

use super::kind_examples::{example, is_simulated};
use crate::support::*;

const GENERATED: &str = "<!-- Generated from the manifest by ./x bless. -->";
const TABLE_HEAD: &str = "| Name | Type | Notes | Description |\n|---|---|---|---|";

fn type_name(schema: &Value) -> String {
    match (schema["type"].as_str(), schema["enum"].as_array()) {
        (_, Some(values)) => values
            .iter()
            .map(|it| format!("`{}`", it.as_str().unwrap()))
            .collect::<Vec<_>>()
            .join(", "),
        (Some("array"), _) => format!("list of {}", type_name(&schema["items"])),
        (Some("object"), _) if schema["properties"].is_null() => {
            format!("map of {}", type_name(&schema["additionalProperties"]))
        }
        (other, _) => other.unwrap_or("any").to_owned(),
    }
}

/// A prop, an attribute, or a field inside one.
struct Field<'a> {
    /// Such as `groups.KEY.ingress[].port`.
    path: String,
    schema: &'a Value,
    is_required: bool,
}

impl Field<'_> {
    fn is_inside(&self, outer: &str) -> bool {
        self.path.strip_prefix(outer).is_some_and(|rest| rest.starts_with(['.', '[']))
    }

    fn row(&self, notes: &[&str], remark: &str) -> String {
        let path = &self.path;
        let about = self.schema["description"].as_str();
        let about = about.unwrap_or_else(|| panic!("{path} is not documented"));
        let (type_name, notes) = (type_name(self.schema), notes.join(", "));
        format!("| `{path}` | {type_name} | {notes} | {about}{remark} |\n")
    }
}

/// Every field inside the value at `path`, through objects, lists and maps.
fn fields<'a>(schema: &'a Value, path: &str) -> Vec<Field<'a>> {
    let mut all = Vec::new();
    for (name, member) in schema["properties"].as_object().into_iter().flatten() {
        let path = if path.is_empty() { name.clone() } else { format!("{path}.{name}") };
        let inner = fields(member, &path);
        all.push(Field { path, schema: member, is_required: lists(&schema["required"], name) });
        all.extend(inner);
    }
    for (key, step) in [("items", "[]"), ("additionalProperties", ".KEY")] {
        if schema[key].is_object() {
            all.extend(fields(&schema[key], &format!("{path}{step}")));
        }
    }
    all
}

fn texts(list: &Value) -> Vec<&str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

fn lists(list: &Value, item: &str) -> bool {
    texts(list).contains(&item)
}

fn props(kind: &Value) -> String {
    let pointers = texts(&kind["replaceOn"]);
    let replacing: Vec<String> = pointers.iter().map(|it| it[1..].replace('/', ".")).collect();
    let mut rows = String::new();
    for field in fields(&kind["props"], "") {
        let mut notes = Vec::new();
        if field.is_required {
            notes.push("required");
        }
        if replacing.iter().any(|path| field.path == *path || field.is_inside(path)) {
            notes.push("replaces");
        }
        rows += &field.row(&notes, "");
    }
    let mut legend = String::from(
        "You must give a [prop](../concepts.md#props) that is marked *required*. A required field \
         inside another prop is needed only if you give that prop. Changing a prop that is marked \
         *replaces* [replaces the resource](../concepts.md#replacement).",
    );
    if rows.contains("[].") {
        legend += " In a name, `[]` stands for an item of a list.";
    }
    if rows.contains(".KEY") {
        legend += " `KEY` stands for a key that you choose.";
    }
    format!("{legend}\n\n{TABLE_HEAD}\n{rows}")
}

fn attributes(kind: &Value) -> String {
    let paths = |all: &[Field<'_>]| all.iter().map(|it| it.path.clone()).collect::<Vec<_>>();
    let mut rows = String::new();
    for (name, schema) in kind["attributes"]["properties"].as_object().unwrap() {
        let notes = if lists(&kind["stables"], name) { vec!["stable"] } else { Vec::new() };
        let attribute = Field { path: name.clone(), schema, is_required: false };
        let inner = fields(schema, name);
        let of_the_prop = fields(&kind["props"]["properties"][name.as_str()], name);
        // The table of props has those rows already, with defaults that mean nothing here.
        if !inner.is_empty() && paths(&inner) == paths(&of_the_prop) {
            rows += &attribute.row(&notes, &format!(" The fields are those of the prop `{name}`."));
            continue;
        }
        rows += &attribute.row(&notes, "");
        for field in inner {
            rows += &field.row(&notes, "");
        }
    }
    format!(
        "Other resources and outputs refer to an [attribute](../concepts.md#attributes) as \
         `${{ResourceId.attribute}}`. An attribute that is marked *stable* keeps its value through \
         every update.\n\n{TABLE_HEAD}\n{rows}"
    )
}

/// Links to the pages that show how to work with a kind.
fn guides(name: &str) -> &'static str {
    match name {
        "AWS.EKS.Nodegroup" => "[Upgrades](../upgrades.md) and [Behaviour](../behaviour.md)",
        "AWS.EKS.Cluster" | "AWS.EKS.Addon" => {
            "[Clusters](../clusters.md) and [Upgrades](../upgrades.md)"
        }
        "AWS.EKS.FargateProfile" => "[Clusters](../clusters.md) and [Behaviour](../behaviour.md)",
        "AWS.EKS.InterruptionQueue" | "AWS.KMS.Key" | "AWS.Logs.LogGroup" => {
            "[A production cluster](../from-scratch.md)"
        }
        "AWS.EKS.PodIdentityAssociation" => "[Roles and policies](../iam.md)",
        "Kubernetes.Manifests" => "[Manifests](../manifests.md)",
        _ if name.starts_with("AWS.IAM.") => "[Roles and policies](../iam.md)",
        _ if name.starts_with("AWS.EKS.") => "[Clusters](../clusters.md)",
        _ if name.starts_with("Kubernetes.") => "[Kubernetes](../kubernetes.md)",
        _ => "[Networks and machines](../infrastructure.md)",
    }
}

fn how_to_try(name: &str) -> &'static str {
    if is_simulated(name) {
        "To try this file in the [simulator](../simulator.md), run `ekstep apply --simulate`."
    } else if name.starts_with("Kubernetes.") {
        "The simulator does not model this kind, so this file needs a Kubernetes cluster. To use a \
         context of your kubeconfig, write `context: NAME` in place of `eks: demo`."
    } else {
        "The simulator does not model this kind. To try this file without an AWS account, run \
         `moto_server` and set `AWS_ENDPOINT_URL` to its address."
    }
}

fn timeout(kind: &Value) -> String {
    let minutes = kind["timeoutMs"].as_u64().unwrap() / MINUTE;
    let mut text = format!(
        "ekstep waits up to {minutes} minutes for each create, update or delete. To change that, \
         set the resource's [`timeout`](../stack-file.md)."
    );
    if kind["autoscaled"][0].is_string() {
        text += " Without a `timeout`, ekstep [waits longer](../upgrades.md#estimates-and-timeouts) \
                 when it replaces many nodes.";
    }
    text
}

fn actions(kind: &Value, side: &str) -> String {
    let members = ekstep_protocol::Kind::MEMBERS_OF_ACTIONS;
    let all = members.iter().flat_map(|member| texts(&kind[*member][side]));
    all.map(|action| format!("`{action}`")).collect::<Vec<_>>().join(", ")
}

fn description(kind: &Value) -> &str {
    kind["props"]["description"].as_str().unwrap()
}

/// What the checker of the manual must do before it reads the example.
fn setup(name: &str) -> &str {
    if example(name).contains("${env:DB_PASSWORD}") {
        "<!-- check: setup export DB_PASSWORD=dummy -->\n"
    } else {
        ""
    }
}

fn page(name: &str, kind: &Value) -> String {
    format!(
        "# {name}\n\n{GENERATED}\n\n{}\n\nSee also {}.\n\n\
         ## Example\n\n{}```yaml\n# ekstep.yaml\n{}```\n\n{}\n\n\
         ## Props\n\n{}\n\
         ## Attributes\n\n{}\n\
         ## Timeout\n\n{}\n\n\
         ## Actions\n\nA plan may call: {}.\n\nAn apply may also call: {}.\n",
        description(kind),
        guides(name),
        setup(name),
        example(name),
        how_to_try(name),
        props(kind),
        attributes(kind),
        timeout(kind),
        actions(kind, "read"),
        actions(kind, "write"),
    )
}

fn index(kinds: &Value) -> String {
    let mut rows = String::new();
    for (name, kind) in kinds.as_object().unwrap() {
        let first_sentence = description(kind).split(". ").next().unwrap().trim_end_matches('.');
        rows += &format!("| [`{name}`]({name}.md) | {first_sentence} |\n");
    }
    format!(
        "# Kinds\n\n{GENERATED}\n\n\
         A resource's `type` names its [kind](../concepts.md#kind). Each kind's page has an example, \
         and lists the kind's props and attributes.\n\n\
         Some examples use the cluster `demo`, which the [simulator](../simulator.md) starts with. \
         In your own account, replace that name, the subnet ids and the ARNs with yours.\n\n\
         | Kind | Description |\n|---|---|\n{rows}"
    )
}

fn assert_current(name: &str, page: &str) {
    let path = root().join(format!("docs/kinds/{name}.md"));
    if blessing() {
        std::fs::write(&path, page).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).is_ok_and(|stored| stored == page),
        "{name}.md is stale: run ./x bless"
    );
}

#[test]
fn the_pages_are_current() {
    let kinds = world::COMPONENT.manifest().unwrap()["kinds"].clone();
    for (name, kind) in kinds.as_object().unwrap() {
        assert_current(name, &page(name, kind));
    }
    assert_current("README", &index(&kinds));
}

#[test]
fn troubleshooting_has_a_heading_for_each_error_code_and_for_no_other() {
    let page = include_str!("../../docs/troubleshooting.md");
    let headings = page.lines().filter_map(|line| line.strip_prefix("### `")?.strip_suffix('`'));
    let codes = ekstep_protocol::Code::ALL.iter().map(ToString::to_string);
    assert_eq!(headings.map(String::from).collect::<BTreeSet<_>>(), codes.collect());
}
