//! `log`, and training on core that is logged.

use std::collections::HashMap;

use crate::support::{BRIEFLY, CLASSES, Desk, assert_contains};

fn depth(row: &HashMap<String, String>, column: &str) -> f64 {
    row[column].parse().unwrap()
}

#[test]
fn contacts_lie_within_a_window_and_gaps_stay_gaps() {
    let desk = Desk::new();
    desk.save(
        "core/KM-1_01_10_18ft.png",
        &desk.mosaic(&["0000", "1111"], 1),
    );
    desk.save(
        "core/km_1_02_20_28ft.png",
        &desk.mosaic(&["2222", "22__"], 2),
    );
    let result = desk
        .run("log MODEL core -o log --rows 2 --min-thickness 2.5 --json")
        .json();
    assert_eq!(
        (&result["unit"], &result["window"]),
        (&"ft".into(), &1.0.into())
    );

    let rows = desk.table("log/intervals.csv");
    let classes = Vec::from_iter(rows.iter().map(|row| row["class"].trim_start_matches('\'')));
    assert_eq!(classes, CLASSES.map(|class| class.0));
    assert!((depth(&rows[0], "to") - 14.0).abs() <= 1.0);
    let ends = [(0, "from"), (1, "to"), (2, "from"), (2, "to")];
    assert_eq!(
        ends.map(|(row, end)| depth(&rows[row], end)),
        [10.0, 18.0, 20.0, 26.0]
    );

    let curves = desk.text("log/KM-1.las");
    assert_contains(&curves, "STRT.FT 10.000");
    assert_contains(&curves, "\n19.000 -999.2500 -999.2500");
    assert_contains(&curves, "\n22.000    3.0000");
    assert!(curves.is_ascii());
    assert_contains(
        &desk.text("log/log.html"),
        "No photo from 18.00 to 20.00 ft",
    );
}

#[test]
fn a_table_places_photos_and_its_faults_name_them() {
    let desk = Desk::new();
    desk.save("core/a.png", &desk.mosaic(&["_000_"], 1));
    desk.save("core/b.png", &desk.mosaic(&["111"], 2));
    let table = |rows: &str| {
        desk.write(
            "core/Depths.csv",
            format!("Core, 2026\n\nPhoto;Hole ID;From (m);To (m);corners\n{rows}"),
        )
    };
    table("A;H1;0,5;3,5;120 0 480 0 480 90 120 90\nb.PNG;;3,5;6,5;");
    desk.run("log MODEL core -o log --min-thickness 3");
    let rows = desk.table("log/intervals.csv");
    let spans = Vec::from_iter(
        rows.iter()
            .map(|row| [depth(row, "from"), depth(row, "to")]),
    );
    assert_eq!(spans, [[0.5, 3.5], [3.5, 6.5]]);

    for (rows, message) in [
        ("a;H1;0;3;\nb;H1;2;5;", "a.png (hole H1, 0 to 3 m) overlaps"),
        (
            "a;H1;0;3;\nb;H1;6;3;",
            "b.png (hole H1, 6 to 3 m) are reversed",
        ),
        ("a;H1;0;deep;", "row 4: \"deep\" is no depth"),
        ("a;H1;0;3;0 0 0 90 600 90 600 0", "clockwise"),
    ] {
        table(rows);
        desk.fails("log MODEL core -o log", message);
    }
}

