use std::process::Stdio;

use crate::support::{CLASSES, Desk, assert_contains, trained};

#[test]
fn it_answers_as_the_runs_own_test_did() {
    let desk = trained();
    let lines = desk
        .run("predict run/model.safetensors photos --json")
        .json_lines();
    assert_eq!(lines.len(), 60);
    for row in desk.table("run/predictions.csv") {
        let line = lines
            .iter()
            .find(|line| line["file"] == row["file"])
            .unwrap();
        for (class, _) in CLASSES {
            let recorded: f64 = row[&format!("p({class})")].parse().unwrap();
            assert!((line["probabilities"][class].as_f64().unwrap() - recorded).abs() < 1e-4);
        }
        assert_eq!(
            line["confidence"],
            line["probabilities"][line["label"].as_str().unwrap()]
        );
    }
}

#[test]
fn a_broken_file_gets_its_own_line_and_shifts_no_answer() {
    let desk = Desk::new();
    desk.draw("new/a.png", 0, 500);
    desk.write("new/b.png", &desk.read("new/a.png")[..200]);
    desk.draw("new/c.png", 2, 501);
    let outcome = desk.run("predict MODEL new --json -o out/answers.csv");
    let lines = outcome.json_lines();
    assert_eq!(
        [&lines[0]["label"], &lines[2]["label"]],
        [CLASSES[0].0, CLASSES[2].0]
    );
    assert_contains(lines[1]["error"].as_str().unwrap(), "truncated");
    assert_contains(
        &outcome.stderr,
        "Identified 2 photos; 1 file could not be read.",
    );

    let table = desk.table("out/answers.csv");
    let labels: Vec<_> = table.iter().map(|row| &row["label"]).collect();
    assert_eq!(labels, ["'=jasper & co", "", "蓝晶石"]);
    assert_contains(&table[1]["error"], "truncated");
    desk.fails("predict MODEL new/b.png", "no photo could be read");
}

#[test]
fn it_replaces_its_own_table_but_never_the_users() {
    let desk = Desk::with_photos(1);
    for table in ["answers.csv", "answers.xlsx", "answers.csv", "answers.xlsx"] {
        desk.run(&format!("predict MODEL photos -o {table}"));
    }
    desk.write("labels.csv", "file,label\na.png,basalt\n");
    desk.fails("predict MODEL photos -o labels.csv", "choose another name");
    assert_contains(&desk.text("labels.csv"), "basalt");
}

#[test]
fn a_closed_pipe_is_no_error_and_the_table_is_still_written() {
    let desk = Desk::with_photos(1);
    for arguments in [
        "predict MODEL photos",
        "predict MODEL photos -o answers.csv",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert!(
            desk.command(arguments)
                .stdout(writer)
                .stderr(Stdio::null())
                .status()
                .unwrap()
                .success()
        );
    }
    assert_eq!(desk.table("answers.csv").len(), 6);
}

#[test]
fn what_is_no_model_or_no_table_says_why() {
    let desk = Desk::with_photos(1);
    desk.write(
        "half.safetensors",
        &trained().read("run/model.safetensors")[..1 << 20],
    );
    desk.fails("predict photos photos", "photos holds no model.safetensors");
    desk.fails("predict half.safetensors photos", "damaged");
    desk.is_misuse("predict MODEL photos -o answers.doc", ".csv or .xlsx");
}
