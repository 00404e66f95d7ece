//! The parts of a name that describe the frame: light, magnification, angle, scale and time.

use super::frame::{Frame, Light, Magnification};
use super::name::Token;

/// Words that describe a frame without naming its light.
const FRAME_WORDS: [&str; 20] = [
    "polarized",
    "polarised",
    "polars",
    "polar",
    "pol",
    "nicols",
    "light",
    "scale",
    "scalebar",
    "copy",
    "top",
    "bottom",
    "side",
    "front",
    "back",
    "wet",
    "dry",
    "detail",
    "closeup",
    "overview",
];
/// Words that name a light only at a name's end, or before a word such as "polars".
pub(super) const NEEDS_POLARS: [&str; 4] = ["plane", "parallel", "cross", "crossed"];

/// How many tokens at the start are numbers with as many digits as one of these forms has.
fn digits(tokens: &[Token], forms: &[&[usize]]) -> Option<usize> {
    let fits = |form: &&&[usize]| {
        let mut pairs = tokens.iter().zip(form.iter());
        form.len() <= tokens.len()
            && pairs.all(|(token, &count)| token.is_number() && token.spelling().1.len() == count)
    };
    forms.iter().find(fits).map(|form| form.len())
}

/// How many tokens at the start are a date: `20240312`, `2024-03-12`.
pub(super) fn date(tokens: &[Token]) -> Option<usize> {
    digits(tokens, &[&[8], &[4, 2, 2]])
        .filter(|_| matches!(tokens[0].text.get(..2), Some("19" | "20")))
}

/// How many tokens at the start are a date and a time: `20240312_101500`, `2024-03-12 at 10.15.00`.
fn clock(tokens: &[Token]) -> Option<usize> {
    let date = date(tokens)?;
    let start = date + usize::from(matches!(tokens.get(date)?.text.as_str(), "at" | "t"));
    Some(start + digits(&tokens[start..], &[&[6], &[9], &[2, 2, 2], &[1, 2, 2]])?)
}

/// Whether the tokens at `at` are a scale bar's length, such as `500um`, after a specimen's number.
fn is_scale(all: &[Token], at: usize) -> bool {
    let [length, unit, ..] = &all[at..] else {
        return false;
    };
    // Longer lengths in millimetres are depths in a core.
    let is_short = matches!(unit.text.as_str(), "um" | "μm" | "micron" | "microns")
        || unit.text == "mm" && length.text.len() == 1;
    is_short && length.is_number() && !length.is_joined && all[..at].iter().any(Token::is_number)
}

/// How many tokens from `at` on describe the frame, and what they say of it.
pub(super) fn describes_frame(all: &[Token], at: usize) -> Option<(usize, Frame)> {
    let word = all[at].text.as_str();
    let next = all.get(at + 1);
    if let Some(length) = clock(&all[at..]) {
        return Some((length, Frame::default()));
    }
    // At the start and before a number, two letters are more likely a locality's code.
    let may_be_code = at == 0 && word.len() == 2 && next.is_some_and(Token::is_number);
    let may_be_rock = NEEDS_POLARS.contains(&word)
        && next.is_some_and(|next| !next.is_number() && !FRAME_WORDS.contains(&next.text.as_str()));
    if let Some(light) = Light::named(word).filter(|_| !may_be_code && !may_be_rock) {
        return Some((
            1,
            Frame {
                light: Some(light),
                magnification: None,
            },
        ));
    }
    if let Some((length, magnification)) = magnification(all, at) {
        return Some((
            length,
            Frame {
                light: None,
                magnification: Some(magnification),
            },
        ));
    }
    let is_angle = next.is_some_and(|next| {
        all[at].is_number()
            && matches!(
                next.text.as_str(),
                "°" | "deg" | "degree" | "degrees" | "度"
            )
            || matches!(word, "rot" | "angle" | "deg") && next.is_number()
    });
    let length = if is_angle || is_scale(all, at) {
        2
    } else {
        usize::from(at > 0 && FRAME_WORDS.contains(&word))
    };
    (length > 0).then_some((length, Frame::default()))
}

/// `10x`, `2.5X` or `x40`, but not the size `640x480`.
fn magnification(all: &[Token], at: usize) -> Option<(usize, Magnification)> {
    let number = |from: usize| match &all[from..] {
        [whole, part, ..]
            if whole.text.len() == 1
                && part.is_number()
                && matches!(part.spelling().0, "." | ",") =>
        {
            Some((
                2,
                Magnification::parse(&format!("{}.{}", whole.text, part.spelling().1))?,
            ))
        }
        [whole, ..] if whole.is_number() => Some((1, Magnification::parse(&whole.text)?)),
        _ => None,
    };
    let is_joined = |at: usize| all.get(at).is_some_and(|token| token.is_joined);
    let (length, magnification) = if all[at].text == "x" {
        let starts_word = at > 0 && !is_joined(at) || at == 0 && all.len() == 2;
        number(at + 1).filter(|_| starts_word && is_joined(at + 1))?
    } else {
        let is_x = |at: usize| is_joined(at) && all[at].text == "x" && !is_joined(at + 1);
        number(at).filter(|(length, _)| is_x(at + length))?
    };
    magnification
        .is_usual()
        .then_some((length + 1, magnification))
}
