use lithoscope_photos::{Collection, CollectionSettings, Light, Part};
use rust_xlsxwriter::{Format, Workbook};

use crate::support::{Shelf, assert_says, class_of, entry, file_names, level};

fn read(patterns: &[&str], table: &str) -> Collection {
    let shelf = Shelf::with(patterns);
    shelf.write("labels.csv", table);
    shelf.read()
}

fn refusal(patterns: &[&str], table: impl AsRef<[u8]>) -> String {
    let shelf = Shelf::with(patterns);
    shelf.write("labels.csv", table);
    shelf.refusal(CollectionSettings::default())
}

fn labels(collection: &Collection) -> Vec<&str> {
    collection
        .entries
        .iter()
        .map(|entry| &*collection.classes[entry.class])
        .collect()
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let utf_16: Vec<u8> = "\u{feff}file\tlabel\r\na.jpg\tGrès, red\r\nb.jpg\tTuff\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let tables: [&[u8]; 10] = [
        "file,label\na.jpg,\"Grès, red\"\nb.jpg,Tuff\n".as_bytes(),
        "\u{feff}sep=;\r\nFile Name;Rock Type\r\n\r\na.jpg;Grès, red\r\n;\r\nb.jpg;Tuff".as_bytes(),
        &utf_16,
        "Field season 2024,,\nCollected by:,the survey,\n,,\n,LABEL , Image\n,\"Grès, red\", A.JPG\n,Tuff,b.jpg\n".as_bytes(),
        "a.jpg\tGrès, red\nb.jpg\tTuff\n".as_bytes(),
        "id,photo,lithology\n1,a, \"Grès, red\"\n2,b,Tuff\n".as_bytes(),
        "Nr;Bilddatei;Gestein\n1;C:\\Proben\\a.jpg;Grès, red\n2;C:\\Proben\\b.jpg;Tuff\n".as_bytes(),
        "file|label\r./a.jpg|Grès, red\rfile|label\rb.jpg|Tuff\rb.jpg|tuff\r".as_bytes(),
        "Beleg;Ansprache\na.jpg;Grès, red\nb.jpg;Tuff\n".as_bytes(),
        b"file,label,notes\na.jpg,\"Gr\xc3\xa8s, red\",30 \xb5m\nb.jpg,Tuff,\n",
    ];
    let shelf = Shelf::with(&["{a,b}.jpg"]);
    for table in tables {
        shelf.write("Labels.CSV", table);
        let collection = shelf.read();
        assert_eq!(
            labels(&collection),
            ["Grès, red", "Tuff"],
            "{}",
            String::from_utf8_lossy(table)
        );
        assert!(collection.rows_without_photos.is_empty());
    }
}

#[test]
fn rows_may_be_specimens_found_in_names() {
    let photos = ["KM-{1,10}_{PPL,XPL}.jpg", "km2a.jpg", "KM-3_1.jpg"];
    let collection = read(
        &photos,
        "Sample,Rock name\nKM1,Tuff\nKM 10,Coal\nKM-02,Chert\nKM-7,Marl\n",
    );
    assert_eq!(
        labels(&collection),
        ["Coal", "Coal", "Tuff", "Tuff", "Chert"]
    );
    assert_eq!(collection.specimens, ["KM 10", "KM1", "KM-02"]);
    assert_eq!(file_names(&collection.unlabelled), ["KM-3_1.jpg"].into());
    assert_eq!(collection.rows_without_photos, ["KM-7 (row 5)"]);
    assert_says(&collection.notes.join(" "), &["KM-3_1.jpg", "KM-7"]);
}

#[test]
fn rows_that_are_whole_names_leave_specimens_to_the_clues() {
    for heading in ["id", "Sample"] {
        let rows = "TS1_PPL,Tuff\nTS1_XPL,Tuff\0\nTS2_PPL,Tuff.\nTS2_XPL,Tuff\n";
        let collection = read(
            &["TS{1,2}_{PPL,XPL}.jpg"],
            &format!("{heading},label\n{rows}"),
        );
        assert_eq!(collection.classes, ["Tuff"]);
        assert_eq!(collection.specimens, ["TS1", "TS2"]);
    }
}

