//! Filling in the `${…}` of one scalar. What is filled in stays text, and is never read again.

use std::sync::Arc;

use ekstep_host::Aws;

use super::Expander;
use super::loops::Item;
use crate::stack::advice::suggest;
use crate::stack::inputs::Source;
use crate::stack::node::{Content, Node, Place};
use crate::stack::size::TooLarge;
use crate::stack::template::{Part, Reference};
use crate::stack::text::Unreadable;

/// How deep a `${…}` may be within others, as in `${Templates/${each:key}.id}`.
const DEEPEST: usize = 4;

/// Why a scalar has no value.
pub(super) enum Fault {
    Invalid(String),
    /// Only the cloud or another stack's state can tell.
    Unknown,
    TooLarge(TooLarge),
}

impl From<String> for Fault {
    fn from(message: String) -> Self {
        Fault::Invalid(message)
    }
}

impl From<TooLarge> for Fault {
    fn from(too_large: TooLarge) -> Self {
        Fault::TooLarge(too_large)
    }
}

/// One stretch of a scalar.
enum Token<'t> {
    Text(&'t str),
    /// What is between a `${` and its `}`, and where that starts.
    Inside(&'t str, usize),
}

impl Expander<'_> {
    pub(super) fn text(
        &mut self,
        text: &str,
        place: Place,
        item: Option<&Item>,
    ) -> Result<Arc<Node>, TooLarge> {
        match self.fill(text, place, item) {
            Ok(node) => Ok(node),
            Err(Fault::Invalid(message)) => {
                self.size.add(message.len())?;
                Ok(Node::new(place, Content::Faulty(message.into())))
            }
            Err(Fault::Unknown) => Ok(Node::new(place, Content::Unknown)),
            Err(Fault::TooLarge(too_large)) => Err(too_large),
        }
    }

    /// A `${…}` that stands alone keeps its type. Among other text it must be a single value.
    fn fill(&mut self, text: &str, place: Place, item: Option<&Item>) -> Result<Arc<Node>, Fault> {
        let tokens = tokens(text)?;
        let mut parts = Vec::new();
        let mut is_known = true;
        for token in &tokens {
            let (inside, offset) = match *token {
                Token::Text(piece) => {
                    append_text(&mut parts, piece);
                    continue;
                }
                Token::Inside(inside, offset) => (inside, offset),
            };
            let value = match self.look_up(inside, place, item) {
                Ok(Some(value)) => value,
                Ok(None) => {
                    let fault =
                        "is not ${Name.attribute}, ${env:NAME}, ${var:NAME} or another reference";
                    return Err(malformed(text, offset, fault));
                }
                // The rest may yet be wrong, or want something else of the cloud.
                Err(Fault::Unknown) => Node::new(place, Content::Unknown),
                Err(fault) => return Err(fault),
            };
            match &value.content {
                _ if tokens.len() == 1 => return Ok(value),
                Content::Scalar(piece, _) => {
                    self.size.add(piece.len())?;
                    append_text(&mut parts, piece);
                }
                Content::Referring(more) => self.append_parts(&mut parts, more)?,
                Content::Unknown => is_known = false,
                Content::Faulty(message) => return Err(message.to_string().into()),
                _ => {
                    return Err(malformed(
                        text,
                        offset,
                        "is no single value, so it cannot be within text",
                    ));
                }
            }
        }
        match &parts[..] {
            _ if !is_known => Err(Fault::Unknown),
            [Part::Text(text)] => Ok(Node::of_text(place, text)),
            _ => Ok(Node::new(place, Content::Referring(parts.into()))),
        }
    }

    fn append_parts(&mut self, parts: &mut Vec<Part>, more: &[Part]) -> Result<(), TooLarge> {
        for part in more {
            self.size.add(part.bytes())?;
            match part {
                Part::Text(piece) => append_text(parts, piece),
                Part::Reference(_) => parts.push(part.clone()),
            }
        }
        Ok(())
    }

    /// What one `${…}` stands for. Gives nothing if it has no form that ekstep knows.
    fn look_up(
        &mut self,
        inside: &str,
        place: Place,
        item: Option<&Item>,
    ) -> Result<Option<Arc<Node>>, Fault> {
        let inside = self.fill_nested(inside, place, item)?;
        let inside = inside.trim();
        let (scheme, rest) = inside.split_once(':').unwrap_or(("", inside));
        let (name, path) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
        let whole = match (scheme, name) {
            ("env", _) => return self.environment(rest, place).map(Some),
            ("file", _) => return self.file(rest, place).map(Some),
            ("var", _) => self.var(name)?,
            ("each", "key" | "value") => {
                let item = item.ok_or_else(|| format!("${{each:{name}}} needs a `forEach`"))?;
                if name == "key" { Node::of_text(place, &item.key) } else { item.value.clone() }
            }
            ("stack", "name" | "stage") | ("aws", "account" | "region" | "partition") => {
                Node::of_text(place, &self.setting(name)?)
            }
            ("output", _) => return self.output(name, path, place),
            _ => {
                let reference = Reference::parse(inside).map(Part::Reference);
                return Ok(reference.map(|it| Node::new(place, Content::Referring([it].into()))));
            }
        };
        let Some(path) = Reference::parse_path(path) else { return Ok(None) };
        follow(whole, &path, inside).map(Some)
    }

    fn fill_nested(
        &mut self,
        inside: &str,
        place: Place,
        item: Option<&Item>,
    ) -> Result<String, Fault> {
        if !inside.contains("${") {
            return Ok(inside.into());
        }
        match &self.fill(inside, place, item)?.content {
            Content::Scalar(text, _) => Ok(text.to_string()),
            Content::Unknown => Err(Fault::Unknown),
            Content::Faulty(message) => Err(message.to_string().into()),
            _ => Err("a `${…}` within another must be one value that refers to no resource"
                .to_owned()
                .into()),
        }
    }

    /// As in a shell, the default after `:-` also stands in for a variable that is empty.
    fn environment(&mut self, text: &str, place: Place) -> Result<Arc<Node>, Fault> {
        let (name, default) = text.split_once(":-").map_or((text, None), |(a, b)| (a, Some(b)));
        self.sources.insert(Source::Variable(name.into()));
        let set =
            self.inputs.machine.variable(name).filter(|it| default.is_none() || !it.is_empty());
        let value = set.as_deref().or(default);
        let value = value.ok_or_else(|| self.inputs.machine.lack_of(name))?;
        self.size.add(value.len())?;
        Ok(Node::of_text(place, value))
    }

    fn file(&mut self, path: &str, place: Place) -> Result<Arc<Node>, Fault> {
        let path = self.folder.join(path);
        let text = self.inputs.machine.file(&path).map_err(|why| match why {
            Unreadable::NotText => {
                format!("{}: {why}, or give it as base64 in `data`", path.display())
            }
            _ => format!("{}: {why}", path.display()),
        })?;
        self.sources.insert(Source::File(path));
        self.size.add(text.len())?;
        Ok(Node::of_text(place, &text))
    }

    /// What the file sets itself is known offline.
    fn setting(&mut self, name: &str) -> Result<String, Fault> {
        let (key, remote) = match name {
            "partition" => return Ok(Aws::partition_of(&self.setting("region")?).into()),
            "account" => (name, Some(&self.remote.account)),
            "region" => (name, Some(&self.remote.region)),
            "name" => ("stack", None),
            _ => (name, None),
        };
        match (self.settings.get(key), remote) {
            (Some(text), _) => Ok(text.clone()),
            (None, Some(remote)) => {
                self.wants.aws = true;
                remote.clone().ok_or(Fault::Unknown)
            }
            (None, None) => Err(format!("the stack's {name} is not known here").into()),
        }
    }

    fn output(
        &mut self,
        stack: &str,
        path: &str,
        place: Place,
    ) -> Result<Option<Arc<Node>>, Fault> {
        let segments = Reference::parse_path(path);
        let Some((name, further)) = segments.as_deref().and_then(<[_]>::split_first) else {
            return Ok(None);
        };
        if self.settings.get("stack").is_some_and(|own| own == stack) {
            return Err("a stack cannot refer to its own outputs".to_owned().into());
        }
        self.wants.stacks.insert(stack.into());
        let outputs = self.remote.outputs.get(stack).ok_or(Fault::Unknown)?;
        let Some(value) = outputs.get(name) else {
            let advice = match outputs.is_empty() {
                true => "apply that stack first, with the same stage and state location".into(),
                false => suggest(name, outputs.keys().map(String::as_str)),
            };
            return Err(format!("the stack `{stack}` has no output `{name}`; {advice}").into());
        };
        self.size.add_value(value)?;
        follow(Node::of_json(place, value), further, &format!("output:{stack}{path}")).map(Some)
    }
}

