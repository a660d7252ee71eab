//! `Kubernetes.Manifests`: order, pruning, guards, ownership and Secrets.

use super::manifests::*;
use super::*;

fn all(server: &ApiServer, objects: &[Value]) -> Value {
    json!({ "All": server.set("m.yaml", objects) })
}

fn names(server: &ApiServer) -> String {
    server.kubectl("get configmaps -o jsonpath={.items[*].metadata.name}")
}

fn maps<const N: usize>(names: [&str; N]) -> [Value; N] {
    names.map(|name| config_map("default", name))
}

fn state(server: &ApiServer) -> Vec<u8> {
    let files = server.user.path(".ekstep").read_dir().unwrap().map(|it| it.unwrap().path());
    files.filter(|it| it.is_file()).flat_map(|it| std::fs::read(it).unwrap()).collect()
}

#[test]
fn resources_follow_their_namespaces_and_definitions_without_being_told() {
    let Some(server) = ApiServer::start(None) else { return };
    let _controllers = server.start_controllers();
    let mut resources = json!({ "Z": object(definition("example.com")) });
    for number in 0..8 {
        let name = format!("team-{number}");
        resources[format!("A{number}")] = object(gateway("example.com", &name, "front"));
        resources[format!("B{number}")] =
            server.set(&format!("{name}.yaml"), &[config_map(&name, "a")]);
        resources[format!("N{number}")] = object(namespace(&name));
    }
    server.apply(resources);
    assert_eq!(server.kubectl("get doors -A -o name").lines().count(), 8);
    server.destroy_namespaces();
    assert!(server.live(&namespace("team-7")).is_null());
}

#[test]
fn the_order_is_inferred_in_a_cluster_whose_name_is_not_yet_known() {
    let Some((server, _iam)) = eks::start(|_| {}, || true) else { return };
    let mut resources = json!({ "C": cluster(json!({ "name": null })) });
    for name in ["a", "b", "c", "d"] {
        resources[format!("A{name}")] = object(config_map(name, "it"));
        resources[format!("N{name}")] = object(namespace(name));
    }
    let clusters = json!({ "clusters": { "main": { "eks": "${C.name}" } } });
    server.user.write("s.yaml", with(stack(resources), clusters).to_string());
    server.user.ok("apply -f s.yaml --yes --time-scale 100 --parallel 1");
    assert!(server.live(&config_map("d", "it")).is_object());
}

#[test]
fn a_set_orders_its_namespaces_definitions_and_webhooks_and_undoes_that() {
    let Some(server) = ApiServer::start(None) else { return };
    let _controllers = server.start_controllers();
    let nobody = json!({ "service": { "namespace": "shop", "name": "nobody" } });
    let objects = [
        webhook("example.com", "doors", nobody),
        gateway("example.com", "shop", "front"),
        config_map("shop", "a"),
        definition("example.com"),
        namespace("shop"),
    ];
    server.apply(all(&server, &objects));
    assert!(objects.iter().all(|it| server.live(it).is_object()));
    // The server takes a moment to heed a new webhook.
    server.until(|| server.plan(all(&server, &objects)).contains("failed calling webhook"));
    assert_contains(server.plan(all(&server, &objects)), &["failed calling webhook", "No changes"]);
    assert_contains(server.plan_fails(all(&server, &objects[..4])), &["is still declared in it"]);
    server.destroy_namespaces();
    assert!(objects.iter().all(|it| server.live(it).is_null()));
}

