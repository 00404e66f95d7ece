//! Many photos at once, from files or from memory.

use std::path::PathBuf;

use lithoscope_core::explain::{Faithfulness, Heatmap};
use lithoscope_core::{Response, in_groups};
use lithoscope_photos::Photo;
use lithoscope_report::picture;
use serde::Serialize;

use super::{Classifier, PICTURE_SIDE, Question};
use crate::{Identification, Method, Observer, Prediction, Result, Stage};

/// Between two reports of progress, each of which can cancel.
const PHOTOS_PER_THREAD: usize = 16;

/// A photo's file, which is read unless its contents are given.
pub struct Input<'a> {
    pub file: PathBuf,
    pub contents: Option<&'a [u8]>,
}

/// One heatmap of one photo.
#[derive(Serialize)]
pub struct Drawing {
    #[serde(flatten)]
    pub identification: Identification,
    pub method: Method,
    pub class: String,
    pub faithfulness: Option<Faithfulness>,
    /// Data URIs.
    pub picture: String,
    pub overlay: String,
    /// At the picture's size.
    #[serde(skip)]
    pub heatmap: Heatmap,
}

impl Input<'_> {
    fn name(&self) -> String {
        self.file.display().to_string()
    }
}

impl Classifier {
    /// A photo that cannot be read stops only itself.
    pub fn predict(&self, inputs: &[Input], observer: Observer) -> Result<Vec<Prediction>> {
        for_each(
            inputs,
            (Stage::Predicting, PHOTOS_PER_THREAD),
            observer,
            |input| {
                Ok(match self.read(input) {
                    Ok(photo) => Prediction::Identified(self.identify(input.name(), &photo)?),
                    Err(unreadable) => Prediction::Unreadable {
                        file: input.name(),
                        error: unreadable.cause,
                    },
                })
            },
        )
    }

    /// Each of unit length.
    pub fn embed(&self, inputs: &[Input], observer: Observer) -> Result<Vec<Vec<f32>>> {
        for_each(
            inputs,
            (Stage::Describing, PHOTOS_PER_THREAD),
            observer,
            |input| {
                let Response { embedding, .. } = self.model.respond(&self.read(input)?)?;
                Ok(embedding)
            },
        )
    }

    pub fn draw(
        &self,
        inputs: &[Input],
        question: &Question,
        is_scored: bool,
        observer: Observer,
    ) -> Result<Vec<Drawing>> {
        for_each(inputs, (Stage::Explaining, 1), observer, |input| {
            let photo = self.read(input)?;
            let (evidence, explanation) = self.explain(&photo, question)?;
            let canvas = photo.thumbnail(PICTURE_SIDE);
            let heatmap = explanation.heatmap(canvas.dimensions());
            let faithfulness = is_scored.then(|| evidence.faithfulness(&explanation));
            Ok(Drawing {
                identification: Identification::new(input.name(), self.card(), &evidence.response),
                method: question.method,
                class: self.card().classes[explanation.target.class].clone(),
                faithfulness: faithfulness.transpose()?.flatten(),
                picture: picture::jpeg_data_uri(&canvas)?,
                overlay: picture::jpeg_data_uri(&picture::overlay(&canvas, &heatmap))?,
                heatmap,
            })
        })
    }

    fn read(&self, input: &Input) -> std::result::Result<Photo, lithoscope_photos::Unreadable> {
        let side = self.card().views.photo_side();
        let Some(bytes) = input.contents else {
            return Photo::open(&input.file, side);
        };
        Photo::decode(bytes, side).map_err(|cause| lithoscope_photos::Unreadable {
            file: input.file.clone(),
            cause: cause.to_string(),
        })
    }
}

fn for_each<T: Send>(
    inputs: &[Input],
    (stage, per_thread): (Stage, usize),
    observer: Observer,
    work: impl Fn(&Input) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    observer.progress(stage, 0, inputs.len())?;
    let told = |(result, done)| observer.progress(stage, done, inputs.len()).and(result);
    in_groups(inputs, per_thread, work)
        .zip(1..)
        .map(told)
        .collect()
}
