use std::ops::ControlFlow;

use lithoscope_photos::{
    Collection, CollectionSettings, Error, Light, OUTPUT_MARK, Part, PhotoCache, find_photos,
};

use crate::support::{Shelf, assert_says, class_of, entry, expand, file_names, level};

#[test]
fn litter_and_our_own_output_are_never_photos() {
    let shelf = Shelf::with(&[
        "granite/{a.JPG,no-extension,._a.JPG,Thumbs.db,.hidden.jpg,.ipynb_checkpoints/a.jpg}",
        "{__MACOSX/granite,.git,run/figures,why}/b.jpg",
    ]);
    for file in expand("{run,granite}/{model.safetensors,report.html}") {
        shelf.write(&file, "");
    }
    shelf.write(&format!("why/{OUTPUT_MARK}"), "");
    shelf.write(
        "granite/BM-notes.txt",
        "BM12 was collected in the second week of fieldwork",
    );
    shelf.write("notebooks/train.ipynb", "{}");
    let found = find_photos(&[shelf.path(""), shelf.path("granite/a.JPG")]).unwrap();
    assert_eq!(
        found.files,
        [
            shelf.path("granite/a.JPG"),
            shelf.path("granite/no-extension")
        ]
    );
    assert_eq!(shelf.read().classes, ["granite"]);
}

#[cfg(unix)]
#[test]
fn links_are_followed_but_loops_are_not() {
    use std::os::unix::fs::symlink;
    let (shelf, elsewhere) = (Shelf::with(&["granite/a.jpg"]), Shelf::with(&["b.jpg"]));
    symlink(elsewhere.path(""), shelf.path("basalt")).unwrap();
    symlink(shelf.path(""), shelf.path("granite/loop")).unwrap();
    symlink(shelf.path("gone"), shelf.path("granite/broken.jpg")).unwrap();
    let collection = shelf.read();
    assert_eq!(
        (collection.entries.len(), class_of(&collection, "b.jpg")),
        (2, "basalt")
    );
    assert_eq!(
        file_names(collection.unreadable.iter().map(|error| &error.file)),
        ["broken.jpg"].into()
    );
}

#[test]
fn labels_that_differ_in_case_spaces_or_unicode_form_are_one_class() {
    let shelf = Shelf::with(&[
        "train/Gr\u{e8}s rouge/{1,2}.jpg",
        "test/gre\u{300}s  ROUGE/3.jpg",
        "train/糜棱岩/4.jpg",
    ]);
    assert_eq!(shelf.read().classes, ["Grès rouge", "糜棱岩"]);
}

#[test]
fn two_families_may_each_have_a_dolomite() {
    let shelf = Shelf::with(&[
        "{Mineral,Sedimentary}/Dolomite/{1,2}.jpg",
        "Sedimentary/Chert/3.jpg",
    ]);
    let collection = shelf.read();
    assert_eq!(
        collection.classes,
        ["Chert", "Dolomite (Mineral)", "Dolomite (Sedimentary)"]
    );
    assert_eq!(collection.family_count(), 2);
    for flag in ["1", "Family"] {
        assert_eq!(
            shelf.read_with(level(flag)).classes,
            ["Mineral", "Sedimentary"]
        );
    }
    assert_says(
        &shelf.refusal(level("3")),
        &["--level 3", "1 (such as Sedimentary)"],
    );

    let other = Shelf::with(&["sedimentary/{dolomite,CHERT,coal}/1.jpg"]).read();
    assert_eq!(
        other.match_classes(&collection.classes),
        [Some(0), None, Some(2)]
    );
}

#[test]
fn folders_below_the_level_are_specimens() {
    let shelf = Shelf::with(&["{granite,basalt}/outcrop{1..3}/{a,closer/b}.jpg"]);
    let collection = shelf.read_with(level("1"));
    assert_eq!(
        (collection.classes.len(), collection.specimens.len()),
        (2, 6)
    );
    assert_eq!(
        collection.specimens[entry(&collection, "granite/outcrop3/closer/b.jpg").specimen],
        "granite/outcrop3"
    );
}

