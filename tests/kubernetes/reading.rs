//! Manifests mean what they mean to kubectl.

use super::manifests::*;
use super::*;
use crate::support::binary::User;

const POD: &str = "\
apiVersion: v1
kind: Pod
metadata: { name: NAME, namespace: default, annotations: { a: 'ANSWER' } }
spec:
  containers: [{ name: web, image: web }]
  volumes: [{ name: key, secret: { secretName: key, defaultMode: 0400 } }]
";

#[test]
fn a_file_mode_is_octal_in_a_stack_file_and_in_a_file_of_manifests() {
    let Some(server) = ApiServer::start(None) else { return };
    server.kubectl("create serviceaccount default");
    server.user.write("pod.yaml", POD.replace("NAME", "from-file"));
    // To 0.1.0, `yes` in a stack file was text, and it stays so.
    let inline =
        POD.replace("NAME", "inline").replace("'ANSWER'", "yes").replace('\n', "\n        ");
    let stack = format!(
        "stack: shop\nclusters: {{ main: {{ context: test }} }}\nresources:\n  \
         File: {{ type: Kubernetes.Manifests, props: {{ cluster: main, wait: false, yaml: '${{file:pod.yaml}}' }} }}\n  \
         Inline:\n    type: Kubernetes.Object\n    props:\n      cluster: main\n      manifest:\n        {inline}"
    );
    server.user.write("s.yaml", stack);
    server.user.ok("apply -f s.yaml --yes");
    let pod = |name| server.get(&format!("/api/v1/namespaces/default/pods/{name}"));
    for name in ["inline", "from-file"] {
        assert_eq!(pod(name)["spec"]["volumes"][0]["secret"]["defaultMode"], 256, "{name}");
    }
    assert_eq!(pod("inline")["metadata"]["annotations"]["a"], "yes");
}

#[test]
fn the_manifest_of_an_object_may_be_a_file() {
    let Some(server) = ApiServer::start(None) else { return };
    let text = "# The shop's settings\n---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata:\n  a: one\n";
    let resources = json!({ "It": object(json!("${file:one.yaml}")) });
    server.user.write("one.yaml", text);
    assert_contains(server.plan(resources.clone()), &["ConfigMap/a", "data: {a: one}"]);
    server.apply(resources.clone());
    server.user.write("one.yaml", text.replace("a: one", "a: two"));
    assert_contains(server.plan(resources.clone()), &["data.a: one -> two"]);
    server.apply(resources.clone());
    assert_eq!(server.live(&config_map("default", "a"))["data"]["a"], "two");

    server.user.write("one.yaml", text.repeat(2));
    assert_contains(
        server.fails(resources),
        &["line 11: this is a second object", "Kubernetes.Manifests"],
    );
}

const HABITS: [&str; 4] = [
    r#"apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  creationTimestamp: null
  name: lights.example.com
spec:
  group: example.com
  scope: Cluster
  names: { kind: Light, plural: lights }
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        description: "Takes ${HOME} and ${file:x} as they stand, \n on
        a second line"
status:
  acceptedNames: { kind: "", plural: "" }
  conditions: []
  storedVersions: null
"#,
    "apiVersion: v1\nkind: ConfigMap\nmetadata: { name: script }\ndata:\n  run: echo ${Db.host} $${x} ${\n",
    "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: { name: viewer, namespace: shop }\n",
    "apiVersion: example.com/v1\nkind: Light\nmetadata: { name: hall, namespace: shop }\n",
];

#[test]
fn the_habits_of_published_files_are_accepted() {
    let Some(server) = ApiServer::start(None) else { return };
    server.user.write("all.yaml", HABITS.join("---\n"));
    let mut objects = json!({});
    for (index, text) in HABITS.iter().enumerate() {
        server.user.write(&format!("{index}.yaml"), text);
        objects[format!("N{index}")] = object(json!(format!("${{file:{index}.yaml}}")));
    }
    let set = json!({ "All": resource("Manifests", json!({ "yaml": "${file:all.yaml}" })) });
    for resources in [set, objects] {
        server.apply(resources);
        assert_eq!(
            server.kubectl("get crd lights.example.com -o jsonpath={..description}"),
            "Takes ${HOME} and ${file:x} as they stand, \n on a second line"
        );
        let script = server.live(&config_map("default", "script"));
        assert_eq!(script["data"]["run"], "echo ${Db.host} $${x} ${");
        server.kubectl("get clusterrole/viewer light/hall");
        server.destroy();
        assert_eq!(
            server.kubectl("get clusterrole/viewer crd/lights.example.com --ignore-not-found"),
            ""
        );
    }
}

