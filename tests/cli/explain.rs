use image::{Rgb, RgbImage, imageops};
use serde_json::{Value, json};

use crate::support::{Desk, PHOTO_SIZE, assert_contains, in_grain, trained};

fn values(npy: &[u8]) -> Vec<f32> {
    let words = npy[128..].as_chunks().0.iter();
    words.copied().map(f32::from_le_bytes).collect()
}

/// The share of a `.npy` heatmap's heat that lies on the grain around `centre`.
fn share_on_grain(npy: &[u8], centre: (u32, u32)) -> f32 {
    let values = values(npy).into_iter();
    assert_eq!(values.len() as u32, PHOTO_SIZE.0 * PHOTO_SIZE.1);
    let on_grain =
        |(_, pixel): &(f32, u32)| in_grain((pixel % PHOTO_SIZE.0, pixel / PHOTO_SIZE.0), centre);
    let heat: f32 = values
        .clone()
        .zip(0..)
        .filter(on_grain)
        .map(|(heat, _)| heat)
        .sum();
    heat / values.sum::<f32>().max(1.0)
}

fn heatmaps(result: &Value) -> impl Iterator<Item = &Value> {
    let photos = result["photos"].as_array().unwrap().iter();
    photos.flat_map(|photo| photo["heatmaps"].as_array().unwrap())
}

/// Draws so many photos into `new/`, and returns the centres of their grains.
fn draw_new(desk: &Desk, count: usize) -> Vec<(u32, u32)> {
    let draw = |photo| {
        desk.draw(
            &format!("new/{photo:03}.png"),
            photo % 3,
            700 + photo as u64,
        )
    };
    (0..count).map(draw).collect()
}

#[test]
fn heatmaps_point_at_the_grain_that_gives_the_class_away_and_score_as_faithful() {
    let desk = Desk::new();
    let grains = draw_new(&desk, 24);
    let result = desk.run("explain MODEL new -o why --raw --json").json();
    let share = |(heatmap, &grain): (&Value, _)| {
        share_on_grain(&desk.read(heatmap["raw"].as_str().unwrap()), grain)
    };
    let mean = heatmaps(&result).zip(&grains).map(share).sum::<f32>() / 24.0;
    assert!(mean > 0.22, "{mean}, where chance gives 0.14");

    let mean = |part: &str| {
        let scores = heatmaps(&result).filter_map(|heatmap| heatmap["faithfulness"][part].as_f64());
        scores.sum::<f64>() / 24.0
    };
    let [deletion, random, insertion] = ["deletion", "random", "insertion"].map(mean);
    assert!(
        deletion + 0.05 < random && random + 0.05 < insertion,
        "{deletion}, {random}, {insertion}"
    );
    let overall = result["methods"][0]["faithfulness"].as_f64().unwrap();
    assert!((overall - (insertion - deletion)).abs() < 0.05, "{overall}");
    assert_contains(&desk.text("why/explanations.html"), "better than random");
}

#[test]
fn every_method_stands_on_the_page_and_in_the_figure() {
    let desk = Desk::new();
    desk.draw("a&b.png", 1, 1);
    let methods = "grad-cam,score-cam,ablation-cam,hirescam,GradCAM++,layer-cam,grad-cam";
    let flags = format!("--method {methods} --class all --against 蓝晶石 --no-score --json");
    let result = desk
        .run(&format!("explain MODEL a&b.png -o why {flags}"))
        .json();
    assert_eq!(heatmaps(&result).count(), 12);
    assert!(heatmaps(&result).all(|heatmap| heatmap["faithfulness"].is_null()));
    let figure = desk.text(result["photos"][0]["figure"].as_str().unwrap());
    assert_eq!(figure.matches("data:image/jpeg").count(), 13);
    for text in [figure, desk.text("why/explanations.html")] {
        assert_eq!(text.matches("rather than 蓝晶石").count(), 2);
        for title in [
            "Score-CAM",
            "Ablation-CAM",
            "HiResCAM",
            "Grad-CAM++",
            "LayerCAM",
        ] {
            assert_eq!(text.matches(&format!(">{title}<")).count(), 2, "{title}");
        }
        assert!(!text.contains("a&b") && !text.contains("jasper & co"));
    }
}

#[test]
fn the_evidence_for_one_class_against_another_avoids_that_for_the_other() {
    let desk = Desk::new();
    desk.draw("rock.png", 1, 1);
    let map = |classes: &str| {
        let command = format!("explain MODEL rock.png -o why --raw --no-score --json {classes}");
        let result = desk.run(&command).json();
        let heatmap = heatmaps(&result).next().unwrap();
        (
            heatmap["class"].clone(),
            values(&desk.read(heatmap["raw"].as_str().unwrap())),
        )
    };
    let (answer, first) = map("--against 蓝晶石");
    let (_, second) = map("--class 蓝晶石 --against olivine");
    assert_eq!(answer, "Olivine");
    assert!(first.contains(&1.0));
    // They can meet only where cells of opposite sign are blended.
    assert!(first.iter().zip(&second).all(|(a, b)| a * b < 0.3));
    assert_ne!(map("--against olivine").0, "Olivine");
}

