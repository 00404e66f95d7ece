//! What holds for any table and any name. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` search further.

use std::collections::BTreeSet;
use std::path::PathBuf;

use lithoscope_photos::drill::{Core, CoreSettings, Intervals};
use lithoscope_photos::{CollectionSettings, group_photos};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::support::{Shelf, class_of};

const PHOTOS: [&str; 4] = ["KM-1_a.jpg", "KM-1_b.jpg", "KM-2.jpg", "变1糜棱岩1-2.jpg"];
const NAME_PIECES: &str = "KM|DDH7|sample|IMG|box|tray|to|PPL|XP|10x|2.5X|45°|wet|a|B|m|ft|p|变|İ|ß|ǅ|ﬁ|\
    \u{301}|٣|３|²|½|0|1|07|12|30.5|33,5|20240131|99999999999999999999999|_|_|_|-|–| |.|,|(|)|#|'";
const CELLS: &str = "file|label|Sample|family|part|light|magnification|microns|hole|from|to|From (ft)|\
    rows|x1|y1|corners|KM-1|km1_a|KM-1_a.jpg|KM-1_b.jpg|KM-2|KM-2.jpg|变1糜棱岩1-2|..\\KM-2.jpg|/|Tuff|\
    tuff |Grès|=A1|train|test|XPL|10x|\"|do.|sep=;|||| |0|1|2,5|3 ft|-1|1e400|NaN|4294967296|İ|\0";

fn config() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn piece(pieces: &'static str) -> impl Strategy<Value = String> {
    let known = select(Vec::from_iter(pieces.split('|').map(String::from)));
    prop_oneof![20 => known, 1 => "[^/\\x00]{1,2}"]
}

fn name() -> impl Strategy<Value = String> {
    vec(piece(NAME_PIECES), 1..9).prop_map(|pieces| pieces.concat())
}

/// Likely cells in unlikely places, under one of these headings or none, and a few wrong bytes.
fn table(headings: &'static [&'static str]) -> impl Strategy<Value = Vec<u8>> {
    let (rows, slips) = (
        vec(vec(piece(CELLS), 0..6), 0..7),
        vec(any::<(u8, u8)>(), 0..2),
    );
    let parts = (select(headings), rows, select(&[",", ";", "\t"]), slips);
    parts.prop_map(|(heading, rows, separator, slips)| {
        let rows = rows.iter().map(|cells| cells.join(separator));
        let lines = [heading.replace(',', separator)].into_iter().chain(rows);
        let mut bytes = Vec::from_iter(lines).join("\n").into_bytes();
        for (at, byte) in slips {
            bytes.insert(usize::from(at).min(bytes.len()), byte);
        }
        bytes
    })
}

