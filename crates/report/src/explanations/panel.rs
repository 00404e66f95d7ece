//! One photo with its heatmaps, arranged and captioned alike on the page and in the figure.

use lithoscope_core::explain::{Faithfulness, Method, Standing};

use crate::words::{percent, signed};

pub struct Panel {
    pub file: String,
    /// The likeliest classes, the answer first.
    pub ranking: Vec<(String, f32)>,
    /// The names of the photo's picture and of the figure.
    pub picture: String,
    pub figure: String,
    pub size: (u32, u32),
    /// Class by class, and within a class method by method.
    pub maps: Vec<Map>,
}

pub struct Map {
    pub method: Method,
    pub class: String,
    pub probability: f32,
    /// The name of the overlay's file.
    pub overlay: String,
    /// The heatmap's colours alone, as a `data:` URI.
    pub colours: String,
    pub blank: bool,
    /// Whether some ground lies in no view.
    pub partial: bool,
    pub faithfulness: Option<Faithfulness>,
}

/// Heatmaps that stand after one copy of the photo.
pub(super) struct Row<'a> {
    pub heading: String,
    /// Each with its title.
    pub maps: Vec<(String, &'a Map)>,
}

impl Panel {
    /// A row for each class, with its methods side by side; with one method, the classes instead.
    pub(super) fn rows(&self, against: &Option<&str>) -> Vec<Row<'_>> {
        let rival = against.map_or(String::new(), |rival| format!(" rather than {rival}"));
        let class = |map: &Map| format!("{} ({})", map.class, percent(map.probability));
        let classes: Vec<_> = self.maps.chunk_by(|a, b| a.class == b.class).collect();
        if classes.len() > 1 && classes.len() == self.maps.len() {
            let method = self.maps[0].method.title();
            return vec![Row {
                heading: format!("Evidence for each class{rival}, by {method}"),
                maps: self.maps.iter().map(|map| (class(map), map)).collect(),
            }];
        }
        let rows = classes.into_iter().map(|maps| Row {
            heading: format!("Evidence for {}{rival}", class(&maps[0])),
            maps: (maps.iter())
                .map(|map| (map.method.title().to_owned(), map))
                .collect(),
        });
        rows.collect()
    }
}

impl Row<'_> {
    /// The photo's included.
    pub fn columns(&self) -> usize {
        match self.maps.len() + 1 {
            5 | 6 | 9 => 3,
            pictures => pictures.min(4),
        }
    }
}

impl Map {
    /// The name of the map's standing, and its caption.
    pub(super) fn verdict(&self) -> Option<(&'static str, String)> {
        let Faithfulness {
            score, standing, ..
        } = self.faithfulness?;
        let (name, words) = match standing {
            Standing::Better => ("better", "better than random"),
            Standing::Level => ("level", "like a random map"),
            Standing::Worse => ("worse", "worse than random"),
        };
        Some((name, format!("{}, {words}", signed(score))))
    }
}
