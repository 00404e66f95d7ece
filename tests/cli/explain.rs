use serde_json::Value;

use crate::support::{Desk, PHOTO_SIZE, assert_contains, in_grain};

/// The share of a `.npy` heatmap's heat that lies on the grain around `centre`.
fn share_on_grain(npy: &[u8], centre: (u32, u32)) -> f32 {
    let values = npy[128..]
        .as_chunks()
        .0
        .iter()
        .copied()
        .map(f32::from_le_bytes);
    assert_eq!(values.len() as u32, PHOTO_SIZE.0 * PHOTO_SIZE.1);
    let on_grain =
        |(_, pixel): &(f32, u32)| in_grain((pixel % PHOTO_SIZE.0, pixel / PHOTO_SIZE.0), centre);
    let heat: f32 = values
        .clone()
        .zip(0..)
        .filter(on_grain)
        .map(|(heat, _)| heat)
        .sum();
    heat / values.sum::<f32>().max(1.0)
}

#[test]
fn heatmaps_point_at_the_grain_that_gives_the_class_away() {
    let desk = Desk::new();
    let draw = |photo: usize| {
        desk.draw(
            &format!("new/{photo:02}.png"),
            photo % 3,
            700 + photo as u64,
        )
    };
    let grains: Vec<_> = (0..24).map(draw).collect();
    let result = desk.run("explain MODEL new -o why --raw --json").json();
    let share = |(photo, &grain): (&Value, _)| {
        share_on_grain(
            &desk.read(photo["heatmaps"][0]["raw"].as_str().unwrap()),
            grain,
        )
    };
    let photos = result["photos"].as_array().unwrap().iter();
    let mean = photos.zip(&grains).map(share).sum::<f32>() / 24.0;
    assert!(mean > 0.22, "{mean}, where chance gives 0.14");
}

#[test]
fn every_photo_and_class_gets_its_own_overlay_and_none_is_later_taken_for_a_photo() {
    let desk = Desk::new();
    desk.draw("new/a/rock #1.png", 0, 1);
    desk.draw("new/b/rock #1.png", 1, 2);
    desk.write("new/b/empty.jpg", "");
    let result = desk
        .run("explain MODEL new -o new --class all --json")
        .json();
    let heatmaps = result["photos"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|photo| photo["heatmaps"].as_array().unwrap());
    let overlays: std::collections::HashSet<_> = heatmaps
        .map(|heatmap| heatmap["overlay"].as_str().unwrap())
        .collect();
    assert_eq!(overlays.len(), 6);
    for overlay in overlays {
        assert_eq!(
            image::image_dimensions(desk.path(overlay)).unwrap(),
            PHOTO_SIZE
        );
    }
    let page = desk.text("new/explanations.html");
    assert_contains(&page, "src=\"heatmaps/rock_%231.grad-cam.Olivine.png\"");
    assert_contains(&page, "empty.jpg: the file is empty");
    assert_eq!(desk.run("predict MODEL new --json").json_lines().len(), 3);
}

#[test]
fn a_wrong_name_lists_the_right_ones() {
    let desk = Desk::new();
    desk.draw("rock.png", 0, 1);
    let explain = "explain MODEL rock.png -o why";
    desk.is_misuse(&format!("{explain} --class granite"), "Olivine");
    desk.is_misuse(&format!("{explain} --layer blocks.9"), "blocks.6");
    desk.is_misuse(&format!("{explain} --layer logits"), "cannot show where");
    desk.is_misuse(&format!("{explain} --method lime"), "grad-cam");
    let result = desk
        .run(&format!(
            "{explain} --class OLIVINE --layer blocks.5.2.conv_dw --json"
        ))
        .json();
    assert_eq!(result["photos"][0]["heatmaps"][0]["class"], "Olivine");
}
