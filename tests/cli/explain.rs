use crate::support::{Desk, PHOTO_SIZE, assert_contains};

/// The brightest pixel of a `.npy` heatmap.
fn peak(npy: &[u8]) -> (u32, u32) {
    let values = npy[128..]
        .as_chunks()
        .0
        .iter()
        .copied()
        .map(f32::from_le_bytes);
    assert_eq!(values.len() as u32, PHOTO_SIZE.0 * PHOTO_SIZE.1);
    let (_, pixel) = values.zip(0..).max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
    (pixel % PHOTO_SIZE.0, pixel / PHOTO_SIZE.0)
}

#[test]
fn heatmaps_point_at_the_grain_that_gives_the_class_away() {
    let desk = Desk::new();
    let grains: Vec<_> = (0..24)
        .map(|photo| {
            desk.draw(
                &format!("new/{photo:02}.png"),
                photo % 3,
                700 + photo as u64,
            )
        })
        .collect();
    let result = desk.run("explain MODEL new -o why --raw --json").json();
    let on_grain = result["photos"]
        .as_array()
        .unwrap()
        .iter()
        .zip(grains)
        .filter(|(photo, grain)| {
            let (x, y) = peak(&desk.read(photo["heatmaps"][0]["raw"].as_str().unwrap()));
            x.abs_diff(grain.0).pow(2) + y.abs_diff(grain.1).pow(2) < 26 * 26
        });
    // By chance, one in five.
    let on_grain = on_grain.count();
    assert!(on_grain >= 14, "{on_grain} of 24");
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
