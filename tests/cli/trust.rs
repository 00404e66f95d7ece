//! What a fine-tuned model says beside its answer: how sure it is, and how familiar the photo.

use image::{Rgb, RgbImage};
use lithoscope_network::Weights;
use serde_json::{Value, json};

use crate::support::{BRIEFLY, CLASSES, Desk, assert_contains, trained};

fn card(model: &[u8]) -> Value {
    serde_json::from_str(&Weights::metadata(model).unwrap().unwrap()).unwrap()
}

#[test]
fn the_temperature_in_the_file_divides_the_logits() {
    let (desk, model) = (Desk::new(), trained().read("run/model.safetensors"));
    desk.draw("new.png", 1, 640);
    let (weights, mut card) = (Weights::from_safetensors(&model).unwrap(), card(&model));
    assert!(card["temperature"].is_f64());
    let [plain, halved] = [Value::Null, json!(2.0)].map(|temperature| {
        card["temperature"] = temperature;
        desk.write("model", weights.to_safetensors(&card.to_string()).unwrap());
        let line = desk.run("predict model new.png --json").json();
        let [first, second] = [0, 1].map(|rank| line["top"][rank]["probability"].as_f64().unwrap());
        (first / second).ln()
    });
    assert!(
        plain > 0.1 && (plain - 2.0 * halved).abs() < 1e-3,
        "{plain} {halved}"
    );
}

#[test]
fn folds_calibrate_a_model_and_nothing_held_out_does_not() {
    let desk = Desk::with_photos(3);
    desk.run(&format!("train photos -o folds {BRIEFLY} --folds 2"));
    desk.run(&format!("train photos -o plain {BRIEFLY} --split 2:1"));
    let cards = ["folds", "plain"].map(|run| card(&desk.read(&format!("{run}/model.safetensors"))));
    assert!(cards[0]["temperature"].is_f64() && cards[1]["temperature"].is_null());
    assert_contains(
        &desk.text("plain/report.html"),
        "No specimen was held out to calibrate it",
    );
}

#[test]
fn blank_frames_are_unfamiliar_and_new_specimens_mostly_are_not() {
    let desk = Desk::new();
    desk.draw_collection("new", 1000, 5);
    for level in [0, 255] {
        let blank = RgbImage::from_pixel(120, 90, Rgb([level; 3]));
        blank.save(desk.path(&format!("{level}.png"))).unwrap();
    }
    let lines = desk.run("predict MODEL new --json").json_lines();
    let flagged = lines
        .iter()
        .filter(|line| line["unfamiliar"] == true)
        .count();
    assert!(flagged <= 4, "{flagged} of 30");
    let outcome = desk.run("predict MODEL 0.png 255.png");
    assert_eq!(
        outcome.stdout.matches("(unfamiliar)").count(),
        2,
        "{}",
        outcome.stdout
    );
    assert_contains(&outcome.stderr, "Unfamiliar: 2.");
}

#[test]
fn a_specimens_answer_is_the_mean_of_its_readable_frames() {
    let desk = Desk::new();
    for (name, class, seed) in [
        ("A7_PPL_1", 1, 1),
        ("A7_XPL_1", 1, 2),
        ("A7_XPL_2", 2, 3),
        ("B9_PPL_1", 2, 4),
    ] {
        desk.draw(&format!("new/{name}.png"), class, 2000 + seed);
    }
    desk.write("new/B9_XPL_1.png", "not a photo");
    let photos = desk.run("predict MODEL new --json").json_lines();
    let outcome = desk.run("predict MODEL new --by specimen --json -o answers.csv");
    let lines = outcome.json_lines();
    assert_eq!(
        [&lines[0]["specimen"], &lines[0]["label"]],
        ["A7", "Olivine"]
    );
    let olivine = |line: &Value| line["probabilities"]["Olivine"].as_f64().unwrap();
    assert!((3.0 * olivine(&lines[0]) - photos[..3].iter().map(olivine).sum::<f64>()).abs() < 1e-5);
    assert_eq!(lines[1]["file"], "new/B9_XPL_1.png");
    assert_eq!(lines[2]["files"], json!(["new/B9_PPL_1.png"]));
    assert_contains(
        &outcome.stderr,
        "Identified 2 specimens from 4 photos; 1 file",
    );
    let row = &desk.table("answers.csv")[0];
    assert_eq!(
        [&row["specimen"], &row["photos"], &row["second"]],
        ["A7", "3", CLASSES[2].0]
    );

    let by_light = desk.run("predict MODEL new --by specimen --specimen ([PX]PL) --json");
    assert_eq!(
        by_light.json_lines()[0]["files"],
        json!(["new/A7_PPL_1.png", "new/B9_PPL_1.png"])
    );
    desk.is_misuse("predict MODEL new --specimen none", "needs --by specimen");
}
