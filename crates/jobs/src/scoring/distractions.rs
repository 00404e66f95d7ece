//! The check that a model's evidence lies on rock, across its held-out photos.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use lithoscope_core::explain::{Distraction, Explainer, Ground, Sighting, distractions};
use lithoscope_core::metrics::Answer;
use lithoscope_core::{Model, in_groups};
use lithoscope_photos::{PhotoCache, Tiling};
use lithoscope_report::distraction::{Warning, sentence};
use serde::Serialize;

use crate::Result;

/// The views that all of a test's models may spend on it: two seconds of DINOv2 on two cores.
pub(super) const VIEWS: usize = 120;
const PICTURES: usize = 4;
const PICTURE_SIDE: u32 = 320;

/// In `metrics.json`.
#[derive(Debug, Clone, Serialize)]
pub struct EvidenceCheck {
    /// The number that were examined.
    pub photos: usize,
    pub distractions: Vec<Distracted>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Distracted {
    pub ground: Ground,
    /// Empty if it is not particular to any.
    pub classes: Vec<String>,
    pub files: Vec<String>,
    pub message: String,
}

#[derive(Default)]
pub(super) struct Watch {
    files: Vec<PathBuf>,
    sightings: Vec<Sighting>,
}

impl Watch {
    /// Spends about so many `views` on a model's answers for `files`.
    pub fn observe(
        &mut self,
        (model, cache): (&Model, &PhotoCache),
        files: &[&Path],
        answers: &[Answer],
        views: usize,
    ) -> Result<()> {
        let explainer = Explainer::new(model, None)?;
        let per_photo = match model.card().views.tiles {
            // Only CNNs are tiled so, and a view of theirs costs a fraction of DINOv2's.
            Tiling::Adaptive(most) => usize::from(most).div_ceil(3),
            _ => 1,
        };
        let chosen = varied(answers, views.div_ceil(per_photo));
        let sight = |&index: &usize| {
            let photo = cache.get(files[index])?;
            Ok(explainer.sight(&photo, answers[index].predicted())?)
        };
        (self.sightings).extend(in_groups(&chosen, 8, sight).collect::<Result<Vec<_>>>()?);
        (self.files).extend(chosen.iter().map(|&index| files[index].to_owned()));
        Ok(())
    }

    pub fn check(&self, classes: &[String]) -> EvidenceCheck {
        let describe = |it: Distraction| Distracted {
            ground: it.ground,
            classes: it.classes.iter().map(|&id| classes[id].clone()).collect(),
            files: (it.drawn.iter())
                .map(|&index| self.files[index].display().to_string())
                .collect(),
            message: sentence(&it, classes),
        };
        let found = distractions(&self.sightings).into_iter();
        EvidenceCheck {
            photos: self.sightings.len(),
            distractions: found.map(describe).collect(),
        }
    }

    /// Each distraction, with the photos that show it best.
    pub fn warnings(&self, classes: &[String], cache: &PhotoCache) -> Result<Vec<Warning>> {
        let picture = |&index: &usize| {
            let photo = cache.get(&self.files[index])?.thumbnail(PICTURE_SIDE);
            let heatmap = (self.sightings[index].explanation).heatmap(photo.dimensions());
            Ok((photo, heatmap))
        };
        let warning = |it: Distraction| {
            let pictures = it.drawn.iter().take(PICTURES).map(picture);
            Ok(Warning {
                sentence: sentence(&it, classes),
                pictures: pictures.collect::<Result<_>>()?,
            })
        };
        let found = distractions(&self.sightings).into_iter();
        found.map(warning).collect()
    }
}

/// Up to `count` answers: each predicted class's in turn, and within a class each specimen's in turn.
fn varied(answers: &[Answer], count: usize) -> Vec<usize> {
    /// Deals `order` out again, so that every key comes once before any comes twice.
    fn in_turns(order: Vec<usize>, key: impl Fn(usize) -> usize) -> Vec<usize> {
        let mut counts = HashMap::<usize, usize>::new();
        let turn = |index| {
            let count = counts.entry(key(index)).or_default();
            *count += 1;
            (*count, index)
        };
        let mut turns: Vec<_> = order.into_iter().map(turn).collect();
        turns.sort_by_key(|&(turn, _)| turn);
        turns.into_iter().map(|(_, index)| index).collect()
    }
    // Scattered, or every specimen would give its first frame, and never the one with the scale bar.
    let mut order: Vec<usize> = (0..answers.len()).collect();
    order.sort_by_key(|&index| (index as u32).wrapping_mul(0x9e37_79b9));
    order = in_turns(order, |index| answers[index].specimen);
    order = in_turns(order, |index| answers[index].predicted());
    order.truncate(count);
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rare_class_and_a_new_specimen_come_before_a_repeat() {
        let answer = |(class, specimen): (usize, usize)| Answer {
            truth: class,
            specimen,
            probabilities: vec![f32::from(class == 0), f32::from(class == 1)],
        };
        let answers = [(0, 0), (0, 0), (0, 0), (0, 0), (0, 1), (1, 2)].map(answer);
        let chosen = varied(&answers, 3).into_iter();
        let mut specimens: Vec<_> = chosen.map(|index| answers[index].specimen).collect();
        specimens.sort_unstable();
        assert_eq!(specimens, [0, 1, 2]);
    }
}
