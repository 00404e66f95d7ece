"""Runs Lithoscope and its peers as child processes, and prints what they measured."""

import argparse
import csv
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BUILT = Path(__file__).parent.parent / "target" / "release" / "lithoscope"
CPUINFO = Path("/proc/cpuinfo")
PROCESSOR = CPUINFO.read_text() if CPUINFO.exists() else ""
# Without these instructions, the peers only emulate bf16.
HAS_BF16 = "avx512_bf16" in PROCESSOR
QUIET = {"HF_HUB_DISABLE_TELEMETRY": "1", "ORT_DISABLE_TELEMETRY": "1", "DO_NOT_TRACK": "1"}
# Left alone, glibc returns every activation to the system, and PyTorch is three times slower. Our
# arena asks for huge pages, so the peers get them too.
TUNED_ALLOCATOR = {
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
    "MALLOC_MMAP_THRESHOLD_": "4000000000",
    "MALLOC_TRIM_THRESHOLD_": "16000000000",
    "MALLOC_MMAP_MAX_": "0",
}


@dataclass
class Finished:
    output: str
    seconds: float
    peak_megabytes: float

    def json(self) -> Any:
        return json.loads(self.output)

    def json_lines(self) -> list[Any]:
        return [json.loads(line) for line in self.output.splitlines()]


def run(command: Sequence[object], environment: Mapping[str, str] | None = None) -> Finished:
    """Runs a command to its end, and shows its standard error only if it fails."""
    words = [str(word) for word in command]
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        variables = {**os.environ, **QUIET, **(environment or {})}
        start = time.perf_counter()
        child = subprocess.Popen(words, stdout=output, stderr=errors, env=variables)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if child.returncode != 0:
            raise SystemExit(f"{' '.join(words)} failed:\n{errors.read()}")
        return Finished(output.read(), seconds, usage.ru_maxrss / 1024)


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("photos", type=Path, help="a folder of labelled photos")
    parser.add_argument("--lithoscope", type=Path, default=BUILT, help="the program to measure")
    parser.add_argument("--threads", type=int, default=2)
    return parser


def read_table(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def print_row(cells: Sequence[object]) -> None:
    print("|", " | ".join(str(cell) for cell in cells), "|", flush=True)


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print_row(row)
    print(flush=True)
