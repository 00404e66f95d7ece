"""Results, as tables for pandas and as what a notebook shows."""

from __future__ import annotations

from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from pandas import DataFrame


def frame(*data: Any, **options: Any) -> DataFrame:
    # The command has no use for pandas, which takes a while to import.
    import pandas

    return pandas.DataFrame(*data, **options)


def answers_table(lines: list[dict[str, Any]], types: dict[str, str]) -> DataFrame:
    """From lines of `predict --json`, with these columns whatever the lines hold."""
    rows = [
        line | {f"p({name})": share for name, share in line.get("probabilities", {}).items()}
        for line in lines
    ]
    return frame(rows, columns=list(types)).astype(types)


@dataclass(frozen=True, repr=False)
class Scores:
    """A model's scores on specimens that it had not met. `metrics` is as `metrics.json`."""

    metrics: dict[str, Any]

    @property
    def accuracy(self) -> float | None:
        """By photo. None if no photo was held out."""
        accuracy: float | None = self.metrics.get("photos", {}).get("accuracy")
        return accuracy

    @property
    def classes(self) -> DataFrame:
        """A row per class."""
        classes = self.metrics.get("photos", {}).get("classes", {})
        return frame(list(classes.values()), index=list(classes))

    @property
    def confusion(self) -> DataFrame:
        """A row per label, and a column per answer."""
        names = self.classes.index
        return frame(self.metrics.get("photos", {}).get("confusion"), index=names, columns=names)

    def __repr__(self) -> str:
        if (photos := self.metrics.get("photos")) is None:
            return "No photo was held out, so the accuracy is unknown."
        low, high = photos["accuracy_interval"]
        interval = f"95% interval: {low:.0%} to {high:.0%}"
        return f"Right on {self.accuracy:.0%} of {photos['count']} held-out photos ({interval})."

    def _repr_html_(self) -> str:
        warnings = [each["message"] for each in self.metrics["evidence"]["distractions"]]
        notes = "".join(f"<li>{escape(text)}</li>" for text in warnings + self.metrics["basis"])
        table = self.classes.to_html(float_format="{:.2f}".format)
        return f"<p><b>{self!r}</b></p>{table}<ul>{notes}</ul>"


@dataclass(frozen=True)
class Study:
    """`result` is as `study --json` prints it."""

    report: str
    result: dict[str, Any] = field(repr=False)

    @property
    def setups(self) -> DataFrame:
        """A row per set-up, by rank."""
        return frame(self.result["setups"])

    def _repr_html_(self) -> str:
        return f"{self.setups.to_html()}<p>Report: {escape(self.report)}</p>"


@dataclass(frozen=True)
class ClassMap:
    """`result` is as `map --json` prints it."""

    result: dict[str, Any]

    @property
    def fractions(self) -> dict[str, float]:
        """Each class's share of the rock."""
        return dict(self.result["fractions"])

    def _repr_html_(self) -> str:
        return framed(self.result["page"])


@dataclass(frozen=True)
class Log:
    """`result` is as `log --json` prints it."""

    result: dict[str, Any]

    @property
    def intervals(self) -> DataFrame:
        """A row per interval, by hole and depth."""
        return frame(
            self.result["intervals"], columns=["hole", "from", "to", "class", "confidence"]
        )

    def _repr_html_(self) -> str:
        return framed(self.result["page"])


def framed(page: str) -> str:
    contents = escape(Path(page).read_text("utf-8"))
    return f'<iframe srcdoc="{contents}" width="100%" height="700" style="border:0"></iframe>'


@dataclass(frozen=True)
class Explanation:
    """`heatmap` runs from 0 to 1 over the upright photo, shrunk to at most 800 pixels."""

    file: str
    label: str
    confidence: float
    unfamiliar: bool
    method: str
    class_name: str
    faithfulness: dict[str, Any] | None
    heatmap: NDArray[Any] = field(repr=False)
    # The photo and its overlay, as data URIs.
    pictures: tuple[str, str] = field(repr=False)

    def _repr_html_(self) -> str:
        answer = "unfamiliar" if self.unfamiliar else f"{self.label} {self.confidence:.0%}"
        evidence = "Evidence" if self.heatmap.any() else "No evidence"
        caption = f"{self.file}: {answer}. {evidence} for {self.class_name}, by {self.method}."
        if self.faithfulness:
            caption += f" Faithfulness {self.faithfulness['score']:+.2f}."
        images = " ".join(
            f'<img src="{uri}" width="320" style="display:inline">' for uri in self.pictures
        )
        return f"<figure>{images}<figcaption>{escape(caption)}</figcaption></figure>"


class Explanations(list[Explanation]):
    """One per photo. A notebook shows the first 20."""

    def _repr_html_(self) -> str:
        return "".join(each._repr_html_() for each in self[:20])
