//! Reading a photo's name: which words tell the specimen, and which only the frame.

use std::sync::LazyLock;

use regex::Regex;
use unicode_normalization::UnicodeNormalization;

use super::frame::Frame;
use super::frame_words::{date, describes_frame};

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
    /// Whether no separator comes before it.
    pub is_joined: bool,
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
            || ["download", "screenshot", "untitled", "wa", "whatsapp"]
                .contains(&self.text.as_str())
    }

    /// The separators before it, and its own letters or digits as they were written.
    pub fn spelling(&self) -> (&str, &str) {
        let start = self.written.find(char::is_alphanumeric);
        self.written.split_at(start.unwrap_or(0))
    }

    /// Whether it is the 05 of `1203.05`, coming after `whole`. That of `KM3.05` is not.
    pub fn is_fraction_of(&self, whole: &Self) -> bool {
        whole.is_number()
            && !whole.is_joined
            && self.is_number()
            && matches!(self.spelling().0, "." | ",")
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
    static LIGHT_AFTER_POWER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)([0-9]x)([pxc]pl|pp|xp|xn|rl)").expect("a valid pattern")
    });
    let name: String = name.replace('×', "x").nfkc().collect();
    let name = LIGHT_AFTER_POWER.replace_all(&name, "$1 $2");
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

/// What the names of one series, such as `KM7` and `KM8`, have in common.
pub(super) fn words(tokens: &[Token]) -> String {
    let words = tokens.iter().filter(|token| !token.is_number());
    words.map(|word| word.text.as_str()).collect()
}

/// True of `KM7`, but not of `7` or `IMG_7`.
pub(super) fn has_word_and_number(tokens: &[Token]) -> bool {
    let is_word = |token: &Token| !token.is_number() && !token.is_stock_word();
    tokens.iter().any(Token::is_number) && tokens.iter().any(is_word)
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

    /// The name as far as so many numbers, or nothing if it has fewer. Most specimens are named by
    /// one: `KM7`, `21KM-07`, `1203.5`. A camera's `IMG_0412` before it is passed over.
    pub fn code(&self, numbers: usize) -> &[Token] {
        let (tokens, mut code) = match self.tokens.as_slice() {
            [word, number, rest @ ..] if word.is_stock_word() && number.is_number() => {
                (rest, lettered_code(rest))
            }
            tokens => (tokens, up_to_number(tokens)),
        };
        for _ in 1..numbers {
            code = match up_to_number(&tokens[code.len()..]) {
                more if more.is_empty() || code.is_empty() => return &[],
                more => &tokens[..code.len() + more.len()],
            };
        }
        code
    }

    /// The `KM7` of `012_KM7`.
    pub fn code_after_number(&self) -> &[Token] {
        match self.tokens.as_slice() {
            [number, rest @ ..] if number.is_number() => lettered_code(rest),
            _ => &[],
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

/// Empty if there is no number, or if it counts frames.
fn up_to_number(tokens: &[Token]) -> &[Token] {
    let starts_code =
        matches!(tokens, [_, word, number, ..] if word.is_joined && number.is_number());
    let is_in_date = |at: usize| {
        (at.saturating_sub(2)..=at)
            .any(|from| date(&tokens[from..]).is_some_and(|length| at < from + length))
    };
    let ends_code =
        |&at: &usize| tokens[at].is_number() && !is_in_date(at) && !(at == 0 && starts_code);
    match (0..tokens.len()).find(ends_code) {
        Some(at) if at == 0 || !tokens[at - 1].is_stock_word() => {
            let has_fraction = tokens
                .get(at + 1)
                .is_some_and(|next| next.is_fraction_of(&tokens[at]));
            &tokens[..=at + usize::from(has_fraction)]
        }
        _ => &[],
    }
}

fn lettered_code(tokens: &[Token]) -> &[Token] {
    match tokens {
        [word, ..] if !word.is_number() && !word.is_joined => up_to_number(tokens),
        _ => &[],
    }
}
