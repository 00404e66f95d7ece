//! The name and the colour of each kind of ground.

use lithoscope_core::sweep::Ground;

/// Okabe and Ito's colours, which hold with any colour vision, and then others.
const COLOURS: [[u8; 3]; 7] = [
    [230, 159, 0],
    [0, 114, 178],
    [0, 158, 115],
    [204, 121, 167],
    [240, 228, 66],
    [86, 180, 233],
    [213, 94, 0],
];

/// Of a model with these classes.
#[derive(Clone, Copy)]
pub struct Legend<'a>(pub &'a [String]);

impl<'a> Legend<'a> {
    pub fn rocks(self) -> impl Iterator<Item = Ground> {
        (0..self.0.len()).map(Ground::Rock)
    }

    pub fn grounds(self) -> impl Iterator<Item = Ground> {
        (self.rocks()).chain([Ground::Unfamiliar, Ground::Glass, Ground::Background])
    }

    /// Brackets keep what is no rock apart from a class called "glass".
    pub fn name(self, ground: Ground) -> &'a str {
        match ground {
            Ground::Rock(class) => &self.0[class],
            Ground::Unfamiliar => "(unfamiliar)",
            Ground::Glass => "(glass)",
            Ground::Background => "(background)",
        }
    }

    pub fn colour(self, ground: Ground) -> [u8; 3] {
        match ground {
            Ground::Rock(class) => COLOURS.get(class).copied().unwrap_or_else(|| {
                let hue = colorous::SINEBOW.eval_continuous((class as f64 * 0.381_966).fract());
                hue.as_array()
                    .map(|level| level / 4 * (2 + class % 3) as u8)
            }),
            Ground::Unfamiliar => [140; 3],
            Ground::Glass => [255; 3],
            Ground::Background => [0; 3],
        }
    }

    pub(crate) fn css(self, ground: Ground) -> String {
        let [red, green, blue] = self.colour(ground);
        format!("#{red:02x}{green:02x}{blue:02x}")
    }
}
