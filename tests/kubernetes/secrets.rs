use super::*;

const PATH: &str = "/api/v1/namespaces/default/secrets";
/// `MARKER-value-1`, whose base64 is `TUFSS0VSLXZhbHVlLTE=`.
const MARKER: &str = "MARKER-value-1";

pub fn no_value_is_written_anywhere(server: &mut ApiServer) {
    server.user.set("VALUE", MARKER);
    server.user.write("value.txt", MARKER);
    let resources = json!({
        "Db": resource("Secret", json!({ "stringData": { "a": "${env:VALUE}", "b": "${file:value.txt}" } })),
        "Copy": resource("Secret", json!({ "data": { "a": "${Db.data.a}" }, "stringData": { "url": "x://${Db.data.b}" } })),
    });
    let stack =
        with(in_cluster(resources.clone()), json!({ "outputs": { "hash": "${Db.contentHash}" } }));
    server.user.write("s.yaml", stack.to_string());
    let mut written = String::new();
    let mut run = |line: &str, code| {
        let ran = server.user.run(&format!("{line} -f s.yaml --record j.jsonl"));
        assert_eq!(ran.code, code, "{ran:?}");
        server.user.ok("replay j.jsonl");
        let state = std::fs::read(server.user.path(".ekstep/state.db")).unwrap_or_default();
        written += &[
            ran.out.clone(),
            ran.err,
            server.user.read("j.jsonl"),
            String::from_utf8_lossy(&state).into(),
        ]
        .concat();
        ran.out
    };
    assert_contains(run("plan", 0), &["a: (secret)"]);
    run("apply --yes --json", 0);
    assert_eq!(
        server.get(&format!("{PATH}/copy"))["data"],
        json!({ "a": "TUFSS0VSLXZhbHVlLTE=", "url": "eDovL01BUktFUi12YWx1ZS0x" })
    );
    let hash = server.user.ok("output hash");
    run("plan --detailed-exitcode", 0);

    // kubectl's own kind of apply also copies the value into an annotation.
    server.user.write("drift.json", json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": "db" }, "stringData": { "a": "MARKER-drift" } }).to_string());
    server.kubectl("apply --validate=false -f drift.json");
    assert_contains(run("plan", 0), &["data.a: (secret) -> (secret)", "drifted"]);
    run("apply --yes", 1);
    server.user.write(
        "s.yaml",
        stack.to_string().replacen(
            "\"stringData\":{\"a\"",
            "\"force\":true,\"stringData\":{\"a\"",
            1,
        ),
    );
    run("apply --yes --time-scale 100", 0);
    assert_eq!(server.user.ok("output hash"), hash);
    run("destroy --yes", 0);
    assert_contains(&written, &["kubectl-client-side-apply", ".data.a", "force: true"]);
    // The last is how the value's SHA-256 begins.
    for leak in ["MARKER", "TUFSS0VS", "BUktFUi", "5d9d02753b1e"] {
        assert!(!written.contains(leak), "{leak} was written");
    }
    let leaking = with(
        resources,
        json!({ "Open": resource("Service", json!({ "port": { "port": 1 }, "annotations": { "a": "${Db.data.a}" } })) }),
    );
    assert_contains(server.fails(leaking), &["`Db.data` is secret"]);
    let error = server
        .fails(json!({ "Bad": resource("Secret", json!({ "data": { "a": "${env:VALUE}" } })) }));
    assert!(error.contains("not base64") && !error.contains("MARKER"));
}

pub fn a_saved_plan_and_a_state_in_s3_hold_no_value(server: &mut ApiServer) {
    let bucket = bucket::Bucket::start();
    bucket.serve(&mut server.user);
    server.user.set("VALUE", MARKER);
    let secret = |value: &str| resource("Secret", json!({ "stringData": { "a": value } }));
    let declare = |user: &binary::User, resources| {
        let header = json!({ "state": "s3://team/states", "vars": { "value": "${env:VALUE}" } });
        user.write("s.yaml", with(in_cluster(resources), header).to_string());
    };
    declare(
        &server.user,
        json!({ "Db": secret("${env:VALUE}"), "Url": secret("x://${var:value}") }),
    );
    let mut written = server.user.ok("plan -f s.yaml --out p.plan --format markdown");
    written += &server.user.read("p.plan");

    // The value is read again, and must be the one that was planned.
    server.user.set("VALUE", "another");
    assert_contains(server.user.fails("apply --plan p.plan"), &["has changed since the plan"]);
    server.user.set("VALUE", MARKER);
    let ran = server.user.run("apply --plan p.plan -v");
    assert_eq!(ran.code, 0, "{ran:?}");
    assert_eq!(server.get(&format!("{PATH}/db"))["data"]["a"], "TUFSS0VSLXZhbHVlLTE=");
    server.user.ok("plan -f s.yaml --detailed-exitcode");
    written += &(ran.out + &ran.err + &server.user.ok("state show Db -f s.yaml"));
    written.extend(bucket.keys("states").iter().map(|key| bucket.read(key)));
    server.user.ok("destroy -f s.yaml --yes");

    // A value that is written in the file itself is no more fit for a plan.
    declare(&server.user, json!({ "Db": secret(MARKER) }));
    let ran = server.user.run("plan -f s.yaml --out p.plan");
    written += &(ran.out
        + &ran.err
        + &std::fs::read_to_string(server.user.path("p.plan")).unwrap_or_default());
    for leak in ["MARKER", "TUFSS0VS", "BUktFUi", "5d9d02753b1e"] {
        assert!(!written.contains(leak), "{leak} was written");
    }
}

#[test]
fn a_refusal_that_quotes_the_values_shows_no_part_of_them() {
    let Some(server) = ApiServer::start(None) else { return };
    let rule = json!({ "apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["secrets"] });
    // The object holds its values in base64, so the plain spelling is written out.
    let quoting = "'saw MARKER-and-more, ' + object.data.long + ', ' + object.data.note + ' and ' + object.data.short";
    server.enforce(
        "quotes",
        json!({ "matchConstraints": { "resourceRules": [rule] }, "validations": [{ "expression": "false", "messageExpression": quoting }] }),
    );
    // One value begins another, so blanking the shorter one first would leave the other's end.
    let values = json!({ "short": "MARKER", "long": "MARKER-and-more", "note": "four" });
    let resources = json!({ "Db": resource("Secret", json!({ "stringData": values })) });
    server.user.write("s.yaml", in_cluster(resources).to_string());
    server.until(|| server.user.run("plan -f s.yaml").code != 0);

    let error = server.user.fails("plan -f s.yaml --record j.jsonl");
    for written in [error, server.user.read("j.jsonl")] {
        assert_contains(&written, &["saw (secret), (secret), (secret) and (secret)"]);
        assert!(!written.contains("MARKER") && !written.contains("TUFSS0VS"), "{written}");
    }
}

pub fn a_patch_owns_only_its_fields(server: &ApiServer) {
    let patch = |values| json!({ "Theirs": resource("Secret", json!({ "mode": "patch", "stringData": values })) });
    assert_contains(
        server.fails(patch(json!({ "ours": "1" }))),
        &["there is no Secret/default/theirs to patch"],
    );
    assert_contains(
        server.fails(json!({ "Theirs": resource("Secret", json!({ "mode": "read" })) })),
        &["to read"],
    );
    server.put(json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": "theirs" }, "data": { "kept": "eA==" } }));
    assert_contains(server.fails(json!({ "Theirs": resource("Secret", json!({})) })), &["--adopt"]);
    server.apply(patch(json!({ "ours": "1", "more": "1" })));
    server.apply(patch(json!({ "ours": "1" })));
    assert_eq!(
        server.get(&format!("{PATH}/theirs"))["data"],
        json!({ "kept": "eA==", "ours": "MQ==" })
    );
    server.destroy();
    let left = server.get(&format!("{PATH}/theirs"));
    assert!(
        left["data"] == json!({ "kept": "eA==" }) && left["metadata"]["annotations"].is_null(),
        "{left}"
    );

    server.apply(json!({
        "Theirs": resource("Secret", json!({ "mode": "read" })),
        "Mine": resource("Secret", json!({ "data": "${Theirs.data}" })),
    }));
    assert_eq!(server.get(&format!("{PATH}/mine"))["data"], left["data"]);
    server.destroy();
    assert_eq!(server.get(&format!("{PATH}/theirs")), left);
}

pub fn an_immutable_one_is_replaced(server: &ApiServer) {
    let tls = |key| {
        resource(
            "Secret",
            json!({ "type": "kubernetes.io/tls", "immutable": true, "stringData": { "tls.crt": "c", "tls.key": key } }),
        )
    };
    server.apply(json!({ "Tls": tls("1") }));
    assert_contains(server.fails(json!({ "Tls": tls("2") })), &["deleteBeforeReplace"]);
    server.apply(json!({ "Tls": delete_first(tls("2")) }));
    let found = server.get(&format!("{PATH}/tls"));
    assert_eq!(
        json!([found["type"], found["immutable"], found["data"]["tls.key"]]),
        json!(["kubernetes.io/tls", true, "Mg=="])
    );
    // Now the server gives several reasons at once.
    let opaque = resource("Secret", json!({ "type": "Opaque", "stringData": { "a": "1" } }));
    server.apply(json!({ "Tls": delete_first(opaque) }));
    assert_eq!(server.get(&format!("{PATH}/tls"))["type"], "Opaque");
    server.destroy();
}

pub fn another_stacks_secret_is_never_patched(server: &ApiServer) {
    server.apply(json!({ "Db": resource("Secret", json!({ "stringData": { "a": "1" }, "annotations": { "a": "{\"data\":1}" } })) }));
    let patch = in_cluster(
        json!({ "Db": resource("Secret", json!({ "mode": "patch", "stringData": { "b": "1" } })) }),
    );
    server.user.write("other.yaml", with(patch, json!({ "stack": "other" })).to_string());
    assert_contains(
        server.user.fails("apply -f other.yaml --state other --yes --adopt"),
        &["would wipe its fields"],
    );
    server.destroy();
}

pub fn an_object_never_carries_the_values_of_a_secret(server: &ApiServer) {
    let secret = |version: &str, kind: &str, field: &str| json!({ "apiVersion": version, "kind": kind, "metadata": { "name": "a" }, field: { "a": MARKER } });
    let list = |kind: &str, item| json!({ "apiVersion": "v1", "kind": kind, "metadata": { "name": "a" }, "items": [item] });
    let copy = secret("v1", "Secret", "stringData").to_string();
    let pasted = json!({ "name": "a", "annotations": { "kubectl.kubernetes.io/last-applied-configuration": copy } });
    let kinds = ["Secret", "secret", "SECRET", "secrets", " Secret ", "Secert", "secrets.v1"];
    let mut manifests = vec![
        secret("core/v1", "secret", "data"),
        secret("V1", "secret", "stringdata"),
        secret("v1", "secret", "string_data"),
        secret("v1", "Secret", "spec"),
        secret("kubernetes.io/v1", "secret", "data"),
        secret("v1", "${Other.kind}", "stringData"),
        secret("v1", "${Other.kind}", "data"),
        with(secret("v1", "Secret", "type"), json!({ "metadata": pasted })),
        list("List", secret("v1", "Secret", "data")),
        list("SecretList", json!({ "data": { "a": MARKER } })),
    ];
    for field in ["data", "stringData"] {
        manifests.extend(kinds.map(|kind| secret("v1", kind, field)));
    }
    for manifest in manifests {
        let resources = json!({
            "It": manifests::object(manifest.clone()),
            "Other": resource("Secret", json!({})),
        });
        server.user.write("s.yaml", in_cluster(resources).to_string());
        let ran = server.user.run("apply -f s.yaml --yes --json --record refused.jsonl");
        assert!(ran.code == 1 && ran.err.contains("use Kubernetes.Secret"), "{manifest}: {ran:?}");
        let journal = std::fs::read_to_string(server.user.path("refused.jsonl"));
        assert!(!format!("{ran:?}{journal:?}").contains("MARKER"), "{manifest}");
    }
    // Other kinds may have `data`, even with a name like this.
    for manifest in [
        secret("v1", "ConfigMap", "data"),
        secret("a.io/v1", "ClusterSecret", "data"),
        secret("a.io/v1", "Secret", "spec"),
    ] {
        let resources = json!({ "It": manifests::object(manifest) });
        server.user.write("s.yaml", in_cluster(resources).to_string());
        server.user.ok("check -f s.yaml");
    }
}
