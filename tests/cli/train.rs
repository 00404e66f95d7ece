use std::collections::{HashMap, HashSet};
use std::fs;

use crate::support::{BRIEFLY, CLASSES, Desk, assert_contains, trained};

#[test]
fn it_learns_and_scores_only_specimens_that_it_has_not_met() {
    let desk = trained();
    let split = desk.table("run/split.csv");
    let mut parts = HashMap::new();
    for row in &split {
        let specimen = row["file"].split('_').nth(1).unwrap();
        assert_eq!(
            *parts.entry(specimen).or_insert(&row["part"]),
            &row["part"],
            "{row:?}"
        );
    }
    let test_part: HashSet<_> = split
        .iter()
        .filter(|row| row["part"] == "test")
        .map(|row| &row["file"])
        .collect();
    let predictions = desk.table("run/predictions.csv");
    assert_eq!(
        predictions
            .iter()
            .map(|row| &row["file"])
            .collect::<HashSet<_>>(),
        test_part
    );

    let metrics = desk.json("run/metrics.json");
    let right = predictions
        .iter()
        .filter(|row| row["predicted"] == row["label"])
        .count();
    assert_eq!(
        (
            split.len(),
            &metrics["photos"]["count"],
            &metrics["specimens"]["count"]
        ),
        (60, &12.into(), &6.into())
    );
    assert_eq!(metrics["photos"]["accuracy"], right as f64 / 12.0);
    assert!(right >= 10, "{right} of 12");
}

#[test]
fn the_report_stands_alone_and_keeps_names_as_text() {
    let desk = trained();
    let report = desk.text("run/report.html");
    for part in [
        "<h1>Right on",
        "=jasper &#38; co",
        "蓝晶石",
        "data:image/jpeg",
        "from random weights",
    ] {
        assert_contains(&report, part);
    }
    assert!(!report.contains("jasper & co") && !report.contains("Synthetic"));
    assert!(
        report
            .split("src=\"")
            .skip(1)
            .all(|source| source.starts_with("data:"))
    );
    for figure in ["accuracy", "loss", "confusion", "roc"] {
        assert_contains(&report, &desk.text(&format!("run/figures/{figure}.svg")));
    }
}

#[test]
fn the_model_is_that_of_the_best_validation_epoch() {
    let desk = Desk::new();
    desk.draw_collection("photos/train", 0, 4);
    // Every validation photo is mislabelled, so the more the model learns, the worse it scores.
    for photo in 0..9 {
        let label = CLASSES[(photo + 1) % 3].0;
        desk.draw(
            &format!("photos/val/{label}/{photo}.png"),
            photo % 3,
            400 + photo as u64,
        );
    }
    // At a constant rate, a shorter training is the start of a longer one.
    desk.write(
        "steady.toml",
        "weights = 'none'\nsize = 48\nschedule = 'constant'\nwarmup = 0",
    );
    let train = |epochs| {
        desk.run(&format!(
            "train photos -o {epochs} --recipe steady.toml --tiles 0 --batch 8 --epochs {epochs}"
        ))
    };
    train(30);
    let history = desk.table("30/history.csv");
    let accuracies = history
        .iter()
        .map(|row| row["validation_accuracy"].parse::<f32>().unwrap());
    let (_, best) = accuracies
        .zip(1..)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .unwrap();
    assert!(best < 30, "{history:?}");
    train(best);
    assert!(desk.read("30/model.safetensors") == desk.read(&format!("{best}/model.safetensors")));
}

#[test]
fn a_runs_recipe_repeats_it_byte_for_byte_and_another_seed_does_not() {
    let desk = Desk::with_photos(3);
    desk.run(&format!(
        "train photos -o first {BRIEFLY} --seed 5 --batch 8 --threads 2"
    ));
    desk.run("train photos -o again --recipe first/recipe.toml --threads 2");
    desk.run("train photos -o other --recipe first/recipe.toml --threads 2 --seed 6");
    let [first, again, other] =
        ["first", "again", "other"].map(|run| desk.read(&format!("{run}/model.safetensors")));
    assert!(first == again && first != other);
}

