//! `corrections.csv`, over the labels that folders give.

use serde_json::json;

use crate::support::{BRIEFLY, Desk, assert_contains};

fn desk() -> Desk {
    let desk = Desk::new();
    for (specimen, class) in (0..12).zip(
        ["igneous/granite", "igneous/basalt", "clastic/chert"]
            .iter()
            .cycle(),
    ) {
        for frame in 1..=2 {
            let name = format!("photos/{class}/sample_{specimen}_PP_{frame}.png");
            desk.draw(&name, 0, 2 * specimen + frame);
        }
    }
    desk.draw("photos/Unlabelled/new.png", 0, 100);
    desk.draw("photos/Unlabelled/other.png", 0, 101);
    desk
}

#[test]
fn they_relabel_label_and_leave_out_but_divide_no_specimen() {
    let desk = desk();
    let rows = "igneous/granite/sample_0_PP_1.png,Chert\nUnlabelled/new.png,basalt\n\
                igneous/basalt/sample_1_PP_1.png,\ngone.png,basalt\n";
    let as_excel_saves = format!(
        "\u{feff}My notes;\r\n\r\nFile;Label\r\n{}",
        rows.replace(',', ";").replace('/', "\\")
    );
    for table in [format!("file,label\n{rows}"), as_excel_saves] {
        desk.write("photos/corrections.csv", table);
        let audit = desk.run("audit photos --json").json();
        assert_eq!(
            audit["classes"],
            json!({"basalt": 8, "chert": 9, "granite": 7})
        );
        assert_eq!(audit["specimens"], 13);
        assert_eq!(audit["unlabelled"].as_array().unwrap().len(), 1);
    }
    let families = desk.run("audit photos --level family --json").json();
    assert_eq!(families["classes"], json!({"clastic": 9, "igneous": 15}));
}

#[test]
fn a_family_is_never_taken_for_a_class_and_a_table_with_no_headings_is_refused() {
    let desk = desk();
    let rows =
        "igneous/granite/sample_0_PP_1.png,clastic\nigneous/granite/sample_0_PP_2.png,igneous\n";
    desk.write("photos/corrections.csv", format!("file,label\n{rows}"));
    let audit = desk.run("audit photos --json").json();
    assert_eq!(
        audit["classes"],
        json!({"basalt": 8, "chert": 8, "granite": 7})
    );
    desk.write("photos/corrections.csv", rows);
    desk.fails("audit photos", "needs the columns");
}

#[test]
fn the_folder_above_reads_them_too_and_its_own_outrank_them() {
    let desk = desk();
    let rows = "igneous/granite/sample_0_PP_1.png,chert\nUnlabelled/new.png,chert";
    desk.write("photos/corrections.csv", format!("file,label\n{rows}"));
    desk.write(
        "corrections.csv",
        "file,label\nphotos/Unlabelled/new.png,basalt",
    );
    assert_eq!(
        desk.run("audit . --json").json()["classes"],
        json!({"basalt": 9, "chert": 9, "granite": 7})
    );
}

#[test]
fn leaving_out_every_photo_is_an_error() {
    let desk = Desk::new();
    desk.draw("photos/granite/a.png", 0, 1);
    desk.write("photos/corrections.csv", "file,label\ngranite/a.png,");
    desk.fails("audit photos", "leaves out every labelled photo");
}

#[test]
fn a_score_says_how_many_photos_were_corrected() {
    const CAUTION: &str = "Corrections relabel or leave out";
    let desk = desk();
    let train = format!("train photos -o run --overwrite --split 2:1:1 {BRIEFLY}");
    desk.run(&train);
    assert!(!desk.text("run/report.html").contains(CAUTION));

    let rows = "igneous/granite/sample_0_PP_1.png,chert\nigneous/basalt/sample_1_PP_1.png,\n\
                igneous/basalt/sample_1_PP_2.png,basalt";
    desk.write("photos/corrections.csv", format!("file,label\n{rows}"));
    let said = desk.run(&train).stdout;
    assert_eq!(desk.json("run/metrics.json")["corrected"], 2);
    desk.run(&format!(
        "study photos -o study --arch shufflenet-v2 --split 2:1:1 {BRIEFLY}"
    ));
    let [run, study] = ["run", "study"].map(|it| desk.text(&format!("{it}/report.html")));
    for text in [said, run, study] {
        assert_contains(&text, &format!("{CAUTION} 2 photos"));
    }
}
