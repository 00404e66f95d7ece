use image::imageops::{self, FilterType};
use image::{Rgb, RgbImage};
use lithoscope_photos::{Fingerprint, synthetic};

use crate::support::{Shelf, entry, rock};

fn section(index: usize) -> RgbImage {
    synthetic::frames()[index].draw(0).pixels
}

fn save_versions(shelf: &Shelf, original: &RgbImage) {
    shelf.save("a/re-encoded.jpg", original);
    shelf.save(
        "a/halved.jpg",
        &imageops::resize(original, 192, 144, FilterType::Triangle),
    );
    shelf.save(
        "a/enlarged.bmp",
        &imageops::resize(original, 700, 525, FilterType::Triangle),
    );
    shelf.save("a/mirrored.jpg", &imageops::flip_horizontal(original));
    shelf.save("a/turned.jpg", &imageops::rotate90(original));
    shelf.save(
        "b/transposed.jpg",
        &imageops::flip_vertical(&imageops::rotate270(original)),
    );
}

#[test]
fn every_kind_of_copy_is_one_specimen() {
    let shelf = Shelf::with(&[]);
    shelf.save("a/original.png", &section(1));
    shelf.save("a/other.png", &section(3));
    save_versions(&shelf, &section(1));
    let mut marked = section(1);
    imageops::replace(
        &mut marked,
        &RgbImage::from_pixel(90, 20, Rgb([255; 3])),
        240,
        190,
    );
    shelf.save("a/watermarked.jpg", &marked);
    let collection = shelf.read();
    assert_eq!(collection.specimens.len(), 2);
    let other = entry(&collection, "other.png").specimen;
    assert_eq!(
        collection
            .entries
            .iter()
            .filter(|entry| entry.specimen == other)
            .count(),
        1
    );
}

#[test]
fn stored_fingerprints_know_copies_and_no_other_photo() {
    let trained = Shelf::with(&[]);
    trained.save("a/original.png", &section(0));
    let stored = serde_json::to_string(&[&trained.read().entries[0].fingerprint]).unwrap();
    let stored: Vec<Fingerprint> = serde_json::from_str(&stored).unwrap();
    assert!(serde_json::from_str::<Fingerprint>("\"AAAA\"").is_err());

    let shelf = Shelf::with(&[]);
    save_versions(&shelf, &section(0));
    shelf.save("a/other.png", &section(2));
    let mut collection = shelf.read();
    // Each photo on its own, so that none is known through another.
    collection.specimens = vec![String::new(); collection.entries.len()];
    (0..)
        .zip(&mut collection.entries)
        .for_each(|(index, entry)| entry.specimen = index);
    for (entry, is_seen) in collection
        .entries
        .iter()
        .zip(collection.seen_specimens(&stored))
    {
        assert_eq!(
            is_seen,
            !entry.file.ends_with("other.png"),
            "{:?}",
            entry.file
        );
    }
}

#[test]
fn different_rocks_in_one_setting_are_not_copies() {
    let shelf = Shelf::with(&[]);
    let table = rock(99, (240, 180));
    for seed in 0..4 {
        let grains = rock(seed, (240, 180));
        let compose = |radius: u32, outside: &dyn Fn(u32, u32) -> Rgb<u8>| {
            RgbImage::from_fn(240, 180, |x, y| {
                match x.abs_diff(120).pow(2) + y.abs_diff(90).pow(2) < radius.pow(2) {
                    true => Rgb(grains[(x, y)].0.map(|level| 110 + level / 8)),
                    false => outside(x, y),
                }
            })
        };
        shelf.save(
            &format!("stop/{seed}.bmp"),
            &compose(88, &|_, _| Rgb([0; 3])),
        );
        shelf.save(
            &format!("white/{seed}.bmp"),
            &imageops::flip_vertical(&compose(40, &|_, _| Rgb([255; 3]))),
        );
        shelf.save(
            &format!("table/{seed}.bmp"),
            &compose(42, &|x, y| table[(x, y)]),
        );
        shelf.save(
            &format!("blank/{seed}.bmp"),
            &RgbImage::from_pixel(40, 30, Rgb([60 * seed as u8; 3])),
        );
    }
    assert_eq!(shelf.read().specimens.len(), 16);
}
