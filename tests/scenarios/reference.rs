//! The reference page of each kind is generated from the manifest. `./x bless` writes them again.

use crate::support::*;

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

/// A row for each member and, if `nested`, for the members within it.
fn rows(
    schema: &Value,
    prefix: &str,
    nested: bool,
    mark: &dyn Fn(&str) -> Option<&'static str>,
) -> String {
    let mut table = String::new();
    for (name, member) in schema["properties"].as_object().into_iter().flatten() {
        let path = format!("{prefix}{name}");
        let required =
            nested && schema["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
        let marks: Vec<_> = required.then_some("required").into_iter().chain(mark(&path)).collect();
        let about =
            member["description"].as_str().unwrap_or_else(|| panic!("{path} is not documented"));
        table +=
            &format!("| `{path}` | {} | {} | {about} |\n", type_name(member), marks.join(", "));
        if nested {
            table += &rows(member, &format!("{path}."), nested, mark);
            table += &rows(&member["items"], &format!("{path}[]."), nested, mark);
        }
    }
    table
}

fn page(name: &str, kind: &Value) -> String {
    let lists = |key: &str, item: String| kind[key].as_array().unwrap().contains(&json!(item));
    let replaces = |path: &str| {
        lists("replaceOn", format!("/{}", path.replace('.', "/"))).then_some("replaces")
    };
    let stable = |path: &str| lists("stables", path.into()).then_some("stable");
    let actions = |side: &str| {
        ekstep_protocol::Kind::MEMBERS_OF_ACTIONS
            .iter()
            .filter_map(|member| kind[member][side].as_array())
            .flatten()
            .map(|it| format!("`{}`", it.as_str().unwrap()))
            .collect::<Vec<_>>()
            .join(", ")
    };
    format!(
        "# {name}\n\n<!-- Generated from the manifest by ./x bless. -->\n\n{} Each wait may take {} minutes unless `timeout` says otherwise.{}\n\n\
         ## Props\n\n| Name | Type | | Meaning |\n|---|---|---|---|\n{}\n\
         ## Attributes\n\nA stable attribute survives every update.\n\n| Name | Type | | Meaning |\n|---|---|---|---|\n{}\n\
         ## Actions\n\nTo plan: {}.\n\nTo apply, also: {}.\n",
        kind["props"]["description"].as_str().unwrap(),
        kind["timeoutMs"].as_u64().unwrap() / MINUTE,
        if kind["autoscaled"][0].is_string() {
            " A roll of many nodes [gets longer](../upgrades.md#estimates-and-timeouts)."
        } else {
            ""
        },
        rows(&kind["props"], "", true, &replaces),
        rows(&kind["attributes"], "", false, &stable),
        actions("read"),
        actions("write"),
    )
}

#[test]
fn the_pages_are_current() {
    for (name, kind) in world::COMPONENT.manifest().unwrap()["kinds"].as_object().unwrap() {
        let (path, page) = (root().join(format!("docs/kinds/{name}.md")), page(name, kind));
        if blessing() {
            std::fs::write(&path, &page).unwrap();
        }
        assert!(
            std::fs::read_to_string(path).is_ok_and(|stored| stored == page),
            "{name}.md is stale: run ./x bless"
        );
    }
}
