"""A case of product.py as other tools do it, from files to answers. Prints the seconds.

Imports are not timed, and nothing is written.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from peers import SIZE, import_open_vino
from PIL import Image

Work = Callable[[], object]


def views(file: Path, *, quarters: bool = False) -> Any:
    """Pillow's quickest way: it decodes a large JPEG at a fraction of its size."""
    photo = Image.open(file)
    photo.draft("RGB", (SIZE * (1 + quarters),) * 2)
    width, height = photo.width / 2, photo.height / 2
    boxes = [(x, y, x + width, y + height) for y in (0, height) for x in (0, width)] * quarters
    resized = [photo.resize((SIZE, SIZE), Image.Resampling.BILINEAR, it) for it in [None, *boxes]]
    return np.stack([np.asarray(view) for view in resized])


def predict(model: str, files: list[Path], threads: int) -> Work:
    """OpenVINO on the exported model, with a stream for each thread."""
    core = import_open_vino().Core()
    with open(f"{model}/recipe.toml") as recipe:
        quarters = "quarters" in recipe.read()

    def work() -> None:
        network = core.read_model(f"{model}.onnx")
        network.reshape([1, SIZE, SIZE, 3])
        settings = {"INFERENCE_NUM_THREADS": threads, "NUM_STREAMS": threads}
        compiled = core.compile_model(network, "CPU", settings)

        def stream(first: int) -> None:
            request = compiled.create_infer_request()
            for file in files[first::threads]:
                for view in views(file, quarters=quarters):
                    request.infer([view[None]], share_inputs=True)

        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(stream, range(threads)))

    return work


def explain(model: str, files: list[Path], threads: int) -> Work:
    import cam_peer
    import networks
    import torch

    def work() -> None:
        network, card = cam_peer.load(Path(model, "model.safetensors"))
        cam = cam_peer.METHODS["grad-cam"](network, [network.get_submodule(card["heatmap_layer"])])
        with ThreadPoolExecutor(threads) as pool:
            for first in range(0, len(files), 8):
                batch = np.concatenate(list(pool.map(views, files[first : first + 8])))
                cam(networks.normalize(torch.from_numpy(batch).permute(0, 3, 1, 2)), None)

    torch.set_num_threads(threads)
    return work


def fine_tune(files: list[Path], flags: dict[str, Any], threads: int) -> Work:
    """Its epochs alone, with no augmentation, calibration or report."""
    import networks
    import torch

    def work() -> None:
        classes = sorted({file.parent for file in files})
        network = networks.create(flags["arch"], len(classes), pretrained=True)
        optimizer = torch.optim.AdamW(network.parameters(), fused=True)
        with ThreadPoolExecutor(threads) as pool:
            photos = torch.from_numpy(np.concatenate(list(pool.map(views, files))))
        labels = torch.tensor([classes.index(file.parent) for file in files])
        for _ in range(flags["epochs"]):
            for drawn in torch.randperm(len(files)).split(flags["batch"]):
                scores = network(networks.normalize(photos[drawn].permute(0, 3, 1, 2)))
                optimizer.zero_grad()
                torch.autograd.backward(torch.nn.functional.cross_entropy(scores, labels[drawn]))
                optimizer.step()

    torch.set_num_threads(threads)
    return work


def fit(folder: Path, files: list[Path], threads: int) -> Work:
    import linear_probe
    import torch

    def work() -> None:
        tokens = linear_probe.compute(folder).tokens
        specimens = [file.name.split("_")[0] for file in files]
        split = [
            {"label": file.parent.name, "specimen": name, "fold": str(int(name[2:]) % 5)}
            for file, name in zip(files, specimens, strict=True)
        ]
        features = np.stack([tokens[str(file.relative_to(folder))][:, 0] for file in files])
        linear_probe.cross_validate(features, split)

    torch.set_num_threads(threads)
    return work


def audit(folder: Path, threads: int) -> Work:
    os.environ["OMP_NUM_THREADS"] = "1"
    from cleanvision import Imagelab

    return lambda: Imagelab(str(folder), verbose=False).find_issues(n_jobs=threads, verbose=False)


def main() -> None:
    job, model, photos, flags, threads = json.loads(sys.argv[1])
    folder, files = Path(photos), sorted(Path(photos).rglob("*.jpg"))
    match job:
        case "predict":
            work = predict(model, files, threads)
        case "explain":
            work = explain(model, files, threads)
        case "train":
            work = fine_tune(files, flags, threads) if flags else fit(folder, files, threads)
        case _:
            work = audit(folder, threads)
    start = time.perf_counter()
    work()
    print("\n", time.perf_counter() - start)


if __name__ == "__main__":
    main()
