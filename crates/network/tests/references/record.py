"""Records what PyTorch computes, for the tests in ../pytorch.rs.

Views and untrained weights come from a formula that the tests repeat, so only results are stored.
Run it with torch and timm installed: python record.py
"""

import json
import math
import zlib
from functools import partial
from pathlib import Path
from typing import Any

import timm
import torch
from torch import Tensor, nn

CLASSES = 5
VIEWS = 6
STEPS = 10
LAYERS = ["blocks.6.0", "blocks.4.1.conv_dw", "blocks.2.0.bn1", "blocks.3.1.se.conv_reduce"]
MEAN = torch.tensor([0.485, 0.456, 0.406]).view(1, 3, 1, 1)
DEVIATION = torch.tensor([0.229, 0.224, 0.225]).view(1, 3, 1, 1)


def noise(name: str, count: int) -> Tensor:
    """Values between -1 and 1, from a hash of the name and the index."""
    x = torch.arange(count, dtype=torch.int64) + zlib.adler32(name.encode())
    for _ in range(3):
        x = ((x ^ (x >> 16)) * 0x45D9F3B) & 0xFFFFFFFF
    return (x >> 8).float() / 2**23 - 1


def views(name: str, size: int) -> Tensor:
    """Grains of flat colour, a different size in each view, under fine noise."""
    images = []
    for view in range(VIEWS):
        colours = noise(f"{name} {view}", size * size * 3).view(size, size, 3)
        grain = torch.arange(size) // (4 + 3 * view)
        images.append((128 + 100 * colours[grain][:, grain] + 20 * colours).floor())
    return (torch.stack(images).permute(0, 3, 1, 2) / 255 - MEAN) / DEVIATION


def fill(name: str, tensor: Tensor) -> None:
    values = noise(name, tensor.numel()).view(tensor.shape)
    if tensor.dim() > 1:
        tensor.copy_(values * math.sqrt(6 / tensor[0].numel()))
    elif name.endswith(("weight", "running_var")):
        tensor.copy_(1 + 0.25 * values)
    else:
        tensor.copy_(0.25 * values)


def network(pretrained: bool) -> nn.Module:
    model: nn.Module = timm.create_model(
        "efficientnet_b0.ra_in1k", pretrained=pretrained, num_classes=CLASSES
    )
    for name, tensor in model.state_dict().items():
        if tensor.is_floating_point() and (name.startswith("classifier") or not pretrained):
            fill(name, tensor)
    return model


def sample(tensor: Tensor) -> list[float]:
    """At most about 40 evenly spaced values, channels last, to seven digits."""
    flat = (tensor.permute(0, 2, 3, 1) if tensor.dim() == 4 else tensor).flatten()
    return [float(f"{value:.7g}") for value in flat[:: len(flat) // 40 | 1].tolist()]


def frozen(pretrained: bool, size: int) -> dict[str, Any]:
    model = network(pretrained).eval()
    values: dict[str, Tensor] = {}

    def keep(layer: str, _module: nn.Module, _inputs: object, output: Tensor) -> Tensor:
        values[layer] = output
        return output.clone()  # timm's activations work in place

    for layer in LAYERS:
        model.get_submodule(layer).register_forward_hook(partial(keep, layer))
    logits = model(views("frozen", size))
    score = (logits * noise("score", logits.numel()).view(logits.shape)).sum()
    gradients = torch.autograd.grad(score, [values[layer] for layer in LAYERS])
    layers = {
        layer: {"values": sample(values[layer]), "gradients": sample(gradient)}
        for layer, gradient in zip(LAYERS, gradients, strict=True)
    }
    return {"logits": sample(logits), "layers": layers}


def trained(pretrained: bool, size: int, name: str, decay: float) -> dict[str, Any]:
    model = network(pretrained).train()
    kind = {"adam": torch.optim.Adam, "adamw": torch.optim.AdamW}[name]
    optimizer = kind(model.parameters(), lr=1e-3 if pretrained else 1e-4, weight_decay=decay)
    losses = []
    for step in range(STEPS):
        labels = (torch.arange(VIEWS) + step // 4) % CLASSES
        logits = model(views(f"step {step}", size))
        loss = nn.functional.cross_entropy(logits, labels, label_smoothing=0.1)
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        optimizer.step()
        losses.append(loss.item())
    state = model.state_dict()
    kept = ["bn1.running_var", "blocks.1.0.bn2.running_mean", "blocks.5.1.bn2.weight"]
    return {
        "optimizer": name,
        "learning_rate": optimizer.defaults["lr"],
        "weight_decay": decay,
        "losses": losses,
        "weights": {key: sample(state[key]) for key in kept},
    }


def main() -> None:
    for file, pretrained, size in [("untrained.json", False, 75), ("pretrained.json", True, 224)]:
        decays = [("adam", 0.0), ("adam", 0.1), ("adamw", 1.0)]
        reference = {
            "size": size,
            **frozen(pretrained, size),
            "trainings": [trained(pretrained, size, *decay) for decay in decays],
        }
        Path(__file__).with_name(file).write_text(json.dumps(reference) + "\n")


if __name__ == "__main__":
    main()
