//! Bootstrap data through the binary, with its stub run by bash and the real AWS CLI.

use crate::support::binary::{Ran, User};
use crate::support::moto::{self, boto, python_tool};
use crate::support::*;

const SECRET: &str = "kubeadm-token-abcdef";
const APPLY: &str = "apply -f s.yaml --yes --time-scale 20 --record run.jsonl --json";

/// Long enough for several chunks, and with characters that straddle their ends.
fn content() -> String {
    format!("#cloud-config\n{}\n", format!("{SECRET} é€ ").repeat(300))
}

fn declare(user: &User, props: Value) {
    let it = super::resource(
        "EC2.BootstrapData",
        with(json!({ "content": "${file:content.txt}" }), props),
    );
    let outputs = json!({ "outputs": { "stub": "${It.userData}", "chunks": "${It.chunks}" } });
    user.write("s.yaml", with(only(it), outputs).to_string());
}

/// Applies, checks that the content shows nowhere, and returns the outputs.
fn apply(user: &User) -> Value {
    let mut written = user.ok("plan -f s.yaml") + &user.ok(APPLY) + &user.read("run.jsonl");
    user.ok("replay run.jsonl");
    user.ok("plan -f s.yaml --detailed-exitcode");
    for file in user.path(".ekstep").read_dir().unwrap() {
        written += &String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap());
    }
    // As text, and in base64 at each of its three offsets.
    for spelling in [SECRET, "a3ViZWFkbS10b2tlbi1h", "t1YmVhZG0tdG9rZW4tY", "rdWJlYWRtLXRva2VuLW"] {
        assert!(!written.contains(spelling), "{spelling}");
    }
    user.json("output")
}

/// Runs the stub with the user's folder for a disk, and returns what it left for cloud-init.
fn boot(user: &User, stub: &Value) -> String {
    let hook =
        stub.as_str().unwrap().replace("/etc/cloud/", "disk/").replace("/var/lib/cloud/", "disk/");
    let _ = std::fs::remove_dir_all(user.path("disk"));
    std::fs::create_dir(user.path("disk")).unwrap();
    let path = format!("{}:/usr/bin:/bin", python_tool("aws").parent().unwrap().display());
    // A boothook runs at every boot.
    for _ in 0..2 {
        let ran = Ran::of(user.program("/bin/bash").args(["-c", &hook]).env("PATH", &path));
        assert_eq!((ran.code, ran.out.as_str(), ran.err.as_str()), (0, "", ""));
    }
    let config = std::fs::read_to_string(user.path("disk/cloud.cfg.d/99-ekstep.cfg"));
    config.unwrap_or_else(|_| {
        Ran::of(&mut user.program(user.path("disk/scripts/per-instance/ekstep"))).out
    })
}

#[test]
fn chunks_are_fetched_at_boot_and_are_then_no_drift() {
    let mut user = User::new();
    let _moto = moto::start_empty(&mut user);
    let before = super::inventory(&user);
    user.write("content.txt", content());
    for (store, chunks) in [("secretsManager", 2), ("ssm", 3)] {
        declare(&user, json!({ "store": store }));
        let outputs = apply(&user);
        assert_eq!(outputs["chunks"], chunks);
        assert_eq!(boot(&user, &outputs["stub"]), content());
        assert_eq!(super::inventory(&user), before);
        user.ok("plan -f s.yaml --detailed-exitcode");
    }

    // Data that every machine needs is put back, and other content makes other data.
    declare(&user, json!({ "deleteAfterBoot": false, "tags": { "a": "b" } }));
    let first = apply(&user);
    boto(
        &user,
        "client('secretsmanager').delete_secret(SecretId=client('secretsmanager').list_secrets()['SecretList'][1]['Name'], ForceDeleteWithoutRecovery=True)",
    );
    assert_eq!(user.run("plan -f s.yaml --detailed-exitcode").code, 2);
    assert_eq!(boot(&user, &apply(&user)["stub"]), content());
    user.write("content.txt", format!("#!/bin/sh\nprintf {SECRET}"));
    assert_contains(user.ok("plan -f s.yaml"), &["content: (secret) -> (secret)"]);
    let second = apply(&user);
    assert_ne!(second["stub"], first["stub"]);
    assert_eq!(boot(&user, &second["stub"]), SECRET);
    user.ok("destroy -f s.yaml --yes --time-scale 20");
    assert_eq!(super::inventory(&user), before);
}

