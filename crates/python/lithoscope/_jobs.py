"""Calling a job, and showing its progress."""

import json
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from . import _native

Path = str | os.PathLike[str]
Paths = Path | Iterable[Path]

SECONDS_BEFORE_A_BAR = 0.5


def listed(paths: Paths) -> list[Path]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def collection(
    labels: Path | None, level: str | int | None, specimen: str | None
) -> dict[str, Any]:
    return {"labels": labels, "level": None if level is None else str(level), "specimen": specimen}


def plain(value: Any) -> Any:
    """For what JSON has no form for: paths, and NumPy's numbers."""
    return value.tolist() if hasattr(value, "tolist") else os.fspath(value)


@contextmanager
def listener(progress: bool) -> Iterator[Callable[[str], None]]:
    """Notes go to standard error, with a bar for any stage that lasts. Warnings always do."""
    bar: Any = None
    current, started = None, 0.0

    def say(text: str) -> None:
        if bar is None:
            print(text, file=sys.stderr)
        else:
            bar.write(text, sys.stderr)

    def show(stage: str, done: int, total: int) -> None:
        nonlocal bar, current, started
        if current != (stage, total):
            if bar is not None:
                bar.close()
            bar, current, started = None, (stage, total), time.monotonic()
        if bar is not None:
            bar.update(done - bar.n)
        elif time.monotonic() - started > SECONDS_BEFORE_A_BAR:
            # Importing it takes longer than answering a photo.
            from tqdm import tqdm

            bar = tqdm(desc=stage, total=total, initial=done, leave=False)

    def hear(text: str) -> None:
        match json.loads(text):
            case {"warning": problem}:
                say(f"warning: {problem}")
            case {"note": sentence} if progress:
                say(sentence)
            case {"progress": [stage, done, total]} if progress:
                show(stage, done, total)

    try:
        yield hear
    finally:
        if bar is not None:
            bar.close()


def run(job: str, settings: object, threads: int | None, progress: bool) -> Any:
    with listener(progress) as hear:
        return json.loads(_native.run(job, json.dumps(settings, default=plain), threads, hear))
