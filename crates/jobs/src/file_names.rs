//! File names made from users' words.

use std::collections::HashSet;

/// Two of these and a suffix stay within any file system's 255 bytes.
const LONGEST: usize = 96;

/// For each name, a piece of a file name that every system accepts and that no other piece equals,
/// even where letter case is ignored.
pub(crate) fn distinct<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> Vec<String> {
    let mut taken = HashSet::new();
    let piece = |(index, name): (usize, T)| {
        let mut piece = String::new();
        for letter in name.as_ref().chars() {
            let reserved = letter.is_control() || r#"/\:*?"<>|. "#.contains(letter);
            if piece.len() < LONGEST {
                piece.push(if reserved { '_' } else { letter });
            }
        }
        while !taken.insert(piece.to_lowercase()) {
            piece = format!("{piece}-{}", index + 1);
        }
        piece
    };
    names.into_iter().enumerate().map(piece).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_are_distinct_and_stay_in_their_folder() {
        let pieces = distinct(["糜棱岩", "a-4", "a", "A", "../up", "x/y", "x y"]);
        assert_eq!(
            pieces,
            ["糜棱岩", "a-4", "a", "A-4-4", "___up", "x_y", "x_y-7"]
        );
    }
}