#[test]
fn an_object_is_fetched_by_role_or_by_a_url_that_needs_a_grant() {
    let mut user = User::new();
    let _moto = moto::start_empty(&mut user);
    // A bucket of ours would refuse moto's plain HTTP.
    boto(&user, "client('s3').create_bucket(Bucket='store')");
    user.write("content.txt", content());
    declare(
        &user,
        json!({ "store": "s3", "bucket": "store", "folder": "control-plane", "tags": { "a b": "c=d+e" } }),
    );
    assert_eq!(boot(&user, &apply(&user)["stub"]), content());
    let key = boto(&user, "client('s3').list_objects_v2(Bucket='store')['Contents'][0]['Key']");
    assert_contains(&key, &["control-plane/shop-It-dev-"]);
    assert_eq!(
        boto(
            &user,
            &format!("client('s3').head_object(Bucket='store', Key={key})['ServerSideEncryption']")
        ),
        "aws:kms"
    );

    declare(&user, json!({ "store": "s3", "bucket": "store", "presignSeconds": 600 }));
    assert_contains(
        user.fails("apply -f s.yaml --yes --time-scale 20 --allow s3,ec2"),
        &["s3-presign:GetObject is not granted"],
    );
    let stub = apply(&user)["stub"].take();
    let url =
        stub.as_str().unwrap().strip_prefix("#include\n# ekstep: this expires.\n").unwrap().trim();
    assert!(url.starts_with(user.endpoint()), "{url}");
    assert_eq!(boto(&user, &format!("urllib.request.urlopen('{url}').read().decode()")), content());
    // botocore signs the same request at the same time to the same signature.
    let (plain, query) = url.split_once('?').unwrap();
    let field = |name: &str| query.split('&').find_map(|pair| pair.strip_prefix(name)).unwrap();
    let theirs = format!(
        "(lambda b: (lambda signer, r: [r.context.update(timestamp='{}'), signer._modify_request_before_signing(r), \
        signer.signature(signer.string_to_sign(r, signer.canonical_request(r)), r)][2])\
        (b.auth.S3SigV4QueryAuth(boto3.Session().get_credentials(), 's3', 'us-east-1', 600), b.awsrequest.AWSRequest('GET', '{plain}')))(__import__('botocore'))",
        field("X-Amz-Date=")
    );
    assert_eq!(boto(&user, &theirs), field("X-Amz-Signature="));
    user.ok("destroy -f s.yaml --yes --time-scale 20");
    assert_eq!(boto(&user, "client('s3').list_objects_v2(Bucket='store')['KeyCount']"), 0);
}

