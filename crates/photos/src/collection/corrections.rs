//! Labels that the user has corrected, in a table that outranks folders and other tables.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::classes::Label;
use super::folders::names;
use super::table::{Role, folders_above, read_sheets};
use super::{Listed, Listing};
use crate::Error;
use crate::text::{counted, fold, tidy};

/// The corrections to the photos below one folder.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Corrections {
    folder: PathBuf,
    /// By path below the folder. An empty label leaves its photo out.
    labels: BTreeMap<String, String>,
    /// Whether its table holds anything else, such as a column of notes.
    pub has_notes: bool,
}

impl Corrections {
    pub const FILE: &str = "corrections.csv";
    pub const COLUMNS: [&str; 2] = ["file", "label"];

    /// There are none where the folder has no such table.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        let mut corrections = Self {
            folder: folder.to_owned(),
            ..Self::default()
        };
        let file = corrections.path();
        if !file.exists() {
            return Ok(corrections);
        }
        let unusable = |problem: String| Error::Table {
            file: file.clone(),
            problem,
        };
        let sheets = read_sheets(&file).map_err(unusable)?;
        let all = sheets.iter().flat_map(|sheet| &sheet.rows);
        let mut other_cells = all.clone().map(|row| row.filled().count()).sum::<usize>();
        let mut rows = all;
        let columns = rows.by_ref().find_map(|row| {
            let column = |role| row.cells.iter().position(|it| Role::of(it) == Some(role));
            column(Role::File).zip(column(Role::Label))
        });
        let unheaded = || unusable("it needs the columns \"file\" and \"label\"".to_owned());
        let (name, label) = columns.ok_or_else(unheaded)?;
        for row in rows.filter(|row| !row.cell(name).is_empty()) {
            if row
                .cells
                .iter()
                .any(|it| it.contains(char::REPLACEMENT_CHARACTER))
            {
                let number = row.number;
                let problem = format!("row {number} is not UTF-8 text; save it as \"CSV UTF-8\"");
                return Err(unusable(problem));
            }
            other_cells -= 1 + usize::from(!row.cell(label).is_empty());
            let photo = row.cell(name).replace('\\', "/");
            corrections.labels.insert(photo, row.cell(label).to_owned());
        }
        corrections.has_notes = other_cells > Self::COLUMNS.len();
        Ok(corrections)
    }

    pub fn path(&self) -> PathBuf {
        self.folder.join(Self::FILE)
    }

    fn get(&self, file: &Path) -> Option<&str> {
        self.labels.get(&self.key(file)).map(String::as_str)
    }

    /// `None` takes the correction back.
    pub fn set(&mut self, file: &Path, label: Option<&str>) {
        match label {
            Some(label) => self.labels.insert(self.key(file), tidy(label)),
            None => self.labels.remove(&self.key(file)),
        };
    }

    /// Under [`Self::COLUMNS`].
    pub fn rows(&self) -> impl Iterator<Item = [&str; 2]> {
        self.labels.iter().map(|(file, label)| [&**file, label])
    }

    fn key(&self, file: &Path) -> String {
        tidy(&names(file.strip_prefix(&self.folder).unwrap_or(file)).join("/"))
    }
}

/// The tables of many folders, each opened once.
#[derive(Default)]
pub struct AllCorrections(HashMap<PathBuf, Corrections>);

impl AllCorrections {
    /// From the folders between `root` and the file. The outermost that names it decides.
    pub fn find(&mut self, root: &Path, file: &Path) -> Result<Option<&str>, Error> {
        let folders = Vec::from_iter(folders_above(file, &[root]));
        for &folder in &folders {
            if !self.0.contains_key(folder) {
                self.0.insert(folder.to_owned(), Corrections::open(folder)?);
            }
        }
        Ok((folders.into_iter().rev()).find_map(|folder| self.0[folder].get(file)))
    }
}

/// A photo keeps the label by which its specimen is inferred, so no correction divides a specimen.
pub(super) fn apply(listing: &mut Listing) -> Result<(), Error> {
    let places = listing.photos.iter().map(|photo| &photo.place);
    let (mut tables, mut texts) = (AllCorrections::default(), HashMap::new());
    for place in places.chain(&listing.unlabelled) {
        let text = tables.find(&place.root, &place.file)?;
        texts.extend(text.map(|text| (place.file.clone(), text.to_owned())));
    }
    if tables.0.values().all(|table| table.labels.is_empty()) {
        return Ok(());
    }
    let known = Known::new(&listing.photos);
    let (mut corrected, mut left_out) = (0, 0);
    listing.photos.retain_mut(|photo| {
        let Some(text) = texts.get(&photo.place.file) else {
            return true;
        };
        let Some(label) = known.label(text, Some(&photo.label)) else {
            left_out += 1;
            return false;
        };
        corrected += usize::from(fold(&label.with_family()) != fold(&photo.label.with_family()));
        photo.label = label;
        true
    });
    for place in std::mem::take(&mut listing.unlabelled) {
        let text = texts.get(&place.file);
        match text.map(|text| known.label(text, None)) {
            None => listing.unlabelled.push(place),
            Some(None) => left_out += 1,
            Some(Some(label)) => {
                corrected += 1;
                listing.photos.push(Listed {
                    finest: fold(&label.name),
                    label,
                    place,
                    specimen: None,
                    microns: None,
                });
            }
        }
    }
    if left_out > 0 && listing.photos.is_empty() {
        return Err(Error::AllLeftOut);
    }
    listing.corrected = corrected + left_out;
    listing.notes.push(format!(
        "{} gives {} another label, and leaves {left_out} out.",
        Corrections::FILE,
        counted(corrected, "photo"),
    ));
    Ok(())
}

/// What corrections may name, which need not be at the level that is being learned.
struct Known {
    labels: HashMap<String, Label>,
    families: HashSet<String>,
}

impl Known {
    fn new(photos: &[Listed]) -> Self {
        let finest = |photo: &Listed| fold(photo.finest.rsplit('/').next().unwrap_or_default());
        // The later ones outrank the earlier.
        let spellings: [&dyn Fn(&Listed) -> String; 3] =
            [&finest, &|photo| fold(&photo.label.name), &|photo| {
                fold(&photo.label.with_family())
            }];
        let labels = spellings.into_iter().flat_map(|spelling| {
            (photos.iter()).map(move |photo| (spelling(photo), photo.label.clone()))
        });
        let families = photos.iter().flat_map(|it| it.label.family.split('/'));
        Self {
            labels: labels.collect(),
            families: families.map(fold).collect(),
        }
    }

    /// `None` where the text names no class: it is empty, or a family that the photo is not in.
    fn label(&self, text: &str, before: Option<&Label>) -> Option<Label> {
        let key = Some(fold(text)).filter(|key| !key.is_empty())?;
        let is_within = |label: &&Label| label.family.split('/').any(|name| fold(name) == key);
        match self.labels.get(&key) {
            Some(label) => Some(label.clone()),
            None if self.families.contains(&key) => before.filter(is_within).cloned(),
            None => Some(Label {
                name: text.to_owned(),
                family: String::new(),
            }),
        }
    }
}
