//! `--device`.

use crate::support::{BRIEFLY, Desk};

#[cfg(not(feature = "gpu"))]
#[test]
fn a_build_without_the_back_end_says_how_to_get_it() {
    let train = format!("train photos -o run {BRIEFLY} --device gpu");
    Desk::with_photos(3).is_misuse(&train, "--features gpu");
}

#[cfg(feature = "gpu")]
#[test]
fn a_model_from_the_gpu_answers_and_explains_alike_on_both_devices() {
    use crate::support::assert_contains;

    let desk = Desk::with_photos(3);
    let train =
        format!("train photos -o run {BRIEFLY} --arch shufflenet-v2 --split 1:0:0 --precision f32");
    assert_contains(
        &desk.run(&train).stderr,
        "on the CPU: the work is too short",
    );
    let note = desk
        .run(&format!("{train} --overwrite --device gpu"))
        .stderr;
    assert!(note.contains("Computing on") && !note.contains("on the CPU"));

    desk.draw("rock.png", 0, 0);
    let [on_gpu, on_cpu] = ["gpu", "cpu"].map(|device| {
        let flags = format!("run rock.png --precision f32 --json --device {device}");
        let answer = desk.run(&format!("predict {flags}")).json();
        let why = desk
            .run(&format!("explain {flags} -o {device} --raw --no-score"))
            .json();
        let raw = desk.read(why["photos"][0]["heatmaps"][0]["raw"].as_str().unwrap());
        let heatmap = raw[128..]
            .as_chunks()
            .0
            .iter()
            .map(|&it| f32::from_le_bytes(it).into());
        Vec::from_iter(heatmap.chain(answer["confidence"].as_f64()))
    });
    assert!(on_gpu.iter().zip(on_cpu).all(|(a, b)| (a - b).abs() < 1e-2));

    let mut driverless = desk.command("predict run rock.png --device gpu");
    let output = driverless.env("VK_DRIVER_FILES", "none").output().unwrap();
    if cfg!(target_os = "linux") {
        assert_eq!(output.status.code(), Some(1));
        assert_contains(&String::from_utf8_lossy(&output.stderr), "found no GPU");
    }
}
