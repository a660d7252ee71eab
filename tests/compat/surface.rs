//! What programs may rely on, as one fact on each line.

use std::collections::BTreeSet;
use std::path::Path;

use crate::support::binary::{EKSTEP, Ran, User};
use crate::support::*;
use crate::terraform::Terraform;

pub type Facts = BTreeSet<String>;

/// In a fact that is harmless to lose, and a break when something that was released gains it.
const DEMAND: &str = " demands: ";

pub fn current(terraform: &Terraform) -> Facts {
    let (mut facts, user) = (Facts::new(), User::with_example("quickstart.yaml"));
    let wit = std::fs::read_to_string(root().join("wit/provider.wit")).unwrap();
    let code =
        wit.lines().filter(|line| !line.trim().starts_with("//")).flat_map(str::split_whitespace);
    // Any change of the WIT, even an addition, breaks a host. So it is one fact.
    facts.insert(format!("wit {}", code.collect::<Vec<_>>().join(" ")));
    for (name, kind) in world::COMPONENT.manifest().unwrap()["kinds"].as_object().unwrap() {
        for side in ["props", "attributes"] {
            schema(&format!("{name} {side}"), &kind[side], side == "props", &mut facts);
        }
        facts.insert(format!("{name} keys {}", kind["keys"]));
        for pointer in kind["replaceOn"].as_array().unwrap() {
            let prop = pointer.as_str().unwrap().replace('/', ".");
            facts.insert(format!("{name} props{prop}{DEMAND}replaces"));
        }
        facts.extend(
            kind["stables"].as_array().unwrap().iter().map(|it| format!("{name} stable {it}")),
        );
    }
    schema("stack file", &user.json("schema"), true, &mut facts);
    commands(&user, &mut facts);
    operator(&user, &mut facts);
    for command in
        ["check", "plan --simulate", "apply --yes --simulate", "destroy --yes --simulate"]
    {
        let name = command.split(' ').next().unwrap();
        output(&format!("{name} --json "), &user.json(&format!("{command} -f s.yaml")), &mut facts);
    }
    let schemas = terraform.json("providers schema -json")["provider_schemas"].take();
    let provider = schemas.as_object().unwrap().values().next().unwrap();
    block("terraform provider ", &provider["provider"]["block"], &mut facts);
    for (side, word) in [("resource_schemas", "resource"), ("data_source_schemas", "data")] {
        for (name, it) in provider[side].as_object().unwrap() {
            block(&format!("terraform {word} {name} "), &it["block"], &mut facts);
        }
    }
    facts
}

/// The facts of `released` that no longer hold, and what is newly demanded of something it had.
pub fn breaks(released: &Facts, now: &Facts) -> Vec<String> {
    let lost = released.difference(now).filter(|fact| !fact.contains(DEMAND));
    let is_demand = |fact: &&String| {
        let is_released = |place| released.iter().any(|it| it.starts_with(&format!("{place} ")));
        fact.split_once(DEMAND).is_some_and(|(place, _)| is_released(place))
    };
    let lost = lost.map(|fact| format!("lost: {fact}"));
    lost.chain(now.difference(released).filter(is_demand).map(|fact| format!("new: {fact}")))
        .collect()
}

fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

pub fn schema(path: &str, it: &Value, is_input: bool, facts: &mut Facts) {
    facts.insert(format!("{path} is {}", it["type"].as_str().unwrap_or("any")));
    let list = |key: &str| it[key].as_array().into_iter().flatten();
    facts.extend(list("enum").map(|value| format!("{path} takes {value}")));
    facts.extend(list("required").filter(|_| is_input).map(|name| format!("{path}{DEMAND}{name}")));
    for (name, member) in members(&it["properties"]) {
        schema(&format!("{path}.{name}"), member, is_input, facts);
    }
    for inner in [&it["items"], &it["additionalProperties"]].into_iter().filter(|it| it.is_object())
    {
        schema(&format!("{path}[]"), inner, is_input, facts);
    }
}

