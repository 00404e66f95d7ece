use std::collections::HashSet;

use image::{Rgb, RgbImage, imageops};
use lithoscope_photos::{Augmentation, Photo, Region, Tiling, ViewSettings, synthetic};

use crate::support::{mean_difference, photo, rock};

const NONE: Augmentation = Augmentation {
    min_area: 1.0,
    flip: false,
    rotate: false,
};
const ALL: Augmentation = Augmentation {
    min_area: 0.2,
    flip: true,
    rotate: true,
};

fn draw(augmentation: Augmentation, photo: &Photo, size: u32, seed: u64) -> RgbImage {
    let mut view = RgbImage::new(size, size);
    augmentation.draw(photo, Region::WHOLE, size, seed, &mut view);
    view
}

/// Red says how far right a pixel is, and green how far down.
fn map(width: u32, height: u32) -> Photo {
    photo(&RgbImage::from_fn(width, height, |x, y| {
        Rgb([(x * 256 / width) as u8, (y * 256 / height) as u8, 200])
    }))
}

#[test]
fn each_view_shows_its_region() {
    let picture = rock(0, (200, 120));
    let views = ViewSettings {
        size: 40,
        tiles: Tiling::Quarters,
    }
    .cut(&photo(&picture));
    assert_eq!(views.len(), 5);
    for view in views {
        let Region {
            x,
            y,
            width,
            height,
        } = view.region;
        let [x, y, width, height] =
            [x * 200.0, y * 120.0, width * 200.0, height * 120.0].map(|pixels| pixels as u32);
        let part = imageops::crop_imm(&picture, x, y, width, height).to_image();
        let expected = imageops::resize(&part, 40, 40, imageops::FilterType::Triangle);
        assert!(
            mean_difference(&view.pixels, &expected) < 0.6,
            "{:?}",
            view.region
        );
    }
}

#[test]
fn tilings_are_written_as_users_type_them() {
    for (tiling, json) in [
        (Tiling::Whole, "0"),
        (Tiling::Quarters, "\"quarters\""),
        (Tiling::Adaptive(12), "12"),
    ] {
        assert_eq!(serde_json::to_string(&tiling).unwrap(), json);
        assert_eq!(serde_json::from_str::<Tiling>(json).unwrap(), tiling);
        assert_eq!(tiling.to_string().parse(), Ok(tiling));
    }
    assert!(serde_json::from_str::<Tiling>("13").is_err());
}

#[test]
fn without_augmentation_training_sees_the_answering_view() {
    let photo = photo(&rock(0, (200, 120)));
    let answering = ViewSettings {
        size: 40,
        tiles: Tiling::Whole,
    }
    .cut(&photo);
    assert_eq!(draw(NONE, &photo, 40, 7).into_raw(), answering[0].pixels);
    let flips: HashSet<_> = (0..40)
        .map(|seed| draw(Augmentation { flip: true, ..NONE }, &photo, 40, seed).into_raw())
        .collect();
    assert_eq!(flips.len(), 4);
    assert_eq!(draw(ALL, &photo, 40, 7), draw(ALL, &photo, 40, 7));
}

#[test]
fn crops_keep_to_their_areas_and_aspects() {
    let photo = map(256, 192);
    let crops = (0..300).map(|seed| {
        let view = draw(
            Augmentation {
                min_area: 0.2,
                ..NONE
            },
            &photo,
            64,
            seed,
        );
        let span =
            |channel: usize| f32::from(view[(63, 63)][channel] - view[(0, 0)][channel]) / 252.0;
        assert!((0.73..1.37).contains(&(span(0) * 256.0 / (span(1) * 192.0))));
        span(0) * span(1)
    });
    let mut areas: Vec<f32> = crops.collect();
    areas.sort_by(f32::total_cmp);
    assert!(
        (0.19..0.23).contains(&areas[0]) && (0.88..1.01).contains(&areas[299]),
        "{areas:?}"
    );
}

#[test]
fn rotation_reaches_every_angle_and_leaves_no_black_corner() {
    let photo = map(128, 128);
    let mut sectors = HashSet::new();
    for seed in 0..100 {
        let view = draw(
            Augmentation {
                rotate: true,
                ..NONE
            },
            &photo,
            64,
            seed,
        );
        let [right, down] =
            [0, 1].map(|c| f32::from(view[(52, 32)][c]) - f32::from(view[(12, 32)][c]));
        assert!(
            (right.hypot(down) - 160.0).abs() < 3.0,
            "a turn keeps lengths"
        );
        sectors.insert((down.atan2(right).to_degrees() / 30.0).floor() as i32);
    }
    assert!(sectors.len() >= 12);
    for (seed, size) in (0..200).zip(
        [(128, 128), (1, 1), (3, 500), (900, 40)]
            .into_iter()
            .cycle(),
    ) {
        assert!(
            draw(ALL, &map(size.0, size.1), 32, seed)
                .pixels()
                .all(|pixel| pixel[2] == 200)
        );
    }
}

#[test]
fn turned_views_are_as_sharp_as_plain_ones() {
    let photo = photo(&rock(0, (400, 400)));
    let sharpness = |view: RgbImage| {
        let step = |x, y| (f64::from(view[(x, y)][1]) - f64::from(view[(x + 1, y)][1])).powi(2);
        (0..60 * 60)
            .map(|at| step(30 + at % 60, 30 + at / 60))
            .sum::<f64>()
            .sqrt()
    };
    let turned = (0..8).map(|seed| {
        sharpness(draw(
            Augmentation {
                rotate: true,
                ..NONE
            },
            &photo,
            120,
            seed,
        ))
    });
    let ratio = turned.sum::<f64>() / 8.0 / sharpness(draw(NONE, &photo, 120, 0));
    assert!((0.85..1.1).contains(&ratio), "{ratio}");
}

#[test]
fn a_drawing_is_seeded_and_its_mask_covers_the_telltale_grains() {
    let frame = synthetic::frames()
        .into_iter()
        .find(|frame| synthetic::CLASSES[frame.class()].contains("glauconite"))
        .unwrap();
    let drawing = frame.draw(3);
    assert!(drawing.pixels == frame.draw(3).pixels && drawing.pixels != frame.draw(4).pixels);
    let is_green = |pixel: &Rgb<u8>| i32::from(pixel[1]) > i32::from(pixel[0]) + 15;
    let agree = drawing
        .pixels
        .pixels()
        .zip(drawing.telltale.iter())
        .filter(|(pixel, mask)| is_green(pixel) == (**mask > 0));
    assert!(agree.count() as f32 > 0.98 * drawing.telltale.len() as f32);
    assert!(
        drawing.telltale.iter().filter(|mask| **mask > 0).count() > drawing.telltale.len() / 20
    );
}