const SPEC: &str = r#"
  words: [y, N, yes, No, on, OFF, yEs, true, ~, null, Null, nULL, "", 'no', =, -, ., +, .inf., 1.2.3, inf, nan]
  whole: [0400, -017, 0o17, 0x1F, 0b101, -0b11, 089, 1_000, +12, 00, -0, 9223372036854775807, 0x, 1__]
  fractions: [1.0, 1.50, .5, 1e3, 1.e2, 1E-2, -.5, 1_0.5, 12e, 1e400]
  others: [1:30, 2001-12-14, 2001-12-14T21:59:43Z, 100m, 1Gi]
  tagged: [!!str 12, !!int "12", !!float "1.5", !!binary aGk=, !made-up 5, !!bool yes]
  keys: { 1: a, on: b, 0x10: c, 1.5: d }
  twice: { a: 1, a: 2 }
  base: &base { a: 1, b: 1 }
  more: &more { b: 2, c: 2 }
  merged: { a: 0, <<: [*base, *more], c: 3 }
  nothing: { kept: null }
  flow: [
    a, b,
  ]
  folded: >-
    one
    two

    three
  quoted: 'it''s
  continued'
  escaped: "\x41\u00e9\t\
    end"
  kept: |+
    text

  last: |
    no line break at the end"#;

#[test]
fn scalars_lists_and_streams_of_json_are_stored_as_kubectl_stores_them() {
    let Some(server) = ApiServer::start(None) else { return };
    server.define(definition("example.com"));
    let item =
        |name: &str| edited(gateway("example.com", "NS", name), "/spec", json!({ "n": name }));
    let list = json!({ "apiVersion": "v1", "kind": "List", "items": [item("b"), item("c")] });
    let bare = json!({ "metadata": { "name": "d", "namespace": "NS" }, "spec": 1 });
    let typed = json!({ "apiVersion": "example.com/v1", "kind": "GatewayList", "items": [bare] });
    let head =
        "apiVersion: example.com/v1\nkind: Gateway\nmetadata: { name: a, namespace: NS }\nspec:";
    let yaml =
        format!("# only a comment\n---\n---\n{list}\n--- # more\n{typed}\n...\n---\n{head}{SPEC}");
    let files = [
        ("plain.yaml", yaml.clone()),
        ("windows.yaml", format!("\u{feff}{}", yaml.replace('\n', "\r\n"))),
        ("stream.json", format!("{:#}{}\n{list}", item("a"), item("d"))),
    ];
    for name in ["ours", "theirs"] {
        server.put(namespace(name));
    }
    let stored = |name| {
        let all =
            server.get(&format!("/apis/example.com/v1/namespaces/{name}/doors"))["items"].take();
        all.as_array().unwrap().iter().map(|it| it["spec"].clone()).collect::<Vec<_>>()
    };
    for (file, text) in files {
        server.user.write(file, text.replace("NS", "theirs"));
        server.kubectl(&format!("apply --server-side -f {file}"));
        server.user.write(file, text.replace("NS", "ours"));
        server.apply(
            json!({ "All": resource("Manifests", json!({ "yaml": format!("${{file:{file}}}") })) }),
        );
        assert_eq!(stored("theirs").len(), 4);
        assert_eq!(stored("ours"), stored("theirs"), "{file}");
    }
}

#[test]
fn a_bad_file_is_refused_with_its_line_and_without_a_cluster() {
    let fine = "apiVersion: v1\nkind: ConfigMap\nmetadata: { name: a }\n";
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: { name: a }\n";
    let laughs: String = (1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    let cases = [
        (format!("{fine}---\n{fine}data: [\n"), "neither JSON nor YAML"),
        (format!("{fine}---\nkind: ConfigMap\n"), "line 5: this object needs `apiVersion`"),
        (format!("{fine}---\njust words\n"), "line 5: expected a Kubernetes object"),
        (format!("{fine}data: {{{{ .Values.data }}}}\n"), "is it a template?"),
        (format!("{fine}---\n{fine}data: {{ a: b }}\n"), "ConfigMap/default/a has two manifests"),
        (
            fine.replace("name: a", "name: ../b"),
            "metadata.name: this is required, as one plain name",
        ),
        (fine.replace("name: a", "name: a, uid: b"), "metadata.uid: the cluster sets this"),
        ("# rendered nothing\n---\n".into(), "holds no object"),
        (format!("{secret}data: {{ a: MARKER! }}\n"), "`data.a`: this is not base64"),
        (format!("{secret}stringData: {{ a: 0123 }}\n"), "put it in quotes"),
        (format!("{secret}stringdata: {{ a: MARKER }}\n"), "may hold the values of a Secret"),
        (
            format!("{}data: {{ a: MARKER }}\n", secret.replace("Secret", "secret")),
            "may hold the values",
        ),
        (format!("{fine}a0: &a0 x\n{laughs}"), "too large or too deeply nested"),
        (
            format!("{fine}a: {}", "[".repeat(200) + &"]".repeat(200)),
            "too large or too deeply nested",
        ),
        ("#".repeat((16 << 20) + 1), "larger than the limit of 16 MiB"),
    ];
    let user = User::with(&in_cluster(
        json!({ "All": resource("Manifests", json!({ "yaml": ["${file:m.yaml}", fine.replace("name: a", "name: z")] })) }),
    ));
    for (text, expected) in cases {
        user.write("m.yaml", text);
        let error = user.fails("check -f s.yaml");
        assert!(error.contains(expected) && !error.contains("MARKER"), "{expected}: {error}");
    }
}
