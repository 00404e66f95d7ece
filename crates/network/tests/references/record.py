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
import torchvision
from torch import Tensor, nn

CLASSES = 5
VIEWS = 6
STEPS = 10
# Weights repeat after this many values, which spares the tests from hashing millions.
PERIOD = 65537
LAYERS = ["blocks.6.0", "blocks.4.1.conv_dw", "blocks.2.0.bn1", "blocks.3.1.se.conv_reduce"]
TIMM = {
    "efficientnet-b0": "efficientnet_b0.ra_in1k",
    "efficientnet-b1": "tf_efficientnet_b1.ns_jft_in1k",
    "efficientnet-b2": "efficientnet_b2.ra_in1k",
    "efficientnet-b3": "efficientnet_b3.ra2_in1k",
    "efficientnet-b4": "efficientnet_b4.ra2_in1k",
    "resnet-18": "resnet18.tv_in1k",
}
TORCHVISION: dict[str, tuple[str, dict[str, Any]]] = {
    **{
        f"efficientnet-b{b}": (f"efficientnet_b{b}", {"stochastic_depth_prob": 0})
        for b in [0, 5, 6, 7]
    },
    "mobilenet-v2": ("mobilenet_v2", {}),
    "vgg-16": ("vgg16", {}),
    "googlenet": ("googlenet", {"transform_input": True, "init_weights": False}),
    "shufflenet-v2": ("shufflenet_v2_x1_0", {}),
}
TRANSFORMERS = {
    f"dinov2-{name}": f"vit_{name}_patch14_dinov2.lvd142m" for name in ["small", "base"]
}
# Their keys are recorded, to test that torchvision's numbered modules find their places.
RENAMED = ["efficientnet-b0", "mobilenet-v2", "vgg-16"]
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


def fill(model: nn.Module, *, head_only: bool = False) -> nn.Module:
    """Draws each tensor from its place in the order of the modules, which all libraries share."""
    tensors = [item for item in model.state_dict().items() if item[1].is_floating_point()]
    # A transformer lists its class token and positions before the layer that they follow.
    tensors.sort(key=lambda item: not item[0].startswith("patch_embed"))
    for index, (name, tensor) in list(enumerate(tensors))[-2 if head_only else 0 :]:
        count = tensor.numel()
        values = noise(f"tensor {index}", min(count, PERIOD)).repeat(count // PERIOD + 1)
        values = values[:count].view(tensor.shape)
        if tensor.dim() > 1:
            tensor.copy_(values * math.sqrt(6 / tensor[0].numel()))
        elif name.endswith("running_var"):
            # Above 1, or the sums of fifty residual blocks grow until rounding decides the logits.
            tensor.copy_(1.5 + 0.25 * values)
        elif name.endswith("weight"):
            tensor.copy_(1 + 0.25 * values)
        else:
            tensor.copy_(0.25 * values)
    return model


def network(pretrained: bool) -> nn.Module:
    model = timm.create_model(TIMM["efficientnet-b0"], pretrained=pretrained, num_classes=CLASSES)
    return fill(model, head_only=pretrained)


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
    kinds: dict[str, Any] = {
        "adam": torch.optim.Adam,
        "adamw": torch.optim.AdamW,
        "sgd": partial(torch.optim.SGD, momentum=0.9),
        "rmsprop": torch.optim.RMSprop,
    }
    rate = (1e-3 if pretrained else 1e-4) / (10 if name == "rmsprop" else 1)
    optimizer = kinds[name](model.parameters(), lr=rate, weight_decay=decay)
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
        "learning_rate": rate,
        "weight_decay": decay,
        "losses": losses,
        "weights": {key: sample(state[key]) for key in kept},
    }


