//! Whether a model's evidence keeps falling on things that are not rock.
//!
//! One photo proves nothing, since a telltale grain may lie anywhere. But rock does not lie in the
//! same corner, or under the scale bar, in photo after photo.

use lithoscope_photos::{Photo, Region, Surroundings};
use serde::Serialize;

use super::{Evidence, Explainer, Explanation, Method};
use crate::Result;

/// The depth of the border, and the side of a corner, as shares of the photo's sides.
const BORDER: f32 = 0.1;
const CORNER: f32 = 0.25;
/// The evidence must be drawn to a ground in this many photos, and in this share of those that have it.
const LEAST_PHOTOS: usize = 4;
const LEAST_SHARE: f32 = 2.0 / 3.0;

/// One of many classes must stand out from the rest by more than luck would let it this often.
const FALSE_ALARMS: f32 = 0.01;

/// From the most particular to the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ground {
    ScaleBar,
    Background,
    TopLeft,
    TopRight,
    BottomLeft,
    BottomRight,
    Border,
}

impl Ground {
    const ALL: [Self; 7] = [
        Self::ScaleBar,
        Self::Background,
        Self::TopLeft,
        Self::TopRight,
        Self::BottomLeft,
        Self::BottomRight,
        Self::Border,
    ];

    fn holds(self, around: &Surroundings, cell: usize) -> bool {
        let x = ((cell % around.columns) as f32 + 0.5) / around.columns as f32;
        let y = ((cell / around.columns) as f32 + 0.5) / around.rows as f32;
        match self {
            Self::ScaleBar => around.is_scale_bar[cell],
            Self::Background => around.is_background[cell],
            Self::TopLeft => x.max(y) < CORNER,
            Self::TopRight => (1.0 - x).max(y) < CORNER,
            Self::BottomLeft => x.max(1.0 - y) < CORNER,
            Self::BottomRight => 1.0 - x.min(y) < CORNER,
            Self::Border => x.min(y).min(1.0 - x.max(y)) < BORDER,
        }
    }

    /// How many times hotter than the rock it must be. Small grounds are hot by luck more often.
    fn too_hot(self) -> f32 {
        match self {
            Self::Background => 1.25,
            Self::Border => 2.0,
            _ => 3.0,
        }
    }
}

/// Where the evidence for one photo's answer lay.
pub struct Sighting {
    pub explanation: Explanation,
    /// For each ground that the photo has.
    pulls: Vec<Pull>,
}

#[derive(Clone, Copy)]
struct Pull {
    ground: Ground,
    /// The ground's shares of the heat and of the area that the model saw.
    evidence: f32,
    area: f32,
    /// Its mean heat over that of the other rock.
    ratio: f32,
}

/// A ground that draws the evidence in most photos, or in most of some classes' photos.
#[derive(Debug, Clone, PartialEq)]
pub struct Distraction {
    pub ground: Ground,
    /// Empty if it is not particular to any.
    pub classes: Vec<usize>,
    /// The sightings that were drawn to it, the most strongly first, of so many that have it.
    pub drawn: Vec<usize>,
    pub photos: usize,
    /// Its mean shares of the evidence and of the area, in those that were drawn.
    pub evidence: f32,
    pub area: f32,
}

impl Explainer<'_> {
    /// By Grad-CAM. Where a view holds the whole photo, only that is run: many photos say more
    /// than a closer look at a few.
    pub fn sight(&self, photo: &Photo, class: usize) -> Result<Sighting> {
        let mut views = self.model.card().views.cut(photo);
        if let Some(whole) = views.iter().position(|view| view.region == Region::WHOLE) {
            views = vec![views.swap_remove(whole)];
        }
        let explanation = Evidence::new(self.clone(), &views)?.explain(Method::GradCam, class)?;
        Ok(Sighting::new(explanation, &Surroundings::of(photo)))
    }
}

impl Sighting {
    fn new(explanation: Explanation, around: &Surroundings) -> Self {
        let map = explanation.heatmap((around.columns as u32, around.rows as u32));
        let heat_and_area = |is_counted: &dyn Fn(usize) -> bool| {
            let cells = (0..map.values.len()).filter(|&cell| map.seen[cell] && is_counted(cell));
            cells.fold((0.0, 0.0), |(heat, area), cell| {
                (heat + map.values[cell], area + 1.0)
            })
        };
        let (all_heat, all_area): (f32, f32) = heat_and_area(&|_| true);
        let has_background = heat_and_area(&|cell| around.is_background[cell]).1 > 0.15 * all_area;
        let pull = |ground: Ground| {
            // The corners of a cloth are judged with the rest of it. A small flat patch may be a label.
            let is_apart =
                has_background && !matches!(ground, Ground::Background | Ground::ScaleBar);
            let (heat, area) = heat_and_area(&|cell| {
                ground.holds(around, cell) && !(is_apart && around.is_background[cell])
            });
            let (rock_heat, rock_area) =
                heat_and_area(&|cell| !ground.holds(around, cell) && !around.is_background[cell]);
            // A sliver of background says little, and so does a sliver of rock.
            let least = if ground == Ground::Background {
                0.05
            } else {
                0.0
            };
            (area > least * all_area && rock_area > 0.05 * all_area).then(|| Pull {
                ground,
                evidence: heat / all_heat.max(f32::MIN_POSITIVE),
                area: area / all_area,
                ratio: heat / area / (rock_heat / rock_area).max(1e-3),
            })
        };
        Self {
            pulls: Ground::ALL.into_iter().filter_map(pull).collect(),
            explanation,
        }
    }
}

