//! A client with a clock of its own.

use ekstep_sim::{Cloud, Request, Response, Settings};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

pub const MINUTE: u64 = 60_000;
pub const ROLE: &str = "arn:aws:iam::123456789012:role/node";
pub const GROUPS: &str = "/clusters/demo/node-groups";
pub const GROUP: &str = "/clusters/demo/node-groups/g";
pub const INVALID: &str = "InvalidParameterException";
pub const INVALID_REQUEST: &str = "InvalidRequestException";
pub const IN_USE: &str = "ResourceInUseException";
pub const NOT_FOUND: &str = "ResourceNotFoundException";

/// The body of a success, or the code of a refusal.
pub type Answer = Result<Value, String>;

pub struct Client {
    pub cloud: Cloud,
    pub now: u64,
}

impl Client {
    pub fn new() -> Client {
        Client { cloud: Cloud::new(Settings::default()), now: 1_750_000_000_000 }
    }

    /// A client whose cloud has the `ACTIVE` group `g`, made with these extra members.
    pub fn with_group(extra: Value) -> Client {
        let mut client = Client::new();
        client.create(extra).unwrap();
        client.wait(2);
        client
    }

    /// A client whose cluster `demo` was made through the API, with these extra members.
    pub fn with_cluster(extra: Value) -> Client {
        let mut client = Client::new();
        client.cloud.remove_cluster("demo");
        client.post("/clusters", cluster_input(extra)).unwrap();
        client.wait(9);
        client
    }

    pub fn wait(&mut self, minutes: u64) {
        self.now += minutes * MINUTE;
    }

    /// Sends a request, and checks that a read or a refusal leaves the cloud as it was.
    pub fn send(&mut self, request: &Request) -> Response {
        self.cloud.nodegroups(self.now);
        let before = json!(self.cloud);
        let response = self.cloud.handle(self.now, request);
        if request.method == "GET" || response.status != 200 {
            assert_eq!(json!(self.cloud), before);
        }
        response
    }

    pub fn call(&mut self, method: &str, path: &str, body: Value) -> Answer {
        let response = self.send(&request(method, path, body));
        match response.headers.into_iter().find(|(name, _)| name == "x-amzn-errortype") {
            Some((_, code)) => Err(code),
            None => Ok(serde_json::from_slice(&response.body).unwrap()),
        }
    }

    pub fn get(&mut self, path: &str) -> Answer {
        self.call("GET", path, Value::Null)
    }

    pub fn post(&mut self, path: &str, body: Value) -> Answer {
        self.call("POST", path, body)
    }

    pub fn delete(&mut self, path: &str) -> Answer {
        self.call("DELETE", path, Value::Null)
    }

    pub fn create(&mut self, extra: Value) -> Answer {
        self.call("POST", GROUPS, group_input(extra))
    }

    pub fn configure(&mut self, body: Value) -> Answer {
        self.call("POST", &format!("{GROUP}/update-config"), body)
    }

    pub fn roll(&mut self, body: Value) -> Answer {
        self.call("POST", &format!("{GROUP}/update-version"), body)
    }

    pub fn group(&mut self) -> Value {
        self.get(GROUP).unwrap()["nodegroup"].take()
    }

    /// The present state of the update that a call began.
    pub fn update(&mut self, begun: &Value) -> Value {
        let id = begun["update"]["id"].as_str().unwrap();
        self.get(&format!("/clusters/demo/updates/{id}?nodegroupName=g")).unwrap()["update"].take()
    }
}

pub fn request(method: &str, path: &str, body: Value) -> Request {
    let body = if body.is_null() { Vec::new() } else { body.to_string().into() };
    Request {
        service: "eks".into(),
        method: method.into(),
        path: path.into(),
        headers: vec![],
        body,
    }
}

pub fn cluster_input(extra: Value) -> Value {
    let network = json!({ "subnetIds": ["subnet-0a", "subnet-0b"] });
    let base = json!({ "name": "demo", "version": "1.31", "roleArn": ROLE, "resourcesVpcConfig": network });
    merged(base, extra)
}

pub fn group_input(extra: Value) -> Value {
    let subnets = ["subnet-0a", "subnet-0b"];
    merged(json!({ "nodegroupName": "g", "nodeRole": ROLE, "subnets": subnets }), extra)
}

pub fn merged(mut base: Value, extra: Value) -> Value {
    base.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
    base
}

pub fn sizes(min: u32, max: u32, desired: u32) -> Value {
    json!({ "minSize": min, "maxSize": max, "desiredSize": desired })
}

pub fn encode(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

pub fn refused(code: &str) -> Answer {
    Err(code.into())
}
