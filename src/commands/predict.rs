use std::ops::ControlFlow;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use console::{Alignment, measure_text_width, pad_str};
use lithoscope_jobs::words::{counted, percent};
use lithoscope_jobs::{
    By, Candidate, Error, Naming, PredictResult, PredictSettings, Prediction, predict,
};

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
    /// With specimen, all the frames of one rock get one answer
    #[arg(long, default_value = "photo", value_parser = by())]
    by: By,
    /// A pattern whose group picks the specimen out of a file's name, such as 'sample_(\d+)'
    /// [default: inferred]
    #[arg(long, value_name = "REGEX|none")]
    specimen: Option<String>,
    #[command(flatten)]
    network: NetworkFlags,
}

impl Predict {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let (printer, progress) = (&terminal.printer, &terminal.progress);
        let settings = PredictSettings {
            model: self.input.model,
            photos: self.input.photos,
            output: self.output,
            by: self.by,
            specimen: self.specimen,
            precision: self.network.precision,
            device: self.network.device,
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
        progress.say(&summary(&result));
        if let Some(table) = &settings.output {
            progress.say(&format!("Table: {}", table.display()));
        }
        Ok(printed?)
    }
}

fn by() -> impl TypedValueParser<Value = By> {
    let named = |name| {
        if name == "photo" {
            By::Photo
        } else {
            By::Specimen
        }
    };
    PossibleValuesParser::new(["photo", "specimen"]).map(named)
}

fn summary(result: &PredictResult) -> String {
    let mut text = match (result.specimens, counted(result.identified, "photo")) {
        (0, photos) => format!("Identified {photos}"),
        (count, photos) => format!("Identified {} from {photos}", counted(count, "specimen")),
    };
    if result.unreadable > 0 {
        text += &format!("; {} could not be read", counted(result.unreadable, "file"));
    }
    if result.unfamiliar > 0 {
        text += &format!(
            ". Unfamiliar: {}. Those are unlike any training photo, and may be of none of the classes",
            result.unfamiliar
        );
    }
    text + "."
}

fn line(prediction: &Prediction) -> String {
    match prediction {
        Prediction::Identified(photo) => answer(&photo.file, &photo.naming, photo.unfamiliar),
        Prediction::Specimen(it) => {
            let subject = format!("{} ({})", it.specimen, counted(it.files.len(), "photo"));
            answer(&subject, &it.naming, it.unfamiliar)
        }
        Prediction::Unreadable { file, .. } => format!("(unreadable)  {file}"),
    }
}

/// Lines align without waiting for each other, since every class's name is known from the first.
fn answer(subject: &str, naming: &Naming, unfamiliar: bool) -> String {
    const UNFAMILIAR: &str = "(unfamiliar)";
    let names = naming.probabilities.keys().map(String::as_str);
    let widest = names.chain([UNFAMILIAR]).map(measure_text_width).max();
    let padded = |label| pad_str(label, widest.unwrap_or(0), Alignment::Left, None);
    let list = |candidates: &[Candidate]| {
        let one = |each: &Candidate| format!("{} {}", each.label, percent(each.probability));
        Vec::from_iter(candidates.iter().map(one)).join(", ")
    };
    if unfamiliar {
        let guesses = list(&naming.top);
        return format!("{}        {subject}  if any, {guesses}", padded(UNFAMILIAR));
    }
    let family = naming.family.as_ref();
    let family = family.map(|family| format!("{} {}; ", family.name, percent(family.confidence)));
    format!(
        "{}  {:>4}  {subject}  {}then {}",
        padded(&naming.label),
        percent(naming.confidence),
        family.unwrap_or_default(),
        list(&naming.top[1..]),
    )
}
