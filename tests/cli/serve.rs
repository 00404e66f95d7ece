//! The workbench's API and its guards. `tests/browser` drives its page.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{BRIEFLY, Desk, assert_contains, trained};

struct Server {
    child: Child,
    host: String,
}

impl Server {
    fn start(desk: &Desk, arguments: &str) -> Self {
        let mut command = desk.command(&format!("{arguments} --port 0 --json"));
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next();
        let printed: Value = serde_json::from_str(&line.unwrap().unwrap()).unwrap();
        let host = printed["url"]
            .as_str()
            .unwrap()
            .split('/')
            .nth(2)
            .unwrap()
            .to_owned();
        Self { child, host }
    }

    /// Sends a request's head.
    fn begin(&self, request: &str, headers: &str, length: usize) -> TcpStream {
        let mut stream = TcpStream::connect(&self.host).unwrap();
        let host = (!headers.contains("Host:")).then(|| format!("Host: {}\r\n", self.host));
        let head = format!(
            "{request} HTTP/1.1\r\n{}{headers}Connection: close\r\n\
             Content-Type: application/json\r\nContent-Length: {length}\r\n\r\n",
            host.unwrap_or_default()
        );
        stream.write_all(head.as_bytes()).unwrap();
        stream
    }

    fn send(&self, request: &str, headers: &str, body: &[u8]) -> (u16, String) {
        let mut stream = self.begin(request, headers, body.len());
        stream.write_all(body).unwrap();
        finish(stream)
    }

    #[track_caller]
    fn json(&self, request: &str, body: impl AsRef<[u8]>) -> Value {
        let (status, text) = self.send(request, "", body.as_ref());
        assert_eq!(status, 200, "{text}");
        serde_json::from_str(&text).unwrap()
    }

