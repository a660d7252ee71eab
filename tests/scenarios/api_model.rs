//! Every scenario is checked against botocore's model. This shows that the check can fail.

use crate::support::wire::Call;
use crate::support::*;

#[test]
fn a_request_or_reply_that_strays_from_the_model_is_caught() {
    let world = World::with(&workers(json!({})));
    let create = world.calls().into_iter().find(Call::is_write).unwrap();
    assert_eq!(model::check(&create), Ok(()));
    type Stray = fn(&mut Call);
    let strays: [(Stray, &str); 6] = [
        (|call| call.body["subnet"] = json!([]), "has no member subnet"),
        (|call| drop(call.body.as_object_mut().unwrap().remove("nodeRole")), "lacks \"nodeRole\""),
        (|call| call.body["capacityType"] = json!("spot"), "capacityType"),
        (|call| call.body["tags"] = json!({}), "out of range"),
        (|call| call.request.path += "?force=true", "no parameter force"),
        (
            |call| {
                call.answer.as_mut().unwrap().body = br#"{"nodegroup":{"diskSize":"20"}}"#.into()
            },
            "reply.nodegroup.diskSize",
        ),
    ];
    for (stray, reason) in strays {
        let mut call = create.clone();
        stray(&mut call);
        assert_contains(model::check(&call).unwrap_err(), &[reason]);
    }
}
