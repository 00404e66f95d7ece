use std::ops::ControlFlow;
use std::path::PathBuf;

use console::{Alignment, measure_text_width, pad_str};
use lithoscope_jobs::words::{counted, percent};
use lithoscope_jobs::{Error, Identification, PredictSettings, Prediction, predict};

use crate::flags::{ModelAndPhotos, NetworkFlags};
use crate::{Result, Terminal};

/// Name the rock in each photo
#[derive(clap::Args)]
pub struct Predict {
    #[command(flatten)]
    input: ModelAndPhotos,
    /// Also write a table, with every class's probability
    #[arg(short, long, value_name = "FILE.csv|.xlsx")]
    output: Option<PathBuf>,
    #[command(flatten)]
    network: NetworkFlags,
}

impl Predict {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let Terminal { printer, progress } = terminal;
        let settings = PredictSettings {
            model: self.input.model,
            photos: self.input.photos,
            output: self.output,
            precision: self.network.precision,
        };
        let mut printed = Ok(());
        let print = |prediction: &Prediction| {
            if printed.is_ok() {
                printed = progress.suspend(|| printer.print(prediction, || line(prediction)));
            }
            // A table is finished even when nobody reads the lines any more.
            match (&printed, &settings.output) {
                (Err(_), None) => ControlFlow::Break(()),
                _ => ControlFlow::Continue(()),
            }
        };
        let result = match progress.watch(|observer| predict(&settings, observer, print)) {
            Err(Error::Cancelled) => return Ok(printed?),
            result => result?,
        };
        let unreadable = (result.unreadable > 0)
            .then(|| format!("; {} could not be read", counted(result.unreadable, "file")));
        progress.say(&format!(
            "Identified {}{}.",
            counted(result.identified, "photo"),
            unreadable.unwrap_or_default()
        ));
        Ok(printed?)
    }
}

/// Lines align without waiting for each other, since every class's name is known from the first.
fn line(prediction: &Prediction) -> String {
    match prediction {
        Prediction::Identified(Identification {
            file,
            label,
            confidence,
            probabilities,
        }) => {
            let widest = probabilities
                .keys()
                .map(|class| measure_text_width(class))
                .max();
            let label = pad_str(label, widest.unwrap_or(0), Alignment::Left, None);
            format!("{label}  {:>4}  {file}", percent(*confidence))
        }
        Prediction::Unreadable { file, .. } => format!("(unreadable)  {file}"),
    }
}