def architecture(name: str, model: nn.Module, size: int) -> dict[str, Any]:
    """Frozen logits, then a training step's gradients, in f64 so that the errors are ours."""
    model = fill(model).double()
    for module in model.modules():
        if isinstance(module, nn.Dropout):
            module.p = 0
    images, labels = views("frozen", size).double(), torch.arange(VIEWS) % CLASSES
    logits = model.eval()(images)
    heads = model.train()(images)
    heads = heads if isinstance(heads, tuple) else (heads,)
    losses = [nn.functional.cross_entropy(head, labels) for head in heads]
    torch.autograd.backward(losses[0] + 0.3 * sum(losses[1:]))
    tensors = [item for item in model.state_dict(keep_vars=True).items() if item[1].dim() > 0]
    weights = [index for index, (_, tensor) in enumerate(tensors) if tensor.dim() > 1]
    chosen = weights[:: len(weights) // 4] + [i for i in weights if "aux1.fc1" in tensors[i][0]]
    return {
        "architecture": name,
        "size": size,
        "keys": " ".join(key for key, _ in tensors) if name in RENAMED else None,
        "parameters": sum(parameter.numel() for parameter in model.parameters()),
        "logits": sample(logits),
        "loss": losses[0].item(),
        "gradients": {index: sample(tensors[index][1].grad.flatten()) for index in chosen},
    }


def architectures() -> list[dict[str, Any]]:
    recorded = [
        architecture(name, timm.create_model(model, num_classes=CLASSES), 100)
        for name, model in TIMM.items()
        if name not in TORCHVISION
    ]
    for name, (model, options) in TORCHVISION.items():
        built = torchvision.models.get_model(model, num_classes=CLASSES, **options)
        recorded.append(architecture(name, built, 100))
    return recorded


def features(name: str, pretrained: bool, size: int) -> dict[str, Any]:
    create = partial(timm.create_model, TRANSFORMERS[name])
    model = create(pretrained=pretrained, img_size=size).eval()
    if not pretrained:
        state = fill(create(img_size=70)).state_dict()
        model.load_state_dict(timm.models.vision_transformer.checkpoint_filter_fn(state, model))
    (middle, _), (last, prefix) = model.double().forward_intermediates(
        views("frozen", size)[:2].double(),
        indices=[5, 11],
        norm=True,
        return_prefix_tokens=True,
        output_fmt="NLC",
        intermediates_only=True,
    )
    patches = torch.cat([last, middle], 2)
    return {
        "architecture": name,
        "pretrained": pretrained,
        "size": size,
        "parameters": sum(parameter.numel() for parameter in model.parameters()),
        "embedding": sample(torch.cat([prefix[:, 0], patches.mean(1)], 1)),
        "patches": sample(patches),
    }


def write_lines(path: Path, references: list[dict[str, Any]]) -> None:
    path.write_text("[" + ",\n".join(map(json.dumps, references)) + "]\n")


def record_features(folder: Path) -> None:
    # Smaller and larger than the positions' own 70, and long enough for several tiles of tokens.
    untrained = [features("dinov2-small", False, size) for size in [42, 294]]
    pretrained = [features(name, True, 224) for name in TRANSFORMERS]
    write_lines(folder / "features.json", untrained + pretrained)


def main() -> None:
    folder = Path(__file__).parent
    write_lines(folder / "architectures.json", architectures())
    record_features(folder)
    state = {"layer.bias": torch.tensor([1.5, -2.0]), "layer.count": torch.tensor(3)}
    torch.save({"epoch": 3, **state}, folder / "zipped.pth")
    torch.save(state, folder / "legacy.pth", _use_new_zipfile_serialization=False)

    for file, pretrained, size in [("untrained.json", False, 75), ("pretrained.json", True, 224)]:
        decays = [("adam", 0.0), ("adam", 0.1), ("adamw", 1.0), ("sgd", 0.1), ("rmsprop", 0.1)]
        reference = {
            "size": size,
            **frozen(pretrained, size),
            "trainings": [trained(pretrained, size, *decay) for decay in decays],
        }
        (folder / file).write_text(json.dumps(reference) + "\n")


if __name__ == "__main__":
    main()
