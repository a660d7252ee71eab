use super::*;

/// Each endpoint of the Service `It` as `protocol address visibility`.
fn endpoints(server: &ApiServer, props: Value, attribute: &str) -> Vec<String> {
    let outputs = json!({ "outputs": { "all": format!("${{It.{attribute}}}") } });
    server.user.write(
        "s.yaml",
        with(in_cluster(json!({ "It": resource("Service", props) })), outputs).to_string(),
    );
    let all = server.user.json("apply -f s.yaml --yes --time-scale 100")["outputs"]["all"].take();
    server.user.ok("plan -f s.yaml --detailed-exitcode");
    let line = |it: &Value| {
        ["protocol", "address", "visibility"].map(|key| it[key].as_str().unwrap()).join(" ")
    };
    all.as_array().unwrap().iter().map(line).collect()
}

pub fn endpoints_cover_every_port_and_shape(server: &ApiServer) {
    let dns = json!({
        "external": true,
        "clusterIPs": ["10.96.0.53", "fd00:96::53"], "clusterIP": "10.96.0.53", "ipFamilyPolicy": "RequireDualStack",
        "port": { "name": "tcp", "port": 53, "nodePort": 30053 },
        "ports": [{ "name": "udp", "port": 53, "protocol": "udp", "nodePort": 30053 }],
    });
    let hosts = [
        "it.default.svc.cluster.local:53 internal",
        "10.96.0.53:53 internal",
        "[fd00:96::53]:53 internal",
        "192.168.0.9:30053 external",
    ];
    let expected: Vec<_> = hosts
        .iter()
        .flat_map(|host| ["tcp", "udp"].map(|protocol| format!("{protocol} {host}")))
        .collect();
    assert_eq!(endpoints(server, dns.clone(), "endpoints"), expected);
    assert_eq!(endpoints(server, dns.clone(), "filteredEndpoints"), expected[6..]);
    assert_eq!(
        endpoints(
            server,
            with(dns, json!({ "endpointFilter": ["internal"] })),
            "filteredEndpoints"
        ),
        expected[..6]
    );
    server.destroy();
    let shapes = [
        (
            json!({ "clusterIP": "None", "port": { "port": 80 } }),
            &["tcp it.default.svc.cluster.local:80 internal"][..],
        ),
        (
            json!({ "type": "ExternalName", "externalName": "db.example.com" }),
            &["tcp it.default.svc.cluster.local internal", "tcp db.example.com public"],
        ),
    ];
    for (props, expected) in shapes {
        assert_eq!(endpoints(server, props, "endpoints"), expected);
        server.destroy();
    }
}

pub fn a_load_balancer_is_waited_for(server: &ApiServer) {
    let props = json!({ "cluster": { "context": "test", "externalServiceType": "LoadBalancer" }, "external": true, "port": { "port": 443 } });
    assert_contains(
        server.fails(
            json!({ "It": with(resource("Service", props.clone()), json!({ "timeout": "2s" })) }),
        ),
        &["the load balancer's address"],
    );
    let ingress = json!([{ "hostname": "a.elb.example.com" }, { "ip": "100.64.0.1" }, { "hostname": "a.elb.example.com" }]);
    server.kubectl(&format!(
        "patch service it --subresource status --type merge -p {}",
        json!({ "status": { "loadBalancer": { "ingress": ingress } } })
    ));
    assert_eq!(
        endpoints(server, props, "endpoints")[2..],
        ["tcp a.elb.example.com:443 public", "tcp 100.64.0.1:443 external"]
    );
    server.destroy();
}

pub fn one_object_can_change_its_kind(server: &ApiServer) {
    let spec = json!({ "ports": [{ "port": 80 }], "ipFamilies": ["IPv4"], "ipFamilyPolicy": "PreferDualStack" });
    let manifest = json!({ "apiVersion": "v1", "kind": "Service", "metadata": { "name": "it" }, "spec": spec });
    let uid = || server.get("/api/v1/namespaces/default/services/it")["metadata"]["uid"].take();
    server.apply(json!({ "It": resource("Object", json!({ "manifest": manifest })) }));
    let before = uid();
    server.apply(
        json!({ "It": resource("Service", with(spec, json!({ "ipFamilies": ["IPv4", "IPv6"] }))) }),
    );
    assert!(before.is_string() && uid() == before);
    server.destroy();
}

#[test]
fn a_load_balancer_that_its_controller_makes_internal_by_default_is_not_public() {
    let Some(server) = ApiServer::start(None) else { return };
    let cases = [
        (json!({}), None, "public"),
        (json!({ "type": "nlb" }), None, "public"),
        (json!({ "type": "external" }), None, "external"),
        (json!({ "type": "nlb-ip" }), None, "external"),
        (json!({ "type": "external", "scheme": "internet-facing" }), None, "public"),
        (json!({}), Some("service.k8s.aws/nlb"), "external"),
        (json!({}), Some("eks.amazonaws.com/nlb"), "external"),
        (json!({ "internal": "false" }), Some("service.k8s.aws/nlb"), "public"),
    ];
    for (settings, class, visibility) in cases {
        let annotation = |(name, value): (&String, &Value)| {
            (format!("service.beta.kubernetes.io/aws-load-balancer-{name}"), value.clone())
        };
        let annotations: Value = settings.as_object().unwrap().iter().map(annotation).collect();
        let spec = json!({ "type": "LoadBalancer", "loadBalancerClass": class, "ports": [{ "port": 443 }] });
        let metadata = json!({ "name": "it", "annotations": annotations });
        server.put(
            json!({ "apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec }),
        );
        server.report(
            "service it",
            json!({ "loadBalancer": { "ingress": [{ "hostname": "a.elb.example.com" }] } }),
        );
        let found = endpoints(&server, json!({ "mode": "read" }), "endpoints");
        assert_eq!(
            found[2],
            format!("tcp a.elb.example.com:443 {visibility}"),
            "{settings} {class:?}"
        );
        server.destroy();
        server.kubectl("delete service it");
    }
}