#[test]
fn small_numbered_folders_within_classes_are_specimens_with_no_flag() {
    let sizes = |patterns: &[&str], settings| {
        let collection = Shelf::with(patterns).read_with(settings);
        (collection.classes.len(), collection.specimens.len())
    };
    for (patterns, expected) in [
        (
            &[
                "granite/KM{1..3}/IMG_{1,2}.jpg",
                "tuff/KM{3..5}/IMG_{1,2}.jpg",
            ][..],
            (2, 5),
        ),
        (&["{granite,tuff}/outcrop{1..3}/{a,closer/b}.jpg"], (2, 6)),
        (&["{granite,tuff}/{1..3}_{PPL,XPL}/1.jpg"], (2, 6)),
        (
            &[
                "{train,test}/igneous/{granite,tuff}/KM{1,2}/1.jpg",
                "train/other/coal/1.jpg",
            ],
            (3, 5),
        ),
        (&["{marine,fluvial}/Facies {1..3}/1.jpg"], (6, 6)),
        (
            &["{变质岩/变1糜棱岩,变质岩/变2板岩,沉积岩/沉1砾岩,沉积岩/沉2砂岩}/1.jpg"],
            (4, 4),
        ),
        (&["images/{0..4}/1.jpg"], (5, 5)),
    ] {
        assert_eq!(
            sizes(patterns, Default::default()),
            expected,
            "{patterns:?}"
        );
    }
    let layout = ["{igneous/granite,igneous/tuff,other/coal}/KM{1..3}/1.jpg"];
    assert_eq!(sizes(&layout, level("family")), (2, 9));
    assert_eq!(sizes(&layout, level("3")), (9, 9));
}

#[test]
fn large_class_folders_below_the_level_are_not_specimens() {
    let collection = Shelf::with(&["{igneous/basalt,igneous/tuff,other/coal}/{1..101}.jpg"])
        .read_with(level("1"));
    assert_eq!(collection.specimens.len(), 303);
    assert_says(
        &collection.notes.join(" "),
        &["too many photos to be one specimen"],
    );
}

#[test]
fn parts_are_known_in_any_spelling_and_at_any_depth() {
    for layout in [
        "{Training set,valid,seg_test}/{coal,tuff}/1.jpg",
        "{coal,tuff}/{TRAIN,Validation_data,testing}/1.jpg",
    ] {
        let collection = Shelf::with(&[layout]).read();
        assert_eq!(collection.classes, ["coal", "tuff"]);
        for part in [Part::Train, Part::Validation, Part::Test] {
            assert_eq!(
                collection
                    .entries
                    .iter()
                    .filter(|entry| entry.part == Some(part))
                    .count(),
                2
            );
        }
    }
}

#[test]
fn the_name_of_a_part_is_never_a_class() {
    let shelf = Shelf::with(&["{train,test}/{1,2}.jpg"]);
    for paths in [&[""][..], &["train", "test"], &["test/1.jpg"]] {
        let error = shelf
            .read_from(paths, CollectionSettings::default())
            .unwrap_err();
        assert_says(&error.to_string(), &["have no class", "--labels"]);
    }
}

#[test]
fn folders_and_files_may_be_named_in_any_mix() {
    let shelf = Shelf::with(&["{train,test}/{coal,tuff}/{1,2}.jpg"]);
    let read = |paths| {
        shelf
            .read_from(paths, CollectionSettings::default())
            .unwrap()
    };
    for paths in [
        &["train", "test"][..],
        &["train/coal", "train/tuff/1.jpg", "test"],
    ] {
        let collection = read(paths);
        assert_eq!(collection.classes, ["coal", "tuff"]);
        assert_eq!(entry(&collection, "test/coal/1.jpg").part, Some(Part::Test));
        assert_eq!(
            entry(&collection, "train/tuff/1.jpg").part,
            Some(Part::Train)
        );
    }
    assert!(
        read(&["test"])
            .entries
            .iter()
            .all(|entry| entry.part.is_none())
    );
}

#[test]
fn folders_of_light_are_not_classes() {
    let collection = Shelf::with(&["{coal,tuff}/{PPL,XPL}/{1..3}.jpg"]).read();
    assert_eq!(
        (collection.classes.len(), collection.specimens.len()),
        (2, 6)
    );
    assert_eq!(
        entry(&collection, "XPL/1.jpg").light,
        Some(Light::CrossPolarised)
    );
}

#[test]
fn loose_and_unreadable_files_are_reported_and_the_others_go_on() {
    let shelf = Shelf::with(&["cover.jpg", "{coal,tuff}/1.jpg"]);
    shelf.write("slate/empty.jpg", "");
    let collection = shelf.read();
    assert_eq!(collection.classes, ["coal", "tuff"]);
    assert_eq!(collection.unlabelled, [shelf.path("cover.jpg")]);
    assert_eq!(collection.unreadable[0].file, shelf.path("slate/empty.jpg"));
    let error = shelf
        .read_from(&["slate"], CollectionSettings::default())
        .unwrap_err();
    assert_says(&error.to_string(), &["empty.jpg", "is empty"]);
}

#[test]
fn reading_can_be_cancelled() {
    let shelf = Shelf::with(&["coal/{1..3}.jpg"]);
    let (settings, cache) = (CollectionSettings::default(), PhotoCache::new(24, 0));
    let outcome = Collection::read(&[shelf.path("")], &settings, &cache, &|_, _| {
        ControlFlow::Break(())
    });
    assert!(matches!(outcome, Err(Error::Cancelled)));
}
