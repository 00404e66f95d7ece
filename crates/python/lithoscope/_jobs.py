"""Calling a job, and showing its progress."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from . import _native

Path = str | os.PathLike[str]
Paths = Path | Iterable[Path]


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
    from tqdm import tqdm

    bar: Any = None

    def hear(text: str) -> None:
        nonlocal bar
        match json.loads(text):
            case {"warning": problem}:
                tqdm.write(f"warning: {problem}", sys.stderr)
            case {"note": sentence} if progress:
                tqdm.write(sentence, sys.stderr)
            case {"progress": [stage, done, total]} if progress:
                if bar is not None and (bar.desc, bar.total) != (stage, total):
                    bar = bar.close()
                if bar is None:
                    bar = tqdm(desc=stage, total=total, initial=done, delay=0.5, leave=False)
                bar.update(done - bar.n)

    try:
        yield hear
    finally:
        if bar is not None:
            bar.close()


def run(job: str, settings: object, threads: int | None, progress: bool) -> Any:
    with listener(progress) as hear:
        return json.loads(_native.run(job, json.dumps(settings, default=plain), threads, hear))
