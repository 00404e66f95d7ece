//! Comparing names as people mean them, and counting things in messages.

use std::path::Path;

use unicode_normalization::UnicodeNormalization;

fn is_blank(c: char) -> bool {
    c.is_whitespace() || c.is_control() || matches!(c, '\u{200b}' | '\u{feff}')
}

/// A name as it is shown: composed, with single spaces and none at the ends.
pub(crate) fn tidy(name: &str) -> String {
    let words: Vec<&str> = name
        .split(is_blank)
        .filter(|word| !word.is_empty())
        .collect();
    words.join(" ").nfc().collect()
}

/// A name in lower case and one Unicode form.
pub(crate) fn lower(name: &str) -> String {
    name.nfkc().flat_map(char::to_lowercase).collect()
}

/// A key that is equal for names that differ only in case, spaces, Unicode form or a final stop.
pub fn fold(name: &str) -> String {
    let mut key = lower(name);
    key.retain(|c| !is_blank(c));
    key.truncate(key.trim_end_matches('.').len());
    key
}

/// Drops the apostrophe that keeps a spreadsheet from taking `-2mm` for a formula.
pub fn unguarded(cell: &str) -> &str {
    cell.strip_prefix('\'')
        .filter(|rest| rest.starts_with(['=', '+', '-', '@']))
        .unwrap_or(cell)
}

/// "1 photo", "1,379 photos", "4 classes".
pub fn counted(count: usize, noun: &str) -> String {
    let ending = match count {
        1 => "",
        _ if noun.ends_with('s') => "es",
        _ => "s",
    };
    let mut digits = count.to_string();
    for position in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(position, ',');
    }
    format!("{digits} {noun}{ending}")
}

/// The first few items, and how many more there are.
pub fn some_of<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 5;
    let mut items = items.into_iter();
    let first: Vec<T> = items.by_ref().take(SHOWN).collect();
    let shown = first.iter().map(T::as_ref).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// A file with its own folder, which is usually its label, and no more of the user's paths.
pub fn short_name(file: &Path) -> String {
    let above = file.ancestors().nth(2).unwrap_or(Path::new(""));
    file.strip_prefix(above)
        .unwrap_or(file)
        .display()
        .to_string()
}
