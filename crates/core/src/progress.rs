//! How long work tells of its progress, and is cancelled.

use std::ops::ControlFlow;

use crate::train::Epoch;
use crate::{Error, Result};

#[derive(Debug, Clone, Copy)]
pub enum Progress<'a> {
    /// Bytes of pretrained weights.
    Download {
        done: u64,
        total: Option<u64>,
    },
    /// It goes on from a checkpoint, made after so many epochs.
    Resumed(usize),
    Steps {
        done: usize,
        total: usize,
    },
    Epoch(&'a Epoch),
    /// Photos, or a scan's windows, that have been through the network.
    Photos {
        done: usize,
        total: usize,
    },
}

/// Hears of progress, and cancels the work by breaking.
pub type Observer<'a> = &'a dyn Fn(Progress) -> ControlFlow<()>;

pub(crate) fn report(observer: Observer, progress: Progress) -> Result<()> {
    observer(progress).continue_value().ok_or(Error::Cancelled)
}
