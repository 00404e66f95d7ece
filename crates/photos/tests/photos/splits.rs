use std::collections::HashMap;

use lithoscope_photos::{Collection, Part, Ratios, Split};

use crate::support::{Shelf, assert_says, entry};

const PARTS: [Part; 3] = [Part::Train, Part::Validation, Part::Test];

fn split(collection: &Collection, ratios: &str, seed: u64) -> Split {
    Split::new(collection, ratios.parse().unwrap(), seed)
}

fn sizes(split: &Split) -> [usize; 3] {
    PARTS.map(|part| split.indices(part).len())
}

fn class_sizes(collection: &Collection, split: &Split, class: usize) -> [usize; 3] {
    PARTS.map(|part| {
        split
            .indices(part)
            .iter()
            .filter(|&&index| collection.entries[index].class == class)
            .count()
    })
}

#[test]
fn each_class_is_split_in_proportion_and_no_specimen_is_divided() {
    let collection = Shelf::with(&["a/TS{1..20}_{1,2}.jpg", "b/TS{21..30}_{1,2}.jpg"]).read();
    for seed in 0..10 {
        let split = split(&collection, "8:1:1", seed);
        assert_eq!(
            [0, 1].map(|class| class_sizes(&collection, &split, class)),
            [[32, 4, 4], [16, 2, 2]]
        );
        let mut parts = HashMap::new();
        for (entry, part) in collection.entries.iter().zip(&split.parts) {
            assert_eq!(*parts.entry(entry.specimen).or_insert(part), part);
        }
    }
    assert_eq!(
        split(&collection, "8:1:1", 1),
        split(&collection, "8:1:1", 1)
    );
    assert_ne!(
        split(&collection, "8:1:1", 1),
        split(&collection, "8:1:1", 2)
    );
    assert_eq!(sizes(&split(&collection, "8:2", 0)), [48, 0, 12]);
    assert_eq!(sizes(&split(&collection, "1:0:0", 0)), [60, 0, 0]);
}

#[test]
fn tiny_classes_are_trained_on_first_and_tested_next() {
    let collection = Shelf::with(&["a/1.jpg", "b/{1,2}.jpg", "c/{1..4}.jpg"]).read();
    for seed in 0..10 {
        let split = split(&collection, "8:1:1", seed);
        assert_eq!(
            [0, 1, 2].map(|class| class_sizes(&collection, &split, class)),
            [[1, 0, 0], [1, 0, 1], [2, 1, 1]]
        );
        assert_says(&split.notes.join(" "), &["untested: a."]);
        let greedy = self::split(&collection, "1:50:50", seed);
        assert!((0..3).all(|class| class_sizes(&collection, &greedy, class)[0] > 0));
    }
}

#[test]
fn a_specimen_with_two_labels_stays_in_one_part() {
    let collection = Shelf::with(&[
        "a/TS{1..5}_{1,2}.jpg",
        "b/TS{5..9}_{3,4}.jpg",
        "c/TS5_5.jpg",
    ])
    .read();
    let shared = entry(&collection, "TS5_1.jpg").specimen;
    for seed in 0..20 {
        let split = split(&collection, "1:1:1", seed);
        let parts = collection
            .entries
            .iter()
            .zip(&split.parts)
            .filter(|(entry, _)| entry.specimen == shared);
        assert_eq!(
            parts.map(|(_, part)| *part).collect::<Vec<_>>(),
            [Part::Train; 5]
        );
    }
}

#[test]
fn the_users_split_is_kept_less_its_leaks() {
    let shelf = Shelf::with(&["train/a/TS{1..10}_{1,2}.jpg", "test/a/TS{10..12}_{3,4}.jpg"]);
    shelf.write(
        "test/a/renamed.jpg",
        std::fs::read(shelf.path("train/a/TS1_1.jpg")).unwrap(),
    );
    let collection = shelf.read();
    let kept = split(&collection, "8:1:1", 0);
    assert_eq!((sizes(&kept), kept.leaked.len()), ([18, 2, 4], 3));
    assert_says(
        &kept.notes.join(" "),
        &[
            "validation part was drawn from train",
            "3 leaked photos (of 7)",
        ],
    );
    assert_eq!(sizes(&split(&collection, "1:0:0", 0)), [27, 0, 0]);
}

#[test]
fn ratios_are_read_strictly_and_written_back() {
    assert_eq!(
        "0.7 : 0.15 : 0.15".parse::<Ratios>().unwrap().to_string(),
        "0.7:0.15:0.15"
    );
    for wrong in ["", "8", "0:1:1", "8:-1:1", "8:1:1:1", "8:NaN:1", "inf:1:1"] {
        assert!(wrong.parse::<Ratios>().is_err(), "{wrong}");
    }
}
