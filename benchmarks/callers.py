"""One piece of work, done through each interface. `None` where an interface does not have it."""

import argparse
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from harness import TUNED_ALLOCATOR, Finished, run
from workbench import ask

CLIENTS = 8
# The workbench shows an audit without writing its page.
OUTPUTS = {
    "predict": None,
    "audit": None,
    "export": "output.onnx",
    "compress": "output.safetensors",
}
PYTHON = """
import json, sys, time
import lithoscope, numpy, pandas

job, model, arguments, flags, threads = json.loads(sys.argv[1])
start, quiet = time.perf_counter(), {"threads": threads, "progress": False}
if model:
    getattr(lithoscope.load(model, **quiet), job)(*arguments, **flags)
else:
    getattr(lithoscope, job)(*arguments, **flags, **quiet)
print(time.perf_counter() - start)
"""


@dataclass
class Case:
    """Its paths lie in the current folder."""

    job: str
    model: str | None
    photos: str | None
    flags: dict[str, Any] = field(default_factory=dict)
    threads: int = 2
    isa: str | None = None
    # It shows how time grows, which no interface changes.
    command_alone: bool = False

    @property
    def output(self) -> str | None:
        return OUTPUTS.get(self.job, "output")

    @property
    def environment(self) -> dict[str, str]:
        cap = {"LITHOSCOPE_ISA": self.isa, "ONEDNN_MAX_CPU_ISA": self.isa} if self.isa else {}
        return {"LITHOSCOPE_CACHE": "output-cache", **cap}

    def __str__(self) -> str:
        flags = [f"--{key} {value}".removesuffix(" True") for key, value in self.flags.items()]
        flags += ["--threads 1"] * (self.threads == 1)
        words = " ".join(word for word in [self.job, self.model, self.photos, *flags] if word)
        return f"`{words}`" + (f", {self.isa}" if self.isa else "")


def timed_by_itself(finished: Finished) -> Finished:
    """For a Python program, which prints its time without the imports."""
    return Finished("", float(finished.output.split()[-1]), finished.peak_megabytes)


def command(case: Case, options: argparse.Namespace) -> Finished:
    flags = [f"--{key}={value}".removesuffix("=True") for key, value in case.flags.items()]
    words = [case.job, case.model, case.photos, case.output and f"-o{case.output}", *flags]
    words += ["--json", f"--threads={case.threads}"]
    return replace(run([options.lithoscope, *filter(None, words)], case.environment), output="")


def library(case: Case, options: argparse.Namespace) -> Finished:
    photos = {"scan": case.photos} if case.job == "map" else {"photos": [case.photos]}
    settings: dict[str, Any] = {"output": case.output, **(photos if case.photos else {})}
    settings |= {"model": case.model} if case.model else {}
    flags = {key.replace("-", "_"): value for key, value in case.flags.items()}
    match case.job:
        case "train":
            settings |= {"overrides": flags}
        case "study":
            grid = {"arch": flags.pop("arch").split(",")}
            settings = {"training": settings | {"overrides": flags}, "grid": grid}
        case "log":
            settings |= {"core": flags}
        case _:
            settings |= flags
    program = options.lithoscope.parent / "examples" / "job"
    return run([program, case.job, json.dumps(settings), case.threads], case.environment)


def python(case: Case, _: argparse.Namespace) -> Finished | None:
    flags, arguments = dict(case.flags), [it for it in [case.photos, case.output] if it]
    match case.job:
        case "audit" | "tiles":
            return None
        case "explain":
            flags, arguments = {"score": "no-score" not in flags}, arguments[:1]
        case "study":
            flags["arch"] = flags["arch"].split(",")
    work = json.dumps([case.job, case.model, arguments, flags, case.threads])
    return timed_by_itself(run([sys.executable, "-c", PYTHON, work], case.environment))


def http(case: Case, options: argparse.Namespace) -> Finished | None:
    """From the server's start to its last answer."""
    served = [("predict", []), ("explain", ["no-score"]), ("audit", []), ("train", [])]
    if (case.job, list(case.flags)) not in served:
        return None
    files = sorted(Path(case.photos or "").rglob("*.jpg"))
    serve = [options.lithoscope, "serve", *filter(None, [case.model]), "--port=0", "--json"]
    start, variables = time.perf_counter(), os.environ | case.environment
    server = subprocess.Popen(
        [*serve, f"--threads={case.threads}"], stdout=subprocess.PIPE, env=variables
    )
    assert server.stdout
    try:
        request(case, files, urlsplit(json.loads(server.stdout.readline())["url"]).netloc)
        seconds = time.perf_counter() - start
    finally:
        server.kill()
    return Finished("", seconds, os.wait4(server.pid, 0)[2].ru_maxrss / 1024)


def request(case: Case, files: list[Path], host: str) -> None:
    def client(first: int) -> None:
        connection = HTTPConnection(host)
        for file in files[first::CLIENTS]:
            ask(connection, "POST", case.job, file.read_bytes())

    server, order = HTTPConnection(host), json.dumps({"photos": case.photos}).encode()
    if case.model:
        with ThreadPoolExecutor(CLIENTS) as pool:
            list(pool.map(client, range(CLIENTS)))
    elif case.job == "audit":
        ask(server, "POST", "audit", order)
    else:
        status = ask(server, "POST", "training", order)
        while status["state"] == "running":
            time.sleep(0.05)
            status = ask(server, "GET", "training")
        if status["state"] != "done":
            raise SystemExit(f"the workbench's training ended as {status}")


def peer(case: Case, _: argparse.Namespace) -> Finished | None:
    script = Path(__file__).with_name("pipelines.py")
    work = json.dumps([case.job, case.model, case.photos, case.flags, case.threads])
    cap = {"ATEN_CPU_CAPABILITY": case.isa} if case.isa else {}
    has_peer = case.job in {"audit", "predict", "train"} or "no-score" in case.flags
    variables = TUNED_ALLOCATOR | case.environment | cap
    return timed_by_itself(run([sys.executable, script, work], variables)) if has_peer else None
