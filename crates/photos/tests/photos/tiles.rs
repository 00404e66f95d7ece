use image::{Rgb, RgbImage, imageops};
use lithoscope_photos::{Flaw, Region, Tile, Tiling, ViewSettings};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use crate::support::{photo, rock};

const SIZE: (u32, u32) = (640, 480);

fn tiles(picture: &RgbImage, most: u8) -> Vec<Tile> {
    ViewSettings {
        size: 224,
        tiles: Tiling::Adaptive(most),
    }
    .tiles(&photo(picture))
}

fn kept(tiles: &[Tile]) -> Vec<Region> {
    tiles
        .iter()
        .filter(|tile| tile.kept)
        .map(|tile| tile.region)
        .collect()
}

/// An even tone with a sensor's noise.
fn even(colour: [u8; 3]) -> RgbImage {
    let mut random = Pcg64Mcg::seed_from_u64(0);
    RgbImage::from_fn(SIZE.0, SIZE.1, |_, _| {
        let noise = random.random_range(-2..=2);
        Rgb(colour.map(|level| level.saturating_add_signed(noise)))
    })
}

/// `inside` where `is_inside` holds of a point's fractions, and `outside` elsewhere.
fn compose(
    inside: &RgbImage,
    outside: &RgbImage,
    is_inside: impl Fn(f32, f32) -> bool,
) -> RgbImage {
    RgbImage::from_fn(SIZE.0, SIZE.1, |x, y| {
        match is_inside(x as f32 / SIZE.0 as f32, y as f32 / SIZE.1 as f32) {
            true => inside[(x, y)],
            false => outside[(x, y)],
        }
    })
}

fn share(region: &Region, holds: impl Fn(f32, f32) -> bool) -> f32 {
    let point = |cell: u16| (f32::from(cell % 20) / 19.0, f32::from(cell / 20) / 19.0);
    (0..400)
        .map(point)
        .filter(|(x, y)| holds(region.x + x * region.width, region.y + y * region.height))
        .count() as f32
        / 400.0
}

#[track_caller]
fn assert_tiles_keep_to(picture: &RgbImage, is_rock: impl Fn(f32, f32) -> bool + Copy, flaw: Flaw) {
    let tiles = tiles(picture, 12);
    assert!((3..=12).contains(&kept(&tiles).len()), "{tiles:?}");
    assert!(
        kept(&tiles)
            .iter()
            .all(|region| share(region, is_rock) >= 0.5),
        "{tiles:?}"
    );
    assert!(
        tiles
            .iter()
            .any(|tile| !tile.kept && tile.flaw == Some(flaw)),
        "{tiles:?}"
    );
}

#[test]
fn a_textured_photo_gives_as_many_square_tiles_as_asked() {
    for most in [1, 3, 6] {
        let regions = kept(&tiles(&rock(0, SIZE), most));
        assert_eq!(regions.len(), usize::from(most));
        assert!(
            regions
                .iter()
                .all(|region| (region.width * 640.0 - 240.0).abs() < 4.0 && region.height == 0.5)
        );
    }
}

#[test]
fn sky_table_and_field_stop_are_rejected() {
    let grains = rock(0, SIZE);
    let below_sky = |_, y| y > 0.55;
    assert_tiles_keep_to(
        &compose(&grains, &even([130, 175, 235]), below_sky),
        below_sky,
        Flaw::Background,
    );
    let beside_table = |x, _| x < 0.45;
    let table = compose(&even([170; 3]), &even([176; 3]), |x, _| {
        ((x * 640.0) as u32).is_multiple_of(7)
    });
    assert_tiles_keep_to(
        &compose(&grains, &table, beside_table),
        beside_table,
        Flaw::Background,
    );
    let in_circle = |x: f32, y: f32| ((x - 0.5) * 4.0 / 3.0).hypot(y - 0.5) < 0.33;
    for surround in [[0, 0, 0], [250, 250, 250], [20, 50, 120]] {
        assert_tiles_keep_to(
            &compose(&grains, &even(surround), in_circle),
            in_circle,
            Flaw::Background,
        );
    }
    let above_scale_bar = |_, y| y < 0.7;
    let band = RgbImage::from_fn(SIZE.0, SIZE.1, |x, y| {
        Rgb([if x > 480 && x < 600 && y / 8 == 52 {
            255
        } else {
            0
        }; 3])
    });
    assert_tiles_keep_to(
        &compose(&grains, &band, above_scale_bar),
        above_scale_bar,
        Flaw::Background,
    );
}

#[test]
fn the_blurred_half_is_rejected() {
    let coarse = imageops::resize(
        &rock(0, (160, 120)),
        SIZE.0,
        SIZE.1,
        imageops::FilterType::Nearest,
    );
    let in_focus = |x, _| x < 0.5;
    assert_tiles_keep_to(
        &compose(&coarse, &imageops::blur(&coarse, 4.0), in_focus),
        in_focus,
        Flaw::Blurred,
    );
}

#[test]
fn dark_even_rock_is_not_background() {
    let coal = even([18, 18, 20]);
    let at_extinction = compose(&coal, &rock(0, SIZE), |x, y| x < 0.6 && y < 0.7);
    for picture in [&coal, &at_extinction] {
        let tiles = tiles(picture, 12);
        assert!(
            tiles.len() >= 3 && tiles.iter().all(|tile| tile.flaw.is_none()),
            "{tiles:?}"
        );
    }
    let lump = |x: f32, y: f32| (x - 0.5).hypot(y - 0.5) < 0.33;
    assert_tiles_keep_to(
        &compose(&coal, &even([245; 3]), lump),
        lump,
        Flaw::Background,
    );
}

#[test]
fn no_photo_is_dropped() {
    let soft = imageops::blur(
        &imageops::resize(&rock(0, (80, 60)), 320, 240, imageops::FilterType::Nearest),
        5.0,
    );
    let all = tiles(&soft, 12);
    assert!(
        all.iter()
            .filter(|tile| tile.kept && tile.flaw == Some(Flaw::Blurred))
            .count()
            >= 3,
        "{all:?}"
    );
    for size in [(1, 1), (2, 300), (3000, 9), (20, 20)] {
        let views = ViewSettings {
            size: 16,
            tiles: Tiling::Adaptive(12),
        }
        .cut(&photo(&rock(0, size)));
        assert!((1..=12).contains(&views.len()), "{size:?}");
    }
}
