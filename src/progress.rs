//! A job's progress, notes and warnings, on standard error.

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::sync::{Mutex, MutexGuard, PoisonError};

use indicatif::{ProgressBar, ProgressStyle};
use lithoscope_jobs::{Epoch, Event, Observer, Stage};

/// The bar is drawn only on a terminal; the lines also go to a log.
#[derive(Default)]
pub struct Progress {
    bar: Mutex<Option<(Stage, ProgressBar)>>,
}

impl Progress {
    /// Shows the progress of `job` while it runs.
    pub fn watch<T>(&self, job: impl FnOnce(Observer) -> T) -> T {
        let outcome = job(Observer(&|event| {
            self.show(event);
            ControlFlow::Continue(())
        }));
        self.clear();
        outcome
    }

    /// Lifts the bar while something is printed.
    pub fn suspend<T>(&self, print: impl FnOnce() -> T) -> T {
        match &*self.bar() {
            Some((_, bar)) => bar.suspend(print),
            None => print(),
        }
    }

    pub fn say(&self, line: &str) {
        _ = self.suspend(|| writeln!(io::stderr(), "{line}"));
    }

    fn show(&self, event: Event) {
        match event {
            Event::Progress { stage, done, total } => {
                self.advance(stage, done as u64, total as u64)
            }
            Event::Epoch { epoch, of } => self.say(&epoch_line(epoch, of)),
            Event::Note(sentence) => self.say(sentence),
            Event::Warning(problem) => self.say(&format!("warning: {problem}")),
        }
    }

    fn advance(&self, stage: Stage, done: u64, total: u64) {
        let mut slot = self.bar();
        // A bar clears its line when it is dropped.
        slot.take_if(|(shown, _)| *shown != stage);
        let (_, bar) = slot.get_or_insert_with(|| (stage, new_bar(stage, done, total)));
        bar.set_length(total);
        bar.set_position(done.max(bar.position()));
    }

    fn clear(&self) {
        self.bar().take();
    }

    fn bar(&self) -> MutexGuard<'_, Option<(Stage, ProgressBar)>> {
        self.bar.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn new_bar(stage: Stage, done: u64, total: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix} {bar:30} {percent}%, {eta} left");
    let bar = ProgressBar::new(total)
        .with_position(done)
        .with_style(style.expect("the template is valid"))
        .with_prefix(stage.title());
    // Steps done before a resumption say nothing of the pace.
    bar.reset_eta();
    bar
}

fn epoch_line(epoch: &Epoch, of: usize) -> String {
    let validation = epoch.validation_loss.zip(epoch.validation_accuracy);
    let validation = validation
        .map(|(loss, accuracy)| format!("  validation loss {loss:.3}, accuracy {accuracy:.3}"));
    format!(
        "Epoch {:>width$}/{of}  loss {:.3}, accuracy {:.3}{}  {:.1} s",
        epoch.epoch,
        epoch.train_loss,
        epoch.train_accuracy,
        validation.unwrap_or_default(),
        epoch.seconds,
        width = of.to_string().len(),
    )
}
