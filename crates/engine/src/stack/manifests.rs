//! The texts of a set of manifests, whose Secrets are sealed like any other.

use ekstep_host::Host;
use ekstep_protocol::{Members, is_unknown, kubectl};
use serde_json::Value;

use super::secrets::bytes;

/// Rewrites each text as one line of JSON for each object, with placeholders for secret values.
/// Comments go too, so that a value which has been commented out is stored nowhere.
pub(super) fn seal(
    texts: &mut Value,
    path: &str,
    host: &Host,
    refuse: &mut dyn FnMut(String, &str),
) {
    match texts {
        Value::Array(texts) => {
            for (index, text) in texts.iter_mut().enumerate() {
                seal(text, &format!("{path}/{index}"), host, refuse);
            }
        }
        Value::String(text) => match sealed(text, host) {
            Ok(lines) => *text = lines,
            Err(why) => refuse(path.into(), &why),
        },
        // The component would refuse it too, but by then a Secret in it has been recorded.
        Value::Object(_) if !is_unknown(texts) => {
            refuse(path.into(), "expected a text with manifests, such as ${file:PATH} or `|`");
        }
        _ => {}
    }
}

/// A text without its comments. It fails if that may hold a Secret's values. The component would
/// refuse those too, but a text that waits for another resource reaches it only through a journal.
pub(super) fn in_the_open(text: &str) -> Result<String, String> {
    rewrite(text, |object| match kubectl::member_with_values(object) {
        Some(name) => {
            Err(format!("`{name}` may hold the values of a Secret; use Kubernetes.Secret"))
        }
        None => Ok(()),
    })
}

fn sealed(text: &str, host: &Host) -> Result<String, String> {
    rewrite(text, |object| {
        if kubectl::is_secret(object) {
            seal_secret(object, host)?;
        }
        kubectl::require_sealed(object)
    })
}

fn rewrite(text: &str, edit: impl Fn(&mut Value) -> Result<(), String>) -> Result<String, String> {
    let mut lines = String::new();
    kubectl::read(text, &mut |mut object| {
        edit(&mut object)?;
        lines += &serde_json::to_string(&object).map_err(|error| error.to_string())?;
        lines.push('\n');
        Ok(())
    })?;
    Ok(lines)
}

/// All values go into `data`, as the server would put them. `stringData` wins.
fn seal_secret(secret: &mut Value, host: &Host) -> Result<(), String> {
    let Value::Object(members) = secret else { return Ok(()) };
    let mut data = Members::new();
    for (name, encoding) in [("data", "base64"), ("stringData", "text")] {
        let values = match members.remove(name) {
            None | Some(Value::Null) => continue,
            Some(Value::Object(values)) => values,
            Some(_) => return Err(format!("expected this Secret's `{name}` to be a mapping")),
        };
        for (key, value) in values {
            // Without a space after its colon, a value becomes part of the key.
            if !kubectl::is_data_key(&key) {
                return Err(format!(
                    "a key of this Secret's `{name}` has other than letters, digits, `-`, `_` and \
                     `.`; is a space missing after a colon?"
                ));
            }
            // Read as a number or a boolean, a value has lost its spelling, and so the server refuses it.
            let value = match value {
                Value::Number(_) | Value::Bool(_) => Err("expected text; put it in quotes"),
                _ => bytes(&value, encoding, host),
            };
            let value = value.map_err(|why| format!("this Secret's `{name}.{key}`: {why}"))?;
            data.insert(key, host.seal(&value).into());
        }
    }
    members.extend((!data.is_empty()).then(|| ("data".into(), data.into())));
    Ok(())
}
