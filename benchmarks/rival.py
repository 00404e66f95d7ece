"""A peer that stays warm in a process of its own, and works only when given a turn."""

import json
import os
import signal
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from subprocess import PIPE
from typing import Self

from harness import TUNED_ALLOCATOR, start

PEERS = Path(__file__).with_name("peers.py")


class Rival:
    def __init__(self, words: Sequence[object], environment: Mapping[str, str]) -> None:
        command = [sys.executable, PEERS, *words]
        self.child = start(command, {**TUNED_ALLOCATOR, **environment}, stdin=PIPE, stdout=PIPE)
        # For each step of every turn.
        self.seconds_per_view: list[float] = []
        self.peak_megabytes = 0.0

    def __enter__(self) -> Self:
        self._wait_for_turn_to_end()
        return self

    def __exit__(self, *exception: object) -> None:
        os.kill(self.child.pid, signal.SIGKILL)
        _, status, usage = os.wait4(self.child.pid, 0)
        self.child.returncode = os.waitstatus_to_exitcode(status)
        self.peak_megabytes = usage.ru_maxrss / 1024

    def take_turn(self) -> None:
        self.child.send_signal(signal.SIGCONT)
        print(file=self.child.stdin, flush=True)
        self.seconds_per_view += self._wait_for_turn_to_end()

    def _wait_for_turn_to_end(self) -> list[float]:
        assert self.child.stdout
        if not (line := self.child.stdout.readline()):
            raise SystemExit(f"{self.child.args!r} failed")
        # Its idle threads would spin into the next one's turn.
        self.child.send_signal(signal.SIGSTOP)
        return list(json.loads(line))

    @property
    def speed(self) -> float:
        return len(self.seconds_per_view) / sum(self.seconds_per_view)

    @property
    def top_speed(self) -> float:
        return 1 / min(self.seconds_per_view)
