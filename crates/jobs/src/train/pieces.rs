//! From logged core to a collection: labelled pieces, with each tray as one specimen.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use lithoscope_core::in_groups;
use lithoscope_photos::Photo;
use lithoscope_photos::drill::{Gauge, Intervals, Tray};
use lithoscope_report::picture;
use lithoscope_report::table::{Cell, TableWriter};
use lithoscope_report::words::{counted, some_of};

use crate::file_names::distinct;
use crate::{Error, Observer, Result, Stage, output};

pub(super) const FOLDER: &str = "pieces";
const JPEG_QUALITY: u8 = 95;

struct Saved<'a> {
    file: String,
    label: &'a str,
    microns: f64,
}

/// Replaces the pieces in `folder`, and keeps any corrections of their labels. Pieces are shrunk
/// to `side`, as photos are when they are opened.
pub(super) fn cut(log: &Intervals, folder: &Path, side: u32, observer: Observer) -> Result<()> {
    log.core.warnings.iter().for_each(|it| observer.warn(it));
    output::create_picture_folder(folder)?;
    let mut stale = saved_pieces(folder)?;
    let header = ["file", "label", "specimen", "microns"];
    let mut table = TableWriter::create(&folder.join("labels.csv"), header)?;

    let trays = &log.core.trays;
    let names = distinct(
        trays
            .iter()
            .map(|tray| format!("{} {}", tray.hole, tray.span)),
    );
    let named = Vec::from_iter(trays.iter().zip(names));
    let (mut pieces, mut unused, gauge) = (0, Vec::new(), Gauge::default());
    let save =
        |(tray, name): &(&Tray, String)| save((log, &gauge), tray, (folder, name), side, observer);
    for (((_, name), saved), done) in named.iter().zip(in_groups(&named, 1, save)).zip(1..) {
        let saved = saved?;
        pieces += saved.len();
        unused.extend(saved.is_empty().then_some(name));
        for it in saved {
            stale.remove(&folder.join(&it.file));
            let names = [&it.file, it.label, name].map(Cell::Text);
            table.row(names.into_iter().chain([Cell::Exact(it.microns)]))?;
        }
        observer.progress(Stage::Cutting, done, trays.len())?;
    }
    if pieces == 0 {
        return Err(lithoscope_photos::Error::Depths(format!(
            "no interval holds a square piece of these photos: {}. Check the holes' names, \
             --rows and --feet",
            some_of(unused)
        ))
        .into());
    } else if !unused.is_empty() {
        observer.warn(format!("no interval holds a piece of {}", some_of(&unused)));
    }
    observer.note(&format!(
        "Cut {} from {} into {}. Each tray is one specimen.",
        counted(pieces, "piece"),
        counted(trays.len() - unused.len(), "tray"),
        folder.display()
    ));
    table.finish()?;
    stale.iter().try_for_each(|it| output::remove_if_there(it))
}

fn saved_pieces(folder: &Path) -> Result<HashSet<PathBuf>> {
    let files = fs::read_dir(folder).map_err(output::cannot_write(folder))?;
    let files = files.flatten().map(|it| it.path());
    Ok(files
        .filter(|it| it.extension() == Some("jpg".as_ref()))
        .collect())
}

fn save<'a>(
    (log, gauge): (&'a Intervals, &Gauge),
    tray: &Tray,
    (folder, name): (&Path, &str),
    side: u32,
    observer: Observer,
) -> Result<Vec<Saved<'a>>> {
    let mut saved = Vec::new();
    let strips = tray.strips().inspect_err(|it| observer.warn(it));
    for strip in strips.unwrap_or_default() {
        gauge.check(tray, &strip)?;
        for piece in log.pieces(&tray.hole, &strip) {
            let photo = Photo::from_pixels(piece.pixels, side).map_err(Error::from)?;
            let file = format!("{name}_at_{:.4}.jpg", piece.span.from);
            let jpeg = picture::jpeg_of_quality(&photo.pixels, JPEG_QUALITY)?;
            output::write_picture(&folder.join(&file), &jpeg)?;
            let shrinking = f64::from(photo.full_size.1) / f64::from(photo.pixels.height());
            saved.push(Saved {
                file,
                label: piece.label,
                microns: strip.microns(log.core.unit) * shrinking,
            });
        }
    }
    Ok(saved)
}