#[test]
fn what_leaves_the_set_is_deleted_unless_the_set_is_guarded() {
    let Some(server) = ApiServer::start(None) else { return };
    server.apply(all(&server, &maps(["a", "b"])));
    for (guard, word) in [("protect", "protected"), ("retain", "retained")] {
        let resources = json!({ "All": guarded(guard, server.set("m.yaml", &maps(["a"]))) });
        assert_contains(server.fails(resources), &[word, "ConfigMap/b"]);
    }
    let plan = server.plan(all(&server, &maps(["a", "c"])));
    assert_contains(plan, &["default b\"]: managed -> deleted", "default c\"]: (none) -> created"]);
    server.apply(all(&server, &maps(["a", "c"])));
    assert_eq!(names(&server), "a c");

    server.kubectl("delete configmap a");
    assert_contains(
        server.user.ok("plan -f s.yaml"),
        &["drifted", "default a\"]: (none) -> created"],
    );
    server.apply(json!({ "All": guarded("protect", server.set("m.yaml", &maps(["a", "c"]))) }));
    assert_contains(server.user.fails("destroy -f s.yaml --yes"), &["protected"]);
    server.apply(json!({ "All": guarded("retain", server.set("m.yaml", &maps(["a", "c"]))) }));
    server.destroy();
    assert_eq!(names(&server), "a c");
}

#[test]
fn a_set_takes_nothing_without_consent_and_deletes_nothing_that_another_took() {
    let Some(server) = ApiServer::start(None) else { return };
    server.put(config_map("default", "b"));
    server.apply(all(&server, &maps(["a"])));
    assert_contains(
        server.fails(all(&server, &maps(["a", "b", "c"]))),
        &["ConfigMap/default/b exists", "--adopt"],
    );
    server.user.ok("apply -f s.yaml --yes --adopt");

    // An object passes from one set to another without being made again.
    let uid = || server.live(&config_map("default", "c"))["metadata"]["uid"].take();
    let before = uid();
    let split = with(
        all(&server, &maps(["a", "b"])),
        json!({ "Other": server.set("other.yaml", &maps(["c"])) }),
    );
    server.fails(split.clone());
    server.user.ok("apply -f s.yaml --yes --adopt --target Other");
    server.apply(split);
    assert_eq!(uid(), before);

    server.kubectl("annotate configmap b --overwrite ekstep/stack=another");
    server.destroy();
    assert_eq!(names(&server), "b");
}

#[test]
fn a_set_keeps_its_objects_under_a_new_id_and_finds_them_without_a_state() {
    let Some(server) = ApiServer::start(None) else { return };
    server.apply(all(&server, &maps(["a", "b"])));
    let moved = with(server.set("m.yaml", &maps(["a"])), json!({ "movedFrom": "All" }));
    server.apply(json!({ "New": moved }));
    assert_eq!(names(&server), "a");
    assert_eq!(
        server.live(&config_map("default", "a"))["metadata"]["annotations"]["ekstep/id"],
        "New"
    );
    std::fs::remove_dir_all(server.user.path(".ekstep")).unwrap();
    assert_contains(server.user.ok("apply -f s.yaml --yes"), &["No changes"]);
    server.destroy();
    assert_eq!(names(&server), "");
}

#[test]
fn an_object_survives_when_its_resource_becomes_a_set_or_stops_being_one() {
    let Some(server) = ApiServer::start(None) else { return };
    let alone = json!({ "All": object(config_map("default", "a")) });
    let uid = || server.live(&config_map("default", "a"))["metadata"]["uid"].take();
    server.apply(alone.clone());
    let before = uid();
    server.apply(all(&server, &maps(["a", "b"])));
    assert_contains(
        server.fails(alone.clone()),
        &["would be deleted, but `All` is still declared in it"],
    );
    server.apply(all(&server, &maps(["a"])));
    server.apply(alone);
    assert_eq!(uid(), before);
}

#[test]
fn what_a_killed_apply_made_is_deleted_once_it_leaves_the_set() {
    let Some(server) = ApiServer::start(None) else { return };
    let web = deployment("web", "web:1");
    for before in [None, Some(maps(["a"]))] {
        before.inspect(|objects| drop(server.apply(all(&server, objects))));
        let waiting =
            edited(all(&server, std::slice::from_ref(&web)), "/All/props/wait", json!(true));
        server.user.write("s.yaml", in_cluster(waiting).to_string());
        let running = server.user.start("apply -f s.yaml --yes");
        server.until(|| server.live(&web).is_object());
        drop(running);
        server.apply(all(&server, &maps(["b"])));
        assert!(server.live(&web).is_null());
        assert_eq!(names(&server), "b");
        server.destroy();
    }
}

