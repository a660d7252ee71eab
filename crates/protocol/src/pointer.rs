//! The protocol names a field of props or attributes by its JSON Pointer (RFC 6901).

use jsonptr::{Pointer, Token};

/// The pointer to the member `key` of what `parent` points to.
pub fn child(parent: &str, key: &str) -> String {
    [parent, "/", Token::new(key).encoded()].concat()
}

/// The path to the item of a list that has `key` for its name. JSON Pointer itself has only indexes.
pub fn keyed_item(list: &str, key: &str) -> String {
    child(list, &format!("[{key}]"))
}

/// The member names and list indexes along a pointer. Text that is no pointer has none.
pub fn segments(pointer: &str) -> impl Iterator<Item = String> {
    let tokens = Pointer::parse(pointer).into_iter().flat_map(Pointer::tokens);
    tokens.map(|token| token.decoded().into_owned())
}

/// Whether `inner` points to the same value as `outer`, or to a part of it.
pub fn is_within(inner: &str, outer: &str) -> bool {
    match (Pointer::parse(inner), Pointer::parse(outer)) {
        (Ok(inner), Ok(outer)) => inner.starts_with(outer),
        _ => false,
    }
}

/// Whether either pointer lies within the other.
pub fn overlaps(left: &str, right: &str) -> bool {
    is_within(left, right) || is_within(right, left)
}

/// A pointer as people write it: `taints[0].key`, `containers[web].image` or `labels["a.b/c"]`.
pub fn field_name(pointer: &str) -> String {
    let part = |segment: String| match segment.parse::<usize>() {
        Ok(_) => format!("[{segment}]"),
        Err(_) if segment.starts_with('[') && segment.ends_with(']') => segment,
        Err(_) if segment.is_empty() || segment.contains(['.', '[', ' ']) => {
            format!("[{segment:?}]")
        }
        Err(_) => format!(".{segment}"),
    };
    let name: String = segments(pointer).map(part).collect();
    name.strip_prefix('.').unwrap_or(&name).to_owned()
}
