use image::{Rgb, RgbImage, imageops};
use lithoscope_photos::{Finding, FindingKind, audit, synthetic};

use crate::support::{Shelf, assert_says, file_names, rock};

const SIZE: (u32, u32) = (160, 120);

/// Eight photos each of coal and tuff, which `change` may alter by class.
fn collection(change: impl Fn(bool, u64) -> (String, RgbImage)) -> Shelf {
    let shelf = Shelf::with(&[]);
    for seed in 0..16 {
        let (name, picture) = change(seed < 8, seed);
        shelf.save(
            &format!("{}/{name}", if seed < 8 { "coal" } else { "tuff" }),
            &picture,
        );
    }
    shelf
}

fn plain(_: bool, seed: u64) -> (String, RgbImage) {
    (format!("{seed}.bmp"), rock(seed, SIZE))
}

#[test]
fn a_sound_collection_has_no_findings() {
    assert_eq!(audit(&collection(plain).read()), []);
}

#[test]
fn each_fault_is_found_in_its_own_files() {
    let shelf = collection(plain);
    shelf.save("coal/again.png", &rock(1, SIZE));
    shelf.save("tuff/wrong.jpg", &imageops::rotate180(&rock(2, SIZE)));
    shelf.save("test/tuff/leaked.png", &rock(9, SIZE));
    shelf.save(
        "coal/soft.png",
        &imageops::blur(&synthetic::frames()[0].draw(0).pixels, 3.0),
    );
    shelf.save("coal/tiny.png", &rock(20, (60, 40)));
    shelf.save("marl/lonely.bmp", &rock(21, SIZE));
    shelf.write("coal/broken.jpg", "not a photo");
    let findings = audit(&shelf.read());
    let found: Vec<_> = findings
        .iter()
        .map(|Finding { kind, files, .. }| {
            (
                kind.to_string(),
                Vec::from_iter(file_names(files)).join(" "),
            )
        })
        .collect();
    let expected = [
        ("leak", "9.bmp leaked.png"),
        ("conflicting-labels", "2.bmp wrong.jpg"),
        ("unreadable", "broken.jpg"),
        ("rare-class", "lonely.bmp"),
        ("duplicate", "1.bmp again.png"),
        ("duplicate", "2.bmp wrong.jpg"),
        ("duplicate", "9.bmp leaked.png"),
        ("blurred", "soft.png"),
        ("too-small", "tiny.png"),
    ];
    assert_eq!(
        found,
        expected.map(|(kind, files)| (kind.to_owned(), files.to_owned()))
    );
}

#[test]
fn each_shortcut_is_found_alone() {
    let framed = |seed| {
        let mut picture = RgbImage::from_pixel(SIZE.0, SIZE.1, Rgb([255; 3]));
        imageops::replace(&mut picture, &rock(seed, (130, 90)), 15, 15);
        picture
    };
    let named = |seed, ending: &str| (format!("TS{seed}{ending}"), rock(seed, SIZE));
    let cases = [
        (
            "Image size",
            collection(|is_coal, seed| {
                (
                    plain(is_coal, seed).0,
                    rock(seed, if is_coal { (150, 120) } else { SIZE }),
                )
            }),
        ),
        (
            "File format",
            collection(|is_coal, seed| named(seed, if is_coal { ".png" } else { ".bmp" })),
        ),
        (
            "The border",
            collection(|is_coal, seed| {
                (
                    plain(is_coal, seed).0,
                    if is_coal {
                        framed(seed)
                    } else {
                        rock(seed, SIZE)
                    },
                )
            }),
        ),
        (
            "The light",
            collection(|is_coal, seed| named(seed, if is_coal { "_PPL.bmp" } else { "_XPL.bmp" })),
        ),
        (
            "Magnification",
            collection(|is_coal, seed| named(seed, if is_coal { "_4x.bmp" } else { "_10x.bmp" })),
        ),
    ];
    for (clue, shelf) in cases {
        let findings = audit(&shelf.read());
        assert_eq!(
            findings
                .iter()
                .map(|finding| finding.kind)
                .collect::<Vec<_>>(),
            [FindingKind::Shortcut],
            "{clue}"
        );
        assert_says(&findings[0].message, &[clue, "coal, tuff", "8 of the 8"]);
    }
}

#[test]
fn sizes_that_differ_from_photo_to_photo_are_no_shortcut() {
    let shelf =
        collection(|is_coal, seed| (plain(is_coal, seed).0, rock(seed, (140 + seed as u32, 120))));
    assert_eq!(audit(&shelf.read()), []);
}