/// The part of a value that `path` names.
fn follow(mut node: Arc<Node>, path: &[String], reference: &str) -> Result<Arc<Node>, Fault> {
    for segment in path {
        if matches!(node.content, Content::Unknown | Content::Faulty(_)) {
            break;
        }
        let missing =
            || format!("${{{reference}}} has no value: nothing there is called `{segment}`");
        node = node.child(segment).ok_or_else(missing)?.0.clone();
    }
    Ok(node)
}

fn tokens(text: &str) -> Result<Vec<Token<'_>>, Fault> {
    let mut tokens = Vec::new();
    let mut rest = text;
    while let Some((before, opened)) = rest.split_once("${") {
        if let Some(before) = before.strip_suffix('$') {
            tokens.extend([Token::Text(before), Token::Text("${")]);
            rest = opened;
            continue;
        }
        if !before.is_empty() {
            tokens.push(Token::Text(before));
        }
        let offset = text.len() - opened.len();
        let end = closing(opened).map_err(|fault| malformed(text, offset, fault))?;
        tokens.push(Token::Inside(&opened[..end], offset));
        rest = &opened[end + 1..];
    }
    if !rest.is_empty() {
        tokens.push(Token::Text(rest));
    }
    Ok(tokens)
}

/// Where the `}` is that closes the `${` just before `opened`.
fn closing(opened: &str) -> Result<usize, &'static str> {
    let mut depth = 1;
    for (position, brace) in opened.match_indices(['{', '}']) {
        match brace {
            "}" if depth == 1 => return Ok(position),
            "}" => depth -= 1,
            _ if !opened[..position].ends_with('$') => {}
            _ if depth == DEEPEST => return Err("holds others that are nested too deep"),
            _ => depth += 1,
        }
    }
    Err("is never closed")
}

fn append_text(parts: &mut Vec<Part>, text: &str) {
    match parts.last_mut() {
        Some(Part::Text(last)) => last.push_str(text),
        _ => parts.push(Part::Text(text.to_owned())),
    }
}

/// What looks like a broken reference may be a part of a password, so only its line is named.
fn malformed(text: &str, offset: usize, fault: &str) -> Fault {
    let which = if text.trim_end().contains('\n') {
        format!("a `${{` on line {} of this value", text[..offset].lines().count())
    } else {
        "a `${` here".to_owned()
    };
    Fault::Invalid(format!("{which} {fault}; `$${{` is a literal `${{`"))
}
