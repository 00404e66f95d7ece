//! A hole and depths from a name such as `HOLE_BOX_FROM_TO`.

use std::sync::LazyLock;

use regex::Regex;

use super::Span;

/// A number after a word for any hole, as in `DDH_7`, is the hole's and not a box's.
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    let depth = r"\d+(?:[.,p]\d+)?(?:\x20?(?:m|ft|feet))?";
    let pattern = format!(
        r"(?ix) ^ (?<hole> (?: ddh|dh|dd|bh|rc|hole|well|borehole ) [_\x20]+ \d+ | .+? )
          (?: [_\x20]+ (?: (?:box|bx|b|tray|t) [-_\x20]? )? \d+ [a-z]? )?
          [_\x20]+ (?<from> {depth} ) (?: [-–_\x20]+ | _?to_? ) (?<to> {depth} )
          (?: [-_\x20]+ (?<unit> m|ft|feet ) )? (?: [-_\x20]+ \p{{L}}+ )* (?: \x20? \( \d+ \) )? $"
    );
    Regex::new(&pattern).expect("a valid pattern")
});

/// `None` for a name of another form.
pub(super) fn read(stem: &str) -> Option<Result<(String, Span), String>> {
    let is_a_cameras = |hole: &str| ["img", "dsc", "pxl"].contains(&&*hole.to_lowercase());
    let parts = NAME
        .captures(stem)
        .filter(|parts| !is_a_cameras(&parts["hole"]))?;
    let [from, to] = ["from", "to"].map(|name| parts[name].replace(['p', 'P'], "."));
    let unit = parts
        .name("unit")
        .and_then(|it| super::Unit::named(it.as_str()));
    Some(Span::parse(&from, &to, unit).map(|span| (parts["hole"].to_owned(), span)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_give_hole_and_depths() {
        for (stem, expected) in [
            ("DDH7_12_30.5_33.5", "DDH7: 30.5 to 33.5 m"),
            ("DDH_07_Box3_30,5-33,5m_wet", "DDH_07: 30.5 to 33.5 m"),
            ("KM-2_100ft_110ft", "KM-2: 100 to 110 ft"),
            ("KM-2 tray 4 100-110 FT dry", "KM-2: 100 to 110 ft"),
            ("DDH_7_30.5_31.5 (1)", "DDH_7: 30.5 to 31.5 m"),
            ("DDH_30_33", "DDH: 30 to 33 m"),
            ("Hole A_001_12p5_15p0", "Hole A: 12.5 to 15 m"),
        ] {
            let (hole, span) = read(stem).unwrap().unwrap();
            assert_eq!(format!("{hole}: {span}"), expected);
        }
        for stem in ["IMG_2041", "IMG_20240312_101500"] {
            assert!(read(stem).is_none());
        }
    }
}
