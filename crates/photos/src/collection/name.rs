//! Reading a photo's name: which words tell the specimen, and which only the frame.

use std::sync::LazyLock;

use regex::Regex;
use unicode_normalization::UnicodeNormalization;

use super::frame::{Frame, Light, Magnification};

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
/// Words that come before a frame's number.
const COUNTER_WORDS: [&str; 17] = [
    "img", "image", "images", "photo", "foto", "pic", "picture", "dsc", "dscn", "dscf", "pxl",
    "frame", "view", "fov", "field", "shot", "snap",
];

/// A run of digits or of letters.
#[derive(Clone, Debug)]
pub(super) struct Token {
    /// In lower case, and a number without leading zeros.
    pub text: String,
    /// As it was written, with the separators before it.
    written: String,
    is_joined: bool,
}

impl Token {
    pub fn is_number(&self) -> bool {
        self.text.starts_with(|c: char| c.is_ascii_digit())
    }

    pub fn is_date(&self) -> bool {
        self.text.len() == 8 && (self.text.starts_with("19") || self.text.starts_with("20"))
    }

    /// Whether it is one of the words with which cameras and browsers name any picture.
    pub fn is_stock_word(&self) -> bool {
        COUNTER_WORDS.contains(&self.text.as_str())
            || ["download", "screenshot", "untitled", "wa"].contains(&self.text.as_str())
    }

    fn is_letter(&self) -> bool {
        self.text.len() == 1 && !self.is_number()
    }

    fn is_counter(&self) -> bool {
        self.is_number() && self.text.len() <= 5 || self.is_letter() || self.is_stock_word()
    }
}

pub(super) fn tokens(name: &str) -> Vec<Token> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let token = r"[0-9]+|°|单偏光?|正交偏?光?|反射光|\p{Han}|[\p{L}\p{M}--\p{Han}]+";
        Regex::new(token).expect("a valid pattern")
    });
    let name: String = name.replace('×', "x").nfkc().collect();
    let mut end = 0;
    let token = |found: regex::Match| {
        let start = std::mem::replace(&mut end, found.end());
        let text = match found.as_str().trim_start_matches('0') {
            "" => "0".to_owned(),
            text => text.to_lowercase(),
        };
        Token {
            text,
            written: name[start..end].to_owned(),
            is_joined: start > 0 && start == found.start(),
        }
    };
    TOKEN.find_iter(&name).map(token).collect()
}

/// Equal for names that differ only in case, separators and leading zeros.
pub(super) fn key(tokens: &[Token]) -> String {
    tokens
        .iter()
        .map(|token| token.text.as_str())
        .collect::<Vec<_>>()
        .join(" ")
}

pub(super) fn written(tokens: &[Token]) -> String {
    let text: String = tokens.iter().map(|token| token.written.as_str()).collect();
    text.trim_start_matches(|c: char| !c.is_alphanumeric())
        .to_owned()
}

/// A file's stem or a folder's name, less the words that describe the frame.
#[derive(Clone, Debug)]
pub(super) struct Name {
    pub tokens: Vec<Token>,
    /// How many tokens came before the first that was dropped.
    pub head: usize,
    pub frame: Frame,
}

impl Name {
    pub fn new(name: &str) -> Self {
        let all = tokens(name);
        let (mut tokens, mut head, mut frame) = (Vec::new(), None, Frame::default());
        let mut at = 0;
        while at < all.len() {
            match describes_frame(&all, at) {
                Some((length, described)) => {
                    head.get_or_insert(tokens.len());
                    frame = frame.or(described);
                    at += length;
                }
                None => {
                    tokens.push(all[at].clone());
                    at += 1;
                }
            }
        }
        Self {
            head: head.unwrap_or(tokens.len()),
            tokens,
            frame,
        }
    }

    /// The name without an A/B suffix.
    pub fn without_suffix(&self) -> &[Token] {
        match self.tokens.as_slice() {
            [.., number, letter] if number.is_number() && letter.is_letter() => {
                &self.tokens[..self.tokens.len() - 1]
            }
            tokens => tokens,
        }
    }

    /// The name without a counter that its place gives away: after the light, or after "IMG".
    pub fn without_sure_counter(&self) -> &[Token] {
        let (head, tail) = self.tokens.split_at(self.head);
        if head.iter().any(Token::is_number)
            && !tail.is_empty()
            && tail.iter().all(Token::is_counter)
        {
            return head;
        }
        match self.without_suffix() {
            [rest @ .., word, number] if word.is_stock_word() && number.is_number() => rest,
            tokens => tokens,
        }
    }

    /// The name without its frame counter, taking its last number to be one if nothing else is.
    pub fn without_counter(&self) -> &[Token] {
        let sure = self.without_sure_counter();
        match self.without_suffix() {
            tokens
                if sure.len() < tokens.len()
                    || sure.len() == self.head && self.head < self.tokens.len() =>
            {
                sure
            }
            [rest @ .., letter, number]
                if letter.is_letter() && !letter.is_joined && number.is_joined =>
            {
                rest
            }
            [rest @ .., counter] if counter.is_counter() => rest,
            tokens => tokens,
        }
    }
}

/// How many tokens from `at` on describe the frame, and what they say of it.
fn describes_frame(all: &[Token], at: usize) -> Option<(usize, Frame)> {
    let word = all[at].text.as_str();
    let next = all.get(at + 1);
    // At the start of a longer name, two letters are more likely a locality's code.
    let may_be_code = at == 0 && word.len() == 2 && next.is_some();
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
    let length = if is_angle {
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
                && part.written.starts_with(['.', ',']) =>
        {
            Some((
                2,
                Magnification::parse(&format!("{}.{}", whole.text, &part.written[1..]))?,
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
