//! How each mineral looks under the microscope, with and without the analyser.

use std::f32::consts::PI;
use std::sync::LazyLock;

use rand::RngExt;

/// Red, green and blue, from 0 to 1.
pub(super) type Colour = [f32; 3];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mineral {
    Quartz,
    Plagioclase,
    Microcline,
    Chert,
    Pyroxene,
    Opaque,
    Calcite,
    Biotite,
    Glauconite,
    Glaucophane,
    Ooid,
}

#[derive(Clone, Copy)]
pub(super) struct Optics {
    pub crossed_polars: bool,
    pub thickness: f32,
}

/// A point of a grain, in pixels along and across its length.
#[derive(Clone, Copy)]
pub(super) struct Spot {
    pub along: f32,
    pub across: f32,
    /// 0 at the centre and 1 on the outline.
    pub outwards: f32,
    /// Pixels from the outline.
    pub depth: f32,
}

/// How one grain's lattice happens to lie in the slice.
#[derive(Clone, Copy)]
pub(super) struct Crystal {
    pub angle: f32,
    /// The share of the mineral's full birefringence that this cut shows.
    cut: f32,
    /// Where in the noise its blemishes come from.
    offset: f32,
}

impl Crystal {
    pub fn new(angle: f32, random: &mut impl RngExt) -> Self {
        Self {
            angle,
            cut: random.random_range(0.45..1.0),
            offset: random.random_range(100.0..4000.0),
        }
    }

    pub fn under(self, optics: Optics) -> Look {
        let brightness = |angle: f32| (2.0 * angle).sin().abs();
        let (lit, twin) = (brightness(self.angle), brightness(self.angle + 0.6));
        Look {
            crystal: self,
            optics,
            lit,
            twin,
        }
    }
}

pub(super) struct Look {
    crystal: Crystal,
    optics: Optics,
    /// Brightness between crossed polars, 0 at extinction, of the crystal and of its twin.
    lit: f32,
    twin: f32,
}

impl Look {
    pub fn colour(&self, mineral: Mineral, spot: Spot) -> Colour {
        let (body, relief) = self.body(mineral, spot);
        let outline = 1.0 - relief * (1.0 - spot.depth / 2.0).clamp(0.0, 1.0);
        let dust = 1.0 - 2.0 * (self.noise(spot, 1.6, 1.6) - 0.84).max(0.0);
        let light = if self.optics.crossed_polars {
            self.interference(mineral, spot)
        } else {
            [1.0; 3]
        };
        [0, 1, 2].map(|c| body[c] * light[c] * outline * dust)
    }

    /// The colour in plane light, and how dark the outline is.
    fn body(&self, mineral: Mineral, spot: Spot) -> (Colour, f32) {
        let cloud = self.noise(spot, 5.0, 5.0);
        let cleavage = || 1.0 - 1.6 * (self.noise(spot, 40.0, 1.3) - 0.62).max(0.0);
        let pleochroism = self.crystal.angle.cos().powi(2);
        match mineral {
            Mineral::Quartz => (scale([0.95, 0.95, 0.93], 0.97 + 0.03 * cloud), 0.5),
            Mineral::Plagioclase | Mineral::Microcline => {
                (mix([0.93, 0.91, 0.88], [0.8, 0.76, 0.72], cloud), 0.5)
            }
            Mineral::Chert => (
                mix(
                    [0.88, 0.86, 0.82],
                    [0.7, 0.68, 0.64],
                    self.noise(spot, 1.8, 1.8),
                ),
                0.5,
            ),
            Mineral::Pyroxene => (scale([0.86, 0.85, 0.78], cleavage()), 0.8),
            Mineral::Opaque => ([0.07, 0.06, 0.06], 0.0),
            Mineral::Calcite => (mix([0.85, 0.81, 0.75], [0.72, 0.68, 0.62], cloud), 0.25),
            Mineral::Biotite => (
                scale(
                    mix([0.7, 0.4, 0.22], [0.5, 0.2, 0.12], pleochroism),
                    cleavage(),
                ),
                0.6,
            ),
            Mineral::Glauconite => (
                mix(
                    [0.5, 0.68, 0.38],
                    [0.13, 0.36, 0.21],
                    (cloud + self.noise(spot, 1.7, 1.7)) / 2.0,
                ),
                0.6,
            ),
            Mineral::Glaucophane => (
                scale(
                    mix([0.6, 0.54, 0.8], [0.36, 0.5, 0.76], pleochroism),
                    cleavage(),
                ),
                0.7,
            ),
            Mineral::Ooid if spot.outwards < 0.22 => {
                (scale([0.42, 0.36, 0.26], 0.7 + 0.5 * cloud), 0.0)
            }
            Mineral::Ooid => {
                let lamina = 0.75 * self.noise_at(13.0 * spot.outwards + 0.5 * cloud, 0.0)
                    + 0.25 * self.noise(spot, 1.5, 1.5);
                (
                    mix([0.88, 0.78, 0.48], [0.3, 0.23, 0.1], lamina * lamina),
                    0.7,
                )
            }
        }
    }

