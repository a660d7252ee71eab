use serde_json::{Value, json};

use crate::client::*;

const BAD_REQUEST: &str = "BadRequestException";

fn arn(client: &mut Client) -> String {
    client.group()["nodegroupArn"].as_str().unwrap().into()
}

#[test]
fn fifty_tags_fit_beside_those_of_aws() {
    let mut client = Client::with_group(json!({}));
    let arn = arn(&mut client);
    let path = format!("/tags/{}", encode(&arn));
    assert!(client.cloud.force_tag(&arn, "aws:stack", Some("s")));
    let fifty: Value = (0..50).map(|index| (format!("k {index}"), "v")).collect();
    client.call("POST", &path, json!({ "tags": fifty })).unwrap();
    client.call("POST", &path, json!({ "tags": { "k 0": "w" } })).unwrap();
    assert_eq!(client.call("POST", &path, json!({ "tags": { "more": "" } })), refused(BAD_REQUEST));
    assert_eq!(client.delete(&format!("{path}?tagKeys=AWS%3Astack")), refused(BAD_REQUEST));
    assert_eq!(client.delete(&path), refused(BAD_REQUEST));
    client.delete(&format!("{path}?tagKeys=k%200&tagKeys=k%201&tagKeys=absent")).unwrap();
    assert_eq!(client.get(&path).unwrap()["tags"].as_object().unwrap().len(), 49);
}

#[test]
fn an_arn_must_be_escaped_and_current() {
    let mut client = Client::with_group(json!({}));
    let old = arn(&mut client);
    assert_eq!(client.get(&format!("/tags/{old}")), refused("AccessDeniedException"));
    client.delete(GROUP).unwrap();
    client.wait(4);
    client.create(json!({})).unwrap();
    assert_eq!(client.get(&format!("/tags/{}", encode(&old))), refused("NotFoundException"));
}
