//! Numbers and names as sentences need them.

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

/// A whole percentage that never rounds to 0% or 100%, since those read as certainties.
pub fn percent(share: impl Into<f64>) -> String {
    match share.into() * 100.0 {
        value if value > 0.0 && value <= 0.5 => "<1%".to_owned(),
        value if (99.5..100.0).contains(&value) => ">99%".to_owned(),
        value => format!("{value:.0}%"),
    }
}

/// A score to two decimals, or a dash where there is none.
pub fn score(value: impl Into<Option<f64>>) -> String {
    value
        .into()
        .map_or("–".to_owned(), |value| format!("{value:.2}"))
}

/// "a, b and c", or "a, b, c, d, e and 7 more".
pub fn listed(names: &[impl AsRef<str>]) -> String {
    const MOST: usize = 5;
    let names: Vec<&str> = names.iter().map(AsRef::as_ref).collect();
    match names.as_slice() {
        all if all.len() > MOST + 1 => {
            format!("{} and {} more", all[..MOST].join(", "), all.len() - MOST)
        }
        [first @ .., last] if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        one => one.concat(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_agree_with_their_nouns() {
        let counts = [
            (1, "class"),
            (2, "class"),
            (999, "photo"),
            (1379, "photo"),
            (1_234_567, "view"),
        ];
        let expected = [
            "1 class",
            "2 classes",
            "999 photos",
            "1,379 photos",
            "1,234,567 views",
        ];
        assert_eq!(counts.map(|(count, noun)| counted(count, noun)), expected);
    }

    #[test]
    fn only_certainty_reads_as_certainty() {
        assert_eq!(
            [0.0, 0.004, 0.856, 0.996, 1.0].map(percent),
            ["0%", "<1%", "86%", ">99%", "100%"]
        );
    }

    #[test]
    fn long_lists_are_cut_short() {
        let names = ["a", "b", "c", "d", "e", "f", "g"];
        let lists = [1, 3, 7].map(|count| listed(&names[..count]));
        assert_eq!(lists, ["a", "a, b and c", "a, b, c, d, e and 2 more"]);
    }
}
