//! A grain's outline, and the pixels that it covers.

use std::f32::consts::TAU;

use rand::RngExt;

use super::mineral::{Colour, Crystal, Mineral, Optics, Spot};
use super::{HEIGHT, Rock, WIDTH};

const FACES: usize = 7;
/// How far an outline wanders, in pixels.
const ROUGHNESS: f32 = 2.6;

pub(super) struct Grain {
    pub mineral: Mineral,
    centre: (f32, f32),
    radius: f32,
    /// Length over width, as its square root: the area stays that of the radius.
    stretch: f32,
    /// 0 for an ellipse, 1 for a polygon.
    angularity: f32,
    /// The outward direction of each face, divided by its distance in radii.
    faces: [(f32, f32); FACES],
    crystal: Crystal,
}

impl Grain {
    pub fn new(
        mineral: Mineral,
        centre: (f32, f32),
        radius: f32,
        rock: &Rock,
        random: &mut impl RngExt,
    ) -> Self {
        let (stretch, angularity, scatter) = match mineral {
            Mineral::Biotite => (1.3..1.6, 1.0, 0.5),
            Mineral::Glaucophane => (1.15..1.45, 1.0, 1.0),
            Mineral::Glauconite => (1.0..1.2, 0.3, 1.5),
            Mineral::Ooid => (1.0..1.1, 0.05, 1.5),
            Mineral::Calcite => (1.0..1.01, 1.0, 3.0),
            _ => (1.0..1.25, rock.angularity, 1.3),
        };
        let faces = std::array::from_fn(|face| {
            let direction = (face as f32 + random.random_range(-0.3..0.3)) * TAU / FACES as f32;
            let distance = random.random_range(0.78..1.05);
            (direction.cos() / distance, direction.sin() / distance)
        });
        let angle = rock.bedding + random.random_range(-scatter..scatter);
        let stretch = random.random_range(stretch);
        Self {
            mineral,
            centre,
            radius,
            stretch,
            angularity,
            faces,
            crystal: Crystal::new(angle, random),
        }
    }

    /// Whether another grain fits at `centre`, pressed a little into this one as burial does.
    pub fn leaves_room(&self, centre: (f32, f32), radius: f32) -> bool {
        let (x, y) = (centre.0 - self.centre.0, centre.1 - self.centre.1);
        x * x + y * y > (0.86 * (radius + self.radius / self.stretch.sqrt())).powi(2)
    }

    /// Calls `put` with each pixel, its colour, and how much of it the grain covers.
    pub fn paint(&self, optics: Optics, mut put: impl FnMut(u32, u32, Colour, f32)) {
        let reach = 1.4 * self.radius * self.stretch;
        let span =
            |centre: f32, size: u32| (centre - reach) as u32..((centre + reach) as u32).min(size);
        let (sin, cos) = self.crystal.angle.sin_cos();
        let look = self.crystal.under(optics);
        for y in span(self.centre.1, HEIGHT) {
            for x in span(self.centre.0, WIDTH) {
                let (right, down) = (x as f32 - self.centre.0, y as f32 - self.centre.1);
                let (along, across) = (right * cos + down * sin, down * cos - right * sin);
                let outwards = self.outwards(along, across);
                let depth = (1.0 - outwards) * self.radius;
                if depth < -ROUGHNESS {
                    continue;
                }
                let depth = depth + ROUGHNESS * (look.noise_at(along / 4.5, across / 4.5) - 0.5);
                if depth > -0.5 {
                    let spot = Spot {
                        along,
                        across,
                        outwards,
                        depth,
                    };
                    put(
                        x,
                        y,
                        look.colour(self.mineral, spot),
                        (depth + 0.5).min(1.0),
                    );
                }
            }
        }
    }

    /// 0 at the centre and 1 on the outline.
    fn outwards(&self, along: f32, across: f32) -> f32 {
        let (u, v) = (
            along / (self.radius * self.stretch),
            across * self.stretch / self.radius,
        );
        let polygon = self
            .faces
            .iter()
            .map(|face| u * face.0 + v * face.1)
            .fold(0.0, f32::max);
        let ellipse = (u * u + v * v).sqrt();
        ellipse + (polygon - ellipse) * self.angularity
    }
}
