//! An observer can stop a job, and a stopped job leaves nothing in the way.

use std::ops::ControlFlow;

use lithoscope_jobs::{Error, Event, Observer, Overrides, Stage, Start, TrainSettings, train};
use lithoscope_photos::synthetic;

#[test]
fn a_cancelled_training_can_simply_be_started_again() {
    let folder = tempfile::tempdir().unwrap();
    let photos = folder.path().join("photos");
    for frame in synthetic::frames().iter().step_by(40) {
        frame.write(&photos, 0).unwrap();
    }
    let settings = TrainSettings {
        photos: vec![photos],
        output: folder.path().join("run"),
        overrides: Overrides {
            weights: Some(Start::Random),
            size: Some(32),
            epochs: Some(2),
            ..Overrides::default()
        },
        ..TrainSettings::default()
    };
    let train_until = |last: Option<Stage>| {
        let observer = |event: Event| match event {
            Event::Progress { stage, .. } if Some(stage) == last => ControlFlow::Break(()),
            _ => ControlFlow::Continue(()),
        };
        train(&settings, Observer(&observer))
    };
    for stage in [Stage::Reading, Stage::Training] {
        assert!(matches!(train_until(Some(stage)), Err(Error::Cancelled)));
        assert!(!settings.output.exists());
    }
    train_until(None).unwrap();
}