#[test]
fn several_files_share_a_default_namespace_and_may_refer_to_other_resources() {
    let Some(server) = ApiServer::start(None) else { return };
    let homeless = |name| edited(config_map("", name), "/metadata", json!({ "name": name }));
    server.set("one.yaml", &[namespace("shop"), homeless("a")]);
    server.set("two.yaml", &[namespace("shop"), config_map("default", "b")]);
    let inline =
        "apiVersion: v1\nkind: ConfigMap\nmetadata: { name: c }\ndata: { uid: '${First.uid}' }";
    let props =
        json!({ "yaml": ["${file:one.yaml}", "${file:two.yaml}", inline], "namespace": "shop" });
    server.apply(json!({ "First": object(config_map("default", "first")), "All": resource("Manifests", props) }));
    assert!(server.live(&config_map("shop", "a")).is_object());
    assert_eq!(names(&server), "b first");
    let uid = server.live(&config_map("default", "first"))["metadata"]["uid"].take();
    assert_eq!(server.live(&config_map("shop", "c"))["data"]["uid"], uid);
}

#[test]
fn helm_hooks_for_an_install_are_applied_and_others_are_left_out() {
    let Some(server) = ApiServer::start(None) else { return };
    let hooks = [
        ("a", "pre-install,pre-upgrade"),
        ("b", "post-upgrade"),
        ("c", "test"),
        ("d", "pre-delete"),
    ];
    let hooks = hooks.map(|(name, hook)| {
        edited(
            config_map("default", name),
            "/metadata/annotations",
            json!({ "helm.sh/hook": hook }),
        )
    });
    assert_contains(
        server.plan(all(&server, &hooks)),
        &["left out: ConfigMap/default/c, ConfigMap/default/d"],
    );
    server.apply(all(&server, &hooks));
    assert_eq!(names(&server), "a b");
}

#[test]
fn the_values_of_a_secret_in_a_set_are_written_nowhere_but_in_the_cluster() {
    let Some(server) = ApiServer::start(None) else { return };
    let write = |value: &str| {
        let secret = format!(
            "# was: MARKER-comment\napiVersion: v1\nkind: Secret\nmetadata: {{ name: db }}\n\
             data: {{ a: TUFSS0VSLWE=, b: TUFSS0VSLWE= }}\nstringData: {{ b: {value} }}\n"
        );
        server.user.write("m.yaml", secret);
    };
    server.user.write("s.yaml", in_cluster(all(&server, &[])).to_string());
    let mut written = String::new();
    let mut run = |line: &str| {
        let ran = server.user.run(&format!("{line} --record j.jsonl"));
        assert_eq!(ran.code, 0, "{ran:?}");
        server.user.ok("replay j.jsonl");
        written += &[&*ran.out, &ran.err, &server.user.read("j.jsonl")].concat();
        ran.out
    };
    let data = || server.get("/api/v1/namespaces/default/secrets/db")["data"].take();
    write("MARKER-b");
    run("apply -f s.yaml --yes --json");
    assert_eq!(data(), json!({ "a": "TUFSS0VSLWE=", "b": "TUFSS0VSLWI=" }));
    run("plan -f s.yaml --detailed-exitcode");
    write("MARKER-c");
    assert_contains(run("plan -f s.yaml --out plan.json"), &["data.b: (secret) -> (secret)"]);
    run("apply --plan plan.json");
    assert_eq!(data()["b"], "TUFSS0VSLWM=");
    written += &(server.user.read("plan.json") + &String::from_utf8_lossy(&state(&server)));
    assert_contains(&written, &["ekstep-secret:"]);
    assert!(!written.contains("MARKER") && !written.contains("TUFSS0VS"));
}

