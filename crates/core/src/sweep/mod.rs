//! Sliding windows over a scan or a strip of core, and answering for each cell.

mod beds;
mod regions;

use lithoscope_photos::{Blank, Block, Photo, Scan, Windows, blanks};

use crate::in_groups;
use crate::metrics::likeliest;
use crate::predict::photos_per_thread;
use crate::progress::{Observer, Progress, report};
use crate::{Model, Response, Result};
pub use beds::{Bed, Slice, beds};
pub use regions::Outline;

/// What a cell shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ground {
    /// Of the class with this index.
    Rock(usize),
    Unfamiliar,
    Glass,
    Background,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Cell {
    pub ground: Ground,
    /// For each class; empty unless it is rock.
    pub probabilities: Vec<f32>,
}

impl Cell {
    pub fn confidence(&self) -> Option<f32> {
        self.probabilities.iter().copied().reduce(f32::max)
    }
}

pub struct ClassMap {
    pub windows: Windows,
    pub cells: Vec<Cell>,
    /// How many the network was given.
    pub views: usize,
}

impl ClassMap {
    /// Of the whole image.
    pub fn share(&self, ground: Ground) -> f64 {
        let cells = (0..self.cells.len()).filter(|&at| self.cells[at].ground == ground);
        let pixels: u64 = cells.map(|at| self.windows.cell(at).pixels()).sum();
        let (width, height) = self.windows.image();
        pixels as f64 / f64::from(width) / f64::from(height)
    }
}

/// What the windows over one cell have said, each by its share of rock.
#[derive(Clone, Default)]
struct Votes {
    /// What the first of them saw there.
    blank: Option<Option<Blank>>,
    probabilities: Vec<f32>,
    familiar: f32,
    unfamiliar: f32,
}

impl Votes {
    fn add(&mut self, response: &Response, weight: f32) {
        if response.unfamiliar {
            self.unfamiliar += weight;
            return;
        }
        self.familiar += weight;
        self.probabilities.resize(response.probabilities.len(), 0.0);
        let sums = self.probabilities.iter_mut().zip(&response.probabilities);
        sums.for_each(|(sum, probability)| *sum += weight * probability);
    }

    fn count(mut self) -> Cell {
        let ground = match self.blank.flatten() {
            Some(Blank::Glass) => Ground::Glass,
            Some(Blank::Background) => Ground::Background,
            None if self.unfamiliar > self.familiar => Ground::Unfamiliar,
            None => Ground::Rock(likeliest(&self.probabilities)),
        };
        self.probabilities
            .retain(|_| matches!(ground, Ground::Rock(_)));
        self.probabilities
            .iter_mut()
            .for_each(|sum| *sum /= self.familiar);
        Cell {
            ground,
            probabilities: self.probabilities,
        }
    }
}

impl Model {
    /// Each window is answered as a photo. `see` is shown every block as it is read.
    pub fn sweep(
        &self,
        scan: &Scan,
        windows: Windows,
        mut see: impl FnMut(&Block),
        observer: Observer,
    ) -> Result<ClassMap> {
        let (settings, total) = (self.card().views, windows.count());
        let mut votes = vec![Votes::default(); windows.cell_count()];
        let (mut done, mut views) = (0, 0);
        for block in scan.blocks(windows, settings.photo_side()) {
            let block = block?;
            see(&block);
            let look = |&at: &usize| self.look(&block.photo(at, settings.photo_side()), windows);
            let looks = in_groups(&block.windows, photos_per_thread(settings), look);
            for (&window, look) in block.windows.iter().zip(looks) {
                let (blanks, response) = look?;
                let rock = blanks.iter().filter(|blank| blank.is_none()).count();
                for (cell, blank) in windows.cells_under(window).zip(blanks) {
                    votes[cell].blank.get_or_insert(blank);
                    response
                        .iter()
                        .for_each(|it| votes[cell].add(it, rock as f32));
                }
                views += response.map_or(0, |it| it.logits.len() / it.probabilities.len());
                done += 1;
                report(observer, Progress::Photos { done, total })?;
            }
        }
        Ok(ClassMap {
            windows,
            cells: votes.into_iter().map(Votes::count).collect(),
            views,
        })
    }

    /// The network is spared a window with nothing in it.
    fn look(
        &self,
        photo: &Photo,
        windows: Windows,
    ) -> Result<(Vec<Option<Blank>>, Option<Response>)> {
        let blanks = blanks(&photo.pixels, windows.across.steps, windows.down.steps);
        let response = blanks.contains(&None).then(|| self.respond(photo));
        Ok((blanks, response.transpose()?))
    }
}
