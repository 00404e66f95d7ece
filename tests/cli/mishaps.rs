//! What goes wrong around a command: damaged files, full disks, and other commands.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use lithoscope_network::Weights;

use crate::support::{BRIEFLY, Desk, assert_contains, trained};

#[test]
fn a_damaged_or_newer_model_is_refused_with_its_cause() {
    let (desk, model) = (
        Desk::with_photos(1),
        trained().read("run/model.safetensors"),
    );
    let mut flipped = model.clone();
    flipped[model.len() / 2] ^= 1;
    let card = Weights::metadata(&model).unwrap().unwrap();
    let card = card.replace("\"format\":1", "\"format\":2");
    let newer = Weights::default().to_safetensors(&card).unwrap();
    for (bytes, cause) in [
        (&flipped[..], "has changed since it was written"),
        (&model[..model.len() / 2], "is damaged"),
        (&newer, "install a newer one"),
    ] {
        desk.write("model", bytes);
        desk.fails("predict model photos", cause);
    }
}

#[test]
fn a_second_training_is_turned_away_from_a_busy_folder() {
    let desk = Desk::with_photos(3);
    let endless = "train photos -o run --weights none --size 32 --epochs 100000";
    let mut first = desk
        .command(endless)
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // It holds the folder before it says anything.
    let mut said = BufReader::new(first.stderr.take().unwrap()).lines();
    said.next().unwrap().unwrap();
    let second = desk
        .command(&format!("train photos -o run --overwrite {BRIEFLY}"))
        .output();
    let still_runs = first.try_wait().unwrap().is_none();
    first.kill().and_then(|()| first.wait()).unwrap();
    assert_contains(
        &String::from_utf8_lossy(&second.unwrap().stderr),
        "another training is writing",
    );
    assert!(still_runs);
}

/// A limit on the size of files fails a write part-way, as a full disk does.
#[cfg(unix)]
#[test]
fn a_full_disk_is_named_and_spoils_no_earlier_result() {
    let desk = Desk::with_photos(3);
    let commands = [
        format!("train photos -o run --overwrite {BRIEFLY}"),
        "predict run photos -o run/answers.csv".to_owned(),
        "predict run photos -o run/answers.xlsx".to_owned(),
        "export run -o run/model.onnx".to_owned(),
        "audit photos -o run".to_owned(),
    ];
    let contents = || {
        let files = fs::read_dir(desk.path("run"))
            .unwrap()
            .map(|it| it.unwrap().path());
        std::collections::BTreeMap::from_iter(files.map(|file| (file.clone(), fs::read(file).ok())))
    };
    commands.iter().for_each(|command| _ = desk.run(command));
    let before = contents();
    for command in &commands {
        let limited = format!("trap '' XFSZ; ulimit -f 1; exec \"$0\" {command}");
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", &limited, env!("CARGO_BIN_EXE_lithoscope")]);
        let output = shell.current_dir(desk.path("")).output().unwrap();
        assert_contains(
            &String::from_utf8_lossy(&output.stderr),
            "error: cannot write",
        );
        assert_eq!(output.status.code(), Some(1), "{command}");
        assert!(contents() == before, "{command}");
    }
}

#[test]
fn a_folder_that_cannot_be_written_is_named() {
    let desk = Desk::with_photos(3);
    // Unlike a folder's permissions, this stops an administrator too.
    desk.write("taken", "");
    for command in [
        "train photos -o taken/run",
        "predict MODEL photos -o taken/answers.csv",
        "explain MODEL photos -o taken/why",
        "tiles photos -o taken/tiles",
        "export MODEL -o taken/model.onnx",
    ] {
        desk.fails(command, "cannot write taken");
    }
}
