//! `forEach` and `when`, which turn one entry under `resources` into any number.

use std::collections::HashSet;
use std::sync::Arc;

use ekstep_protocol::pointer;

use super::Expander;
use crate::stack::fields::parse_flag;
use crate::stack::node::{Content, Entry, Node, Place};
use crate::stack::size::TooLarge;

/// One turn of a loop.
pub(super) struct Item {
    pub key: Box<str>,
    pub value: Arc<Node>,
}

impl Expander<'_> {
    pub(super) fn resources(&mut self, node: &Arc<Node>) -> Result<Arc<Node>, TooLarge> {
        if !matches!(node.content, Content::Map(_)) {
            return Ok(node.clone());
        }
        let mut resources = Vec::new();
        for entry in node.entries() {
            self.under(&entry.key, |it| it.unroll(entry, &mut resources))?;
        }
        let mut ids = HashSet::new();
        resources.retain(|Entry { key, place, .. }| {
            let is_new = ids.insert(key.clone());
            if !is_new {
                let message = "this id comes about twice, at least once through `forEach`";
                self.findings.refuse(&pointer::child("/resources", key), *place, message);
            }
            is_new
        });
        Ok(Node::of_entries(node.place, resources))
    }

    fn unroll(&mut self, entry: &Entry, resources: &mut Vec<Entry>) -> Result<(), TooLarge> {
        let first = resources.len();
        let over = entry.value.entry("forEach");
        match over {
            None => resources.extend(self.resource(entry, &entry.key, None)?),
            Some(over) => {
                for item in self.items(over, &entry.key)? {
                    let id = format!("{}/{}", entry.key, item.key);
                    // The next pass refuses so many, and needs only their number for that.
                    if resources.len() > self.findings.limits.resources {
                        self.size.add(size_of::<Entry>() + id.len())?;
                        resources.push(Entry { key: id.into(), ..entry.clone() });
                    } else {
                        resources.extend(self.resource(entry, &id, Some(&item))?);
                    }
                }
            }
        }
        if over.is_some() || resources.len() == first {
            let ids = resources[first..].iter().map(|it| it.key.to_string()).collect();
            self.unrolled.insert(entry.key.to_string(), ids);
        }
        Ok(())
    }

    /// An empty `forEach` is refused, because to take it for no items would delete them all.
    fn items(&mut self, over: &Entry, id: &str) -> Result<Vec<Item>, TooLarge> {
        let at = pointer::child("/resources", id) + "/forEach";
        let node = self.node(&over.value, None)?;
        let mut items = Vec::new();
        match &node.content {
            Content::Map(_) => {
                let item = |it: &Entry| Item { key: it.key.clone(), value: it.value.clone() };
                items.extend(node.entries().iter().map(item));
            }
            Content::List(names) => {
                for name in names {
                    let Some(key) = name.text().filter(|text| !text.is_empty()) else {
                        let expected = "a list of names; to give each item more, use a mapping";
                        self.refuse_value(name, &at, over.place, expected);
                        return Ok(Vec::new());
                    };
                    items.push(Item { key: key.into(), value: name.clone() });
                }
            }
            _ => self.refuse_value(&node, &at, over.place, "a list of names, or a mapping"),
        }
        Ok(items)
    }

    /// Gives nothing if `when` leaves the resource out.
    fn resource(
        &mut self,
        entry: &Entry,
        id: &str,
        item: Option<&Item>,
    ) -> Result<Option<Entry>, TooLarge> {
        self.size.add(size_of::<Entry>() + id.len())?;
        if let Some(when) = entry.value.entry("when") {
            let value = self.node(&when.value, item)?;
            match value.text().and_then(parse_flag) {
                Some(true) => {}
                Some(false) => {
                    self.switched_off.insert(id.into());
                    return Ok(None);
                }
                None => {
                    let at = pointer::child("/resources", id) + "/when";
                    self.refuse_value(&value, &at, when.place, "true or false");
                }
            }
        }
        let mut value = self.members(&entry.value, item)?;
        if let Some(item) = item {
            value = with_own_former_id(value, item);
        }
        Ok(Some(Entry { key: id.into(), place: entry.place, value }))
    }

    fn refuse_value(&mut self, value: &Node, at: &str, place: Place, expected: &str) {
        let message = match &value.content {
            Content::Faulty(message) => message.to_string(),
            Content::Unknown | Content::Referring(_) => {
                "which resources there are must be known offline, so this cannot refer to a \
                 resource, the cloud or another stack"
                    .into()
            }
            _ => format!("expected {expected}"),
        };
        self.findings.refuse(at, place, message);
    }
}

/// In a loop, `movedFrom` may map items to their old ids. A stage need not have all those items.
fn with_own_former_id(resource: Arc<Node>, item: &Item) -> Arc<Node> {
    let is_by_item =
        |it: &Entry| &*it.key == "movedFrom" && matches!(it.value.content, Content::Map(_));
    if !resource.entries().iter().any(is_by_item) {
        return resource;
    }
    let own = |entry: &Entry| {
        if is_by_item(entry) {
            Some(entry.with_value(entry.value.get(&item.key)?.value.clone()))
        } else {
            Some(entry.clone())
        }
    };
    Node::of_entries(resource.place, resource.entries().iter().filter_map(own).collect())
}
