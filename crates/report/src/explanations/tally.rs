//! How one method did over all the photos.

use lithoscope_core::explain::{Faithfulness, Method, Standing};
use serde::Serialize;

#[derive(Debug, Clone, Default, Serialize)]
pub struct Tally {
    pub method: Method,
    /// The heatmaps that have a faithfulness score.
    pub scored: usize,
    /// Their mean score.
    pub faithfulness: f64,
    /// Those that did better than a random map, and worse.
    pub better: usize,
    pub worse: usize,
}

impl Tally {
    pub fn add(&mut self, faithfulness: Faithfulness) {
        self.scored += 1;
        self.faithfulness +=
            (f64::from(faithfulness.score) - self.faithfulness) / self.scored as f64;
        self.better += usize::from(faithfulness.standing == Standing::Better);
        self.worse += usize::from(faithfulness.standing == Standing::Worse);
    }
}