#[test]
fn a_run_is_replaced_only_when_asked_and_only_by_a_finished_one() {
    let desk = Desk::with_photos(3);
    let train = format!("train photos -o run {BRIEFLY}");
    desk.run(&train);
    let before = [
        desk.read("run/model.safetensors"),
        desk.read("run/metrics.json"),
    ];
    desk.fails(&train, "--overwrite");
    desk.fails(
        &format!("{train} --overwrite --batch 4 --lr 1e30"),
        "diverged in epoch 1",
    );
    assert!(
        before
            == [
                desk.read("run/model.safetensors"),
                desk.read("run/metrics.json")
            ]
    );

    let outcome = desk.run(&format!("{train} --overwrite --split 1:0:0"));
    assert_contains(&outcome.stdout, "accuracy is unknown");
    assert_contains(&desk.text("run/report.html"), "Trained, but not tested");
    assert!(desk.json("run/metrics.json").get("photos").is_none());
    assert!(!desk.path("run/figures/confusion.svg").exists());
}

#[test]
fn a_lone_photo_a_broken_file_and_a_batch_of_one_do_not_stop_it() {
    let desk = Desk::with_photos(1);
    desk.draw("photos/rarity/only.png", 0, 99);
    desk.write("photos/Olivine/notes.jpg", "not a photo");
    let outcome = desk.run(&format!(
        "train photos -o run {BRIEFLY} --batch 2 --json --specimen sample_([0-9]+)"
    ));
    assert_contains(&outcome.stderr, "notes.jpg: not an image");
    assert_eq!(outcome.json()["left_out"]["unreadable"], 1);
    assert_eq!(desk.table("run/history.csv")[0]["views"], "7");
}

#[test]
fn a_leak_in_the_users_own_split_is_left_out_of_the_score() {
    let desk = Desk::new();
    desk.draw_collection("photos/train", 0, 3);
    desk.draw_collection("photos/test", 30, 1);
    desk.write(
        "photos/test/Olivine/sample_77_PP_1.png",
        desk.read("photos/train/Olivine/sample_1_PP_1.png"),
    );
    let scores = desk
        .run(&format!("train photos -o run {BRIEFLY} --json"))
        .json();
    assert_eq!(
        (
            &scores["photos"]["count"],
            &scores["left_out"]["seen_photos"]
        ),
        (&6.into(), &1.into())
    );
    assert_contains(&desk.text("run/report.html"), "1 leaked photo");
}

#[test]
fn photos_taken_as_their_own_specimens_are_flagged_in_the_verdict() {
    let desk = Desk::with_photos(3);
    let outcome = desk.run(&format!("train photos -o run {BRIEFLY} --specimen none"));
    for text in [outcome.stdout, desk.text("run/report.html")] {
        assert_contains(&text, "Each photo was taken as its own specimen");
    }
}

#[test]
fn what_cannot_be_trained_says_why_and_leaves_nothing_behind() {
    let desk = Desk::with_photos(1);
    fs::create_dir(desk.path("empty")).unwrap();
    desk.write("typo.toml", "epoch = 3");
    desk.write("junk.safetensors", "junk");
    desk.fails("train empty -o run", "found no photos in empty");
    desk.fails("train nowhere -o run", "nowhere");
    desk.fails("train photos/Olivine -o run", "only one class");
    desk.fails("train photos -o run", "--weights FILE");
    desk.fails(
        "train photos -o run --weights junk.safetensors",
        "junk.safetensors: the file is neither",
    );
    desk.fails(
        "train photos -o run --recipe typo.toml",
        "the nearest is \"epochs\"",
    );
    desk.fails("train photos -o typo.toml/run", "cannot write typo.toml");
    desk.fails(
        &format!("train photos -o run {BRIEFLY} --split 1:0:0 --lr 1e39"),
        "diverged",
    );
    desk.is_misuse("train photos -o run --epochs 0", "from 1 to");
    desk.is_misuse("train photos -o run --lr -1", "must be above 0");
    desk.is_misuse("train photos -o run --arch alexnet", "efficientnet-b0");
    desk.is_misuse("train photos -o run --threads 0", "from 1 to");
    desk.is_misuse("train photos -o run --specimen (", "--specimen");
    desk.is_misuse("train photos", "--output");
    assert!(!desk.path("run").exists());
}