    /// What the analyser lets through.
    fn interference(&self, mineral: Mineral, spot: Spot) -> Colour {
        let twinned = |is_twin: bool| if is_twin { self.twin } else { self.lit };
        let lamellae = || self.noise(spot, 500.0, 2.2) > 0.5;
        let (retardation, brightness) = match mineral {
            Mineral::Quartz => (
                270.0,
                self.lit * (0.8 + 0.25 * self.noise(spot, 25.0, 14.0)),
            ),
            Mineral::Plagioclase => (250.0, twinned(lamellae())),
            Mineral::Microcline => (
                210.0,
                twinned(
                    (self.noise(spot, 14.0, 1.8) > 0.5) != (self.noise(spot, 1.8, 14.0) > 0.55),
                ),
            ),
            Mineral::Chert => (240.0, self.noise(spot, 1.8, 1.8).powi(2) * 1.4),
            Mineral::Pyroxene => (1050.0, 0.4 + 0.6 * self.lit),
            Mineral::Opaque => (0.0, 0.0),
            Mineral::Calcite => (
                4200.0,
                0.4 + 0.6 * twinned(self.noise(spot, 500.0, 2.0) > 0.72),
            ),
            // Strong body colours mask the interference colours of these.
            Mineral::Biotite | Mineral::Glaucophane | Mineral::Glauconite => {
                let sparkle = self.noise(spot, 2.0, 2.0);
                let colour = michel_levy(900.0 * self.crystal.cut + 500.0 * sparkle);
                return scale(mix([1.0; 3], colour, 0.35), 0.8 + 0.3 * self.lit);
            }
            // Radial fibres go dark where they lie along a polariser: a cross.
            Mineral::Ooid => {
                let fibre = self.crystal.angle + spot.across.atan2(spot.along);
                return [0.4 + 0.65 * (2.0 * fibre).sin().abs(); 3];
            }
        };
        // A grain thins towards its edge, which gives fringes of lower colours.
        let wedge = (0.55 + spot.depth / 7.0).min(1.0);
        let colour = michel_levy(retardation * self.crystal.cut * self.optics.thickness * wedge);
        // The highest orders wash out to a pearly white.
        let colour = mix(colour, [1.0; 3], (retardation / 5500.0).powi(2));
        scale(colour, 0.08 + 0.92 * brightness)
    }

    /// Smooth noise from 0 to 1, with features of the given length and width in pixels.
    fn noise(&self, spot: Spot, length: f32, width: f32) -> f32 {
        self.noise_at(spot.along / length, spot.across / width)
    }

    pub fn noise_at(&self, x: f32, y: f32) -> f32 {
        let (x, y) = (self.crystal.offset + x, self.crystal.offset + y);
        let (left, top) = (x as u32, y as u32);
        let corner = |right: u32, down: u32| {
            let hash =
                (left + right).wrapping_mul(0x9e37_79b1) ^ (top + down).wrapping_mul(0x85eb_ca6b);
            ((hash ^ (hash >> 15)).wrapping_mul(0x2c1b_3c6d) >> 8) as f32 / (1 << 24) as f32
        };
        let row = |down| corner(0, down) + (corner(1, down) - corner(0, down)) * (x - left as f32);
        row(0) + (row(1) - row(0)) * (y - top as f32)
    }
}

/// The interference colour of a retardation in nanometres: the Michel-Lévy chart.
fn michel_levy(retardation: f32) -> Colour {
    const STEP: f32 = 5.0;
    const BANDS: [[f32; 4]; 3] = [
        [575.0, 595.0, 615.0, 640.0],
        [510.0, 530.0, 550.0, 570.0],
        [425.0, 445.0, 465.0, 485.0],
    ];
    static CHART: LazyLock<Vec<Colour>> = LazyLock::new(|| {
        let colour = |retardation: f32| {
            let passed = |wavelength: f32| (PI * retardation / wavelength).sin().powi(2);
            BANDS.map(|band| (band.map(passed).iter().sum::<f32>() / 4.0).powf(0.55))
        };
        (0..1100).map(|step| colour(step as f32 * STEP)).collect()
    });
    CHART[((retardation / STEP) as usize).min(CHART.len() - 1)]
}

pub(super) fn mix(from: Colour, to: Colour, share: f32) -> Colour {
    [0, 1, 2].map(|c| from[c] + (to[c] - from[c]) * share)
}

fn scale(colour: Colour, factor: f32) -> Colour {
    colour.map(|channel| channel * factor)
}
