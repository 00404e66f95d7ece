use std::io::Cursor;

use exif::experimental::Writer;
use exif::{Field, In, Tag, Value};
use image::ImageEncoder;
use image::codecs::jpeg::JpegEncoder;
use lithoscope_photos::{Light, group_photos};

use crate::support::{Shelf, assert_says, entry, expand, level, rock, specimen};

#[track_caller]
fn assert_specimens(cases: &[(&[&str], usize)]) {
    let count = |patterns| Shelf::with(patterns).read().specimens;
    let wrong: Vec<_> = cases
        .iter()
        .map(|&(patterns, expected)| (patterns, expected, count(patterns)))
        .filter(|(_, expected, found)| found.len() != *expected)
        .map(|(patterns, expected, found)| {
            format!(
                "{patterns:?}: {} for {expected}: {:?}",
                found.len(),
                &found[..found.len().min(6)]
            )
        })
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn the_parts_of_a_name_that_describe_the_frame_are_dropped() {
    assert_specimens(&[
        (
            &[
                "a/sample_{1..3}_{10X,2.5X}_PP_{1,2,S,S2}.jpg",
                "b/sample_{21..23}_10X_PP_{1,S}.jpg",
            ],
            6,
        ),
        (
            &[
                "糜棱岩/变1糜棱岩{1..3}-{1..8}.jpg",
                "板岩/变2板岩{1..3}-{1..9}.jpg",
                "片岩/变3片岩1-{1..8}.jpg",
            ],
            7,
        ),
        (&["a/TS{1..3}_{ppl,xpl}.jpg", "b/TS{4..6}{PPL,XPL}.jpg"], 6),
        (
            &[
                "a/TS{1..3} {PPL,XPL 15,XPL 30°,XPL 45deg}.jpg",
                "b/TS{4..6} plane polarized x40.jpg",
            ],
            6,
        ),
        (&["a/{PPL,XPL}_KM{1..3}.jpg", "b/{4x,10x}-KM{4..6}.jpg"], 6),
        (&["a/KM-{1..3}{a,b}.jpg", "b/KM-{4..6}_{A,B}.jpg"], 6),
        (
            &["a/KM{1..3}{,_2,_3}.jpg", "b/KM{4..6}{, (2), - Copy}.jpg"],
            6,
        ),
        (
            &[
                "a/R{1..3}_IMG_{4031,4032}.jpg",
                "b/R{4..6}_{top,side,wet}.jpg",
            ],
            6,
        ),
        (&["a/{1..3}-{1..3}.jpg", "b/{1..3}-{1..3}.jpg"], 6),
        (
            &[
                "a/{Shap,Peterhead,Dartmoor}_{1..4}.jpg",
                "b/{Staffa,Antrim}_{1..3}.jpg",
            ],
            5,
        ),
        (
            &[
                "granite/granite_{1..3}_{1..3}.jpg",
                "basalt/basalt_{1..3}_{1..3}.jpg",
            ],
            6,
        ),
        (&["a/TS{1..4}_{1..60}.jpg"], 4),
        (
            &[
                "a/BH1_{11..13}_{PPL,XPL}.jpg",
                "a/BH2_{24..26}_{PPL,XPL}.jpg",
            ],
            6,
        ),
    ]);
}

#[test]
fn names_that_share_a_code_are_one_specimen_whatever_else_they_say() {
    for name in [
        "KM#_{PPL,XPL,XPL_gypsum,lambda}",
        "KM#{,_crop,_aug1}",
        "{PP,XP}_KM#",
        "KM#_{garnet,matrix}_{PPL,XPL}",
        "KM#_area{1,2}_{1,2}",
        "#_area{1,2}_{1,2}",
        "KM#_r{0,1}_c{0,1}",
        "KM#_{4x,10x}{PPL,XPL}",
        "KM#_{500um,200µm,1mm}",
        "KM#_Image00{1,2}_ch00",
        "KM#_20240312_{101500,101612}",
        "KM#{+,-}",
        "IMG_041{2,3}_KM#",
        "21KM-#_{garnet,matrix}",
        "KM#_{1..45}",
        "{PP,XP}/KM#",
        "KM# {garnet with inclusions,matrix,2 micas}",
        "21-KM-#_{garnet,matrix}_{PPL,XPL}",
        "2024_KM#_area{1,2}_{1,2}",
        "2024-03-11_KM#_{garnet,matrix}",
        "BH1_#_{garnet,matrix}",
        "BH1_120#.50_{garnet,matrix}",
    ] {
        let [a, b] = [("a", "{1..3}"), ("b", "{4..6}")]
            .map(|(class, numbers)| format!("{class}/{}.jpg", name.replace('#', numbers)));
        assert_specimens(&[(&[&a, &b], 6)]);
    }
    assert_specimens(&[
        (
            &["a/{1,2}_KM1.jpg", "a/{3,4}_KM2.jpg", "a/{5,6}_KM3.jpg"],
            3,
        ),
        (
            &[
                "a/KM1_{1..60}.jpg",
                "a/KM{2,3}_{1,2}.jpg",
                "b/KM{4..6}_{1,2}.jpg",
            ],
            6,
        ),
        (
            &["a/KM{1,2}_r{0,1}_c{0,1}.jpg", "b/KM{3,4}_r{0,1}_c{0,1}.jpg"],
            4,
        ),
        (
            &["a/KM{1,2}_{garnet,matrix}.jpg", "b/KM{3,4}_{vein,rim}.jpg"],
            4,
        ),
    ]);
}

#[test]
fn light_is_read_before_a_code_after_a_magnification_and_from_paired_folders() {
    let collection = Shelf::with(&["a/{XP_KM1,KM2_4xXPL,XP/KM3,PP/KM3}.jpg", "CL/KM4.jpg"]).read();
    assert_eq!(collection.classes, ["a", "CL"]);
    for name in ["XP_KM1.jpg", "KM2_4xXPL.jpg", "XP/KM3.jpg"] {
        assert_eq!(entry(&collection, name).light, Some(Light::CrossPolarised));
    }
}

#[test]
fn the_clock_in_a_name_groups_nothing() {
    assert_specimens(&[
        (&["a/2024-03-11 10.0{0..3}.{10,50}.jpg"], 8),
        (
            &["a/WhatsApp Image 2024-03-1{1..4} at 10.00.{10,50}.jpg"],
            8,
        ),
    ]);
}

#[test]
fn a_running_number_is_no_frame_counter() {
    assert_specimens(&[
        (
            &["Andesite/Andesite_{1..16}.jpg", "Basalt/Basalt_{1..16}.jpg"],
            32,
        ),
        (
            &[
                "Andesite/I_And_{1..16}.jpg",
                "Basalt/I_Bas_{1..16}.jpg",
                "Basalt/stray.jpg",
            ],
            33,
        ),
        (&["a/img_0_{1..50}.jpg", "b/img_1_{1..9}.jpg"], 59),
        (
            &[
                "a/1 ({2..46}).jpg",
                "a/{images,download} ({1..9}).jpg",
                "b/{1..9}.jpg",
            ],
            72,
        ),
        (
            &[
                "{a,b}/IMG_{1..5}.jpg",
                "{a,b}/DSC{1..5}.jpg",
                "a/IMG_20230512_{101112,101530}.jpg",
            ],
            22,
        ),
        (&["{a,b}/{1..5}.{jpg,png}"], 20),
        (&["a/sample_{1..6}.jpg", "b/sample_{7..9}.jpg"], 9),
    ]);
}

#[test]
fn names_join_across_classes_unless_each_class_numbers_afresh() {
    assert_specimens(&[
        (&["a/TS{1..4}_{1,2}.jpg", "b/TS{4..7}_{3,4}.jpg"], 7),
        (&["{a,b}/TS{1..4}_{1,2}.jpg"], 8),
        (&["a/{1..4}_{1,2}.jpg", "b/{4..7}_{3,4}.jpg"], 8),
        (&["{train,test}/tuff/tuff_{1..4}_{1,2}.jpg"], 8),
        (&["{train,test}/a/TS{1..4}_{1,2}.jpg"], 4),
        (
            &[
                "{train,test}/a/KM{1..4}_PPL.jpg",
                "{train,test}/b/KM{5..8}.jpg",
            ],
            8,
        ),
        (&["train/a/TS{1..4}_{1,2}.jpg", "test/a/TS{1..4}_3.jpg"], 4),
    ]);
}

#[test]
fn learning_families_does_not_turn_classes_into_specimens() {
    let shelf = Shelf::with(&["igneous/{Andesite/And,Basalt/Bas,Dacite/Dac}_{1..4}.jpg"]);
    assert_eq!(shelf.read_with(level("family")).specimens.len(), 12);
}

#[test]
fn what_was_inferred_is_said_with_an_example_and_the_flag() {
    let collection = Shelf::with(&["a/sample_{1..3}_{10X_PP,2.5X_XPL}_1.jpg"]).read();
    assert!(collection.grouped);
    assert_eq!(collection.specimens, ["sample_1", "sample_2", "sample_3"]);
    assert_says(
        &collection.notes[0],
        &[
            "file names",
            "sample_1_10X_PP_1.jpg and sample_1_2.5X_XPL_1.jpg",
            "--specimen",
        ],
    );
    let frame = entry(&collection, "sample_2_2.5X_XPL_1.jpg");
    assert_eq!(
        (frame.light, &*frame.magnification.unwrap().to_string()),
        (Some(Light::CrossPolarised), "2.5×")
    );

    let collection = Shelf::with(&["a/rock-{640x480,12x,3}.jpg"]).read();
    assert!(
        !collection.grouped
            && collection
                .entries
                .iter()
                .all(|entry| entry.magnification.is_none())
    );
    assert_says(
        &collection.notes[0],
        &["its own specimen", "lower than reported"],
    );
}

#[test]
fn the_flag_overrides_the_clues() {
    let shelf = Shelf::with(&["{a,b}/W{1,2}_S{1..3}_{PPL,XPL}.jpg"]);
    assert_eq!(shelf.read_with(specimen(r"^W(\d)")).specimens, ["1", "2"]);
    assert_eq!(
        shelf.read_with(specimen(r"^(\w)/W(\d)")).specimens,
        ["a_1", "a_2", "b_1", "b_2"]
    );
    let each_alone = shelf.read_with(specimen("none"));
    assert_eq!(
        (each_alone.specimens.len(), each_alone.grouped),
        (24, false)
    );
    assert_says(
        &shelf.refusal(specimen(r"sample_(\d+)")),
        &["matches no photo", "a/W1_S1_PPL.jpg"],
    );
    assert_says(
        &shelf.refusal(specimen("(")),
        &["--specimen '('", "unclosed group"],
    );
}

#[test]
fn photos_without_labels_are_joined_only_on_clear_grounds() {
    for (pattern, expected) in [
        (
            "new/sample_{1..3}_{10X,2.5X}_PP_{1,S}",
            &["sample_1", "sample_2", "sample_3"][..],
        ),
        ("new/sample_7_{10X,2.5X}_PP_{2,S}", &["sample_7"]),
        ("new/变1糜棱岩1-{1..8}", &["变1糜棱岩1"]),
        ("new/{PP,XP}/KM7", &["KM7"]),
        ("{S12,S13}/{ppl,xpl}", &["S12", "S13"]),
        ("S12/{ppl,xpl}", &["S12"]),
        ("{a,b}/KM7_{PPL,XPL}", &["a/KM7", "b/KM7"]),
        ("BH1_{23,24}_{PPL,XPL}", &["BH1_23", "BH1_24"]),
        ("BH1_{23,24}", &["BH1_23", "BH1_24"]),
        ("KM{1,2}", &["KM1", "KM2"]),
        ("S12/IMG_000{1,2}", &["IMG_0001", "IMG_0002"]),
    ] {
        let files = expand(&format!("{pattern}.jpg"));
        let files: Vec<_> = files.into_iter().map(Into::into).collect();
        let grouping = group_photos(&files, None).unwrap();
        let (names, sets): (Vec<_>, Vec<_>) = grouping.specimens.into_iter().unzip();
        assert_eq!(names, expected, "{pattern}");
        assert_eq!(sets.concat(), Vec::from_iter(0..files.len()), "{pattern}");
    }
    let files = ["a/x1.jpg", "b/y1.jpg", "b/z.jpg"].map(Into::into);
    let count = |flag| group_photos(&files, Some(flag)).unwrap().specimens.len();
    assert_eq!([r"\d", "none"].map(count), [2, 3]);
}

/// Saves shots, each at its second after noon and, if given, its metres north of a point.
fn count_specimens(shots: &[(&str, u32, Option<u32>)]) -> usize {
    let shelf = Shelf::with(&[]);
    for (number, &(class, second, metres)) in (0..).zip(shots) {
        let time = format!(
            "2024:05:12 {:02}:{:02}:{:02}",
            12 + second / 3600,
            second / 60 % 60,
            second % 60
        );
        let mut values = vec![(Tag::DateTimeOriginal, Value::Ascii(vec![time.into_bytes()]))];
        if let Some(metres) = metres {
            let angle = |seconds: (u32, u32)| {
                Value::Rational(vec![(54, 1).into(), (0, 1).into(), seconds.into()])
            };
            values.extend([
                (Tag::GPSLatitude, angle((metres, 31))),
                (Tag::GPSLongitude, angle((0, 1))),
            ]);
        }
        let fields: Vec<Field> = values
            .into_iter()
            .map(|(tag, value)| Field {
                tag,
                ifd_num: In::PRIMARY,
                value,
            })
            .collect();
        let (mut writer, mut exif, mut jpeg) = (Writer::new(), Cursor::new(Vec::new()), Vec::new());
        fields.iter().for_each(|field| writer.push_field(field));
        writer.write(&mut exif, true).unwrap();
        let mut encoder = JpegEncoder::new(&mut jpeg);
        encoder.set_exif_metadata(exif.into_inner()).unwrap();
        rock(number, (32, 24)).write_with_encoder(encoder).unwrap();
        shelf.write(&format!("{class}/IMG_{number:04}.jpg"), jpeg);
    }
    shelf.read().specimens.len()
}

#[test]
fn shots_of_one_class_moments_and_metres_apart_are_one_specimen() {
    let outcrops = [
        (0, 0),
        (40, 3),
        (100, 5),
        (130, 90),
        (150, 92),
        (4000, 92),
        (4050, 90),
    ];
    assert_eq!(
        count_specimens(&outcrops.map(|(second, metres)| ("tuff", second, Some(metres)))),
        3
    );
    let bench = [
        ("a", 0),
        ("a", 5),
        ("b", 10),
        ("b", 14),
        ("a", 600),
        ("a", 610),
        ("b", 900),
        ("b", 905),
    ];
    assert_eq!(
        count_specimens(&bench.map(|(class, second)| (class, second, None))),
        4
    );
}

#[test]
fn a_steady_session_is_not_one_specimen() {
    let session: Vec<_> = (0..10).map(|shot| ("a", 25 * shot, None)).collect();
    assert_eq!(count_specimens(&session), 10);
    let pairs: Vec<_> = (0..10)
        .map(|shot| ("a", 25 * (shot / 2) + 3 * (shot % 2), None))
        .collect();
    assert_eq!(count_specimens(&pairs), 5);
}
