//! The choices that a recipe or a flag makes of a training.

use std::collections::{HashMap, HashSet};

use crate::support::{BRIEFLY, Desk, assert_contains};

#[test]
fn folds_test_every_specimen_once_and_the_model_learns_from_all() {
    let desk = Desk::with_photos(3);
    let scores = desk
        .run(&format!("train photos -o run {BRIEFLY} --folds 3 --json"))
        .json();
    assert_eq!(
        [&scores["photos"]["count"], &scores["specimens"]["count"]],
        [18, 9]
    );
    let split = desk.table("run/split.csv");
    let mut folds = HashMap::new();
    for row in &split {
        assert_eq!(
            *folds.entry(&row["specimen"]).or_insert(&row["fold"]),
            &row["fold"]
        );
    }
    let spread: HashSet<_> = split
        .iter()
        .map(|row| (&row["label"], &row["fold"]))
        .collect();
    assert_eq!(spread.len(), 9);
    assert_contains(&desk.text("run/report.html"), "dealt into 3 folds");
    desk.fails("evaluate run photos", "Left out 18 photos");
    desk.is_misuse(
        &format!("train photos -o other {BRIEFLY} --folds 10"),
        "9 specimens cannot fill",
    );
}

#[test]
fn the_first_papers_recipe_also_counts_tiles() {
    let desk = Desk::with_photos(3);
    let train = "train photos -o run --recipe efficientnet-tiles --weights none --size 32 --epochs 1 --json";
    let scores = desk.run(train).json();
    let count = |level: &str| scores[level]["count"].as_u64().unwrap();
    assert!(count("views") > count("photos"), "{scores}");
    assert_contains(&desk.text("run/report.html"), "Mean, by tile");
}

#[test]
fn the_second_papers_recipe_logs_test_precision_and_keeps_the_last_epoch() {
    let desk = Desk::with_photos(3);
    let train = "train photos -o run --recipe vgg16-rmsprop --arch shufflenet-v2 --size 32 --epochs 3 --json";
    let outcome = desk.run(&format!("{train} --schedule lambda"));
    assert_contains(&outcome.stderr, "Kept the weights of epoch 3");
    let logged: f64 = desk.table("run/history.csv")[2]["test_precision(Olivine)"]
        .parse()
        .unwrap();
    let scored = outcome.json()["photos"]["classes"]["Olivine"]["precision"]
        .as_f64()
        .unwrap();
    assert!((logged - scored).abs() < 1e-6);
    assert_contains(&desk.text("run/figures/precision.svg"), "Olivine");
}

#[test]
fn class_weights_cancel_the_pull_of_a_common_class() {
    let desk = Desk::new();
    for photo in 0..8 {
        desk.draw(
            &format!(
                "photos/{}/{photo}.png",
                if photo < 6 { "common" } else { "rare" }
            ),
            0,
            photo,
        );
    }
    // From a head of zeros, one step of SGD moves each bias by how far its class is from half.
    let bias = |weighted: bool| {
        desk.write(
            "recipe.toml",
            format!("class_weights = {weighted}\nlabel_smoothing = 0"),
        );
        let flags = "--recipe recipe.toml --optimizer sgd --lr 0.01 --split 1:0:0";
        desk.run(&format!("train photos -o {weighted} {BRIEFLY} {flags}"));
        let model = desk.read(&format!("{weighted}/model.safetensors"));
        lithoscope_network::Weights::from_safetensors(&model)
            .unwrap()
            .tensors["classifier.bias"]
            .data[0]
    };
    assert!((bias(false) - 0.0025).abs() < 1e-6 && bias(true).abs() < 1e-6);
}

#[test]
fn patience_ends_a_training_that_gains_nothing() {
    let desk = Desk::with_photos(4);
    desk.write(
        "recipe.toml",
        "weights = 'none'\nsize = 32\npatience = 1\nepochs = 50",
    );
    assert_contains(
        &desk.run("train photos -o run --recipe recipe.toml").stderr,
        "Stopped early",
    );
    // Six validation photos allow six gains.
    assert!(desk.table("run/history.csv").len() <= 8);
    desk.is_misuse(
        "train photos -o other --recipe recipe.toml --split 8:2",
        "this one has none",
    );
}

#[test]
fn what_cannot_fit_in_the_time_or_the_memory_is_refused_beforehand() {
    let desk = Desk::with_photos(3);
    let train = "train photos -o run --weights none";
    desk.fails(
        &format!("{train} --size 32 --time 1ms"),
        "allow more --time",
    );
    desk.draw_collection("photos", 9, 40);
    desk.fails(
        &format!("{train} --arch efficientnet-b7 --size 2048 --batch 4096"),
        "GB of memory",
    );
    desk.fails(
        "train photos -o run --arch googlenet --size 64",
        "--weights",
    );
}
