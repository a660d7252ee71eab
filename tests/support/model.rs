//! botocore's model of the EKS API. Every request that a [`World`](super::World) carries is checked
//! against it, and so is every reply of the simulator.

use std::sync::LazyLock;

use serde_json::{Map, Value, json};

use super::wire::Call;

static MODEL: LazyLock<Value> = LazyLock::new(|| {
    let text = std::fs::read(super::root().join("target/tools/python/eks-model.json"));
    serde_json::from_slice(&text.expect("botocore is not installed: run the tests with ./x test"))
        .unwrap()
});

pub fn check(call: &Call) -> Result<(), String> {
    if call.request.service != "eks" {
        return Ok(());
    }
    let operation = &MODEL["operations"][&call.action];
    let (path, query) = call.request.path.split_once('?').unwrap_or((&call.request.path, ""));
    let route: Vec<_> =
        operation["http"]["requestUri"].as_str().ok_or("no such operation")?.split('/').collect();
    let segments: Vec<_> = path.split('/').collect();
    let follows = route.len() == segments.len()
        && route.iter().zip(&segments).all(|(want, got)| want == got || want.starts_with('{'));
    if !follows || operation["http"]["method"] != call.request.method {
        return Err(format!("the route is {}", operation["http"]));
    }
    let input = &MODEL["shapes"][operation["input"]["shape"].as_str().unwrap()];
    let mut members = call.body.as_object().cloned().unwrap_or_default();
    if let Some(name) =
        members.keys().find(|name| input["members"][*name].get("location").is_some())
    {
        return Err(format!("{name} does not belong in the body"));
    }
    let labels = route.iter().zip(segments).filter_map(|(label, text)| {
        Some(("uri", label.strip_prefix('{')?.strip_suffix('}')?, text))
    });
    let parameters = query
        .split('&')
        .filter_map(|pair| pair.split_once('='))
        .map(|(name, text)| ("querystring", name, text));
    for (location, name, text) in labels.chain(parameters) {
        add_located(&mut members, input, location, name, text)?;
    }
    conform(&members.into(), input, "request")?;

    let Some(answer) = &call.answer else { return Ok(()) };
    let body: Value = serde_json::from_slice(&answer.body).map_err(|error| error.to_string())?;
    if answer.status == 200 {
        return conform(
            &body,
            &MODEL["shapes"][operation["output"]["shape"].as_str().unwrap()],
            "reply",
        );
    }
    // The lists of errors by operation are known to be incomplete, so any of the service's will do.
    let name = &answer
        .headers
        .iter()
        .find(|(name, _)| name == "x-amzn-errortype")
        .ok_or("an error has no type")?
        .1;
    let error = &MODEL["shapes"][name];
    if error["error"]["httpStatusCode"] != answer.status {
        return Err(format!("{name} does not have status {}", answer.status));
    }
    conform(&body, error, "error")
}

fn add_located(
    members: &mut Map<String, Value>,
    input: &Value,
    location: &str,
    name: &str,
    text: &str,
) -> Result<(), String> {
    let mut all = input["members"].as_object().unwrap().iter();
    let (key, member) = all
        .find(|(_, it)| it["location"] == location && it["locationName"] == name)
        .ok_or(format!("no parameter {name}"))?;
    let text = reqwest::Url::parse(&format!("x:?{text}"))
        .unwrap()
        .query_pairs()
        .next()
        .unwrap_or_default()
        .0
        .into_owned();
    match MODEL["shapes"][member["shape"].as_str().unwrap()]["type"].as_str() {
        Some("list") => {
            members.entry(key).or_insert(json!([])).as_array_mut().unwrap().push(text.into())
        }
        Some("string") => drop(members.insert(key.clone(), text.into())),
        _ => drop(members.insert(key.clone(), text.parse().unwrap_or_default())),
    }
    Ok(())
}

fn conform(value: &Value, shape: &Value, at: &str) -> Result<(), String> {
    let inner = |value, member: &Value, key: &str| match member["shape"].as_str() {
        Some(name) => conform(value, &MODEL["shapes"][name], &format!("{at}.{key}")),
        None => Err(format!("{at} has no member {key}")),
    };
    let size = match (shape["type"].as_str().unwrap(), value) {
        ("structure", Value::Object(members)) => {
            if let Some(name) = shape["required"]
                .as_array()
                .into_iter()
                .flatten()
                .find(|name| !members.contains_key(name.as_str().unwrap()))
            {
                return Err(format!("{at} lacks {name}"));
            }
            return members
                .iter()
                .try_for_each(|(key, value)| inner(value, &shape["members"][key], key));
        }
        ("map", Value::Object(members)) => {
            for (key, value) in members {
                conform(
                    &json!(key),
                    &MODEL["shapes"][shape["key"]["shape"].as_str().unwrap()],
                    at,
                )?;
                inner(value, &shape["value"], key)?;
            }
            // `aws:` tags do not count towards the limit.
            members
                .keys()
                .filter(|key| !key.to_lowercase().starts_with("aws:"))
                .count()
                .max(members.len().min(1)) as i64
        }
        ("list", Value::Array(items)) => items
            .iter()
            .try_for_each(|item| inner(item, &shape["member"], "item"))
            .map(|()| items.len() as i64)?,
        ("string", Value::String(text))
            if shape["enum"].as_array().is_none_or(|all| all.contains(value)) =>
        {
            text.chars().count() as i64
        }
        ("integer", Value::Number(number)) if number.is_i64() => number.as_i64().unwrap(),
        ("boolean", Value::Bool(_)) | ("timestamp", Value::Number(_)) => return Ok(()),
        _ => {
            return Err(format!(
                "{at} is {value}, which is not {}",
                shape.get("enum").unwrap_or(&shape["type"])
            ));
        }
    };
    let within = shape["min"].as_i64().is_none_or(|min| size >= min)
        && shape["max"].as_i64().is_none_or(|max| size <= max);
    within.then_some(()).ok_or(format!("{at} is out of range: {value}"))
}
