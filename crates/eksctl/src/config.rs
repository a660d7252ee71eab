//! Reads the fields of a configuration, and keeps track of which have been read.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};

use ekstep_engine::draft::{literal, make_literal};
use ekstep_protocol::pointer;
use serde_json::Value;

pub(crate) struct Config {
    root: Value,
    /// The pointers of the fields whose members have been asked for.
    opened: RefCell<HashSet<String>>,
    /// The pointers of the fields that are accounted for, with all that is in them.
    settled: RefCell<HashSet<String>>,
    remarks: RefCell<Vec<(Remark, String, String)>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Remark {
    /// The field cannot be read, so nothing is written.
    Fault,
    Omission,
    Note,
}

/// A place in the configuration, which may hold nothing. Text comes out with `${` escaped.
#[derive(Clone)]
pub(crate) struct Field<'a> {
    config: &'a Config,
    pointer: String,
    value: &'a Value,
}

impl Config {
    pub fn new(root: Value) -> Self {
        Config {
            root,
            opened: RefCell::default(),
            settled: RefCell::default(),
            remarks: RefCell::default(),
        }
    }

    pub fn root(&self) -> Field<'_> {
        Field { config: self, pointer: String::new(), value: &self.root }
    }

    /// The pointer and the message of each.
    pub fn remarks(&self, wanted: Remark) -> Vec<(String, String)> {
        let all = self.remarks.borrow();
        let of_the_sort = all.iter().filter(|(sort, ..)| *sort == wanted);
        of_the_sort.map(|(_, pointer, message)| (pointer.clone(), message.clone())).collect()
    }

    pub fn omit_unread(&self) {
        self.root().omit_unread();
    }
}

impl<'a> Field<'a> {
    fn child(&self, key: &str, value: &'a Value) -> Self {
        self.config.opened.borrow_mut().insert(self.pointer.clone());
        Field { config: self.config, pointer: pointer::child(&self.pointer, key), value }
    }

    /// Like eksctl, it takes a key in any letter case.
    pub fn get(&self, key: &str) -> Self {
        let members = self.expect("a mapping", self.value.as_object());
        let found = members.and_then(|members| {
            members
                .get_key_value(key)
                .or_else(|| members.iter().find(|(it, _)| it.eq_ignore_ascii_case(key)))
        });
        match found {
            Some((key, value)) => self.child(key, value),
            None => self.child(key, &Value::Null),
        }
    }

    /// A field that holds nothing, to stand for an entry that the configuration lacks.
    pub fn nothing(&self) -> Self {
        self.child("", &Value::Null)
    }

    pub fn items(&self) -> Vec<Self> {
        let items = self.expect("a list", self.value.as_array()).into_iter().flatten();
        items.enumerate().map(|(index, item)| self.child(&index.to_string(), item)).collect()
    }

    pub fn entries(&self) -> Vec<(&'a str, Self)> {
        let members = self.expect("a mapping", self.value.as_object()).into_iter().flatten();
        members.map(|(key, value)| (key.as_str(), self.child(key, value))).collect()
    }

    /// Whether it holds anything. An empty list or mapping is the same as none.
    pub fn is_given(&self) -> bool {
        match self.value {
            Value::Null => false,
            Value::Array(items) => !items.is_empty(),
            Value::Object(members) => !members.is_empty(),
            _ => true,
        }
    }

    pub fn is_mapping(&self) -> bool {
        self.value.is_object()
    }

    pub fn text(&self) -> Option<String> {
        self.settle();
        let text = match self.value {
            Value::String(text) => Some(literal(text)),
            Value::Bool(_) | Value::Number(_) => Some(self.value.to_string()),
            _ => None,
        };
        self.expect("text", text).filter(|text| !text.is_empty())
    }

