//! Depths as people write them.

use std::fmt;

use serde::Serialize;

use crate::text::lower;

/// Twice the deepest hole, in feet.
const DEEPEST: f64 = 80_000.0;
/// Depths that are this close touch.
pub(crate) const TOUCHING: f64 = 1e-4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Unit {
    #[serde(rename = "m")]
    Metres,
    #[serde(rename = "ft")]
    Feet,
}

impl Unit {
    pub(crate) fn named(word: &str) -> Option<Self> {
        match lower(word).trim_matches([' ', '.']) {
            "m" | "metre" | "metres" | "meter" | "meters" => Some(Self::Metres),
            "ft" | "foot" | "feet" | "'" => Some(Self::Feet),
            _ => None,
        }
    }

    pub fn in_metres(self) -> f64 {
        match self {
            Self::Metres => 1.0,
            Self::Feet => 0.3048,
        }
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Metres => "m",
            Self::Feet => "ft",
        })
    }
}

/// From one depth down to another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub from: f64,
    pub to: f64,
    pub(crate) unit: Option<Unit>,
}

impl Span {
    pub fn new(from: f64, to: f64) -> Self {
        Self {
            from,
            to,
            unit: None,
        }
    }

    /// `unit` holds where neither depth has its own.
    pub(crate) fn parse(from: &str, to: &str, unit: Option<Unit>) -> Result<Self, String> {
        let ((from, first), (to, second)) = (parse(from)?, parse(to)?);
        if first.zip(second).is_some_and(|(a, b)| a != b) {
            return Err("its two depths have different units".to_owned());
        }
        let unit = first.or(second).or(unit);
        Ok(Self { from, to, unit })
    }

    /// The depth at a share of the way down.
    pub fn at(&self, share: f64) -> f64 {
        self.from * (1.0 - share) + self.to * share
    }

    /// Between two shares of the way down.
    pub fn part(&self, start: f64, end: f64) -> Self {
        Self {
            from: self.at(start),
            to: self.at(end),
            ..*self
        }
    }

    /// To a thousandth of the unit.
    pub fn rounded(&self) -> [f64; 2] {
        [self.from, self.to].map(|depth| (depth * 1000.0).round() / 1000.0)
    }

    pub fn length(&self) -> f64 {
        self.to - self.from
    }

    /// Whether no gap lies between it and one further down.
    pub fn touches(&self, below: &Self) -> bool {
        below.from - self.to < TOUCHING
    }

    pub(crate) fn convert(&mut self, to: Unit) {
        let factor = self.unit.unwrap_or(to).in_metres() / to.in_metres();
        (self.from, self.to, self.unit) = (self.from * factor, self.to * factor, Some(to));
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [from, to] = self.rounded();
        write!(f, "{from} to {to} {}", self.unit.unwrap_or(Unit::Metres))
    }
}

fn parse(text: &str) -> Result<(f64, Option<Unit>), String> {
    if let Some((feet, inches)) = text
        .trim()
        .strip_suffix('"')
        .and_then(|it| it.split_once('\''))
        && let Ok(inches @ 0.0..12.0) = inches.trim_matches([' ', '-']).parse::<f64>()
    {
        return Ok((parse(feet)?.0 + inches / 12.0, Some(Unit::Feet)));
    }
    let end = text
        .rfind(|c: char| c.is_ascii_digit())
        .map_or(0, |at| at + 1);
    let (number, unit) = (text[..end].replace(' ', ""), text[end..].trim());
    let number = match (number.rfind(','), number.rfind('.')) {
        (Some(comma), None)
            if number.len() == comma + 4 && !number.starts_with('0') && comma < 3 =>
        {
            return Err(format!(
                "the comma in \"{text}\" may mark thousands or decimals; write the depth without one"
            ));
        }
        (Some(comma), point) if Some(comma) > point => number.replace('.', "").replace(',', "."),
        _ => number.replace(',', ""),
    };
    match (number.parse(), Unit::named(unit)) {
        (Ok(depth @ 0.0..=DEEPEST), named) if named.is_some() || unit.is_empty() => {
            Ok((depth, named))
        }
        _ => Err(format!(
            "\"{text}\" is no depth in metres or feet, such as 30.5 or 100 ft"
        )),
    }
}

/// Gives all spans one unit: the one that they state, or metres if they differ.
pub(crate) fn unify<'a>(
    spans: impl Iterator<Item = &'a mut Span>,
    unstated: Option<Unit>,
) -> Option<Unit> {
    let mut spans = Vec::from_iter(spans);
    spans
        .iter_mut()
        .for_each(|span| span.unit = span.unit.or(unstated));
    let stated = spans.iter().filter_map(|span| span.unit);
    let unit = stated.reduce(|a, b| if a == b { a } else { Unit::Metres })?;
    spans.into_iter().for_each(|span| span.convert(unit));
    Some(unit)
}

/// A sentence for each of a hole's named spans that is reversed or overlaps. They are in order.
pub(crate) fn disorders(spans: Vec<(Span, String)>) -> Vec<String> {
    let (sound, reversed): (Vec<_>, Vec<_>) = spans.iter().partition(|it| it.0.length() > 0.0);
    let reversed = reversed
        .iter()
        .map(|it| format!("the depths of {} are reversed or equal", it.1));
    let overlapping = sound
        .windows(2)
        .filter(|it| it[0].0.to - it[1].0.from > TOUCHING);
    let overlapping = overlapping.map(|pair| format!("{} overlaps {}", pair[0].1, pair[1].1));
    reversed.chain(overlapping).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_depth_is_read_however_it_is_typed_unless_it_could_be_two() {
        for text in [
            "1230.5",
            "1230,5",
            "1,230.5",
            "1.230,5",
            "1 230,50 m",
            "1230.5M",
        ] {
            assert_eq!(parse(text).unwrap().0, 1230.5, "{text}");
        }
        assert_eq!(parse("100'"), Ok((100.0, Some(Unit::Feet))));
        assert_eq!(parse("1206' 6\""), Ok((1206.5, Some(Unit::Feet))));
        for text in ["1,230", "-3", "12 cm", "deep", "1e9", ""] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
