"""A trained model."""

from __future__ import annotations

import json
import pathlib
from html import escape
from typing import TYPE_CHECKING, Any, Literal

from . import _native
from ._jobs import Path, Paths, collection, listed, listener, run
from ._photos import batches
from ._results import ClassMap, Explanation, Explanations, Log, Scores, answers_table

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from pandas import DataFrame

    from ._photos import Photos

Precision = Literal["auto", "f32"]
Device = Literal["auto", "cpu", "gpu"]


def load(
    path: Path,
    *,
    precision: Precision = "auto",
    device: Device = "auto",
    threads: int | None = None,
    progress: bool = True,
) -> Model:
    """Opens a run folder or a model file."""
    return Model(path, precision, device, threads, progress)


class Model:
    """From `load` or `train`. Photos are files, folders, PIL images, RGB arrays, or a list."""

    def __init__(
        self, path: Path, precision: Precision, device: Device, threads: int | None, progress: bool
    ) -> None:
        self._classifier = _native.Classifier(path, precision, device, threads, print)
        self._network = {"precision": precision, "device": device}
        self._threads, self._progress = threads, progress
        self._card = json.loads(self._classifier.card())
        self.path = pathlib.Path(path).absolute()
        self._opened = self._stamp()
        self.architecture: str = self._card["architecture"]
        self.classes: list[str] = self._card["classes"]
        metrics = self.path / "metrics.json"
        #: Those of its training, if it was opened from a run.
        self.scores = Scores(json.loads(metrics.read_bytes())) if metrics.is_file() else None

    def predict(self, photos: Photos, *, by: Literal["photo", "specimen"] = "photo") -> DataFrame:
        """A row per photo or specimen. A file that cannot be read has only an `error`."""
        if by not in ("photo", "specimen"):
            raise _native.Error(f"by must be 'photo' or 'specimen', not {by!r}")
        with listener(self._progress) as hear:
            answers = (self._classifier.predict(batch, hear) for batch in batches(photos))
            lines = [line for answer in answers for line in json.loads(answer)]
        if by == "photo":
            return self._table(lines)
        read = json.dumps([line for line in lines if "error" not in line])
        lines = json.loads(self._classifier.join(read)) + [it for it in lines if "error" in it]
        return self._table(lines, specimen="string", files="object")

    def explain(
        self,
        photos: Photos,
        *,
        method: str = "grad-cam",
        class_name: str | None = None,
        against: str | None = None,
        score: bool = True,
    ) -> Explanations:
        """A heatmap per photo, of its answer unless a class is named. `score` adds faithfulness."""
        import numpy as np

        question = json.dumps({"method": method, "class": class_name, "against": against})
        explanations = Explanations()
        with listener(self._progress) as hear:
            for batch in batches(photos):
                for text, width, values in self._classifier.draw(batch, question, score, hear):
                    said = json.loads(text)
                    keys = ["file", "label", "confidence", "unfamiliar", "method", "faithfulness"]
                    explanation = Explanation(
                        **{key: said[key] for key in keys},
                        class_name=said["class"],
                        heatmap=np.frombuffer(values, np.float32).reshape(-1, width).copy(),
                        pictures=(said["picture"], said["overlay"]),
                    )
                    explanations.append(explanation)
        return explanations

    def embed(self, photos: Photos) -> NDArray[Any]:
        """`[photos, features]`, in `predict`'s order. Each row has unit length."""
        import numpy as np

        with listener(self._progress) as hear:
            rows = [
                np.frombuffer(self._classifier.embed(batch, hear), np.float32).reshape(
                    len(batch), -1
                )
                for batch in batches(photos)
            ]
        return np.concatenate(rows) if rows else np.empty((0, 0), np.float32)

    def evaluate(
        self,
        photos: Paths,
        output: Path | None = None,
        *,
        labels: Path | None = None,
        level: str | int | None = None,
        specimen: str | None = None,
    ) -> Scores:
        """Scores it on labelled files of other specimens. `output` is a folder for a report."""
        return Scores(
            self._measure("evaluate", photos, output, collection(labels, level, specimen))
        )

    def compress(
        self,
        photos: Paths,
        output: Path,
        *,
        labels: Path | None = None,
        level: str | int | None = None,
        specimen: str | None = None,
    ) -> dict[str, Any]:
        """Writes it with 8-bit weights, and returns size and accuracy before and after."""
        return self._measure("compress", photos, output, collection(labels, level, specimen))

    def map(
        self,
        scan: Path,
        output: Path,
        *,
        microns: float | None = None,
        photo_microns: float | None = None,
        photo_size: tuple[int, int] | None = None,
        steps: int | None = None,
    ) -> ClassMap:
        """Writes a class map of a large image into a folder."""
        scale = {"microns": microns, "photo_microns": photo_microns, "photo_size": photo_size}
        return ClassMap(self._run("map", scan=scan, output=output, steps=steps, **scale))

    def log(
        self,
        photos: Paths,
        output: Path,
        *,
        rows: int | None = None,
        depths: Path | None = None,
        feet: bool = False,
        min_thickness: float | None = None,
    ) -> Log:
        """Writes a log of drill core into a folder."""
        core = {"rows": rows, "depths": depths, "feet": feet}
        files = {"photos": listed(photos), "output": output}
        return Log(self._run("log", core=core, min_thickness=min_thickness, **files))

    def export(self, output: Path) -> pathlib.Path:
        """Writes it as an ONNX file."""
        self._classifier.export(output, print)
        return pathlib.Path(output)

    def __repr__(self) -> str:
        return f"<Model {self.architecture}: {', '.join(self.classes)}>"

    def _repr_html_(self) -> str:
        scores = self.scores._repr_html_() if self.scores else escape(", ".join(self.classes))
        return f"<p>{self.architecture}, in <code>{escape(str(self.path))}</code></p>{scores}"

    def _stamp(self) -> tuple[int, int] | None:
        file = pathlib.Path(_native.model_file(self.path))
        return (file.stat().st_size, file.stat().st_mtime_ns) if file.exists() else None

    def _measure(
        self, job: str, photos: Paths, output: Path | None, labels: object
    ) -> dict[str, Any]:
        return self._run(job, photos=listed(photos), output=output, collection=labels)

    def _run(self, job: str, **settings: object) -> dict[str, Any]:
        # These jobs open it again, and must not find another model there.
        if self._stamp() != self._opened:
            raise _native.Error(f"{self.path} has changed since it was opened; load it again")
        settings |= {"model": self.path, **self._network}
        return dict(run(job, settings, self._threads, self._progress))

    def _table(self, lines: list[dict[str, Any]], **first: str) -> DataFrame:
        types = first | {"file": "string", "label": "string", "confidence": "float32"}
        types["unfamiliar"] = "boolean"
        if self._card["has_families"]:
            types |= {"family": "string", "family_confidence": "float32"}
        types |= {f"p({name})": "float32" for name in self.classes}
        return answers_table(lines, types | {"error": "string"})
