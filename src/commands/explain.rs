use std::io::{self, Write};
use std::path::PathBuf;

use lithoscope_jobs::words::{counted, percent, signed};
use lithoscope_jobs::{ExplainResult, ExplainSettings, ExplainedPhoto, Method, Tally, explain};

use crate::flags::{ModelAndPhotos, NetworkFlags};
use crate::{Result, Terminal, print};

/// Draw heatmaps of the evidence for a model's answers
#[derive(clap::Args)]
pub struct Explain {
    #[command(flatten)]
    input: ModelAndPhotos,
    /// The folder for the heatmaps and their page
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// How evidence is weighed: grad-cam, score-cam, ablation-cam, hires-cam, grad-cam++ or
    /// layer-cam
    #[arg(
        long,
        value_name = "M,…",
        value_delimiter = ',',
        default_value = "grad-cam"
    )]
    method: Vec<Method>,
    /// The class to find evidence for [default: each photo's answer]
    #[arg(long, value_name = "NAME|all")]
    class: Option<String>,
    /// Show why the class rather than this one
    #[arg(long, value_name = "CLASS")]
    against: Option<String>,
    /// The layer to read, by timm's name for it, such as blocks.4 [default: the last block, or
    /// the one that the model's recipe named]
    #[arg(long)]
    layer: Option<String>,
    /// Also write each heatmap as a float32 .npy
    #[arg(long)]
    raw: bool,
    /// Skip the faithfulness scores, which take most of the time
    #[arg(long)]
    no_score: bool,
    #[command(flatten)]
    network: NetworkFlags,
}

impl Explain {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let settings = ExplainSettings {
            model: self.input.model,
            photos: self.input.photos,
            output: self.output,
            methods: self.method,
            class: self.class,
            against: self.against,
            layer: self.layer,
            raw: self.raw,
            no_score: self.no_score,
            precision: self.network.precision,
            device: self.network.device,
        };
        let (printer, progress) = (&terminal.printer, &terminal.progress);
        // Photos are printed as they come, and the JSON object around them in two pieces.
        let (mut opening, mut printed) = ("{\"photos\":[", Ok(()));
        let print = |photo: ExplainedPhoto| {
            let print = || match printer.json {
                true => write!(io::stdout(), "{opening}{}", serde_json::to_string(&photo)?),
                false => writeln!(io::stdout(), "{}", line(&photo)),
            };
            if printed.is_ok() {
                printed = progress.suspend(print);
            }
            opening = ",";
        };
        let result = progress.watch(|observer| explain(&settings, observer, print))?;
        printed?;
        let end = match printer.json {
            true => {
                (serde_json::to_string(&result).map_err(io::Error::from)?).replacen('{', "],", 1)
            }
            false => summary(&result),
        };
        Ok(writeln!(io::stdout(), "{end}")?)
    }
}

fn line(photo: &ExplainedPhoto) -> String {
    let confidence = percent(photo.confidence);
    format!("{}: {} ({confidence})", photo.file, photo.label)
}

fn summary(result: &ExplainResult) -> String {
    let row = |tally: &Tally| {
        vec![
            tally.method.title().to_owned(),
            signed(tally.faithfulness),
            format!("{} of {}", tally.better, tally.scored),
            tally.worse.to_string(),
        ]
    };
    let header = ["Method", "Faithfulness", "Better than random", "Worse"];
    let table = match result.methods.as_slice() {
        [] => String::new(),
        tallies => print::table(&header, 1, tallies.iter().map(row)) + "\n\n",
    };
    let photos = counted(result.explained, "photo");
    format!("\n{table}Heatmaps of {photos}: {}", result.page)
}
