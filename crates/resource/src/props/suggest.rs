//! What a user most likely meant by a word that is not among the choices.

use serde_json::Value;

/// `NoSchedule`, `no-schedule` and `NO_SCHEDULE` all fold to the same.
pub fn fold(word: &str) -> String {
    word.chars().filter(|c| !matches!(c, '_' | '-')).map(|c| c.to_ascii_lowercase()).collect()
}

/// No name is longer, and the cost of comparing two words grows with their lengths.
const LONGEST_WORD: usize = 100;

/// Whether a few keystrokes turn one folded word into the other.
fn is_typo(word: &str, choice: &str) -> bool {
    word.len() <= LONGEST_WORD && strsim::osa_distance(word, choice) <= (choice.len() / 4).max(1)
}

/// Whether one folded word is part of the other.
fn is_related(word: &str, choice: &str) -> bool {
    (4..=LONGEST_WORD).contains(&word.len()) && (choice.contains(word) || word.contains(choice))
}

/// A folded name without the endings that AWS's APIs disagree on: `subnetids` gives `subnet`.
fn stem(name: &str) -> &str {
    let singular = name.strip_suffix('s').unwrap_or(name);
    let stem = ["id", "arn", "name"].iter().find_map(|ending| singular.strip_suffix(ending));
    stem.filter(|stem| !stem.is_empty()).unwrap_or(singular)
}

/// The choice that `word` is most likely a slip for.
pub fn nearest<'a>(word: &str, choices: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let word = fold(word);
    let distance = |choice| {
        let choice = fold(choice);
        let is_near = is_typo(&word, &choice) || is_related(&word, &choice);
        is_near.then(|| strsim::osa_distance(&word, &choice))
    };
    choices.filter_map(|choice| Some((distance(choice)?, choice))).min().map(|(_, choice)| choice)
}

/// Names the near miss, or failing that every choice.
pub fn suggest<'a>(word: &str, choices: impl Iterator<Item = &'a str> + Clone) -> String {
    match nearest(word, choices.clone()) {
        Some(choice) => format!("did you mean `{choice}`?"),
        None => format!("expected one of {}", choices.collect::<Vec<_>>().join(", ")),
    }
}

/// A prop at any depth of a kind's schema.
struct Field<'a> {
    name: &'a str,
    folded: String,
    /// The way to it from the top, as in `taints[].key`.
    path: String,
    /// Whether it belongs in the mapping where the unknown field was written.
    is_sibling: bool,
}

/// The props that an unknown field may stand for.
pub(super) struct Guesses<'a>(Vec<Field<'a>>);

impl<'a> Guesses<'a> {
    /// `mapping` is the part of the schema `root` where `word` was written, beside the fields `given`.
    pub fn new(word: &str, root: &'a Value, mapping: &Value, given: &[&String]) -> Self {
        let word = fold(word);
        let mut fields = Vec::new();
        collect(root, "", mapping, &mut fields);
        // `name` may be short for `nodegroupName`, but not for a `clusterName` that is given too.
        let is_short_for =
            |it: &Field| it.folded.ends_with(&word) && !given.iter().any(|name| *name == it.name);
        // From the surest sign to the weakest. The first that fits any field decides.
        let signs: [&dyn Fn(&Field) -> bool; 4] = [
            &|it| {
                it.folded == word
                    || it.is_sibling && (is_typo(&word, &it.folded) || is_short_for(it))
            },
            &|it| stem(&it.folded) == stem(&word),
            &|it| is_typo(&word, &it.folded),
            &|it| it.is_sibling && is_related(&word, &it.folded),
        ];
        let Some(sign) = signs.into_iter().find(|sign| fields.iter().any(sign)) else {
            return Guesses(Vec::new());
        };
        fields.retain(sign);
        // Of the fields that belong right here, only the nearest is worth naming.
        let siblings = fields.iter().filter(|it| it.is_sibling);
        let nearest = siblings.min_by_key(|it| strsim::osa_distance(&word, &it.folded));
        let nearest = nearest.map(|it| it.name);
        fields.retain(|it| !it.is_sibling || Some(it.name) == nearest);
        fields.sort_by_key(|it| !it.is_sibling);
        Guesses(fields)
    }

    /// The guess that belongs where the unknown field was written.
    pub fn sibling(&self) -> Option<&'a str> {
        self.0.iter().find(|it| it.is_sibling).map(|it| it.name)
    }

    /// Names the guesses, unless there are none.
    pub fn question(&self) -> Option<String> {
        let spell = |it: &Field| match it {
            Field { is_sibling: true, name, .. } => format!("`{name}`"),
            Field { name, path, .. } if name == path => format!("`{name}` at the top of the props"),
            Field { path, .. } => format!("`{path}`"),
        };
        let names: Vec<_> = self.0.iter().map(spell).collect();
        (!names.is_empty()).then(|| format!("did you mean {}?", names.join(" or ")))
    }
}

fn collect<'a>(schema: &'a Value, prefix: &str, mapping: &Value, fields: &mut Vec<Field<'a>>) {
    for (name, inner) in crate::json::members(&schema["properties"]) {
        let path = format!("{prefix}{name}");
        match inner.get("items") {
            Some(item) => collect(item, &format!("{path}[]."), mapping, fields),
            None => collect(inner, &format!("{path}."), mapping, fields),
        }
        let is_sibling = std::ptr::eq(schema, mapping);
        fields.push(Field { name, folded: fold(name), path, is_sibling });
    }
}