#[test]
fn a_frame_counter_is_never_taken_for_a_specimen_number() {
    let table = "Sample,Rock name\n1,Tuff\n2.0,Coal\n10,Marl\n";
    let collection = read(&["sample_{01,02,99}_10X_PP_{1,2}.jpg"], table);
    assert_eq!(labels(&collection), ["Tuff", "Tuff", "Coal", "Coal"]);
    let collection = read(&["{1,2,99}/{1,2}.jpg"], table);
    assert_eq!(labels(&collection), ["Tuff", "Tuff", "Coal", "Coal"]);
}

#[test]
fn other_columns_give_family_specimen_part_light_and_magnification() {
    let shelf = Shelf::with(&["{a,b,c}.jpg"]);
    let table = "file,family,label,Sample ID,split,light,objective\n\
        a.jpg,igneous,Tuff,7,train,PPL,10x\nb.jpg,,Tuff,7,train,crossed polars,\"2,5\"\nc.jpg,sedimentary,Coal,n/a,Test,,\n";
    shelf.write("labels.csv", table);
    let collection = shelf.read();
    assert_eq!(
        (&collection.classes, &collection.families),
        (
            &vec!["Coal".into(), "Tuff".into()],
            &vec!["sedimentary".into(), "igneous".into()]
        )
    );
    assert_eq!(collection.specimens, ["7", "c"]);
    let second = entry(&collection, "b.jpg");
    assert_eq!(
        (second.light, &*second.magnification.unwrap().to_string()),
        (Some(Light::CrossPolarised), "2.5×")
    );
    assert_eq!(entry(&collection, "c.jpg").part, Some(Part::Test));
    assert_eq!(
        labels(&shelf.read_with(level("FAMILY"))),
        ["igneous", "sedimentary"]
    );
}

#[test]
fn a_row_fits_the_name_that_spells_its_numbers() {
    let table = "Sample,Rock name\nKM-1,Tuff\nKM-1-2,Coal\n";
    assert_eq!(
        labels(&read(&["KM-1{-2_1,_2}.jpg"], table)),
        ["Coal", "Tuff"]
    );
    assert_eq!(
        labels(&read(&["KM_1_{2_PPL,PPL}.jpg"], table)),
        ["Coal", "Tuff"]
    );
    let depths = ["1203.{05,5}_PPL.jpg"];
    assert_eq!(
        labels(&read(
            &depths,
            "Sample,Rock name\n1203.5,Tuff\n1203.05,Coal\n"
        )),
        ["Coal", "Tuff"]
    );
    let collection = read(&depths, "Sample,Rock name\n1203.5,Tuff\n");
    assert_eq!(
        file_names(&collection.unlabelled),
        ["1203.05_PPL.jpg"].into()
    );
}

#[test]
fn specimens_are_joined_by_every_column_that_names_them() {
    for table in [
        "File,Section,Sample,Rock\na,T1,K1,Tuff\nb,T2,K1,Tuff\nc,T3,K2,Coal\nd,T3,,Coal\n",
        "File,Section,Sample,Rock\na,A,K1,Tuff\nb,B,K1,Tuff\nc,A,K2,Coal\nd,B,K2,Coal\n",
        "File,Hand sample,Rock\na,K1,Tuff\nb,K1,Tuff\nc,K2,Coal\nd,K2,Coal\n",
        "File,Field no.,Rock\na,K1,Tuff\nb,,Tuff\nc,K2,Coal\nd,,Coal\n",
        "File,Sample,Rock\na,K1,Tuff\nb,\"\"\"\",Ditto\nc,K2,Coal\nd,〃,do.\n",
    ] {
        assert_eq!(
            read(&["{a,b,c,d}.jpg"], table).specimens,
            ["K1", "K2"],
            "{table}"
        );
    }
}

#[test]
fn a_specimen_named_after_its_one_photo_groups_nothing() {
    let table = "file,specimen,label\na,a,Tuff\nb,a,Tuff\nc,c,Coal\nd,Coal/d,Coal\ne,e,Coal\n";
    let collection = read(&["{a,b,c,d,e}.jpg"], table);
    assert_eq!((collection.specimens.len(), collection.grouped), (4, false));
}

#[test]
fn the_first_row_may_be_data_and_a_label_may_be_guarded() {
    let collection = read(
        &["KM-{1..3}_{PPL,XPL}.jpg"],
        "KM-1,'-2mm\nKM-2,Coal\nKM-3,Coal\n",
    );
    assert_eq!(class_of(&collection, "KM-1_PPL.jpg"), "-2mm");
}