fn assert_in_order(core: &Core) {
    for trays in core.holes() {
        assert!(
            trays
                .iter()
                .all(|it| 0.0 <= it.span.from && it.span.from < it.span.to)
        );
        assert!(
            trays
                .array_windows()
                .all(|[a, b]| a.span.to < b.span.from + 1e-3)
        );
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn any_label_table_is_refused_or_gives_each_photo_one_named_class(
        table in table(&["", "file,label", "Sample,label,family", "file,label\nKM-2,Tuff"]),
    ) {
        let shelf = Shelf::with(&PHOTOS);
        shelf.write("labels.csv", table);
        if let Ok(collection) = shelf.read_from(&[""], CollectionSettings::default()) {
            let files = BTreeSet::from_iter(collection.entries.iter().map(|it| &it.file));
            prop_assert_eq!(files.len(), collection.entries.len());
            for entry in &collection.entries {
                prop_assert!(!collection.classes[entry.class].trim().is_empty());
                prop_assert!(entry.specimen < collection.specimens.len());
            }
        }
    }

    #[test]
    fn a_label_table_reads_the_same_however_it_is_laid_out(
        labels in vec(select(&["Tuff", "Grès, red", "a;b", "=A1", "<b>\"x\"", "蓝晶石"]), 4),
        order in Just(vec![0, 1, 2, 3]).prop_shuffle(),
        separator in select(&[",", ";", "\t", "|"]),
        end in select(&["\n", "\r\n", "\r", "\n\n"]),
        [has_title, is_swapped, shouts, is_utf_16] in any::<[bool; 4]>(),
    ) {
        let line = |file: &str, label: &str| {
            let file = if shouts { file.to_uppercase() } else { file.to_owned() };
            let mut cells = [file, format!("\"{}\"", label.replace('"', "\"\""))];
            cells.rotate_left(usize::from(is_swapped));
            cells.join(separator) + end
        };
        let mut text = format!("Field season 2024{end}").repeat(usize::from(has_title));
        text += &line("file", "Rock name");
        text.extend(order.iter().map(|&at| line(PHOTOS[at], labels[at])));
        let utf_16 = [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes);
        let shelf = Shelf::with(&PHOTOS);
        shelf.write("labels.csv", if is_utf_16 { utf_16.collect() } else { text.clone().into_bytes() });
        let collection = shelf.read();
        prop_assert_eq!(&PHOTOS.map(|name| class_of(&collection, name))[..], labels);
    }

    #[test]
    fn any_names_put_each_photo_in_one_specimen_whatever_their_order(
        stems in vec(name(), 1..4),
        endings in vec((0..3usize, prop_oneof![name(), piece(NAME_PIECES)]), 1..12),
    ) {
        let named = |(at, end): &(usize, String)| format!("rocks/{}{end}.jpg", stems[at % stems.len()]);
        let mut files = Vec::from_iter(BTreeSet::from_iter(endings.iter().map(named).map(PathBuf::from)));
        let specimens = |files: &[PathBuf]| {
            let groups = group_photos(files, None).unwrap().specimens.into_iter();
            BTreeSet::from_iter(groups.map(|(_, set)| BTreeSet::from_iter(set.iter().map(|&at| files[at].clone()))))
        };
        let forward = specimens(&files);
        let mut members = Vec::from_iter(forward.iter().flatten().cloned());
        members.sort();
        prop_assert_eq!(&members, &files);
        files.reverse();
        prop_assert_eq!(specimens(&files), forward);
    }

    #[test]
    fn any_names_of_core_are_refused_or_give_depths_in_order(names in vec(name(), 1..4)) {
        let shelf = Shelf::with(&[]);
        for name in names {
            shelf.write(&format!("H_{name}.jpg"), []);
            shelf.write(&format!("H_1_{name}.jpg"), []);
        }
        Core::read(&[shelf.path("")], &CoreSettings::default()).iter().for_each(assert_in_order);
    }

    #[test]
    fn depths_in_a_name_are_read_back(
        hole in "[A-Z]{1,3}-?[0-9]{1,3}",
        tray in "_(Box|tray )?[0-9]{1,3}",
        (top, length) in (0..200_000u32, 1..1000u32),
        point in select(&[".", ",", "p"]),
        between in select(&["_", "-", " - ", "_to_"]),
        end in select(&["", "m", "_wet", " m dry"]),
    ) {
        let [from, to] = [top, top + length].map(|cm| format!("{}{point}{:02}", cm / 100, cm % 100));
        let shelf = Shelf::with(&[]);
        shelf.write(&format!("{hole}{tray}_{from}{between}{to}{end}.jpg"), []);
        let core = Core::read(&[shelf.path("")], &CoreSettings::default()).unwrap();
        let depths = [top, top + length].map(|cm| f64::from(cm) / 100.0);
        prop_assert_eq!((&core.trays[0].hole, core.trays[0].span.rounded()), (&hole, depths));
    }

    #[test]
    fn any_tables_of_core_are_refused_or_give_depths_in_order(
        depths in table(&["", "file,hole,from,to,rows", "file,hole,from,to\nKM-2,A,1,2"]),
        log in table(&["hole,from,to,label", "hole,from,to,label\nA,0,9,Tuff"]),
    ) {
        let shelf = Shelf::with(&PHOTOS);
        let (paths, settings) = ([shelf.path("")], CoreSettings::default());
        shelf.write("depths.csv", depths);
        Core::read(&paths, &settings).iter().for_each(assert_in_order);
        shelf.write("depths.csv", "file,hole,from,to\nKM-2,A,1,2");
        shelf.write("labels.csv", log);
        if let Ok(Some(log)) = Intervals::read(&paths, &CollectionSettings::default(), &settings) {
            assert_in_order(&log.core);
        }
    }
}
