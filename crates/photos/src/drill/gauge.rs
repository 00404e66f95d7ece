//! Finding a mistyped depth by the width of core that it implies.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use super::{Span, Strip, Tray};
use crate::Error;

/// Sizes of core and ways of cropping differ by less, and a lost decimal point by more.
const MOST_RATIO: f64 = 8.0;

/// The narrowest and the widest core so far.
#[derive(Default)]
pub struct Gauge(Mutex<Vec<(f64, PathBuf, Span)>>);

impl Gauge {
    pub fn check(&self, tray: &Tray, strip: &Strip) -> Result<(), Error> {
        let (along, across) = strip.pixels.dimensions();
        let width = strip.span.length() * f64::from(across) / f64::from(along);
        let mut seen = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        seen.push((width, tray.file.clone(), tray.span));
        seen.sort_by(|a, b| a.0.total_cmp(&b.0));
        if seen.len() > 2 {
            seen.remove(1);
        }
        match &seen[..] {
            [narrow, wide] if wide.0 > MOST_RATIO * narrow.0 => Err(Error::Depths(format!(
                "by their depths, the core in {} ({}) is {:.0} times as wide as that in {} ({}). \
                 Correct the depths; a tray that is not full takes those at which it would be",
                wide.1.display(),
                wide.2,
                wide.0 / narrow.0,
                narrow.1.display(),
                narrow.2,
            ))),
            _ => Ok(()),
        }
    }
}
