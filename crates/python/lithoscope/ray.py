"""Studies and predictions on a Ray cluster. It needs `pip install "lithoscope[ray]"`."""

import json
import os
import pathlib
import tempfile
from typing import Any

import pyarrow
import ray

from . import _native
from ._jobs import Path, Paths, listed, run
from ._model import Precision, load
from ._results import Study
from ._training import study_settings

PHOTOS_PER_BATCH = 64


def train_run(settings: dict[str, Any], name: str, folder: str, threads: int) -> None:
    os.chdir(folder)
    run("study_run", [settings, name], threads, progress=False)


def study(photos: Paths, output: Path, *, threads: int = 2, **flags: Any) -> Study:
    """As `lithoscope.study`, with each run a task on so many threads.

    Every node must see the photos, the output and the current folder under the same paths.
    """
    settings = study_settings(photos, output, **flags)
    task = ray.remote(num_cpus=threads)(train_run)
    names = run("study_runs", settings, 1, progress=False)
    tasks = [task.remote(settings, name, os.getcwd(), threads) for name in names]
    ray.wait(tasks, num_returns=len(tasks))
    # It finds the finished runs. One that failed is tried here once more, to report its cause.
    result = run("study", settings, threads, progress=False)
    return Study(result["report"], result)


class Predictor:
    """A stage for `Dataset.map_batches`, from the columns `path` and `bytes` to answers."""

    def __init__(self, contents: Any, precision: Precision, threads: int) -> None:
        with tempfile.TemporaryDirectory() as folder:
            file = pathlib.Path(folder, "model.safetensors")
            file.write_bytes(ray.get(contents))
            self.model = load(file, precision=precision, threads=threads, progress=False)

    def __call__(self, batch: Any) -> Any:
        photos = list(zip(batch["path"].to_pylist(), batch["bytes"].to_pylist(), strict=True))
        lines = json.loads(self.model._classifier.predict(photos, lambda _event: None))
        return pyarrow.Table.from_pandas(self.model._table(lines), preserve_index=False)


def predictions(
    model: Path,
    photos: Any,
    *,
    threads: int = 1,
    workers: int | None = None,
    precision: Precision = "auto",
) -> Any:
    """A lazy Dataset with `Model.predict`'s columns.

    `photos` is any path that Ray reads, a list of them, or a Dataset of `path` and `bytes`. With no
    number of `workers`, Ray adds them as it sees fit. Only this process needs to see the model.
    """
    load(model, threads=1)
    contents = ray.put(_native.model_file(model).read_bytes())
    if not isinstance(photos, ray.data.Dataset):
        paths = [os.fspath(path) for path in listed(photos)]
        extensions = _native.PHOTO_EXTENSIONS
        photos = ray.data.read_binary_files(paths, include_paths=True, file_extensions=extensions)
    return photos.map_batches(
        Predictor,
        fn_constructor_args=(contents, precision, threads),
        compute=ray.data.ActorPoolStrategy(size=workers),
        num_cpus=threads,
        batch_size=PHOTOS_PER_BATCH,
        batch_format="pyarrow",
    )


def predict(model: Path, photos: Any, output: Path, **options: Any) -> None:
    """Writes `predictions` as Parquet files in a new folder, so that no earlier row is repeated."""
    predictions(model, photos, **options).write_parquet(
        os.fspath(output), mode=ray.data.SaveMode.ERROR
    )