    /// One of some words, in any letter case. It comes out as `words` spells it.
    pub fn one_of(&self, words: &[&'static str]) -> Option<&'static str> {
        let text = self.text()?;
        let found = words.iter().copied().find(|word| word.eq_ignore_ascii_case(&text));
        self.expect(&words.join(" or "), found)
    }

    pub fn required(&self) -> Option<String> {
        let text = self.text();
        if text.is_none() && !self.value.is_array() && !self.value.is_object() {
            self.fault("this is required");
        }
        text
    }

    pub fn integer(&self) -> Option<i64> {
        self.settle();
        self.expect("a whole number", self.value.as_i64())
    }

    /// eksctl reads YAML 1.1, which has more words for these.
    pub fn flag(&self) -> Option<bool> {
        self.settle();
        let of_word = |word: &str| match &*word.to_lowercase() {
            "true" | "yes" | "on" => Some(true),
            "false" | "no" | "off" => Some(false),
            _ => None,
        };
        self.expect("true or false", self.value.as_bool().or_else(|| of_word(self.value.as_str()?)))
    }

    pub fn is_on(&self) -> bool {
        self.flag() == Some(true)
    }

    /// Gives nothing for a list that is left out, and an empty list for one that is empty.
    pub fn list(&self) -> Option<Vec<String>> {
        (!self.value.is_null()).then(|| self.texts())
    }

    pub fn texts(&self) -> Vec<String> {
        self.items().iter().filter_map(Field::text).collect()
    }

    pub fn texts_by_key(&self) -> BTreeMap<String, String> {
        let text = |(key, field): (&str, Field)| (key.to_owned(), field.text().unwrap_or_default());
        self.entries().into_iter().map(text).collect()
    }

    /// All of it, for a prop that has the same form. `ekstep check` judges what is in it.
    pub fn whole(&self) -> Value {
        self.settle();
        let mut value = self.value.clone();
        make_literal(&mut value);
        self.refuse_blanks();
        value
    }

    /// Props leave out what is empty, and a selector or a condition would then match more.
    fn refuse_blanks(&self) {
        let inner = match self.value {
            Value::Array(_) => self.items(),
            Value::Object(_) => self.entries().into_iter().map(|(_, field)| field).collect(),
            _ => Vec::new(),
        };
        for field in inner {
            if field.value.is_null() {
                field.fault("this has no value; write \"\" for the empty text, or take it out");
            }
            field.refuse_blanks();
        }
    }

    /// For a field whose value changes nothing in the stack, such as a range that eksctl only checks.
    pub fn settle(&self) {
        self.config.settled.borrow_mut().insert(self.pointer.clone());
    }

    /// Lists the field as not carried over, if it is given.
    pub fn omit(&self, reason: &str) {
        if self.is_given() {
            self.settle();
            self.remark(Remark::Omission, reason);
        }
    }

    /// The same for a flag, which changes nothing while it is off.
    pub fn omit_if_on(&self, reason: &str) {
        if self.is_on() {
            self.omit(reason);
        }
    }

    pub fn note(&self, message: &str) {
        self.remark(Remark::Note, message);
    }

    pub fn fault(&self, message: &str) {
        self.remark(Remark::Fault, message);
    }

    fn remark(&self, sort: Remark, message: &str) {
        self.config.remarks.borrow_mut().push((sort, self.pointer.clone(), message.into()));
    }

    fn expect<T>(&self, what: &str, read: Option<T>) -> Option<T> {
        if read.is_none() && !self.value.is_null() {
            self.fault(&format!("expected {what}"));
        }
        read
    }

    fn omit_unread(&self) {
        if self.config.settled.borrow().contains(&self.pointer) {
            return;
        }
        let was_opened = self.config.opened.borrow().contains(&self.pointer);
        match self.value {
            Value::Array(_) if was_opened => self.items().iter().for_each(Field::omit_unread),
            Value::Object(_) if was_opened => {
                self.entries().iter().for_each(|(_, field)| field.omit_unread());
            }
            _ => self.omit("ekstep has nothing that matches this field"),
        }
    }
}
