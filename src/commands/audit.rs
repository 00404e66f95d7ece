use std::path::PathBuf;

use lithoscope_jobs::{AuditResult, AuditSettings, Finding, audit, findings, words};

use crate::flags::CollectionFlags;
use crate::{Result, Terminal, print};

/// Of each kind. The page and the JSON have more.
const FINDINGS_SHOWN: usize = 5;

/// Show how labelled photos are read, and check them for copies, leaks, blur and shortcuts
#[derive(clap::Args)]
pub struct Audit {
    /// Any mix of files and folders
    #[arg(required = true)]
    photos: Vec<PathBuf>,
    /// Also write a page with thumbnails of the findings
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    collection: CollectionFlags,
}

impl Audit {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let settings = AuditSettings {
            photos: self.photos,
            output: self.output,
            collection: self.collection.into(),
        };
        let result = terminal
            .progress
            .watch(|observer| audit(&settings, observer))?;
        Ok(terminal.printer.print(&result, || readable(&result))?)
    }
}

fn readable(result: &AuditResult) -> String {
    let rows = result.class_sizes.iter().map(|class| {
        let counts = [class.photos, class.specimens].map(|count| count.to_string());
        [class.name.clone()].into_iter().chain(counts).collect()
    });
    let total = vec![
        "All".to_owned(),
        result.photos.to_string(),
        result.specimens.to_string(),
    ];
    let mut paragraphs = vec![print::table(
        &["Class", "Photos", "Specimens"],
        1,
        rows.chain([total]),
    )];
    paragraphs.extend(findings::by_kind(&result.findings).map(list));
    paragraphs.push(findings::summary(&result.findings));
    paragraphs.extend(result.page.as_ref().map(|page| format!("Page: {page}")));
    paragraphs.join("\n\n")
}

fn list(of_one_kind: &[Finding]) -> String {
    let mut lines = vec![findings::heading(of_one_kind)];
    for Finding { message, files, .. } in of_one_kind.iter().take(FINDINGS_SHOWN) {
        let files = words::some_of(files.iter().map(|file| file.to_string_lossy()));
        lines.push(format!("  {message}\n    {files}"));
    }
    if of_one_kind.len() > FINDINGS_SHOWN {
        lines.push(format!(
            "  and {} more, which -o DIR and --json show",
            of_one_kind.len() - FINDINGS_SHOWN
        ));
    }
    lines.join("\n")
}
