use super::*;
use crate::support::binary::Ran;

fn one_secret() -> Value {
    json!({ "It": resource("Secret", json!({})) })
}

pub fn every_way_to_log_in(server: &ApiServer) {
    server.apply(one_secret());
    server.user.write("client.ext", "extendedKeyUsage=clientAuth");
    for line in [
        "req -new -key sa.key -subj /O=system:masters/CN=me -out me.csr",
        "x509 -req -in me.csr -CA ca.crt -CAkey sa.key -extfile client.ext -out me.crt",
    ] {
        assert_eq!(Ran::of(server.user.program("/usr/bin/openssl").args(line.split(' '))).code, 0);
    }
    server.user.write("token", "admin-token\n");
    let credential = json!({ "status": { "token": "admin-token" } }).to_string();
    let users = [
        (json!({ "client-certificate": "me.crt", "client-key": "sa.key" }), None),
        (json!({ "tokenFile": "token" }), None),
        (json!({ "exec": { "command": "/bin/echo", "args": [credential] } }), None),
        (json!({ "exec": { "command": "/bin/false" } }), Some("gave no credential")),
        (json!({ "token": "wrong" }), Some("HTTP 401")),
    ];
    for (user, failure) in users {
        server.log_in(user);
        let ran = server.user.run("plan -f s.yaml --detailed-exitcode --time-scale 100");
        assert!(failure.map_or(ran.code == 0, |reason| ran.err.contains(reason)), "{ran:?}");
    }
    server.log_in(json!({ "token": "admin-token" }));
    server.destroy();
}

pub fn grants_cover_namespaces_and_kinds(server: &ApiServer) {
    server.user.write("s.yaml", in_cluster(one_secret()).to_string());
    for flags in
        ["--allow-namespace other", "--allow-kind services", "--allow-cluster prod", "--allow eks"]
    {
        assert_contains(server.user.fails(&format!("plan -f s.yaml {flags}")), &["is not granted"]);
    }
    server.user.ok("plan -f s.yaml --allow kubernetes:Get --allow-cluster test --allow-namespace default --allow-kind secrets");
}

fn a_cluster_that_holds_a_guarded_object_stays(server: &ApiServer) {
    let applied: Value = serde_json::from_str(&server.user.read("s.yaml")).unwrap();
    let mut retained = applied.clone();
    retained["resources"]["It"]["retain"] = true.into();
    // With the cluster's name spelt out, nothing in the file says that the Secret depends on it.
    let found = server.user.json("plan -f s.yaml")["resources"].take();
    let name = &found.as_array().unwrap().iter().find(|it| it["id"] == "C").unwrap()["address"];
    let mut protected = with(applied.clone(), json!({ "clusters": { "main": { "eks": name } } }));
    protected["resources"] =
        json!({ "It": with(one_secret()["It"].take(), json!({ "protect": true })) });
    for (command, stack) in [("destroy", retained), ("apply", protected)] {
        server.user.write("guarded.yaml", stack.to_string());
        let error = server.user.fails(&format!("{command} -f guarded.yaml --yes --time-scale 100"));
        assert_contains(error, &["`It` is", "would be lost with"]);
    }
    server.user.ok("plan -f s.yaml --detailed-exitcode");
}

#[test]
fn a_cluster_made_in_the_same_apply_is_reached_with_an_eks_token_and_another_is_refused() {
    let Some((mut server, iam)) = eks::start(|_| {}, || true) else { return };
    let both = stack(with(one_secret(), json!({ "C": cluster(json!({ "name": null })) })));
    server.user.write(
        "s.yaml",
        with(both, json!({ "clusters": { "main": { "eks": "${C.name}" } } })).to_string(),
    );
    server.user.ok("apply -f s.yaml --yes --time-scale 100");
    assert!(
        server.get("/api/v1/namespaces/default/secrets/it").is_object() && !iam.heads().is_empty()
    );
    server.user.ok("plan -f s.yaml --detailed-exitcode");
    a_cluster_that_holds_a_guarded_object_stays(&server);
    server.destroy();

    server.apply(one_secret());
    let other = ApiServer::start(None).unwrap();
    server.user.set("KUBECONFIG", other.user.path("kubeconfig").to_str().unwrap());
    for command in ["apply", "destroy"] {
        assert_contains(
            server.user.fails(&format!("{command} -f s.yaml --yes")),
            &["context:test leads to another cluster"],
        );
    }
    assert!(other.get("/api/v1/namespaces/default/secrets/it").is_null());
}