#[test]
fn a_file_of_sixteen_mebibytes_works_and_the_attributes_hold_no_object() {
    let Some(server) = ApiServer::start(None) else { return };
    let text = "x".repeat((512 << 10) - 200);
    let large = |n| edited(config_map("default", &format!("m{n}")), "/data/a", json!(text));
    let objects: Vec<_> = (0..32).map(large).collect();
    let stack = with(
        in_cluster(all(&server, &objects)),
        json!({ "outputs": { "objects": "${All.objects}" } }),
    );
    assert!(server.user.read("m.yaml").len() > (16 << 20) - (8 << 10));
    server.user.write("s.yaml", stack.to_string());
    server.user.ok("apply -f s.yaml --yes");
    server.user.ok("plan -f s.yaml --detailed-exitcode");
    let listed: Value = serde_json::from_str(&server.user.ok("output objects")).unwrap();
    let uid = server.live(&objects[31])["metadata"]["uid"].take();
    assert_eq!(
        listed[31],
        json!({ "apiVersion": "v1", "kind": "ConfigMap", "namespace": "default", "name": "m31", "uid": uid })
    );
    assert!(server.user.ok("state show All --json").len() < (17 << 20));
    server.destroy();
    assert_eq!(names(&server), "");
}

#[test]
fn a_set_keeps_an_object_that_its_resource_used_to_patch() {
    let Some(server) = ApiServer::start(None) else { return };
    let map = config_map("default", "a");
    server.put(bare(&map));
    server.apply(json!({ "All": in_mode("patch", object(map.clone())) }));
    server.fails(all(&server, std::slice::from_ref(&map)));
    server.user.ok("apply -f s.yaml --yes --adopt");
    server.user.ok("plan -f s.yaml --detailed-exitcode");
    assert_eq!(server.live(&map)["data"], map["data"]);
}

#[test]
fn an_object_is_deleted_although_the_same_apply_stops_serving_its_version() {
    let Some(server) = ApiServer::start(None) else { return };
    let first = definition("example.com");
    server.apply(all(&server, &[first.clone(), gateway("example.com", "default", "old")]));
    let version = first["spec"]["versions"][0].clone();
    let versions = json!([
        with(version.clone(), json!({ "served": false })),
        with(version, json!({ "name": "v2", "storage": false })),
    ]);
    server.apply(all(&server, &[edited(first, "/spec/versions", versions)]));
    server.until(|| server.get("/apis/example.com/v2/doors").is_object());
    assert_eq!(server.get("/apis/example.com/v2/doors")["items"], json!([]));
}

#[test]
fn what_has_left_stays_until_all_else_is_written_although_its_definition_changes() {
    let Some(server) = ApiServer::start(None) else { return };
    let (first, old) = (definition("example.com"), gateway("example.com", "default", "old"));
    server.apply(all(&server, &[first.clone(), old.clone()]));
    let labelled = |manifest, label| edited(manifest, "/metadata/labels", json!({ "a": label }));
    let invalid = labelled(gateway("example.com", "default", "new"), "!");
    let error = server.fails(all(&server, &[labelled(first, "b"), invalid]));
    assert_contains(error, &["applying Gateway/default/new", "metadata.labels"]);
    assert!(server.live(&old).is_object());
}

#[test]
fn a_saved_plan_withholds_a_presigned_url_in_a_file_and_still_applies() {
    let Some(server) = ApiServer::start(None) else { return };
    let url = "https://example.com/a?X-Amz-Signature=MARKER";
    let map = |name| edited(config_map("default", name), "/data/a", json!(url));
    let one = json!({ "One": object(format!("# A link\n{}", map("b")).into()) });
    server.user.write("s.yaml", in_cluster(with(all(&server, &[map("a")]), one)).to_string());
    server.user.ok("plan -f s.yaml --out plan.json");
    assert!(!server.user.read("plan.json").contains("MARKER"));
    server.user.ok("apply --plan plan.json");
    assert_eq!(["a", "b"].map(|name| server.live(&map(name))["data"]["a"].take()), [url; 2]);
}

