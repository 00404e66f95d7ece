//! A training that was stopped goes on to the model that it would have reached.

use std::fs;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use lithoscope_jobs::{
    Error, Event, Observer, Overrides, Result, Stage, Start, TrainSettings, train,
};
use lithoscope_photos::synthetic;
use tempfile::TempDir;

/// Two frames each of three specimens per class.
fn collection() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for frame in synthetic::frames()[..48].iter().step_by(2) {
        frame.write(&folder.path().join("photos"), 0).unwrap();
    }
    folder
}

fn settings(folder: &Path, run: &str) -> TrainSettings {
    TrainSettings {
        photos: vec![folder.join("photos")],
        output: folder.join(run),
        overrides: Overrides {
            weights: Some(Start::Random),
            size: Some(32),
            epochs: Some(3),
            batch: Some(8),
            split: "1:1:1".parse().ok(),
            ..Overrides::default()
        },
        ..TrainSettings::default()
    }
}

/// Cancels after so many epochs, and otherwise returns how many it ran.
fn train_for(epochs: usize, settings: &TrainSettings) -> Result<usize> {
    let done = AtomicUsize::new(0);
    let observer = |event: Event| match event {
        Event::Epoch { .. } if done.fetch_add(1, Ordering::Relaxed) + 1 == epochs => {
            ControlFlow::Break(())
        }
        Event::Progress {
            stage: Stage::Reading,
            ..
        } if epochs == 0 => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    };
    train(settings, Observer(&observer))?;
    Ok(done.into_inner())
}

#[test]
fn a_resumed_run_has_the_bytes_of_an_unbroken_one() {
    let folder = collection();
    // With folds, it is stopped after the first epoch of the second fold.
    for (folds, stop, left) in [(0, 1, 2), (2, 4, 5)] {
        let [unbroken, resumed] = ["unbroken", "resumed"].map(|run| {
            let mut settings = settings(folder.path(), &format!("{run}{folds}"));
            settings.overrides.folds = Some(folds);
            TrainSettings {
                resume: true,
                ..settings
            }
        });
        train_for(usize::MAX, &unbroken).unwrap();
        assert!(matches!(train_for(stop, &resumed), Err(Error::Cancelled)));
        assert_eq!(train_for(usize::MAX, &resumed).unwrap(), left);
        for file in ["model.safetensors", "predictions.csv"] {
            let read = |run: &TrainSettings| fs::read(run.output.join(file)).unwrap();
            assert!(read(&unbroken) == read(&resumed), "{file}");
        }
        assert!(!resumed.output.join("checkpoint-1.lithoscope").exists());
    }
}

#[test]
fn a_run_that_was_stopped_after_its_model_was_saved_is_finished_by_the_same_command() {
    let folder = collection();
    let settings = settings(folder.path(), "run");
    // Its figures cannot be written, as on a disk that has just filled.
    fs::create_dir(&settings.output).unwrap();
    fs::write(settings.output.join("figures"), "").unwrap();
    assert!(train_for(usize::MAX, &settings).is_err());
    assert!(settings.output.join("model.safetensors").exists());
    fs::remove_file(settings.output.join("figures")).unwrap();
    assert_eq!(train_for(usize::MAX, &settings).unwrap(), 0);
    assert!(settings.output.join("report.html").exists());
}

#[test]
fn a_photo_that_keeps_its_length_and_its_looks_has_still_changed() {
    let folder = collection();
    let settings = TrainSettings {
        resume: true,
        ..settings(folder.path(), "run")
    };
    let photo = settings.photos[0].join(synthetic::frames()[0].path());
    let bytes = fs::read(&photo).unwrap();
    let end_with = |last: &[u8]| fs::write(&photo, [&bytes, last].concat()).unwrap();
    end_with(b"a");
    assert!(matches!(train_for(1, &settings), Err(Error::Cancelled)));
    end_with(b"b");
    let refusal = train_for(usize::MAX, &settings).unwrap_err().to_string();
    assert!(refusal.contains("the photos"), "{refusal}");
}

#[test]
fn it_refuses_to_resume_what_has_changed_but_can_start_anew() {
    let folder = collection();
    let first = settings(folder.path(), "run");
    assert!(matches!(train_for(0, &first), Err(Error::Cancelled)));
    assert!(!first.output.exists());
    assert!(matches!(train_for(1, &first), Err(Error::Cancelled)));

    let resumed = TrainSettings {
        resume: true,
        ..first.clone()
    };
    let mut faster = resumed.clone();
    faster.overrides.lr = Some(0.01);
    let refusal = |settings| train_for(usize::MAX, settings).unwrap_err().to_string();
    assert!(refusal(&faster).contains("it had lr = 0.001"));
    synthetic::frames()[0].write(&first.photos[0], 1).unwrap();
    assert!(refusal(&resumed).contains("the photos"));
    assert_eq!(train_for(usize::MAX, &first).unwrap(), 3);
}