#[test]
fn rows_are_numbered_as_a_spreadsheet_shows_them() {
    assert_says(
        &refusal(&["a.jpg"], b"file,label\r\na.jpg,Gr\xe8s\r\n"),
        &["row 2"],
    );
    assert_says(
        &refusal(&["a.jpg"], b"file,label\r\n\r\na.jpg,Gr\xe8s\r\n"),
        &["row 3"],
    );
}

#[test]
fn a_row_labels_only_the_photo_in_its_own_folder() {
    let collection = read(
        &["{train,test}/{1,2}.jpg"],
        "file,label\ntrain/1.jpg,Tuff\ntest\\1.jpg,Coal\ntrain/2.jpg,Marl\n",
    );
    assert_eq!(
        [
            class_of(&collection, "train/1.jpg"),
            class_of(&collection, "test/1.jpg")
        ],
        ["Tuff", "Coal"]
    );
    assert!(collection.unlabelled[0].ends_with("test/2.jpg"));
}

#[test]
fn what_is_unclear_is_refused_with_the_choices() {
    let photos = &["{a,b}.jpg"];
    assert_says(
        &refusal(photos, "file,Folk,Dunham\na.jpg,x,y\n"),
        &["\"Folk\", \"Dunham\"", "--level COLUMN"],
    );
    assert_says(
        &refusal(photos, "file,label\nx.jpg,Tuff\n"),
        &["no column names any", "a.jpg"],
    );
    assert_says(
        &refusal(photos, "file,label\na.jpg,Tuff\na.jpg,Coal\n"),
        &["rows 2 and 3", "Tuff and Coal"],
    );
    assert_says(
        &refusal(photos, b"file,label\na.jpg,Gr\xe8s\n"),
        &["row 2", "CSV UTF-8"],
    );
    assert_says(
        &refusal(photos, "file,family,label\na.jpg,igneous,\n"),
        &["\"label\" is empty"],
    );
    assert_says(
        &refusal(photos, "file,label\na.jpg,Shale, black\n"),
        &["row 2", "quotes"],
    );
    assert_says(&refusal(photos, "file,label\n"), &["labels.csv", "no rows"]);
    assert_says(
        &refusal(photos, "PK\x03\x04broken"),
        &["workbook cannot be read"],
    );
    assert_says(
        &refusal(&["{x,y}/a.jpg"], "file,label\na.jpg,Tuff\n"),
        &["fits both", "with its folder"],
    );
}

#[test]
fn a_workbook_is_read_with_its_titles_numbers_merged_cells_and_sheets() {
    let shelf = Shelf::with(&["TS_00{1..3}_{a,b}.jpg"]);
    let mut book = Workbook::new();
    book.add_worksheet()
        .set_name("Read me")
        .unwrap()
        .write(0, 0, "Thin sections")
        .unwrap();
    let add_sheet = |book: &mut Workbook, name, rock| {
        let sheet = book.add_worksheet().set_name(name).unwrap();
        sheet
            .merge_range(0, 1, 0, 2, "Register", &Format::new())
            .unwrap();
        sheet
            .write_row(2, 1, ["Sample", "Rock name"])
            .unwrap()
            .write_column(3, 1, [1, 2, 3])
            .unwrap();
        sheet
            .merge_range(3, 2, 4, 2, rock, &Format::new())
            .unwrap()
            .write(5, 2, "Coal")
            .unwrap();
        book.save(shelf.path("register.xlsx")).unwrap();
    };
    let table = |name| CollectionSettings {
        labels: Some(shelf.path(name)),
        ..Default::default()
    };

    add_sheet(&mut book, "Field", "Tuff");
    assert_eq!(
        labels(&shelf.read_with(table("register.xlsx"))),
        ["Tuff", "Tuff", "Tuff", "Tuff", "Coal", "Coal"]
    );
    add_sheet(&mut book, "Revised", "Marl");
    assert_says(
        &shelf.refusal(table("register.xlsx")),
        &["\"Field\", \"Revised\"", "register.xlsx#Field"],
    );
    assert_eq!(
        shelf.read_with(table("register.xlsx#revised")).classes,
        ["Coal", "Marl"]
    );
}
