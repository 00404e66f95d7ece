"""Training one model, or a study of many."""

from collections.abc import Sequence
from typing import Any

from ._jobs import Path, Paths, collection, listed, run
from ._model import Device, Model, Precision, load
from ._results import Study

GRID = ["arch", "optimizer", "schedule", "seed"]


def training_settings(
    photos: Paths,
    output: Path,
    *,
    recipe: Path | None = None,
    labels: Path | None = None,
    level: str | int | None = None,
    specimen: str | None = None,
    microns: float | None = None,
    rows: int | None = None,
    depths: Path | None = None,
    feet: bool = False,
    precision: Precision = "auto",
    device: Device = "auto",
    overwrite: bool = False,
    resume: bool = False,
    seconds: float | None = None,
    **overrides: Any,
) -> dict[str, Any]:
    return {
        "photos": listed(photos),
        "output": output,
        "collection": collection(labels, level, specimen) | {"microns": microns},
        "core": {"rows": rows, "depths": depths, "feet": feet},
        "recipe": recipe,
        "overrides": overrides,
        "precision": precision,
        "device": device,
        "overwrite": overwrite,
        "resume": resume,
        "time": None if seconds is None else {"secs": round(seconds), "nanos": 0},
    }


def study_settings(
    photos: Paths, output: Path, preset: str | None = None, **flags: Any
) -> dict[str, Any]:
    def levels(given: Any) -> Sequence[Any]:
        return [given] if isinstance(given, str | int) else list(given)

    grid = {key: levels(flags.pop(key, [])) for key in GRID}
    return {"training": training_settings(photos, output, **flags), "preset": preset, "grid": grid}


def train(
    photos: Paths, output: Path, *, threads: int | None = None, progress: bool = True, **flags: Any
) -> Model:
    """Writes a run to `output`, and returns its model.

    `flags` are those of `lithoscope train`: `recipe`, `labels`, `level`, `specimen`, `arch`,
    `weights`, `size`, `tiles`, `split`, `folds`, `seed`, `epochs`, `batch`, `optimizer`, `lr`,
    `schedule`, `precision`, `device`, `overwrite`, `resume`, `microns`, `rows`, `depths`, `feet`,
    and `seconds` for `--time`.
    """
    settings = training_settings(photos, output, **flags)
    run("train", settings, threads, progress)
    network = {key: settings[key] for key in ["precision", "device"]}
    return load(output, **network, threads=threads, progress=progress)


def study(
    photos: Paths, output: Path, *, threads: int | None = None, progress: bool = True, **flags: Any
) -> Study:
    """As `train`, with `preset`, and with lists for `arch`, `optimizer`, `schedule` and `seed`."""
    result = run("study", study_settings(photos, output, **flags), threads, progress)
    return Study(result["report"], result)
