"""Every feature through every interface, on small and large inputs, beside any peer.

Build with `cargo build --release --bins --examples`, and install the release wheel.
"""

import os
import re
import shutil
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import callers
import material
from callers import Case
from harness import PROCESSOR, Finished, arguments, print_row, run

B0 = {"arch": "efficientnet-b0", "tiles": 0, "split": "1:0:0"}
MODELS = {
    "b0": "learned-3 --arch efficientnet-b0 --tiles 0 --epochs 1",
    "b0-108": "learned-108 --arch efficientnet-b0 --tiles 0 --epochs 1 --split 1:0:0",
    "default": "learned-3",
}
UNSCORED = {"no-score": True}
CASES = [
    *(Case("predict", "b0", photos) for photos in ["one", "one-large", "large"]),
    *(Case("predict", "default", photos) for photos in ["one", "large"]),
    Case("predict", "b0-108", "2000"),
    Case("predict", "b0-108", "20000", command_alone=True),
    Case("predict", "b0-108", "2000", threads=1, command_alone=True),
    Case("predict", "b0-108", "2000", isa="avx2"),
    *(Case("train", None, photos) for photos in ["few", "large"]),
    *(
        Case("train", None, it, {"size": 56, "tiles": 0}, command_alone=True)
        for it in ["2000", "20000"]
    ),
    *(Case("train", None, "few", B0 | {"epochs": 2, "batch": it}) for it in [1, 32, 128]),
    Case("train", None, "few", B0 | {"epochs": 2, "batch": 32}, threads=1, command_alone=True),
    Case("train", None, "few", B0 | {"epochs": 2, "batch": 32}, isa="avx2"),
    Case("train", None, "large", B0 | {"epochs": 2, "batch": 32}),
    Case("train", None, "2000", B0 | {"epochs": 1, "batch": 32}, command_alone=True),
    Case("study", None, "few", {"arch": "efficientnet-b0,resnet-18", "epochs": 1, "tiles": 0}),
    *(Case("explain", "b0", photos, UNSCORED) for photos in ["one", "few", "large"]),
    Case("explain", "b0", "few"),
    Case("evaluate", "b0", "large"),
    Case("evaluate", "b0-108", "2000"),
    Case("evaluate", "b0-108", "20000", command_alone=True),
    *(Case("audit", None, photos) for photos in ["large", "2000"]),
    Case("audit", None, "20000", command_alone=True),
    *(Case("tiles", None, photos) for photos in ["one", "large"]),
    *(Case("map", "b0", scan, {"steps": 1}) for scan in material.SCANS),
    *(Case("log", "b0", core, {"rows": 4}) for core in material.CORES),
    *(Case("export", model, None) for model in ["b0", "default"]),
    Case("compress", "b0", "few"),
]
CALLERS = [callers.command, callers.library, callers.python, callers.http, callers.peer]
# A quicker case is repeated, and its best time counts.
LEAST_SECONDS = 1.5


def clear_outputs() -> None:
    for path in [*Path().glob("output*"), *Path().glob("runs")]:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    os.sync()


def apart(caller: Callable[..., Finished | None], *arguments: object) -> Finished | None:
    """From a fresh process, since a child's peak memory starts at its parent's."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(caller, *arguments).result()


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("work", type=Path, help="a folder that keeps the inputs, about 1.5 GB")
    parser.add_argument("--only", default="", help="a pattern that a case's title must match")
    parser.add_argument("--through", nargs="+", default=[it.__name__ for it in CALLERS])
    options = parser.parse_args()
    options.lithoscope = options.lithoscope.absolute()
    options.work /= "lithoscope-benchmark"
    options.work.mkdir(parents=True, exist_ok=True)
    material.prepare(options.photos, options.work)
    os.chdir(options.work)
    for name, words in MODELS.items():
        if not Path(f"{name}.onnx").exists():
            run([options.lithoscope, "train", *words.split(), "-o", name, "--overwrite"])
            run([options.lithoscope, "export", name, "-o", f"{name}.onnx"])

    chosen = [caller for caller in CALLERS if caller.__name__ in options.through]
    print_row(["Seconds, and peak MB", *(caller.__name__ for caller in chosen)])
    print_row(["---"] * (1 + len(chosen)))
    cases = [case for case in CASES if "avx512" in PROCESSOR or not case.isa]
    for case in (case for case in cases if re.search(options.only, str(case))):
        cells = []
        for caller in chosen:
            runs: list[Finished] = []
            while len(runs) < 3 and sum(it.seconds for it in runs) < LEAST_SECONDS:
                clear_outputs()
                is_skipped = case.command_alone and caller is not callers.command
                if is_skipped or not (finished := apart(caller, case, options)):
                    break
                runs.append(finished)
            best = min(runs, key=lambda it: it.seconds, default=None)
            cells.append(f"{best.seconds:.3g} ({best.peak_megabytes:.0f})" if best else "")
        print_row([case, *cells])


if __name__ == "__main__":
    main()