#[test]
fn a_value_that_is_indented_too_far_or_lacks_a_space_is_refused_and_written_nowhere() {
    let Some(server) = ApiServer::start(None) else { return };
    for rest in [
        "  stringData: { a: MARKER }",
        "  password: MARKER",
        "  labels:\n    stringData: { a: MARKER }",
        "stringData: { a:MARKER }",
    ] {
        let text = format!("apiVersion: v1\nkind: Secret\nmetadata:\n  name: a\n{rest}\n");
        for it in [object(text.clone().into()), resource("Manifests", json!({ "yaml": text }))] {
            server.user.write("s.yaml", in_cluster(json!({ "It": it })).to_string());
            server.user.write("j.jsonl", "");
            let error = server.user.fails("plan -f s.yaml --record j.jsonl");
            assert_contains(&error, &["Secret"]);
            assert!(!(error + &server.user.read("j.jsonl")).contains("MARKER"), "{rest}");
        }
    }
}

#[test]
fn a_comment_in_the_text_of_an_object_is_stored_nowhere() {
    let Some(server) = ApiServer::start(None) else { return };
    let text = format!("# stringData: {{ a: MARKER }}\n{}", config_map("default", "a"));
    server.user.write("s.yaml", in_cluster(json!({ "It": object(text.into()) })).to_string());
    server.user.ok("plan -f s.yaml --out plan.json");
    server.user.ok("apply --plan plan.json");
    let stored = server.user.read("plan.json") + &String::from_utf8_lossy(&state(&server));
    assert!(names(&server) == "a" && !stored.contains("MARKER"));
}

#[test]
fn a_text_that_waits_for_another_resource_leaks_no_value_when_it_is_refused() {
    let Some(server) = ApiServer::start(None) else { return };
    let text = |member: &str| {
        format!(
            "apiVersion: v1\nkind: Secret\nmetadata: {{ name: a }}\n{member}: {{ a: MARKER, b: '${{First.uid}}' }}"
        )
    };
    let commented =
        "apiVersion: v1\nkind: ConfigMap\nmetadata: { name: b }\n# stringData: { a: MARKER }";
    let resources = json!({
        "First": object(config_map("default", "first")),
        "One": object(text("stringData").into()),
        "Many": resource("Manifests", json!({ "yaml": [text("stringdata"), commented] })),
    });
    server.user.write("s.yaml", in_cluster(resources).to_string());
    server.user.ok("plan -f s.yaml --out plan.json");
    let error = server.user.fails("apply --plan plan.json --record j.jsonl");
    assert_eq!(error.matches("may hold the values of a Secret").count(), 2, "{error}");
    assert!(
        !(error + &server.user.read("plan.json") + &server.user.read("j.jsonl")).contains("MARKER")
    );
}

#[test]
fn two_sets_cannot_declare_one_object() {
    let Some(server) = ApiServer::start(None) else { return };
    let both = with(
        all(&server, &maps(["a", "b"])),
        json!({ "Other": server.set("other.yaml", &maps(["b"])) }),
    );
    assert_contains(server.fails(both), &["also declares", "ConfigMap/b"]);
}

#[test]
fn an_object_whose_kind_turns_out_to_have_no_namespace_is_not_taken_for_one_that_has_left() {
    let Some(server) = ApiServer::start(None) else { return };
    let door = edited(gateway("example.com", "", "front"), "/metadata", json!({ "name": "front" }));
    // What it depends on might define the kind, so the apply begins although that is not served.
    let set = after("First", server.set("m.yaml", &[config_map("default", "a"), door.clone()]));
    server.user.write(
        "s.yaml",
        in_cluster(json!({ "First": object(namespace("shop")), "All": set })).to_string(),
    );
    let mut running = server.user.start("apply -f s.yaml --yes");
    server.until(|| server.live(&config_map("default", "a")).is_object());
    server.put(edited(definition("example.com"), "/spec/scope", json!("Cluster")));
    running.ignore_log();
    assert!(running.0.wait().unwrap().success());
    server.user.ok("plan -f s.yaml --detailed-exitcode");
    assert!(server.live(&door).is_object());
}
