//! Evidence from a photo's views, joined into one map of the photo.

/// Row by row, from 0 to 1 at the strongest evidence; all 0 where there is none.
#[derive(Debug, Clone, PartialEq)]
pub struct Heatmap {
    pub width: u32,
    pub height: u32,
    pub values: Vec<f32>,
}

impl Heatmap {
    /// Whether nothing in the photo speaks for the class.
    pub fn is_blank(&self) -> bool {
        self.values.iter().all(|&value| value == 0.0)
    }
}
