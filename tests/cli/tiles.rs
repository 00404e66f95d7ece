use std::fs;

use crate::support::{Desk, assert_contains};

fn views(desk: &Desk) -> Vec<String> {
    let names = fs::read_dir(desk.path("out/views"))
        .unwrap()
        .map(|entry| entry.unwrap().file_name());
    let mut names: Vec<String> = names.map(|name| name.into_string().unwrap()).collect();
    names.retain(|name| name.ends_with(".png"));
    names.sort();
    names
}

#[test]
fn every_photo_gives_views_and_a_place_on_the_sheet() {
    let desk = Desk::with_photos(1);
    desk.write("photos/empty.jpg", "");
    let result = desk.run("tiles photos -o out --json").json();
    let photos = result["photos"].as_array().unwrap();
    let counts: Vec<usize> = photos
        .iter()
        .map(|photo| photo["views"].as_array().unwrap().len())
        .collect();
    assert!(
        counts.len() == 6 && counts.iter().all(|count| (3..=12).contains(count)),
        "{counts:?}"
    );
    assert_eq!(views(&desk).len(), counts.iter().sum::<usize>());
    let first = desk.path(photos[0]["views"][0].as_str().unwrap());
    assert_eq!(image::image_dimensions(first).unwrap(), (224, 224));
    let sheet = desk.text("out/contact-sheet.html");
    assert_eq!(sheet.matches("data:image/jpeg").count(), 6);
    assert_contains(&sheet, "empty.jpg: the file is empty");
}

#[test]
fn views_come_in_the_size_asked_for() {
    let desk = Desk::new();
    desk.draw("rock.png", 0, 1);
    desk.run("tiles rock.png -o out --size 96");
    let first = desk.path("out/views").join(&views(&desk)[0]);
    assert_eq!(image::image_dimensions(first).unwrap(), (96, 96));
    desk.is_misuse("tiles rock.png -o out --size 0", "from 32");
}

#[test]
fn a_second_cut_replaces_the_first_and_never_its_own_photos() {
    let desk = Desk::new();
    desk.draw("a/rock.png", 0, 1);
    desk.draw("b/rock.png", 1, 2);
    desk.run("tiles a b -o out");
    desk.run("tiles a b -o out --tiles 0");
    assert_eq!(views(&desk), ["rock-2.01.png", "rock.01.png"]);
    desk.fails("tiles out/views -o out", "the photos to cut");
    assert_eq!(views(&desk).len(), 2);
    desk.is_misuse("tiles a -o out --tiles 13", "up to 12");
}

#[test]
fn a_model_trained_on_tiles_cuts_them_again_to_answer_and_explain() {
    let desk = Desk::with_photos(3);
    desk.run("train photos -o run --weights none --size 32 --epochs 1 --tiles 3 --split 2:0:1");
    assert_eq!(
        desk.table("run/history.csv")[0]["views"],
        (12 * 3).to_string()
    );
    let held_out = &desk.table("run/predictions.csv")[1];
    let answer = desk.run("predict run photos --json").json_lines();
    let answer = answer
        .iter()
        .find(|line| line["file"] == *held_out["file"])
        .unwrap();
    let confidence: f64 = held_out["confidence"].parse().unwrap();
    assert!((answer["confidence"].as_f64().unwrap() - confidence).abs() < 1e-3);
    let explained = desk.run("explain run photos -o why --json").json();
    let explained = explained["photos"]
        .as_array()
        .unwrap()
        .iter()
        .find(|photo| photo["file"] == answer["file"]);
    assert!((explained.unwrap()["confidence"].as_f64().unwrap() - confidence).abs() < 1e-2);
}