fn commands(user: &User, facts: &mut Facts) {
    let help = user.ok("--help");
    let listed =
        help.split("Commands:\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty());
    let shared = help.split("Shared options:").nth(1).unwrap();
    user.write(
        "policy.json",
        r#"{"Statement": {"Effect": "Allow", "Action": "*", "Resource": "*"}}"#,
    );
    user.write("cosign.pub", PUBLIC_KEY);
    let with_value = |flag: String| match &*flag {
        "--quota VALUE" => "--quota nodegroups-per-cluster=1".into(),
        "--lock-timeout VALUE" => "--lock-timeout 1s".into(),
        "--iam-boundary VALUE" => "--iam-boundary arn:aws:iam::1:policy/p".into(),
        "--verify-key VALUE" => "--verify-key cosign.pub".into(),
        "--approve VALUE" => format!("--approve sha256:{}", "0".repeat(64)),
        "--caller-policy VALUE" => "--caller-policy policy.json".into(),
        _ => flag.replace("VALUE", "1"),
    };
    let with_values: Vec<_> =
        flags(shared).filter(|it| it.starts_with("--")).map(with_value).collect();
    for command in
        listed.filter_map(|line| line.split_whitespace().next()).filter(|it| *it != "help")
    {
        facts.insert(format!("command {command}"));
        // A command's help leaves out the shared flags that matter little to it. It must take them.
        let own = user.ok(&format!("{command} {} -h", with_values.join(" ")));
        facts.extend(
            flags(&own).chain(flags(shared)).map(|flag| format!("command {command} {flag}")),
        );
    }
}

/// The operator's flags, and the schemas of its objects.
fn operator(user: &User, facts: &mut Facts) {
    let ask = |line: &str| {
        let program = Path::new(EKSTEP).with_file_name("ekstep-operator");
        Ran::of(user.program(program).args(line.split(' '))).out
    };
    facts.extend(flags(&ask("run -h")).map(|flag| format!("operator run {flag}")));
    for definition in serde_saphyr::from_multiple::<Value>(&ask("crds")).unwrap() {
        let name = definition["metadata"]["name"].as_str().unwrap();
        for version in definition["spec"]["versions"].as_array().unwrap() {
            let path = format!("operator {name} {} ", version["name"].as_str().unwrap());
            schema(&path, &version["schema"]["openAPIV3Schema"], true, facts);
        }
    }
}

/// Each flag in a help text, followed by `VALUE` if it takes one.
fn flags(help: &str) -> impl Iterator<Item = String> {
    help.lines().map(str::trim_start).filter(|line| line.starts_with('-')).flat_map(|line| {
        let spelling = line.split("  ").next().unwrap();
        let value = if spelling.contains('<') { " VALUE" } else { "" };
        let names = spelling.split([' ', ',']).filter(|word| word.starts_with('-'));
        names.map(move |flag| format!("{flag}{value}"))
    })
}

fn output(path: &str, value: &Value, facts: &mut Facts) {
    value
        .as_array()
        .into_iter()
        .flatten()
        .for_each(|item| output(&format!("{path}[]"), item, facts));
    for (key, member) in members(value) {
        facts.insert(format!("{path}.{key}"));
        // These hold the user's own names.
        if !["props", "outputs"].contains(&key.as_str()) {
            output(&format!("{path}.{key}"), member, facts);
        }
    }
}

fn block(path: &str, it: &Value, facts: &mut Facts) {
    facts.insert(format!("{path} is object"));
    for (name, attribute) in members(&it["attributes"]) {
        let shape = attribute.get("type").unwrap_or(&attribute["nested_type"]["nesting_mode"]);
        let is_settable = attribute["required"] == true || attribute["optional"] == true;
        facts.insert(format!(
            "{path}.{name} {} {shape}",
            if is_settable { "takes" } else { "gives" }
        ));
        facts.extend((attribute["required"] == true).then(|| format!("{path}{DEMAND}{name}")));
        facts.extend((attribute["computed"] == true).then(|| format!("{path}.{name} is computed")));
        let is_sensitive = attribute["sensitive"] == true;
        facts.extend(is_sensitive.then(|| format!("{path}.{name}{DEMAND}sensitive")));
        attribute
            .get("nested_type")
            .into_iter()
            .for_each(|nested| block(&format!("{path}.{name}"), nested, facts));
    }
    members(&it["block_types"])
        .for_each(|(name, inner)| block(&format!("{path}.{name}"), &inner["block"], facts));
}