#[test]
fn many_photos_are_divided_among_pages_that_a_table_indexes() {
    let desk = Desk::new();
    draw_new(&desk, 61);
    let outcome = desk.run("explain MODEL new -o why --no-score");
    assert_contains(&outcome.stdout, "Heatmaps of 61 photos");
    let first = desk.text("why/explanations.html");
    assert_eq!(first.matches("<article").count(), 60);
    assert_contains(&first, "href=\"heatmaps/page-2.html\"");
    let second = desk.text("why/heatmaps/page-2.html");
    assert_contains(&second, "src=\"../heatmaps/060.jpg\"");
    assert_contains(&second, "href=\"../explanations.html\"");
    let rows = desk.table("why/heatmaps/index.csv");
    assert_eq!((rows.len(), &*rows[60]["page"]), (61, "2"));
}

#[test]
fn every_photo_and_class_gets_its_own_overlay_and_none_is_later_taken_for_a_photo() {
    let desk = Desk::new();
    desk.draw("new/a/rock #1.png", 0, 1);
    desk.draw("new/b/rock #1.png", 1, 2);
    desk.write("new/b/empty.jpg", "");
    let result = desk
        .run("explain MODEL new -o new --class all --json")
        .json();
    let overlays: std::collections::HashSet<_> = heatmaps(&result)
        .map(|heatmap| heatmap["overlay"].as_str().unwrap())
        .collect();
    assert_eq!(overlays.len(), 6);
    for overlay in overlays {
        assert_eq!(
            image::image_dimensions(desk.path(overlay)).unwrap(),
            PHOTO_SIZE
        );
    }
    let page = desk.text("new/explanations.html");
    assert_contains(&page, "href=\"heatmaps/rock_%231.grad-cam.Olivine.png\"");
    assert_contains(&page, "empty.jpg: the file is empty");
    assert_eq!(desk.run("predict MODEL new --json").json_lines().len(), 3);
}

#[test]
fn a_wrong_name_lists_the_right_ones() {
    let desk = Desk::new();
    desk.draw("rock.png", 0, 1);
    let explain = "explain MODEL rock.png -o why";
    desk.is_misuse(&format!("{explain} --class granite"), "Olivine");
    desk.is_misuse(&format!("{explain} --against granite"), "Olivine");
    desk.is_misuse(
        &format!("{explain} --class olivine --against Olivine"),
        "the same class",
    );
    desk.is_misuse(&format!("{explain} --layer blocks.9"), "blocks.6");
    desk.is_misuse(&format!("{explain} --layer logits"), "cannot show where");
    desk.is_misuse(&format!("{explain} --method lime"), "grad-cam");
    let result = desk
        .run(&format!(
            "{explain} --class OLIVINE --layer blocks.5.2.conv_dw --json"
        ))
        .json();
    assert_eq!(result["photos"][0]["heatmaps"][0]["class"], "Olivine");
}

#[test]
fn a_planted_corner_mark_is_warned_of_and_clean_photos_are_not() {
    let clean = trained().json("run/metrics.json");
    assert_eq!(clean["evidence"], json!({"photos": 12, "distractions": []}));

    // Every grain is alike, so only the mark gives the class away.
    let desk = Desk::new();
    for seed in 0..60 {
        let (class, colour) = [("a", [255, 0, 255]), ("b", [0, 255, 255])][seed % 2];
        let name = format!("photos/{class}/{seed}.png");
        desk.draw(&name, 0, seed as u64);
        let mut photo = image::open(desk.path(&name)).unwrap().into_rgb8();
        imageops::replace(&mut photo, &RgbImage::from_pixel(24, 20, Rgb(colour)), 0, 0);
        photo.save(desk.path(&name)).unwrap();
    }
    let recipe =
        "weights = 'none'\nsize = 64\nmin_area = 1\nflip = false\nheatmap_layer = 'blocks.1'";
    desk.write("recipe.toml", recipe);
    let flags = "--recipe recipe.toml --epochs 12 --batch 8 --split 2:1 --tiles 0";
    let outcome = desk.run(&format!("train photos -o run {flags}"));
    for text in [outcome.stdout, desk.text("run/report.html")] {
        assert_contains(&text, "The model leans on the top left corner");
    }
}
