"""The workbench over HTTP with EfficientNet-B0: one photo, many clients, and during a training."""

import argparse
import json
import shutil
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from harness import arguments, print_table, read_table, run
from PIL import Image

CLIENTS = 50
PASSES = 2
TWO_MEGAPIXELS = (1632, 1224)


def ask(server: HTTPConnection, method: str, route: str, body: bytes = b"") -> Any:
    server.request(method, f"/api/{route}", body, {"Content-Type": "application/json"})
    response = server.getresponse()
    answer = json.loads(response.read())
    if response.status != 200:
        raise SystemExit(f"{route} answered {response.status}: {answer}")
    return answer


def latency(server: HTTPConnection, method: str, route: str, body: bytes = b"") -> str:
    times = []
    for _ in range(30):
        start = time.perf_counter()
        ask(server, method, route, body)
        times.append(1000 * (time.perf_counter() - start))
    return f"{statistics.median(times):.0f} ms (worst {max(times):.0f})"


def throughput(options: argparse.Namespace, folder: Path, host: str) -> str:
    for copy in range(PASSES):
        shutil.copytree(options.photos, folder / "new" / str(copy))
    words = ["predict", folder / "run", folder / "new", "--json", "--threads", options.threads]
    command = run([options.lithoscope, *words])
    lines = command.json_lines()

    def client(first: int) -> None:
        server = HTTPConnection(host)
        for line in lines[first::CLIENTS]:
            answer = ask(server, "POST", "predict", Path(line["file"]).read_bytes())
            if answer | {"file": line["file"]} != line:
                raise SystemExit(f"the workbench and predict differ on {line['file']}")

    start = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(client, range(CLIENTS)))
    seconds = time.perf_counter() - start
    return f"{len(lines) / seconds:.0f} photos/s, {command.seconds / seconds:.0%} of `predict`'s"


def measure(options: argparse.Namespace, folder: Path, host: str) -> None:
    server, large = HTTPConnection(host), folder / "large.jpg"
    first = Image.open(read_table(folder / "run" / "split.csv")[0]["file"]).convert("RGB")
    # A mosaic, since an enlarged photo would have less detail to decode.
    mosaic = Image.new("RGB", TWO_MEGAPIXELS)
    for left in range(0, mosaic.width, first.width):
        for top in range(0, mosaic.height, first.height):
            mosaic.paste(first, (left, top))
    mosaic.save(large, quality=92)
    explain = ("POST", "explain", large.read_bytes())
    rows = [
        ["A 2-megapixel JPEG's answer and heatmap", latency(server, *explain)],
        [
            f"{CLIENTS} clients, every answer equal to `predict`'s",
            throughput(options, folder, host),
        ],
    ]
    order = {"photos": "new/0", "recipe": "fine-tune"}
    ask(server, "POST", "training", json.dumps(order).encode())
    while ask(server, "GET", "training")["stage"] != "Training":
        time.sleep(0.1)
    rows.append(["While it trains: the training's status", latency(server, "GET", "training")])
    rows.append(["While it trains: that answer and heatmap", latency(server, *explain)])
    print_table(["Request", "Result"], rows)


def main() -> None:
    options = arguments(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, threads = Path(name), ["--threads", str(options.threads)]
        words = ["-o", folder / "run", "--arch", "efficientnet-b0", "--epochs", 1, *threads]
        run([options.lithoscope, "train", options.photos, *words])
        serve = [options.lithoscope, "serve", "run", "--port", "0", "--json", *threads]
        with subprocess.Popen(serve, cwd=folder, stdout=subprocess.PIPE) as server:
            assert server.stdout
            try:
                url = json.loads(server.stdout.readline())["url"]
                measure(options, folder, urlsplit(url).netloc)
            finally:
                server.kill()


if __name__ == "__main__":
    main()
