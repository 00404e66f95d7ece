//! `map`.

use image::imageops::{FilterType, resize};

use crate::support::{CLASSES, Desk, assert_contains};

const ROWS: [&str; 3] = ["0011_", "0011_", "2222_"];

#[test]
fn a_mosaic_is_mapped_as_its_photos_are_answered_and_glass_is_no_rock() {
    let desk = Desk::new();
    desk.save("scan.png", &desk.mosaic(&ROWS, 1));
    let result = desk
        .run("map MODEL scan.png -o map --steps 1 --json")
        .json();
    assert!((result["glass"].as_f64().unwrap() - 0.2).abs() < 1e-9);

    let cells = desk.table("map/cells.csv");
    let mut rock = [0.0; 3];
    for (cell, truth) in cells.iter().zip(ROWS.concat().chars()) {
        match truth.to_digit(3) {
            None => assert_eq!(cell["class"], "(glass)"),
            Some(_) if cell["class"] == "(unfamiliar)" => {}
            Some(class) => {
                assert_eq!(
                    cell["class"].trim_start_matches('\''),
                    CLASSES[class as usize].0
                );
                rock[class as usize] += 1.0;
            }
        }
    }
    let total: f64 = rock.iter().sum();
    assert!(total >= 9.0);
    for ((name, _), count) in CLASSES.iter().zip(rock) {
        assert!((result["fractions"][name].as_f64().unwrap() - count / total).abs() < 1e-9);
    }

    let regions = desk.json("map/regions.geojson");
    let mut features = regions["features"].as_array().unwrap().iter();
    let glass = features.find(|it| it["properties"]["classification"]["name"] == "(glass)");
    let corners = serde_json::json!([[[600, 0], [600, 270], [480, 270], [480, 0], [600, 0]]]);
    assert_eq!(glass.unwrap()["geometry"]["coordinates"], corners);
    assert_contains(&desk.text("map/map.html"), "=jasper &#38; co");
}

#[test]
fn a_known_difference_of_scale_is_corrected_or_refused() {
    let desk = Desk::new();
    desk.save(
        "scan.png",
        &resize(&desk.mosaic(&ROWS, 1), 1200, 540, FilterType::Nearest),
    );
    let map = "map MODEL scan.png -o map --photo-microns 2 --json --microns";
    let result = desk.run(&format!("{map} 1")).json();
    assert_eq!(result["window"], serde_json::json!([240, 180]));
    assert_eq!(result["windows"], 9 * 5);
    desk.fails(&format!("{map} 20"), "too little of the detail");
    desk.fails(&format!("{map} 0.1"), "smaller than one window");
    desk.is_misuse(&format!("{map} 0"), "above 0");
    desk.fails("map MODEL scan.png -o .", "holds other files");
}
