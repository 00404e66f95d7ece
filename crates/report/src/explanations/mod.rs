//! The pages that set each photo beside its heatmaps, and the same panel as a figure.

mod figure;
mod panel;
mod tally;

use askama::Template;

use crate::{Result, picture, words};
pub use panel::{Map, Panel};
pub use tally::Tally;

/// The first page, in the output folder.
pub const PAGE: &str = "explanations.html";
/// The folder of the pictures and the later pages.
pub const FOLDER: &str = "heatmaps";
/// In that folder: a row for each heatmap.
pub const TABLE: &str = "index.csv";

/// What all of a job's pages and figures say alike.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub synthetic: bool,
    /// Whether the model answers from a photo's quarters.
    pub quarters: bool,
    /// The architecture's title.
    pub network: &'a str,
    pub layer: &'a str,
    /// The class that each heatmap's class is preferred to.
    pub against: Option<&'a str>,
}

/// One of the pages among which the photos are divided, so that none is too large for a browser.
#[derive(Template)]
#[template(path = "explanations.html")]
pub struct Page<'a> {
    pub subject: Subject<'a>,
    /// From 1.
    pub number: usize,
    pub pages: usize,
    pub panels: &'a [Panel],
    /// A sentence for each of this page's files that could not be read.
    pub unreadable: &'a [String],
    /// On the first page: the photos on all pages, and how each method did on them.
    pub overview: Option<(usize, &'a [Tally])>,
}

/// Where a page lies, from the output folder.
pub fn page_path(number: usize) -> String {
    match number {
        1 => PAGE.to_owned(),
        _ => format!("{FOLDER}/page-{number}.html"),
    }
}

impl Page<'_> {
    pub fn html(&self) -> Result<String> {
        Ok(self.render()?)
    }

    fn link(&self, path: impl AsRef<str>) -> String {
        let up = if self.number == 1 { "" } else { "../" };
        format!("{up}{}", path.as_ref())
    }

    /// The ends, the neighbours, and longer strides the further away.
    fn nearby(&self) -> Vec<usize> {
        let strides = [0, 1, 2, 10, 100, 1000].into_iter();
        let around = strides.flat_map(|by| [self.number.saturating_sub(by), self.number + by]);
        let mut numbers: Vec<_> = around.chain([1, self.pages]).collect();
        numbers.retain(|number| (1..=self.pages).contains(number));
        numbers.sort_unstable();
        numbers.dedup();
        numbers
    }

    fn any_map(&self, is: impl Fn(&Map) -> bool) -> bool {
        self.panels.iter().flat_map(|panel| &panel.maps).any(is)
    }

    fn is_partial(&self) -> bool {
        self.any_map(|map| map.partial)
    }

    fn is_scored(&self) -> bool {
        self.any_map(|map| map.faithfulness.is_some())
    }
}