    fn await_training(&self) -> Value {
        loop {
            let status = self.json("GET /api/training", "");
            if !["running", "cancelling"].contains(&status["state"].as_str().unwrap()) {
                return status;
            }
            std::thread::sleep(Duration::from_millis(50));
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

fn finish(mut stream: TcpStream) -> (u16, String) {
    let mut bytes = Vec::new();
    stream.read_to_end(&mut bytes).unwrap();
    let text = String::from_utf8_lossy(&bytes);
    let body = text.split_once("\r\n\r\n").unwrap().1;
    (text[9..12].parse().unwrap(), body.to_owned())
}

#[test]
fn many_clients_at_once_get_what_predict_prints() {
    let desk = Desk::new();
    desk.draw_collection("new", 300, 8);
    let (server, lines) = (
        Server::start(&desk, "serve MODEL"),
        desk.run("predict MODEL new --json"),
    );
    std::thread::scope(|scope| {
        for mut line in lines.json_lines() {
            let (server, photo) = (&server, desk.read(line["file"].as_str().unwrap()));
            line["file"] = "a.png".into();
            scope.spawn(move || {
                assert_eq!(server.json("POST /api/predict?name=a.png", photo), line)
            });
        }
    });
}

#[test]
fn a_photo_gets_its_heatmap_and_training_photos_like_it() {
    let (desk, server) = (Desk::new(), Server::start(trained(), "serve"));
    desk.draw("new.png", 1, 640);
    let answer = server.json(
        "POST /api/explain?model=run&method=layer-cam",
        desk.read("new.png"),
    );
    assert_eq!(
        [&answer["label"], &answer["heatmap"]["class"]],
        ["Olivine"; 2]
    );
    assert_eq!(answer["similar"][0]["label"], "Olivine");

    let [file, _] =
        ["file", "label"].map(|column| trained().table("run/references.csv")[7][column].clone());
    let known = server.json("POST /api/explain?model=run", trained().read(&file));
    assert_eq!(known["similar"][0]["file"], file);
}

#[test]
fn foreign_sites_bad_bodies_and_overload_are_refused() {
    let desk = Desk::new();
    let server = Server::start(&desk, "serve MODEL");
    let status = |request, headers| server.send(request, headers, b"").0;
    assert_eq!(
        status(
            "GET /",
            "Host: localhost:1\r\nOrigin: http://localhost:1\r\n"
        ),
        200
    );
    for foreign in [
        "Host: example.com\r\n",
        "Host: localhost.example.com\r\n",
        "Origin: http://example.com\r\n",
        "Origin: http://127.0.0.1:1\r\n",
        "Origin: null\r\n",
        "Sec-Fetch-Site: cross-site\r\n",
    ] {
        assert_eq!(status("GET /api/runs", foreign), 403, "{foreign}");
    }
    let (code, text) = server.send("POST /api/predict", "", b"notes");
    assert_eq!(code, 422);
    assert_contains(&text, "not an image");

    let waits = "Expect: 100-continue\r\n";
    let announce = |length| server.begin("POST /api/predict", waits, length);
    assert_eq!(finish(announce(100_000_001)).0, 413);
    let mut held = [(); 4].map(|()| announce(100_000_000));
    // "100 Continue" says that its room is reserved.
    held.iter_mut()
        .for_each(|it| it.read_exact(&mut [0; 12]).unwrap());
    assert_eq!(finish(announce(1)).0, 503);
    assert_eq!(status("GET /api/training", ""), 200);
}

#[test]
fn nothing_outside_the_served_folder_is_read() {
    let (desk, outside) = (Desk::with_photos(1), Desk::with_photos(1));
    let name = outside
        .path("")
        .file_name()
        .unwrap()
        .to_str()
        .unwrap()
        .to_owned();
    outside.draw("secret.png", 0, 1);
    desk.write("notes.txt", "private");
    let server = Server::start(&desk, "serve");
    let status =
        |request: &str, body: Value| server.send(request, "", body.to_string().as_bytes()).0;
    for request in [
        format!("GET /api/photo?path=../{name}/secret.png"),
        format!("GET /api/photo?path=photos/../../{name}/absent.png"),
        format!("GET /api/folders?path={}", outside.path("").display()),
        format!("GET /api/report?run={}", trained().path("run").display()),
        format!(
            "POST /api/predict?model={}",
            trained().path("run").display()
        ),
    ] {
        assert_eq!(status(&request, json!({})), 403, "{request}");
    }
    assert_eq!(status("GET /api/photo?path=notes.txt", json!({})), 422);
    let table = json!({"photos": "photos", "collection": {"labels": "../labels.csv"}});
    assert_eq!(status("POST /api/audit", table), 403);
    assert_eq!(
        status(
            "POST /api/training",
            json!({"photos": "photos", "recipe": "../a.toml"})
        ),
        400
    );
    assert_eq!(status("POST /api/audit", json!({"photos": "photos"})), 200);
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(outside.path(""), desk.path("photos/link")).unwrap();
        assert_eq!(
            status("GET /api/photo?path=photos/link/secret.png", json!({})),
            403
        );
        assert_eq!(
            status("POST /api/training", json!({"photos": "photos"})),
            403
        );
    }
}

#[test]
fn a_training_is_cancelled_or_finished_and_the_next_reads_its_corrections() {
    let desk = Desk::with_photos(3);
    desk.draw("photos/loose.png", 1, 900);
    let server = Server::start(&desk, "serve");
    let order =
        |epochs| json!({"photos": "photos", "recipe": "demo", "epochs": epochs}).to_string();
    server.json("POST /api/training", order(10_000));
    assert_eq!(
        server.send("POST /api/training", "", order(1).as_bytes()).0,
        409
    );
    server.json("DELETE /api/training", "");
    assert_eq!(server.await_training()["state"], "cancelled");
    server.json("POST /api/training", order(1));
    assert_eq!(server.await_training()["state"], "done");
    assert_eq!(
        server.json("GET /api/runs", "")["runs"][0]["photos"],
        json!(["photos"])
    );

    let queue = || server.json("GET /api/review?run=runs/photos-1&queue=unlabelled", "");
    let file = queue()[0]["file"].clone();
    let decide = |label: Value| {
        let decision = json!({"run": "runs/photos-1", "file": file, "label": label});
        server.json("PUT /api/corrections", decision.to_string());
        desk.text("photos/corrections.csv")
    };
    assert_eq!(decide("=new".into()), "file,label\nloose.png,'=new\n");
    assert_eq!(queue(), json!([]));
    assert_eq!(desk.run("audit photos --json").json()["classes"]["=new"], 1);
    assert_eq!(decide(Value::Null), "file,label\n");
    assert_eq!(queue()[0]["file"], file);

    desk.write(
        "photos/corrections.csv",
        "file,label,why\na.png,b,my notes\n",
    );
    let decision = json!({"run": "runs/photos-1", "file": file, "label": "c"}).to_string();
    assert_eq!(
        server
            .send("PUT /api/corrections", "", decision.as_bytes())
            .0,
        400
    );
    assert_contains(&desk.text("photos/corrections.csv"), "my notes");
}

#[test]
fn a_run_that_was_trained_from_a_lower_folder_finds_its_photos() {
    let desk = Desk::new();
    desk.draw_collection("site/photos", 0, 2);
    desk.draw("site/photos/loose.png", 1, 900);
    let mut training = desk.command(&format!("train photos -o ./run {BRIEFLY}"));
    assert!(
        training
            .current_dir(desk.path("site"))
            .output()
            .unwrap()
            .status
            .success()
    );
    let server = Server::start(&desk, "serve");
    let queue = server.json("GET /api/review?run=site/run&queue=unlabelled", "");
    let answer = server.json(
        "POST /api/explain?model=site/run",
        desk.read("site/photos/loose.png"),
    );
    for file in [&queue[0]["file"], &answer["similar"][0]["file"]] {
        assert!(desk.path(file.as_str().unwrap()).is_file(), "{file}");
    }
}

#[test]
fn resuming_as_another_kind_of_training_keeps_the_unfinished_one() {
    let desk = Desk::with_photos(2);
    let server = Server::start(&desk, "serve");
    let order = json!({"photos": "photos", "recipe": "demo", "epochs": 10_000});
    server.json("POST /api/training", order.to_string());
    while server.json("GET /api/training", "")["epochs"] == json!([]) {
        std::thread::sleep(Duration::from_millis(20));
    }
    server.json("DELETE /api/training", "");
    server.await_training();
    desk.fails("train photos -o runs/photos-1 --resume", "cannot resume");
    assert!(desk.path("runs/photos-1/checkpoint-1.lithoscope").exists());
}