/// No two of them are about the same photos.
pub fn distractions(sightings: &[Sighting]) -> Vec<Distraction> {
    let class_of = |index: usize| sightings[index].explanation.target.class;
    let mut classes: Vec<usize> = (0..sightings.len()).map(class_of).collect();
    classes.sort_unstable();
    classes.dedup();
    let (mut found, mut is_told) = (Vec::new(), vec![false; sightings.len()]);
    for ground in Ground::ALL {
        let among = |classes: &[usize]| {
            let is_counted = |&index: &usize| {
                !is_told[index] && (classes.is_empty() || classes.contains(&class_of(index)))
            };
            let pull = |index: usize| {
                let mut pulls = sightings[index].pulls.iter();
                Some((index, *pulls.find(|pull| pull.ground == ground)?))
            };
            let pulls = (0..sightings.len()).filter(is_counted).filter_map(pull);
            Distraction::judge(ground, classes, pulls.collect())
        };
        let is_drawn = |&class: &usize| {
            let others = sightings
                .iter()
                .filter(|it| it.explanation.target.class != class);
            let pulls = others
                .flat_map(|it| &it.pulls)
                .filter(|it| it.ground == ground);
            let drawn = pulls
                .clone()
                .filter(|it| it.ratio > ground.too_hot())
                .count();
            let usual = (drawn + 1) as f32 / (pulls.count() + 2) as f32;
            among(&[class]).is_some_and(|it| it.luck(usual) * classes.len() as f32 <= FALSE_ALARMS)
        };
        let particular: Vec<usize> = classes.iter().copied().filter(is_drawn).collect();
        let distraction = among(&[]).or_else(|| among(&particular));
        if let Some(distraction) = distraction {
            (distraction.drawn.iter()).for_each(|&index| is_told[index] = true);
            found.push(distraction);
        }
    }
    found
}

impl Distraction {
    /// The chance that so many photos or more are drawn, if each is with the chance `usual`.
    fn luck(&self, usual: f32) -> f32 {
        let (photos, usual) = (self.photos, f64::from(usual));
        let exactly = |drawn: usize| {
            let ways: f64 = (0..drawn)
                .map(|k| (photos - k) as f64 / (k + 1) as f64)
                .product();
            ways * usual.powi(drawn as i32) * (1.0 - usual).powi((photos - drawn) as i32)
        };
        (self.drawn.len()..=photos).map(exactly).sum::<f64>() as f32
    }

    fn judge(ground: Ground, classes: &[usize], mut pulls: Vec<(usize, Pull)>) -> Option<Self> {
        let photos = pulls.len();
        pulls.retain(|(_, pull)| pull.ratio > ground.too_hot());
        pulls.sort_by(|(_, a), (_, b)| b.ratio.total_cmp(&a.ratio));
        let count = pulls.len() as f32;
        let mean = |of: fn(&Pull) -> f32| pulls.iter().map(|(_, it)| of(it)).sum::<f32>() / count;
        (pulls.len() >= LEAST_PHOTOS && count >= LEAST_SHARE * photos as f32).then(|| Self {
            ground,
            classes: classes.to_vec(),
            drawn: pulls.iter().map(|&(index, _)| index).collect(),
            photos,
            evidence: mean(|pull| pull.evidence),
            area: mean(|pull| pull.area),
        })
    }
}

#[cfg(test)]
mod tests {
    use lithoscope_network::graph::Shape;

    use super::*;

    const SIDE: usize = 20;

    /// A photo with background in its left quarter, and a scale bar at the bottom of its middle.
    fn sighting(class: usize, is_hot: impl Fn(usize, usize) -> bool) -> Sighting {
        let cells = || (0..SIDE * SIDE).map(|cell| (cell % SIDE, cell / SIDE));
        let around = Surroundings {
            columns: SIDE,
            rows: SIDE,
            is_background: cells().map(|(x, _)| x < 5).collect(),
            is_scale_bar: cells().map(|(x, y)| x / 4 == 2 && y == 17).collect(),
        };
        let shape = Shape {
            height: SIDE,
            width: SIDE,
            channels: 1,
        };
        let heat = cells().map(|(x, y)| 0.1 + f32::from(is_hot(x, y)));
        let explanation =
            Explanation::new(class.into(), vec![Region::WHOLE], shape, heat.collect());
        Sighting::new(explanation, &around)
    }

    /// Class 0 has a grain somewhere new in each of its photos; class 1 is hot where `is_hot`.
    fn found(photos: usize, is_hot: fn(usize, usize) -> bool) -> Vec<(Ground, Vec<usize>)> {
        let grain = |at: usize| sighting(0, |x, y| x / 5 == 1 + at % 3 && y / 5 == at / 3);
        let others = (0..photos).map(|_| sighting(1, is_hot));
        let sightings: Vec<_> = (0..12).map(grain).chain(others).collect();
        let found = distractions(&sightings).into_iter();
        found.map(|it| (it.ground, it.classes)).collect()
    }

    #[test]
    fn each_kind_of_ground_is_named_once_with_the_class_that_leans_on_it() {
        let only = |ground| [(ground, vec![1])];
        assert_eq!(found(5, |x, _| x < 5), only(Ground::Background));
        assert_eq!(
            found(5, |x, y| x / 4 == 2 && y > 15),
            only(Ground::ScaleBar)
        );
        assert_eq!(found(5, |x, y| x > 15 && y < 4), only(Ground::TopRight));
        assert_eq!(found(5, |x, y| y < 2 && x / 8 == 1), only(Ground::Border));
        assert_eq!(found(40, |x, _| x < 5), [(Ground::Background, vec![])]);
    }

    #[test]
    fn evidence_on_rock_or_in_a_few_photos_is_no_distraction() {
        assert_eq!(found(5, |x, _| x >= 5), []);
        assert_eq!(found(5, |_, _| false), []);
        assert_eq!(found(3, |x, y| x > 15 && y < 4), []);
    }
}
