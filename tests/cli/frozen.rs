//! The default recipe, on a DINOv2 with random weights and tiny views.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::sync::LazyLock;

use crate::support::{CLASSES, Desk, assert_contains};

const TINY: &str = "--arch dinov2-small --weights none --size 56 --tiles 0";

/// `photos/` of 30 specimens in two families, and `run/`.
fn fitted() -> &'static Desk {
    static DESK: LazyLock<Desk> = LazyLock::new(|| {
        let desk = Desk::with_photos(10);
        for ((class, _), family) in CLASSES.iter().zip(["oxide", "silicate", "silicate"]) {
            let folder = desk.path("photos").join(family);
            fs::create_dir_all(&folder).unwrap();
            fs::rename(desk.path("photos").join(class), folder.join(class)).unwrap();
        }
        desk.run(&format!("train photos -o run {TINY}"));
        desk
    });
    &DESK
}

#[test]
fn it_cross_validates_over_every_specimen_and_then_learns_from_them_all() {
    let desk = fitted();
    let mut folds = HashMap::new();
    for row in desk.table("run/split.csv") {
        let fold = folds.entry(row["specimen"].clone());
        assert_eq!(*fold.or_insert(row["fold"].clone()), row["fold"]);
    }
    assert_eq!(HashSet::<&String>::from_iter(folds.values()).len(), 5);
    let scores = desk.json("run/metrics.json");
    assert_eq!(scores["photos"]["count"], 60);
    assert!(
        scores["photos"]["accuracy"].as_f64() > Some(0.85),
        "{scores}"
    );
    assert_eq!(
        scores["levels"]["family"]["photos"]["classes"]["silicate"]["count"],
        40
    );

    let report = desk.text("run/report.html");
    for part in [
        "dealt into 5 folds",
        "By family",
        "How far to trust",
        "Why it was right",
    ] {
        assert_contains(&report, part);
    }
    assert!(!report.contains("epoch") && !desk.text("run/recipe.toml").contains("epochs"));
    desk.fails("evaluate run photos", "Left out 60 photos");
}

#[test]
fn its_one_file_names_class_and_family_and_explains_itself() {
    let desk = Desk::new();
    desk.write("alone.safetensors", fitted().read("run/model.safetensors"));
    desk.draw("new.png", 1, 700);
    let line = desk.run("predict alone.safetensors new.png --json").json();
    assert_eq!([&line["label"], &line["family"]], ["Olivine", "silicate"]);
    let probability = |class: usize| line["probabilities"][CLASSES[class].0].as_f64().unwrap();
    let family = line["family_confidence"].as_f64().unwrap();
    assert!((family - probability(1) - probability(2)).abs() < 1e-5);
    let explained = desk.run("explain alone.safetensors new.png -o why --json");
    assert_eq!(explained.json()["photos"][0]["label"], "Olivine");
}

#[test]
fn a_test_part_is_honoured_has_no_say_and_is_answered_as_the_saved_model_answers() {
    let desk = Desk::new();
    desk.draw_collection("photos/train", 0, 5);
    desk.draw_collection("photos/test", 90, 2);
    let scores = desk
        .run(&format!("train photos -o run {TINY} --json"))
        .json();
    assert_eq!(scores["photos"]["count"], 12);
    desk.run(&format!("train photos/train -o blind {TINY}"));
    assert!(desk.read("run/model.safetensors") == desk.read("blind/model.safetensors"));

    let lines = desk.run("predict run photos/test --json").json_lines();
    for (row, line) in desk.table("run/predictions.csv").iter().zip(&lines) {
        let gap = row["confidence"].parse::<f64>().unwrap() - line["confidence"].as_f64().unwrap();
        assert!(gap.abs() < 1e-3, "{row:?} {line}");
        assert_eq!(row["unfamiliar"], line["unfamiliar"].to_string());
    }
    let asked = desk.run(&format!(
        "train photos/train -o asked {TINY} --split 4:1 --json"
    ));
    assert_eq!(asked.json()["photos"]["count"], 6);
}

#[test]
fn labels_that_mean_nothing_score_as_chance_and_earn_no_confidence() {
    let desk = Desk::new();
    // Both frames of a specimen are alike, so a leak between folds would give them away.
    for specimen in 0..40 {
        for frame in 1..=2 {
            let name = format!(
                "photos/class{}/sample_{specimen}_PP_{frame}.png",
                specimen % 2
            );
            desk.draw(&name, 0, specimen);
        }
    }
    let scores = desk
        .run(&format!("train photos -o run {TINY} --json"))
        .json();
    assert!(
        scores["photos"]["accuracy"].as_f64() < Some(0.7),
        "{scores}"
    );
    assert!(
        scores["calibration"]["confidence"].as_f64() < Some(0.7),
        "{scores}"
    );
}

#[test]
fn features_are_known_by_content_and_swapped_labels_head_the_list() {
    let desk = Desk::with_photos(8);
    let train = |flags: &str| desk.run(&format!("train photos -o run --overwrite {flags}"));
    assert_contains(&train(TINY).stderr, "features of 48 photos.");
    let first = desk.read("run/model.safetensors");

    let entry = fs::read_dir(desk.path("cache")).unwrap().next().unwrap();
    fs::write(entry.unwrap().path(), "damaged").unwrap();
    assert_contains(
        &train(TINY).stderr,
        "features of 1 photo; the cache held those of 47.",
    );
    assert!(first == desk.read("run/model.safetensors"));

    let swapped = "photos/蓝晶石/sample_500_PP_1.png";
    fs::rename(
        desk.path("photos/Olivine/sample_1_PP_1.png"),
        desk.path(swapped),
    )
    .unwrap();
    desk.draw("photos/Olivine/sample_4_PP_1.png", 1, 999);
    assert_contains(
        &train(TINY).stderr,
        "features of 1 photo; the cache held those of 47.",
    );
    let suspect = &desk.table("run/mislabelled.csv")[0];
    assert_eq!(
        [&suspect["file"], &suspect["predicted"]],
        [swapped, "Olivine"]
    );
    assert_contains(&desk.text("run/report.html"), "Looks like <b>Olivine</b>");

    // The seed decides these weights.
    assert_contains(
        &train(&format!("{TINY} --seed 1")).stderr,
        "features of 48 photos.",
    );
}

#[test]
fn few_specimens_a_cache_that_cannot_be_written_and_idle_flags_only_warn() {
    let desk = Desk::with_photos(1);
    desk.write("cache", "a file, where a folder should be");
    let outcome = desk.run(&format!(
        "train photos -o run {TINY} --lr 0.5 --specimen sample_([0-9]+)"
    ));
    for part in [
        "set LITHOSCOPE_CACHE",
        "have no effect: lr",
        "3 folds",
        "A class with one specimen",
    ] {
        assert_contains(&outcome.stderr, part);
    }
    desk.run("predict run photos");
}

#[test]
fn a_study_sets_it_beside_a_fine_tuned_network() {
    let desk = Desk::with_photos(4);
    let flags = "--arch dinov2-small,shufflenet-v2 --weights none --size 56 --tiles 0 --epochs 1";
    let study = desk
        .run(&format!("study photos -o study {flags} --json"))
        .json();
    assert!(
        study["setups"]
            .as_array()
            .unwrap()
            .iter()
            .all(|each| each["rank"].is_u64()),
        "{study}"
    );
    let [frozen, tuned] = [0, 1].map(|run| study["runs"][run]["run"].as_str().unwrap());
    assert_eq!(
        desk.text(&format!("{frozen}/split.csv")),
        desk.text(&format!("{tuned}/split.csv"))
    );
}
