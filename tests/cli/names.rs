//! Users' names stay text, in all that is written.
#![cfg(unix)]

use std::collections::BTreeSet;
use std::fs;

use walkdir::WalkDir;

use crate::support::{BRIEFLY, Desk};

const FORMULA: &str = "=1+<q id=x>\"'";

#[test]
fn names_that_look_like_formulas_or_markup_stay_text_in_every_table_and_page() {
    let desk = Desk::new();
    for seed in 0..18 {
        let class = seed as usize % 3;
        let name = format!(
            "=photos/{FORMULA}{}/{FORMULA}{class}/{FORMULA}{seed}.png",
            ["a", "b"][class % 2]
        );
        desk.draw(&name, class, seed);
    }
    desk.save(
        &format!("core/{FORMULA}_1_10_12.png"),
        &desk.mosaic(&["0011"], 1),
    );
    desk.save("=1+<q.png", &desk.mosaic(&["01", "22"], 2));
    for command in [
        &format!("train =photos -o out/run --split 4:1:1 {BRIEFLY}"),
        &format!("study =photos -o out/study --optimizer adam,sgd --split 4:1:1 {BRIEFLY}"),
        "predict out/run =photos -o out/answers.csv",
        "predict out/run =photos -o out/specimens.csv --by specimen",
        "evaluate out/run =photos -o out/test",
        "explain out/run =photos -o out/why --no-score --class all",
        "audit =photos -o out/audit",
        "tiles =photos -o out/tiles",
        "map out/run =1+<q.png -o out/map",
        "log out/run core -o out/log",
    ] {
        desk.run(command);
    }

    let mut showing = BTreeSet::new();
    for file in WalkDir::new(desk.path("out"))
        .into_iter()
        .map(|it| it.unwrap().into_path())
    {
        let (text, kind) = (
            fs::read_to_string(&file).unwrap_or_default(),
            file.extension(),
        );
        match kind.and_then(|it| it.to_str()) {
            Some("html" | "svg") => assert!(!text.contains("<q"), "{file:?}"),
            Some("csv") => {
                let mut reader = csv::ReaderBuilder::new();
                for row in reader
                    .has_headers(false)
                    .from_reader(text.as_bytes())
                    .records()
                {
                    assert!(
                        row.unwrap().iter().all(|cell| !cell.starts_with('=')),
                        "{file:?}"
                    );
                }
            }
            _ => continue,
        }
        let output = file.strip_prefix(desk.path("out")).unwrap().iter().next();
        showing.extend(
            output
                .map(ToOwned::to_owned)
                .filter(|_| text.contains("=1+")),
        );
    }
    assert_eq!(showing.len(), 10, "only these show a name: {showing:?}");
}
