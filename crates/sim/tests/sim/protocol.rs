use ekstep_sim::{Request, TemplateData, TokenReuse};
use serde_json::{Value, json};

use crate::client::*;

fn query(client: &mut Client, service: &str, form: &str) -> String {
    let response = client.send(&Request {
        service: service.into(),
        headers: vec![("Content-Type".into(), "application/x-www-form-urlencoded".into())],
        body: form.into(),
        ..request("POST", "/", Value::Null)
    });
    String::from_utf8(response.body).unwrap()
}

#[test]
fn a_known_token_gets_the_first_answer_for_a_day() {
    let mut client = Client::with_group(json!({}));
    let resize = |size: u32, token_length| {
        let token = "t".repeat(token_length);
        json!({ "scalingConfig": { "desiredSize": size }, "clientRequestToken": token })
    };
    assert_eq!(client.configure(resize(1, 32)), refused(INVALID));
    let first = client.configure(resize(1, 33));
    assert_eq!(client.configure(resize(1, 33)), first);
    client.wait(1);
    assert_eq!(client.configure(resize(2, 33)), first);
    assert_eq!(client.group()["status"], "ACTIVE");

    client.cloud.settings_mut().token_reuse = TokenReuse::Reject;
    assert_eq!(client.configure(resize(2, 33)), refused(INVALID));
    assert_eq!(client.configure(resize(1, 33)), first);
    client.wait(24 * 60);
    assert_ne!(client.configure(resize(2, 33)).unwrap(), first.unwrap());
}

#[test]
fn pages_follow_an_escaped_token() {
    let mut client = Client::new();
    client.cloud.settings_mut().page_size = 2;
    client.cloud.add_cluster("a", "1.31");
    client.cloud.add_cluster("b", "1.31");
    let first = client.get("/clusters?maxResults=100").unwrap();
    assert_eq!(first["clusters"], json!(["a", "b"]));
    let token = first["nextToken"].as_str().unwrap();
    client.cloud.remove_cluster("b");
    let second = client.get(&format!("/clusters?nextToken={}", encode(token)));
    assert_eq!(second, Ok(json!({ "clusters": ["demo"] })));
    assert_eq!(client.get(&format!("/clusters?nextToken={token}")), refused(INVALID));
    assert_eq!(client.get("/clusters?maxResults=101"), refused(INVALID));
    assert_eq!(client.get("/clusters?maxresults=1"), refused(INVALID));
}

#[test]
fn time_never_goes_back_and_never_overflows() {
    let mut client = Client::with_group(json!({}));
    client.group();
    client.now = 0;
    client.delete(GROUP).unwrap();
    client.wait(60);
    assert_eq!(client.group()["status"], "DELETING");
    client.now = u64::MAX;
    client.create(json!({})).unwrap();
    assert_eq!(client.group()["status"], "ACTIVE");
}

#[test]
fn nonsense_is_refused() {
    let mut client = Client::with_group(json!({}));
    let paths = ["", "/", "//", "?", "/tags/%ff", "/tags/arn:a:eks:::", "/clusters/é/node-groups"];
    for service in ["eks", "sts", "ec2", "ssm", "s3"] {
        for method in ["GET", "POST", "DELETE", ""] {
            for path in paths {
                for body in [&b""[..], b"[]", b"{", b"\xff", br#"{"clientRequestToken":1}"#] {
                    let base = request(method, path, Value::Null);
                    let request = Request { service: service.into(), body: body.into(), ..base };
                    assert!((400..500).contains(&client.send(&request).status), "{request:?}");
                }
            }
        }
    }
}

#[test]
fn sts_names_the_account() {
    let body = query(&mut Client::new(), "sts", "Action=GetCallerIdentity&Version=2011-06-15");
    assert!(body.contains("<Account>123456789012</Account>"), "{body}");
}

#[test]
fn ec2_resolves_template_versions() {
    let mut client = Client::new();
    client.cloud.add_launch_template("a&b", TemplateData::default());
    client.cloud.add_launch_template("a&b", TemplateData { spot: true, ..Default::default() });
    for (parameters, expected) in [
        ("Name=a%26b&LaunchTemplateVersion.1=%24Latest", "<marketType>spot</marketType>"),
        (
            "Name=a%26b&LaunchTemplateVersion.1=%24Default",
            "a&amp;b</launchTemplateName><versionNumber>1<",
        ),
        ("Name=a%26b&LaunchTemplateVersion.1=3", "InvalidLaunchTemplateId.VersionNotFound"),
        ("Name=a%26b&Versions.1=1", "UnknownParameter"),
        ("Name=other", "InvalidLaunchTemplateName.NotFoundException"),
        ("Id=lt-0", "InvalidLaunchTemplateId.NotFound"),
    ] {
        let action = "Action=DescribeLaunchTemplateVersions&Version=2016-11-15";
        let body = query(&mut client, "ec2", &format!("{action}&LaunchTemplate{parameters}"));
        assert!(body.contains(expected), "{body}");
    }
}
