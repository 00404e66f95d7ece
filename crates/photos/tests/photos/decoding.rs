use std::fs;
use std::io::Cursor;
use std::path::Path;

use image::{DynamicImage, ImageBuffer, ImageFormat, Rgb, RgbImage, Rgba, RgbaImage};
use lithoscope_photos::{DecodeError, Format, Photo, PhotoCache};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use tiff::encoder::{TiffEncoder, colortype};
use tiff::tags::Tag;

use crate::support::{Shelf, assert_says, encode, mean_difference, rock};

/// The files that `formats/make.py` wrote, by the start of their names.
fn fixtures(prefix: &str) -> Vec<(String, Vec<u8>)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/photos/formats");
    let names = fs::read_dir(&folder)
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let names = names.filter(|name| name.starts_with(prefix) && name != "make.py");
    let files: Vec<_> = names
        .map(|name| (name.clone(), fs::read(folder.join(name)).unwrap()))
        .collect();
    assert!(!files.is_empty());
    files
}

fn reference() -> RgbImage {
    image::load_from_memory(&fixtures("reference")[0].1)
        .unwrap()
        .into_rgb8()
}

fn pixels(bytes: &[u8]) -> RgbImage {
    Photo::decode(bytes, u32::MAX).unwrap().pixels
}

fn png(picture: impl Into<DynamicImage>) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    picture
        .into()
        .write_to(&mut bytes, ImageFormat::Png)
        .unwrap();
    bytes.into_inner()
}