#[test]
fn neither_a_saved_plan_nor_a_state_in_s3_holds_the_content_or_a_presigned_url() {
    let mut user = User::new();
    let _moto = moto::start_empty(&mut user);
    boto(&user, "[client('s3').create_bucket(Bucket=name) for name in ['store', 'team']]");
    user.write("content.txt", content());
    let mut written = String::new();
    for instance_type in ["t3.small", "t3.large"] {
        let data = json!({ "content": "${file:content.txt}", "store": "s3", "bucket": "store", "presignSeconds": 600 });
        let machine = json!({ "userData": "${Data.userData}", "instanceType": instance_type });
        let resources = json!({
            "Data": super::resource("EC2.BootstrapData", data),
            "Machine": super::machines::instance(machine),
        });
        let header = json!({ "state": "s3://team/states", "outputs": { "stub": "${Data.userData}", "id": "${Machine.instanceId}" } });
        user.write("s.yaml", with(super::on_a_network(resources), header).to_string());
        if !written.is_empty() {
            assert_contains(user.fails("plan -f s.yaml"), &["was not stored", "--replace"]);
        }
        written += &user.ok("plan -f s.yaml --out p.plan --format markdown --replace Data");
        user.ok("apply --plan p.plan --time-scale 20");
        user.ok("plan -f s.yaml --detailed-exitcode");
        let state = "client('s3').get_object(Bucket='team', Key='states/shop/dev/state.json')";
        written += boto(&user, &format!("{state}['Body'].read().decode()")).as_str().unwrap();
        written += &user.read("p.plan");

        let id = user.json("output -f s.yaml")["id"].take();
        let data = format!(
            "client('ec2').describe_instance_attribute(InstanceId={id}, Attribute='userData')"
        );
        let stub = boto(
            &user,
            &format!("__import__('base64').b64decode({data}['UserData']['Value']).decode()"),
        );
        let signature = stub.as_str().unwrap().split_once("X-Amz-Signature=").unwrap().1;
        assert!(signature[..64].chars().all(|it| it.is_ascii_hexdigit()), "{stub}");
        assert!(!written.contains(&signature[..64]) && !written.contains(SECRET));
    }
}

#[test]
fn an_error_that_quotes_the_content_is_withheld() {
    let server = server::Server::start(|request| match request {
        _ if request.contains("DescribeAvailabilityZones") => {
            ("200 OK".into(), "<DescribeAvailabilityZonesResponse/>".into())
        }
        _ if request.contains("PutParameter") => (
            "400 Bad".into(),
            json!({ "__type": "ValidationException", "message": request }).to_string(),
        ),
        _ => ("400 Bad".into(), r#"{"__type":"InvalidResourceId"}"#.into()),
    });
    let mut user = User::new();
    user.set("AWS_ENDPOINT_URL", &server.url());
    user.write("content.txt", SECRET);
    declare(&user, json!({ "store": "ssm" }));
    let ran = user.run(APPLY);
    let said = ran.out + &ran.err + &user.read("run.jsonl");
    assert_contains(server.heads().concat(), &["a3ViZWFkbS10b2tlbi1h"]);
    assert!(
        said.contains("ValidationException") && !said.contains("a3ViZWFkbS10b2tlbi1h"),
        "{said}"
    );
}

#[test]
fn data_that_works_once_is_not_given_to_a_second_machine() {
    let lab = super::Lab::new();
    let version = |kind: &str, content: &str| {
        let machine = super::machines::instance(
            json!({ "instanceType": kind, "userData": "${Data.userData}" }),
        );
        super::on_a_network(
            json!({ "Data": super::resource("EC2.BootstrapData", json!({ "content": content })), "It": machine }),
        )
    };
    lab.apply(&version("t3.small", "#!one"));
    assert_contains(
        lab.world.refusal(&version("t3.large", "#!one"), Goal::Apply),
        &["works only once"],
    );
    lab.apply(&version("t3.large", "#!two"));
}

#[test]
fn a_template_is_rendered_by_cloud_init_before_it_is_used() {
    let mut user = User::new();
    let _moto = moto::start_empty(&mut user);
    user.write("content.txt", "## template: jinja\n#cloud-config\nhostname: {{ name }}\n");
    declare(&user, json!({}));
    let stub = apply(&user)["stub"].take();
    let cloud_init =
        "cloud-init() { [ \"$1 $2\" = 'devel render' ] && sed '1d; s/{{ name }}/node/' \"$3\"; }";
    let stub = json!(format!("{cloud_init}\n{}", stub.as_str().unwrap()));
    assert_eq!(boot(&user, &stub), "#cloud-config\nhostname: node\n");
}
