//! Models that go elsewhere. `crates/python/tests` runs the exported ones in ONNX Runtime.

use lithoscope_network::Weights;

use crate::support::{Desk, assert_contains, trained};

#[test]
fn a_compressed_model_is_far_smaller_and_answers_as_before() {
    let desk = Desk::new();
    desk.draw_collection("new", 500, 4);
    let result = desk.run("compress MODEL new -o small --json").json();
    assert_eq!(result["after"]["bytes"], desk.read("small").len());
    assert!(
        result["before"]["bytes"].as_u64().unwrap() as f64 > 3.3 * desk.read("small").len() as f64
    );
    assert_eq!([&result["photos"], &result["changed"]], [24, 0]);
    let evaluated = desk.run("evaluate small new --json").json();
    assert_eq!(evaluated["photos"]["accuracy"], result["after"]["accuracy"]);
    desk.is_misuse("compress MODEL new -o small", "already exists");
}

#[test]
fn a_layer_that_cannot_bear_8_bits_stays_wide() {
    let desk = Desk::with_photos(2);
    let model = trained().read("run/model.safetensors");
    let mut weights = Weights::from_safetensors(&model).unwrap();
    let card = Weights::metadata(&model).unwrap();
    // A huge weight for every class changes no answer, until it rounds all the others to zero.
    let head = &mut weights.tensors.get_mut("classifier.weight").unwrap().data;
    head.iter_mut()
        .step_by(1280)
        .for_each(|weight| *weight = 100.0);
    desk.write("model", weights.to_safetensors(&card.unwrap()).unwrap());
    let outcome = desk.run("compress model photos -o small --precision f32");
    assert_contains(&outcome.stdout, "Kept in 32 bits: classifier.weight.");
    assert_contains(&outcome.stdout, "answers 0 of ");
}

#[test]
fn an_export_holds_the_class_names_and_replaces_only_an_onnx_file() {
    let desk = Desk::new();
    desk.run("export MODEL -o out/rocks.onnx");
    assert_contains(
        &String::from_utf8_lossy(&desk.read("out/rocks.onnx")),
        "\"Olivine\",\"蓝晶石\"]",
    );
    desk.is_misuse("export MODEL -o rock.jpg", "must end in .onnx");
}

#[test]
fn completions_and_the_manual_page_know_every_command_and_flag() {
    for document in ["man", "bash", "zsh", "fish", "powershell"] {
        let text = Desk::new().run(&format!("generate {document}")).stdout;
        assert!(
            text.contains("compress") && text.contains("no-score"),
            "{document}"
        );
    }
}
