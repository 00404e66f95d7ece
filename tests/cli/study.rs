use std::collections::HashMap;
use std::fs;

use serde_json::Value;

use crate::support::{BRIEFLY, Desk, assert_contains};

const SMALL: &str = "--arch shufflenet-v2 --split 6:2:2";

fn number(row: &HashMap<String, String>, column: &str) -> f64 {
    row[column].parse().unwrap()
}

#[test]
fn every_combination_is_a_run_on_one_split_and_validation_ranks_them() {
    let desk = Desk::with_photos(5);
    let outcome = desk.run(&format!(
        "study photos -o study {BRIEFLY} --split 6:2:2 --arch shufflenet-v2,mobilenet-v2 \
         --optimizer adam,sgd --seed 4,5 --json"
    ));
    let (before, _) = outcome.stderr.split_once("Epoch 1/1").unwrap();
    assert_contains(before, "Expected time: about ");

    let rows = desk.table("study/study.csv");
    assert_eq!(rows.len(), 8);
    let file = |row: &HashMap<String, String>, name: &str| format!("study/{}/{name}", row["run"]);
    for row in &rows {
        let split = |row| desk.read(&file(row, "split.csv"));
        assert_eq!(split(row), split(&rows[0]));
        let photos = &desk.json(&file(row, "metrics.json"))["photos"];
        for column in ["accuracy", "macro_f1", "macro_auc"] {
            assert!((number(row, column) - photos[column].as_f64().unwrap()).abs() < 1e-6);
        }
    }
    let model = |row| desk.read(&file(row, "model.safetensors"));
    assert!(model(&rows[0]) != model(&rows[4]), "two seeds, one model");

    // A run's own recipe repeats it, split and all.
    let recipe = file(&rows[7], "recipe.toml");
    desk.run(&format!("train photos -o alone --recipe {recipe}"));
    assert!(desk.read("alone/model.safetensors") == model(&rows[7]));

    let result = outcome.json();
    let merit = |setup: &Value| {
        let figure = |name: &str| setup[name].as_f64().unwrap();
        (
            figure("validation_accuracy") as f32,
            -figure("validation_loss"),
        )
    };
    let merits: Vec<_> = result["setups"]
        .as_array()
        .unwrap()
        .iter()
        .map(merit)
        .collect();
    assert!(
        merits.len() == 4 && merits.is_sorted_by(|a, b| a >= b),
        "{merits:?}"
    );
    let lengths = ["differences", "factors"].map(|list| result[list].as_array().unwrap().len());
    assert_eq!(lengths, [3, 2]);

    assert_contains(
        &desk.text("study/figures/accuracy-by-time.svg"),
        "MobileNetV2, SGD",
    );

    let page = desk.text("study/report.html");
    assert!(page.contains("蓝晶石") && !page.contains("=jasper & co"));
    let links = page
        .split("href=\"")
        .skip(1)
        .map(|rest| rest.split('"').next().unwrap());
    let links: Vec<_> = links.filter(|link| !link.starts_with("data:")).collect();
    for link in &links {
        assert!(desk.path("study").join(link).is_file(), "{link}");
    }
    for expected in [
        "figures/validation-accuracy_networks.svg",
        "figures/train-loss_mobilenet-v2.svg",
        "figures/roc_networks.svg",
        "figures/accuracy-by-time.svg",
        "figures/confusion_shufflenet-v2_sgd_cosine.svg",
        "tables/optimizer-by-schedule.csv",
        "tables/complexity.csv",
        "tables/classes.csv",
        "tables/roc.csv",
    ] {
        assert!(links.contains(&expected), "{expected}");
    }
}

#[test]
fn a_study_goes_on_where_it_stopped_and_mixes_no_runs_of_other_settings() {
    let desk = Desk::with_photos(5);
    let study = format!("study photos -o study {BRIEFLY} {SMALL} --optimizer");
    let trainings = |flags: &str| {
        let stderr = desk.run(&format!("{study} {flags}")).stderr;
        stderr.matches("Epoch 1/1").count()
    };
    assert_eq!(trainings("adam"), 1);
    assert_eq!(trainings("adam,sgd"), 1);
    let table = desk.read("study/study.csv");
    assert_eq!(trainings("adam,sgd"), 0);
    assert_eq!(desk.read("study/study.csv"), table);

    // As if killed just before the run's end.
    let run = desk.path("study/runs/shufflenet-v2_sgd_cosine_seed0");
    fs::remove_file(run.join("outcome.json")).unwrap();
    assert_eq!(trainings("adam,sgd"), 1);

    desk.fails(&format!("{study} adam --lr 0.01"), "with lr = 0.001");
    assert_eq!(trainings("adam --lr 0.01 --overwrite"), 1);
    let stale = "study/figures/confusion_shufflenet-v2_sgd_cosine.svg";
    assert!(!desk.path(stale).exists());
    desk.draw_collection("photos", 30, 1);
    desk.fails(&format!("{study} adam --lr 0.01"), "other photos");
}

