use serde_json::json;

use crate::support::{BRIEFLY, Desk, assert_contains};

/// With a copy under another label, and a file that is no image.
fn faulty() -> Desk {
    let desk = Desk::with_photos(5);
    desk.write(
        "photos/蓝晶石/<copy>.png",
        desk.read("photos/Olivine/sample_1_PP_1.png"),
    );
    desk.write("photos/Olivine/broken.jpg", "no image");
    desk
}

#[test]
fn the_json_gives_the_collection_and_its_findings() {
    let outcome = faulty().run("audit photos --json");
    let result = outcome.json();
    assert_eq!([&result["photos"], &result["specimens"]], [31, 15]);
    assert_eq!(
        result["classes"],
        json!({"=jasper & co": 10, "Olivine": 10, "蓝晶石": 11})
    );
    let files = |kind: &str| {
        let findings = result["findings"].as_array().unwrap().iter();
        let of_kind = findings.filter(|finding| finding["kind"] == kind);
        of_kind
            .map(|finding| finding["files"].as_array().unwrap().len())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        ["unreadable", "duplicate", "conflicting-labels"].map(files),
        [[1], [2], [3]]
    );
    for said in [
        "broken.jpg: not an image",
        "1 file could not be read",
        "inferred from file names",
    ] {
        assert_contains(&outcome.stderr, said);
    }
}

#[test]
fn the_page_shows_thumbnails_and_keeps_names_as_text() {
    let desk = faulty();
    let outcome = desk.run("audit photos -o photos/checks");
    assert_contains(
        &outcome.stdout,
        "1 label conflict, 1 unreadable file, 1 duplicated picture",
    );
    let page = desk.text("photos/checks/audit.html");
    assert_contains(&page, "data:image/jpeg;base64,");
    assert_contains(&page, "蓝晶石/&#60;copy&#62;.png");
    assert_eq!(desk.run("audit photos --json").json()["photos"], 31);
}

#[test]
fn a_table_reports_its_families_and_what_it_leaves_unmatched() {
    let desk = Desk::new();
    (1..=3).for_each(|seed| _ = desk.draw(&format!("flat/{seed}.png"), 0, seed));
    desk.write(
        "register.csv",
        "Photo;Family;Rock name\n1.png;igneous;Tuff\n2.png;organic;Coal\n4.png;organic;Peat\n",
    );
    let result = desk.run("audit flat --labels register.csv --json").json();
    assert_eq!(
        result["families"],
        json!({"igneous": ["Tuff"], "organic": ["Coal"]})
    );
    assert_eq!(result["rows_without_photos"], json!(["4.png (row 4)"]));
    assert_contains(result["unlabelled"][0].as_str().unwrap(), "3.png");
    desk.is_misuse("audit flat --level 2", "--level 2");
    desk.is_misuse("audit flat --specimen KM", "matches no photo");
    desk.is_misuse(
        "audit flat --labels register.csv --level colour",
        "\"Photo\", \"Family\", \"Rock name\"",
    );
}

#[test]
fn training_runs_the_same_checks_and_leaves_leaks_out_of_its_score() {
    let desk = Desk::new();
    desk.draw_collection("own/train", 0, 3);
    desk.draw_collection("own/test", 30, 1);
    desk.write(
        "own/test/Olivine/renamed.png",
        desk.read("own/train/Olivine/sample_1_PP_1.png"),
    );
    let outcome = desk.run(&format!("train own -o run {BRIEFLY}"));
    assert_contains(&outcome.stderr, "found 1 leak");
    let scores = desk.json("run/metrics.json");
    assert_eq!(
        [
            &scores["photos"]["count"],
            &scores["left_out"]["seen_photos"]
        ],
        [6, 1]
    );
    assert_eq!(
        scores["findings"],
        desk.run("audit own --json").json()["findings"]
    );
    assert_contains(&desk.text("run/report.html"), "leaves out 1 leaked photo");
    assert_contains(&desk.text("run/report.html"), "Olivine/renamed.png");
}
