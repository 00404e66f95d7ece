"""Runs Lithoscope and its peers as child processes, and prints what they measured."""

import argparse
import csv
import json
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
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
LEAST_TURN = 2.0


@dataclass
class Finished:
    output: str
    seconds: float
    peak_megabytes: float

    def json(self) -> Any:
        return json.loads(self.output)

    def json_lines(self) -> list[Any]:
        return [json.loads(line) for line in self.output.splitlines()]


def start(
    command: Sequence[object], environment: Mapping[str, str] | None, **streams: Any
) -> subprocess.Popen[str]:
    variables = {**os.environ, **QUIET, **(environment or {})}
    return subprocess.Popen([str(word) for word in command], env=variables, text=True, **streams)


def run(
    command: Sequence[object],
    environment: Mapping[str, str] | None = None,
    rivals: Sequence[Callable[[], None]] = (),
) -> Finished:
    """Runs a command to its end, and shows its standard error only if it fails.

    Every few seconds it is paused, with its clock, while any rivals take a turn. A shared
    machine's slow spells then fall on all alike.
    """
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        resumed, seconds, turn = time.perf_counter(), 0.0, LEAST_TURN
        child = start(command, environment, stdout=output, stderr=errors)
        while True:
            alarm = threading.Timer(turn, os.kill, [child.pid, signal.SIGSTOP])
            if rivals:
                alarm.start()
            _, status, usage = os.wait4(child.pid, os.WUNTRACED if rivals else 0)
            paused = time.perf_counter()
            alarm.cancel()
            seconds += paused - resumed
            for take_turn in rivals:
                take_turn()
            if not os.WIFSTOPPED(status):
                break
            resumed = time.perf_counter()
            turn = max(LEAST_TURN, resumed - paused)
            os.kill(child.pid, signal.SIGCONT)
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if child.returncode != 0:
            raise SystemExit(f"{' '.join(map(str, command))} failed:\n{errors.read()}")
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