#[test]
fn a_failed_run_does_not_end_the_rest() {
    let desk = Desk::with_photos(5);
    desk.write("study/runs/shufflenet-v2_adam_cosine_seed0", "in the way");
    let flags = format!("{BRIEFLY} {SMALL} --optimizer adam,sgd");
    let outcome = desk.run(&format!("study photos -o study {flags}"));
    assert_contains(&outcome.stderr, "warning: this run failed");
    assert_contains(&outcome.stdout, "1 of 2 runs failed.");
    let rows = desk.table("study/study.csv");
    assert_eq!([&rows[0]["status"], &rows[1]["status"]], ["failed", "done"]);
    assert_contains(&rows[0]["error"], "cannot write");

    desk.fails("study photos -o none --arch googlenet", "--weights");
}

#[test]
fn without_validation_nothing_is_ranked_and_families_are_scored() {
    let desk = Desk::with_photos(5);
    for (class, family) in [("Olivine", "a"), ("蓝晶石", "a"), ("=jasper & co", "b")] {
        let folder = desk.path("rocks").join(format!("family {family}"));
        fs::create_dir_all(&folder).unwrap();
        fs::rename(desk.path("photos").join(class), folder.join(class)).unwrap();
    }
    let flags = "--arch shufflenet-v2 --split 8:2 --schedule cosine,constant";
    let outcome = desk.run(&format!("study rocks -o study {BRIEFLY} {flags}"));
    assert_contains(&outcome.stdout, "none is ranked");
    let rows = desk.table("study/study.csv");
    assert!(rows.iter().all(|row| row["rank"].is_empty()));

    // The second paper's curves, as a table and as figures that name their class.
    let history = desk.table(&format!("study/{}/history.csv", rows[0]["run"]));
    let learning = desk.table("study/tables/learning.csv");
    for column in ["test_precision(Olivine)", "lr"] {
        assert_eq!(learning[0][column], history[0][column]);
    }
    let figure = |class| {
        desk.text(&format!(
            "study/figures/precision-{class}_shufflenet-v2.svg"
        ))
    };
    assert!((1..=3).any(|class| figure(class).contains("Test precision: Olivine")));

    let families = desk.table("study/tables/families.csv");
    let predictions = desk.table(&format!("study/{}/predictions.csv", rows[0]["run"]));
    let in_a = |column: &'static str| {
        move |row: &&HashMap<String, String>| !row[column].contains("jasper")
    };
    let labelled = predictions.iter().filter(in_a("label"));
    let recall =
        labelled.clone().filter(in_a("predicted")).count() as f64 / labelled.count() as f64;
    let row = families.iter().find(|row| row["family"] == "family a");
    assert!((number(row.unwrap(), "recall") - recall).abs() < 1e-6);
}

#[test]
fn folds_are_shared_and_put_every_photo_to_the_test() {
    let desk = Desk::with_photos(3);
    let flags = "--arch shufflenet-v2 --folds 2 --seed 1,2";
    desk.run(&format!("study photos -o study {BRIEFLY} {flags}"));
    let split = |seed| {
        desk.read(&format!(
            "study/runs/shufflenet-v2_adamw_cosine_seed{seed}/split.csv"
        ))
    };
    assert_eq!(split(1), split(2));
    let classes = desk.table("study/tables/classes.csv");
    assert_eq!(
        classes.iter().map(|row| number(row, "photos")).sum::<f64>(),
        18.0
    );
}

#[test]
fn wrong_choices_are_refused_before_any_training() {
    let desk = Desk::with_photos(2);
    desk.is_misuse("study photos -o s --preset all", "efficientnet-family");
    desk.is_misuse("study photos -o s --arch resnet-18,alexnet", "choose from");
    desk.is_misuse("study photos -o s --epochs 0", "epochs");
    desk.fails("study photos -o MODEL", "holds a run");
    assert!(!desk.path("s").exists());
}

#[test]
fn networks_have_the_published_parameter_counts() {
    let desk = Desk::new();
    let result = desk.run("networks --json").json();
    let networks = result["networks"].as_array().unwrap();
    let find = |arch: &str| networks.iter().find(|each| each["arch"] == arch).unwrap();
    assert_eq!(find("resnet-18")["parameters"], 11_689_512);
    assert_eq!(find("efficientnet-b4")["size"], 380);

    let outcome = desk.run("networks --classes 8 --size 224 -o table.csv");
    assert_contains(&outcome.stdout, "Forward/backward (MB)");
    let rows = desk.table("table.csv");
    assert_eq!(rows.len(), networks.len());
    assert_eq!(rows[0]["parameters"], (5_288_548 - 992 * 1281).to_string());
    desk.run("networks -o table.csv");
    desk.write("labels.csv", "file,label");
    desk.fails("networks -o labels.csv", "choose another name");
    desk.is_misuse("networks --size 8", "from 32");
}
