use std::fs;

use crate::support::{Desk, assert_contains, trained};

#[test]
fn on_the_training_collection_it_scores_the_test_part_alone() {
    let desk = trained();
    let outcome = desk.run("evaluate run photos --json");
    assert_contains(&outcome.stderr, "Left out 48 photos of 24 specimens");
    for level in ["photos", "specimens"] {
        assert_eq!(outcome.json()[level], desk.json("run/metrics.json")[level]);
    }
}

#[test]
fn one_renamed_training_photo_rules_out_its_whole_specimen() {
    let desk = Desk::new();
    desk.draw_collection("new", 300, 3);
    let split = trained().table("run/split.csv");
    let met = split
        .iter()
        .find(|row| row["part"] == "train" && row["label"] == "Olivine")
        .unwrap();
    desk.write(
        "new/Olivine/sample_301_PP_3.png",
        trained().read(&met["file"]),
    );
    let scores = desk.run("evaluate MODEL new --json -o out").json();
    let left_out = &scores["left_out"];
    assert_eq!(
        [
            &scores["photos"]["count"],
            &left_out["seen_photos"],
            &left_out["seen_specimens"]
        ],
        [16, 3, 1]
    );
    assert_eq!(desk.json("out/metrics.json")["photos"], scores["photos"]);
    assert_contains(
        &desk.text("out/report.html"),
        "Left out 3 photos of 1 specimen",
    );
}

#[test]
fn other_frames_of_a_training_specimen_are_known_by_its_name() {
    let desk = Desk::new();
    desk.draw_collection("new", 300, 1);
    let split = trained().table("run/split.csv");
    let met = split
        .iter()
        .filter(|row| row["part"] == "train" && row["label"] == "Olivine");
    let met: Vec<_> = met.map(|row| &row["specimen"]).step_by(2).collect();
    desk.draw(&format!("new/Olivine/{}_garnet.png", met[0]), 1, 700);
    // Another picture under the very name of a training photo: the numbering has started afresh.
    desk.draw(&format!("new/Olivine/{}_PP_1.png", met[1]), 1, 701);
    desk.draw(&format!("new/蓝晶石/{}_XPL.png", met[2]), 2, 702);
    for (flags, expected) in [("", [8, 1]), (" --specimen none", [9, 0])] {
        let scores = desk
            .run(&format!("evaluate MODEL new --json{flags}"))
            .json();
        assert_eq!(
            [
                &scores["photos"]["count"],
                &scores["left_out"]["seen_photos"]
            ],
            expected
        );
    }
}

#[test]
fn classes_are_matched_by_name_not_by_position() {
    let desk = Desk::new();
    desk.draw_collection("new", 600, 3);
    fs::rename(desk.path("new/Olivine"), desk.path("new/OLIVINE")).unwrap();
    fs::rename(desk.path("new/=jasper & co"), desk.path("new/Rhyolite")).unwrap();
    let outcome = desk.run("evaluate MODEL new --json");
    assert_contains(
        &outcome.stderr,
        "6 photos whose label is not a class of the model: Rhyolite",
    );
    let photos = &outcome.json()["photos"];
    let counts =
        ["=jasper & co", "Olivine", "蓝晶石"].map(|class| &photos["classes"][class]["count"]);
    assert_eq!(counts, [0, 6, 6]);
    assert!(photos["accuracy"].as_f64().unwrap() > 0.8, "{photos}");
    desk.fails("evaluate MODEL new/Rhyolite", "no photo is left to score");
}

#[test]
fn accuracy_is_given_by_light_and_magnification() {
    let desk = Desk::new();
    for specimen in 100..104 {
        // Cross-polarised frames show another class's grain, so they are answered wrongly.
        desk.draw(
            &format!("new/Olivine/sample_{specimen}_10X_PPL.png"),
            1,
            900 + specimen,
        );
        desk.draw(
            &format!("new/Olivine/sample_{specimen}_4X_XPL.png"),
            2,
            950 + specimen,
        );
    }
    let scores = desk.run("evaluate MODEL new --json -o out").json();
    let accuracy = |condition: &str, value: &str| scores[condition][value]["accuracy"].as_f64();
    assert!(
        accuracy("by_light", "plane-polarised") > Some(0.7),
        "{scores}"
    );
    assert!(accuracy("by_magnification", "10×") > Some(0.7), "{scores}");
    assert_eq!(
        [
            accuracy("by_light", "cross-polarised"),
            accuracy("by_magnification", "4×")
        ],
        [Some(0.0); 2]
    );
    assert_contains(
        &desk.text("out/report.html"),
        "<th>cross-polarised</th><td>4</td><td>0%</td>",
    );
}

#[test]
fn it_writes_over_nothing_but_an_earlier_evaluation() {
    let desk = Desk::new();
    desk.draw_collection("new", 800, 1);
    desk.write("mine/predictions.csv", "file,label");
    desk.fails("evaluate MODEL new -o mine", "choose another folder");
    desk.write("mine/metrics.json", r#"{"loss": 1}"#);
    desk.fails("evaluate MODEL new -o mine", "choose another folder");
    for _ in 0..2 {
        desk.run("evaluate MODEL new -o out");
    }
    trained().fails("evaluate run photos -o run", "choose another folder");
}