#[test]
fn one_picture_saved_in_any_way_gives_the_same_pixels() {
    let colour = reference();
    let grey = RgbImage::from_fn(40, 24, |x, y| {
        let [red, green, blue] = colour[(x, y)].0.map(f32::from);
        Rgb([(0.299 * red + 0.587 * green + 0.114 * blue).round() as u8; 3])
    });
    let mut faults = Vec::new();
    for (prefix, expected, tolerance) in [
        ("exact", &colour, 0.0),
        ("lossy", &colour, 3.0),
        ("grey", &grey, 1.0),
    ] {
        for (name, bytes) in fixtures(prefix) {
            match Photo::decode(&bytes, u32::MAX) {
                Ok(photo) if photo.full_size != (40, 24) => {
                    faults.push(format!("{name}: {:?}", photo.full_size))
                }
                Ok(photo) => {
                    let difference = mean_difference(&photo.pixels, expected);
                    faults.extend(
                        (difference > tolerance).then(|| format!("{name}: off by {difference}")),
                    );
                }
                Err(error) => faults.push(format!("{name}: {error}")),
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn the_profile_fixtures_are_far_off_without_their_profile() {
    let raw = image::load_from_memory(&fixtures("lossy-profile.png")[0].1)
        .unwrap()
        .into_rgb8();
    assert!(mean_difference(&raw, &reference()) > 5.0);
}

#[test]
fn a_reduced_decode_shows_the_same_picture() {
    for (name, bytes) in fixtures("lossy") {
        let small = Photo::decode(&bytes, 6).unwrap();
        let expected = image::imageops::thumbnail(&reference(), 10, 6);
        assert_eq!(
            (small.pixels.dimensions(), small.full_size),
            ((10, 6), (40, 24)),
            "{name}"
        );
        assert!(mean_difference(&small.pixels, &expected) < 5.0, "{name}");
    }
}

#[test]
fn transparency_shows_white_whatever_lies_beneath() {
    let picture = RgbaImage::from_fn(3, 1, |x, _| Rgba([0, 100, 200, [0, 128, 255][x as usize]]));
    assert_eq!(
        *pixels(&png(picture)),
        [255, 255, 255, 127, 177, 227, 0, 100, 200]
    );
}

#[test]
fn a_dark_frame_stays_dark_at_any_depth() {
    let dark = RgbImage::from_fn(40, 24, |x, y| Rgb([x as u8, y as u8, 5]));
    for bits in [10, 12, 14, 16] {
        let widen =
            |level: &u8| (f32::from(*level) * ((1 << bits) - 1) as f32 / 255.0).round() as u16;
        let wide =
            ImageBuffer::<Rgb<u16>, _>::from_raw(40, 24, dark.iter().map(widen).collect()).unwrap();
        assert_eq!(pixels(&png(wide)), dark, "{bits} bits");
    }
}

#[test]
fn depth_comes_from_the_tag_and_else_from_the_range() {
    let brightest = |levels: u16, tag: Option<u16>| {
        let mut bytes = Cursor::new(Vec::new());
        let mut file = TiffEncoder::new(&mut bytes).unwrap();
        let mut image = file
            .new_image::<colortype::Gray16>(levels.into(), 1)
            .unwrap();
        tag.inspect(|white| {
            image
                .encoder()
                .write_tag(Tag::MaxSampleValue, white)
                .unwrap()
        });
        image.write_data(&(0..levels).collect::<Vec<_>>()).unwrap();
        pixels(bytes.get_ref()).iter().copied().max().unwrap()
    };
    assert_eq!(brightest(3072, None), 191);
    assert_eq!(brightest(3072, Some(3071)), 191);
    assert_eq!(brightest(3072, Some(16383)), 48);
    assert_eq!(brightest(3072, Some(65535)), 12);
}

#[test]
fn frames_read_at_a_lower_depth_than_others_are_named() {
    let shelf = Shelf::with(&[]);
    let notes = |name: &str, levels: u32| {
        shelf.write(
            name,
            png(ImageBuffer::from_fn(levels, 1, |x, _| {
                image::Luma([x as u16])
            })),
        );
        shelf.read().notes.join(" ")
    };
    notes("a/bright.png", 4000);
    assert!(!notes("a/dim.png", 1500).contains("bits"));
    assert_says(&notes("a/extinct.png", 900), &["12 bits", "extinct.png"]);
}

#[test]
fn a_truncated_file_is_never_filled_in() {
    let large = rock(1, (200, 150));
    let drawn = [
        ImageFormat::Jpeg,
        ImageFormat::Png,
        ImageFormat::Gif,
        ImageFormat::Bmp,
        ImageFormat::WebP,
    ];
    let drawn = drawn.map(|format| (format!("{format:?}"), encode(&large, format)));
    for (name, bytes) in drawn.into_iter().chain(fixtures("lossy")) {
        for min_side in [6, u32::MAX] {
            let outcome =
                Photo::decode(&bytes[..bytes.len() * 9 / 10], min_side).map(|photo| photo.pixels);
            match outcome {
                Err(error) => assert!(error.to_string().contains("truncated"), "{name}: {error}"),
                Ok(pixels) => panic!("{name} gave {:?} pixels", pixels.dimensions()),
            }
        }
    }
}

#[test]
fn a_jpeg_may_lack_its_end_marker_but_no_pixel() {
    let mut files = fixtures("lossy");
    files.retain(|(_, bytes)| bytes.starts_with(&[0xff, 0xd8]));
    files.push((
        "drawn".into(),
        encode(&rock(1, (40, 24)), ImageFormat::Jpeg),
    ));
    for (name, bytes) in files {
        let whole = pixels(&bytes);
        for missing in 1..bytes.len().min(600) {
            match Photo::decode(&bytes[..bytes.len() - missing], u32::MAX) {
                Ok(photo) => assert!(photo.pixels == whole, "{name} less {missing} bytes"),
                Err(error) => assert!(missing > 2, "{name} less {missing} bytes: {error}"),
            }
        }
    }
}

#[test]
fn damage_anywhere_in_a_file_never_panics() {
    let mut random = Pcg64Mcg::seed_from_u64(0);
    let mut files = fixtures("");
    files.sort();
    let mut refused = 0;
    for (_, bytes) in &files {
        for _ in 0..40 {
            let mut damaged = bytes.clone();
            damaged[random.random_range(0..bytes.len().min(400))] = random.random();
            refused += usize::from(Photo::decode(&damaged, 12).is_err());
        }
    }
    assert!(refused > files.len());
}

#[test]
fn a_header_that_claims_too_many_pixels_is_refused() {
    let mut jpeg = encode(&rock(1, (16, 16)), ImageFormat::Jpeg);
    let frame = jpeg
        .windows(2)
        .position(|marker| marker == [0xff, 0xc0])
        .unwrap();
    jpeg[frame + 5..frame + 9].fill(0xea);
    let mut gif = encode(&rock(1, (16, 16)), ImageFormat::Gif);
    gif[6..10].fill(0xea);
    for bytes in [jpeg, gif] {
        let error = Photo::decode(&bytes, 224).unwrap_err();
        assert_says(&error.to_string(), &["60138 × 60138", "500 megapixels"]);
    }
}

#[test]
fn what_cannot_be_read_says_what_to_do() {
    let error = Photo::decode(&fixtures("packed")[0].1, 224).unwrap_err();
    assert!(matches!(error, DecodeError::Unsupported(_)), "{error}");
}

#[test]
fn content_decides_the_format_and_errors_name_the_file() {
    let shelf = Shelf::with(&["really-a-bitmap.jpg"]);
    assert_eq!(
        Photo::open(&shelf.path("really-a-bitmap.jpg"), 8)
            .unwrap()
            .format,
        Format::Bmp
    );
    for (name, contents, cause) in [
        ("empty.jpg", "", "is empty"),
        ("page.png", "<html>404</html>", "not an image"),
    ] {
        shelf.write(name, contents);
        assert_says(
            &Photo::open(&shelf.path(name), 8).unwrap_err().to_string(),
            &[name, cause],
        );
    }
}

#[test]
fn a_full_cache_gives_the_same_pixels_within_its_bound() {
    let shelf = Shelf::with(&["{1..3}.bmp"]);
    let bound = 2 * 16 * 12 * 3;
    let cache = PhotoCache::new(12, bound);
    for name in ["1.bmp", "2.bmp", "3.bmp", "1.bmp", "3.bmp"] {
        assert_eq!(
            cache.get(&shelf.path(name)).unwrap().pixels,
            Photo::open(&shelf.path(name), 12).unwrap().pixels
        );
    }
    assert_eq!(cache.bytes(), bound);
    fs::remove_dir_all(shelf.path("")).unwrap();
    assert!(cache.get(&shelf.path("2.bmp")).is_ok() && cache.get(&shelf.path("3.bmp")).is_err());
}
