//! `vars`, `forEach`, `when` and `tags`: what a file expands to, and what is wrong with it.

use crate::support::*;

fn planned_props(stack: &Value) -> Value {
    let plan = World::new().plan(stack);
    plan.decisions.iter().map(|it| (it.id.clone(), it.props().unwrap().clone())).collect()
}

fn problems(stack: &Value) -> String {
    json!(World::new().parse(&stack.to_string()).err().expect("a problem")).to_string()
}

fn looped(items: Value, props: Value) -> Value {
    only(with(group(props), json!({ "forEach": items })))
}

#[test]
fn a_reference_that_stands_alone_keeps_its_type() {
    let vars =
        json!({ "sizes": sizes(1, 2, 3), "subnets": ["subnet-0a"], "n": 4, "name": "n${var:n}" });
    let props = json!({
        "scalingConfig": "${var:sizes}", "subnets": "${var:subnets}", "diskSize": "${var:n}",
        "labels": { "a": "${var:name}", "b": "${var:sizes.maxSize}", "c": "${env:UNSET:-none}", "d": "${env:SIZE:-none}" },
    });
    let props = &planned_props(&with(workers(props), json!({ "vars": vars })))["It"];
    assert_eq!(props["scalingConfig"], sizes(1, 2, 3));
    assert_eq!(json!([props["subnets"], props["diskSize"]]), json!([["subnet-0a"], 4]));
    assert_eq!(props["labels"], json!({ "a": "n4", "b": "3", "c": "none", "d": "3" }));
}

#[test]
fn an_escaped_reference_in_a_variable_stays_text() {
    let outputs = json!({ "vars": { "text": "$${It.name}" }, "outputs": { "a": "${var:text}" } });
    let plan = World::new().plan(&with(workers(json!({})), outputs));
    assert_eq!(plan.outputs["a"], "${It.name}");
}

#[test]
fn a_loop_over_a_map_gives_each_item_its_value_and_its_own_condition() {
    let items = json!({ "a": { "disk": 30, "on": true }, "b": { "disk": 40, "on": false } });
    let mut stack = looped(items, json!({ "diskSize": "${each:value.disk}" }));
    stack["resources"]["It"]["when"] = json!("${each:value.on}");
    let props = planned_props(&stack);
    assert_eq!(props.as_object().unwrap().len(), 1);
    assert_eq!(props["It/a"]["diskSize"], 30);
}

#[test]
fn an_item_refers_to_its_twin_in_another_loop() {
    let mut stack = looped(json!(["a", "b"]), json!({ "nodegroupName": "g-${each:key}" }));
    let user = profile(json!({ "tags": { "group": "${It/${each:key}.nodegroupName}" } }));
    stack["resources"]["User"] = with(user, json!({ "forEach": ["a", "b"] }));
    let world = World::with(&stack);
    let tagged = |it: &Value| json!([it["tags"]["ekstep::id"], it["tags"]["group"]]);
    let tags: Vec<_> = world.profiles().iter().map(tagged).collect();
    assert_eq!(json!(tags), json!([["User/a", "g-a"], ["User/b", "g-b"]]));
}

#[test]
fn removing_one_item_leaves_the_others_alone() {
    let world = World::with(&looped(json!(["a", "b", "c"]), json!({})));
    world.apply(&looped(json!(["c", "a"]), json!({})));
    assert_eq!(world.writes(), ["DeleteNodegroup"]);
}

#[test]
fn a_resources_own_tag_wins_over_the_stacks() {
    let stack = workers(json!({ "tags": { "team": "web" } }));
    let props = planned_props(&with(stack, json!({ "tags": { "team": "shop", "cost": "42" } })));
    assert_eq!(props["It"]["tags"], json!({ "team": "web", "cost": "42" }));
}

#[test]
fn a_problem_inside_a_loop_names_the_item() {
    let stack =
        looped(json!({ "good": 20, "bad": "large" }), json!({ "diskSize": "${each:value}" }));
    let said = problems(&stack);
    assert!(said.contains("It/bad") && !said.contains("It/good"), "{said}");
}

#[test]
fn each_mistake_has_its_message() {
    let label = |text: &str| workers(json!({ "labels": { "a": text } }));
    let vars = |vars: Value| with(label("${var:x}"), json!({ "vars": vars }));
    let keyed = |keys: Value| only(with(group(json!({})), keys));
    let mistakes = [
        (vars(json!({ "y": 1 })), "there is no variable `x`"),
        (vars(json!({ "x": null })), "has no value; pass --var"),
        (vars(json!({ "x": "${var:y}", "y": "${var:x}" })), "refers to itself"),
        (label("${each:key}"), "needs a `forEach`"),
        (label("${output:shop.a}"), "cannot refer to its own outputs"),
        (keyed(json!({ "forEach": ["a", "a"] })), "twice"),
        (keyed(json!({ "forEach": "${aws:region}" })), "must be known offline"),
        (keyed(json!({ "when": "maybe" })), "expected true or false"),
        (keyed(json!({ "movedFrom": "It" })), "movedFrom"),
        (with(label("b"), json!({ "state": "gs://bucket" })), "expected a folder, s3://"),
        (with(label("b"), json!({ "account": "12" })), "account"),
        (with(label("b"), json!({ "assumeRole": "deploy" })), "ARN"),
    ];
    for (stack, message) in mistakes {
        assert_contains(problems(&stack), &[message]);
    }
}

#[test]
fn expansion_counts_towards_the_limits() {
    let names = |count: usize| (0..count).map(|index| format!("n{index}")).collect::<Vec<_>>();
    let wide = with(group(json!({})), json!({ "forEach": "${var:names}" }));
    let resources = names(101).into_iter().map(|id| (id, wide.clone())).collect();
    let many = with(stack(resources), json!({ "vars": { "names": names(1000) } }));
    assert_contains(problems(&many), &["101000 resources pass the limit of 100000"]);

    // Each variable is ten times the one before it.
    let mut vars = json!({ "v0": "x".repeat(1000) });
    for index in 1..10 {
        vars[format!("v{index}")] = json!(format!("${{var:v{}}}", index - 1).repeat(10));
    }
    let large = with(workers(json!({ "labels": { "a": "${var:v9}" } })), json!({ "vars": vars }));
    assert_contains(problems(&large), &["256 MiB"]);
}