#[test]
fn logged_core_trains_a_model_with_each_tray_in_one_part() {
    let (desk, mut log) = (Desk::new(), "hole,from,to,lithology\n".to_owned());
    for tray in 0..6 {
        let (top, name) = (
            6 * tray,
            format!("core/H1_{tray}_{}_{}.png", 6 * tray, 6 * tray + 6),
        );
        desk.save(&name, &desk.mosaic(&["000", "111"], tray));
        log += &format!("H1,{top},{0}.4,red\nH1,{0}.4,{1},green\n", top + 3, top + 6);
    }
    desk.write("log.csv", log);
    desk.run(&format!(
        "train core -o run --labels log.csv --rows 2 --split 4:1:1 {BRIEFLY}"
    ));

    // Of a tray's eight pieces, one lies across the contact.
    let (rows, mut parts) = (desk.table("run/split.csv"), HashMap::new());
    assert_eq!(
        rows.iter().filter(|row| row["label"] == "red").count(),
        6 * 4
    );
    assert_eq!(rows.len(), 6 * 7);
    for row in &rows {
        assert_eq!(
            *parts.entry(&row["specimen"]).or_insert(&row["part"]),
            &row["part"]
        );
    }
    assert_eq!(parts.len(), 6);

    assert_eq!(
        desk.run("log run core -o log --rows 2 --json").json()["window"],
        0.75
    );
    desk.fails(
        "log run core -o log --rows 2 --feet",
        "Check --rows and --feet",
    );
    let correction = format!("file,label\n{},", &rows[0]["file"]["run/pieces/".len()..]);
    desk.write("run/pieces/corrections.csv", correction);
    desk.run(&format!(
        "train core -o run --labels log.csv --rows 2 --overwrite {BRIEFLY}"
    ));
    assert_eq!(desk.table("run/split.csv").len(), rows.len() - 1);

    desk.fails("audit core --labels log.csv", "depth intervals");
    desk.is_misuse("train core -o other --rows 2", "hole, from, to and label");
}

#[test]
fn a_depth_that_lost_its_decimal_point_is_named() {
    let desk = Desk::new();
    for (name, seed) in [("A_1_29.5_30.5", 1), ("A_2_30.5_315", 2)] {
        desk.save(&format!("core/{name}.png"), &desk.mosaic(&["0011"], seed));
    }
    desk.write(
        "log.csv",
        "hole,from,to,label\nA,29.5,30,Tuff\nA,30,31.5,Chert",
    );
    for command in [
        "log MODEL core -o log",
        "train core --labels log.csv -o run",
    ] {
        desk.fails(command, "A_2_30.5_315.png (30.5 to 315 m) is 28");
    }
}

#[test]
fn a_photo_never_takes_the_depths_of_its_namesake_in_another_hole() {
    let desk = Desk::new();
    for (hole, top) in [("H7", 10), ("H8", 20)] {
        desk.save(
            &format!("core/{hole}/box1.png"),
            &desk.mosaic(&["000"], top),
        );
        let table = format!("file,hole,from,to\nbox1,{hole},{top},{}", top + 3);
        desk.write(&format!("core/{hole}/depths.csv"), table);
    }
    let tops = |arguments: &str| {
        desk.run(&format!("log MODEL {arguments} -o log --min-thickness 3"));
        let rows = desk.table("log/intervals.csv");
        Vec::from_iter(rows.iter().map(|row| depth(row, "from")))
    };
    assert_eq!(tops("core/H7 core/H8"), [10.0, 20.0]);
    assert_eq!(tops("core"), [10.0, 20.0]);

    let other = "file,hole,from,to\nH8/box1.png,H8,40,43";
    desk.write(
        "all.csv",
        format!("{other}\nD:\\old\\H7\\box1.png,H7,30,33"),
    );
    assert_eq!(tops("core/H7 --depths all.csv"), [30.0]);
    desk.write("all.csv", other);
    desk.fails(
        "log MODEL core/H7 --depths all.csv -o log",
        "no photo has a hole",
    );
}

#[test]
fn each_hole_may_keep_its_log_in_its_own_folder() {
    let desk = Desk::new();
    for (hole, rows, rock) in [(7, "0000", "tuff"), (8, "1111", "chert")] {
        let tray = format!("core/H{hole}/H{hole}_1_0_3.png");
        desk.save(&tray, &desk.mosaic(&[rows], hole));
        let log = format!("hole,from,to,label\nH{hole},0,3,{rock}");
        desk.write(&format!("core/H{hole}/Labels.csv"), log);
    }
    let labels = |photos: &str| {
        desk.run(&format!(
            "train {photos} -o run --overwrite --split 1:0:0 {BRIEFLY}"
        ));
        let rows = desk.table("run/split.csv");
        Vec::from_iter(rows.iter().map(|row| row["label"].clone()))
    };
    let mut apart = labels("core/H7 core/H8");
    assert_eq!(labels("core"), apart);
    apart.dedup();
    apart.sort();
    assert_eq!(apart, ["chert", "tuff"]);
}
