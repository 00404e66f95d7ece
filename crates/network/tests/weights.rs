//! Weights from files, from the cache, and from a server on loopback.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    path::Path,
    thread,
};

use lithoscope_network::{Architecture, CpuExecutor, Hub, Precision, Pretrained, Tensor, Weights};
use sha2::{Digest, Sha256};

fn small() -> Weights {
    let tensor = Tensor {
        shape: vec![2],
        data: vec![1.5, -2.0],
    };
    Weights {
        tensors: [("layer.bias".to_owned(), tensor)].into(),
    }
}

fn checkpoint(bytes: &[u8]) -> Pretrained {
    let sha256 = hex::encode(Sha256::digest(bytes)).leak();
    Pretrained {
        repository: "owner/name",
        revision: "abc",
        sha256,
    }
}

/// Answers one request, and returns the server's address.
fn serve_once(status: &'static str, body: Vec<u8>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        let lines = BufReader::new(&stream).lines().map(Result::unwrap);
        let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        assert!(request[0].starts_with("GET /owner/name/resolve/abc/model.safetensors "));
        write!(
            stream,
            "HTTP/1.1 {status}\r\nContent-Length: {}\r\n\r\n",
            body.len()
        )
        .unwrap();
        stream.write_all(&body).unwrap();
    });
    address
}

#[test]
fn weights_survive_the_executor_and_a_file() {
    let architecture = Architecture::EfficientNetB0;
    let graph = architecture.graph(&architecture.settings(3)).unwrap();
    let weights = Weights::random(&graph, 7);
    let executor = CpuExecutor::new(graph, &weights, Precision::Auto).unwrap();
    let bytes = executor.weights().to_safetensors("notes").unwrap();
    assert!(Weights::from_safetensors(&bytes).unwrap() == weights);
    assert_eq!(Weights::metadata(&bytes).unwrap().unwrap(), "notes");
    assert!(Weights::from_safetensors(&bytes[..bytes.len() - 1]).is_err());
}

#[test]
fn a_checkpoint_gives_its_body_and_must_fit() {
    let architecture = Architecture::EfficientNetB0;
    let graph = |classes| architecture.graph(&architecture.settings(classes)).unwrap();
    let mut checkpoint = Weights::random(&graph(1000), 0);
    let weights = checkpoint.clone().with_new_head(&graph(3)).unwrap().tensors;
    assert_eq!(
        weights["conv_stem.weight"],
        checkpoint.tensors["conv_stem.weight"]
    );
    assert_eq!(weights["classifier.weight"].data, vec![0.0; 3 * 1280]);

    checkpoint.tensors.get_mut("bn1.bias").unwrap().data[3] = f32::NAN;
    let message = |weights: Weights| weights.with_new_head(&graph(3)).unwrap_err().to_string();
    assert!(message(checkpoint).contains("bn1.bias holds values that are not finite"));
    assert!(message(small()).contains("conv_stem.weight is missing"));
}

#[test]
fn a_checkpoint_may_lie_under_any_key() {
    let architecture = Architecture::ResNet18;
    let graph = architecture.graph(&architecture.settings(2)).unwrap();
    let plain = Weights::random(&graph, 0);
    let mut wrapped = small();
    for (name, tensor) in plain.tensors.clone() {
        wrapped.tensors.insert(format!("net.module.{name}"), tensor);
    }
    assert!(wrapped.with_new_head(&graph).unwrap() == plain);
}

#[test]
fn googlenets_auxiliary_heads_may_be_absent_but_not_in_part() {
    let architecture = Architecture::GoogLeNet;
    let graph = architecture.graph(&architecture.settings(2)).unwrap();
    let whole = Weights::random(&graph, 7);
    let without = |prefix: &str| {
        let mut checkpoint = whole.clone();
        checkpoint
            .tensors
            .retain(|name, _| !name.starts_with(prefix));
        checkpoint.with_new_head(&graph)
    };
    let weights = without("aux1.").unwrap().tensors;
    assert!(weights["aux2.fc1.weight"] == whole.tensors["aux2.fc1.weight"]);
    assert!(weights["aux1.fc1.weight"].data.iter().any(|x| *x != 0.0));
    assert!(without("aux1.fc1.").is_err());
}

#[test]
fn pytorchs_files_are_read_and_never_run() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/references");
    for file in ["zipped.pth", "legacy.pth"] {
        assert_eq!(
            Weights::read_checkpoint(&folder.join(file)).unwrap(),
            small(),
            "{file}"
        );
    }
    let scratch = tempfile::tempdir().unwrap();
    let (file, marker) = (scratch.path().join("weights"), scratch.path().join("made"));
    // A pickle that Python would answer by making a folder.
    fs::write(&file, format!("cos\nmkdir\n(V{}\ntR.", marker.display())).unwrap();
    assert!(!Weights::read_checkpoint(&file).is_ok_and(|read| !read.tensors.is_empty()));
    assert!(!marker.exists());
    fs::write(&file, small().to_safetensors("").unwrap()).unwrap();
    assert_eq!(Weights::read_checkpoint(&file).unwrap(), small());
}

#[test]
fn a_download_is_cached_and_a_damaged_cache_is_mended() {
    let (cache, bytes) = (
        tempfile::tempdir().unwrap(),
        small().to_safetensors("").unwrap(),
    );
    let file = cache
        .path()
        .join("models--owner--name/snapshots/abc/model.safetensors");
    for _ in 0..2 {
        let endpoint = serve_once("200 OK", bytes.clone());
        let hub = Hub {
            endpoint,
            cache: cache.path().into(),
            offline: false,
        };
        let mut reported = None;
        let weights = hub.load(&checkpoint(&bytes), &mut |done, total| {
            reported = Some((done, total))
        });
        assert_eq!(weights.unwrap(), small());
        assert_eq!(
            reported,
            Some((bytes.len() as u64, Some(bytes.len() as u64)))
        );
        let offline = Hub {
            offline: true,
            ..hub
        };
        assert_eq!(
            offline.load(&checkpoint(&bytes), &mut |_, _| ()).unwrap(),
            small()
        );
        fs::write(&file, "damaged").unwrap();
    }
}

#[test]
fn a_failed_download_says_what_to_do_and_keeps_nothing() {
    let (cache, bytes) = (
        tempfile::tempdir().unwrap(),
        small().to_safetensors("").unwrap(),
    );
    let failures = [
        ("404 Not Found", false, "404"),
        ("200 OK", false, "checksum"),
        ("200 OK", true, "HF_HUB_OFFLINE"),
    ];
    for (status, offline, cause) in failures {
        let endpoint = serve_once(status, b"<html>Please log in</html>".to_vec());
        let hub = Hub {
            endpoint,
            cache: cache.path().into(),
            offline,
        };
        let message = hub
            .load(&checkpoint(&bytes), &mut |_, _| ())
            .unwrap_err()
            .to_string();
        assert!(
            message.contains(cause) && message.contains("--weights FILE"),
            "{message}"
        );
        assert_eq!(fs::read_dir(cache.path()).unwrap().count(), 0);
    }
}
