"""pytorch-grad-cam on a Lithoscope model's weights: draws its heatmaps, or times one.

explain.py starts it, so that it runs with a tuned allocator.
"""

import argparse
import json
import statistics
from pathlib import Path
from typing import Any

import networks
import numpy as np
import pytorch_grad_cam
import torch
from peers import time_steps
from PIL import Image
from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget
from safetensors import safe_open
from torch import Tensor, nn

METHODS = {
    "grad-cam": pytorch_grad_cam.GradCAM,
    "score-cam": pytorch_grad_cam.ScoreCAM,
    "ablation-cam": pytorch_grad_cam.AblationCAM,
    "hires-cam": pytorch_grad_cam.HiResCAM,
    "grad-cam++": pytorch_grad_cam.GradCAMPlusPlus,
    "layer-cam": pytorch_grad_cam.LayerCAM,
}


def load(file: Path) -> tuple[nn.Module, dict[str, Any]]:
    with safe_open(file, "pt") as opened:
        card = json.loads(opened.metadata()["lithoscope"])
    model = networks.create(card["architecture"], len(card["classes"])).eval()
    networks.load(model, file)
    return model, card


def read_view(file: str) -> Tensor:
    pixels = torch.from_numpy(np.array(Image.open(file)))
    return networks.normalize(pixels.permute(2, 0, 1)[None])


def literal_ablation_cam(model: nn.Module, layer: nn.Module, view: Tensor, index: int) -> Any:
    """The paper's algorithm 3: a whole forward pass for each zeroed channel."""
    seen: list[Tensor] = []
    with torch.no_grad():
        with layer.register_forward_hook(lambda _module, _inputs, output: seen.append(output)):
            score = model(view)[0, index]
        weights = []
        for channel in torch.arange(seen[0].shape[1]):

            def zero(_module: Any, _inputs: Any, output: Tensor, at: Tensor = channel) -> Tensor:
                return output.index_fill(1, at, 0)

            with layer.register_forward_hook(zero):
                weights.append((score - model(view)[0, index]) / score)
    cells = (torch.stack(weights).view(-1, 1, 1) * seen[0]).sum(1, keepdim=True).relu()
    return nn.functional.interpolate(cells, view.shape[2:], mode="bilinear")[0, 0].numpy()


def draw(options: argparse.Namespace) -> None:
    """Writes the peer's map beside each that `lithoscope explain --raw --json` listed."""
    model, card = load(options.model)
    ours = json.loads(options.input.read_text())
    layer = model.get_submodule(ours["layer"])
    # Its AblationCAM zeroes a channel only in a layer that has no negative values.
    is_signed = card["architecture"].startswith("efficientnet")
    for photo in ours["photos"]:
        view = read_view(photo["file"])
        for heatmap in photo["heatmaps"]:
            index = card["classes"].index(heatmap["class"])
            if is_signed and heatmap["method"] == "ablation-cam":
                theirs = literal_ablation_cam(model, layer, view, index)
            else:
                with METHODS[heatmap["method"]](model, [layer]) as cam:
                    theirs = cam(view, [ClassifierOutputTarget(index)])[0]
            np.save(Path(heatmap["raw"]).with_suffix(".peer.npy"), theirs)


def time(options: argparse.Namespace) -> None:
    """Prints the seconds for one class at the best batch size: in f32, then in bf16."""
    model, card = load(options.model)
    view, layer = read_view(options.input), model.get_submodule(card["heatmap_layer"])
    cam = METHODS[options.method](model, [layer], reshape_transform=Tensor.float)

    def seconds(batch: int, *, bf16: bool) -> float:
        cam.batch_size = batch
        with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
            return statistics.median(time_steps(lambda: cam(view, [ClassifierOutputTarget(0)]), 1))

    batches = [1] if cam.uses_gradients else options.batches
    print([min(seconds(batch, bf16=bf16) for batch in batches) for bf16 in [False, True]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("input", type=Path, help="a view to time, or else explain's JSON")
    parser.add_argument("--method", choices=METHODS, help="the method to time")
    parser.add_argument("--batches", type=int, nargs="+")
    parser.add_argument("--threads", type=int, required=True)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    (time if options.method else draw)(options)


if __name__ == "__main__":
    main()
