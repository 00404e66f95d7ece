"""Lithoscope's architectures in PyTorch."""

from pathlib import Path

import timm
import torch
import torchvision
from safetensors.torch import load_file
from torch import Tensor, nn

TIMM = {
    "efficientnet-b0": "efficientnet_b0.ra_in1k",
    "mobilenet-v2": "mobilenetv2_100.ra_in1k",
    "resnet-18": "resnet18.tv_in1k",
    **{f"efficientnet-b{b}": f"efficientnet_b{b}" for b in range(1, 8)},
}
TRANSFORMERS = {
    f"dinov2-{name}": f"vit_{name}_patch14_dinov2.lvd142m" for name in ["small", "base"]
}
TORCHVISION = {"vgg-16": "vgg16", "googlenet": "googlenet", "shufflenet-v2": "shufflenet_v2_x1_0"}
NOT_WEIGHTS = {"references", "checksum"}
MEAN = torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1)
DEVIATION = torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1)


def create(arch: str, classes: int, *, pretrained: bool = False, drop: float = 0.2) -> nn.Module:
    """Channels last, which is PyTorch's faster layout on a processor."""
    model: nn.Module
    if arch in TIMM:
        model = timm.create_model(
            TIMM[arch], pretrained=pretrained, num_classes=classes, drop_rate=drop
        )
    elif arch in TRANSFORMERS:
        model = timm.create_model(
            TRANSFORMERS[arch], pretrained=pretrained, num_classes=classes, img_size=224
        )
    else:
        model = torchvision.models.get_model(TORCHVISION[arch], num_classes=classes)
    return model.to(memory_format=torch.channels_last)  # type: ignore[call-overload, no-any-return]


def load(model: nn.Module, file: Path) -> None:
    model.load_state_dict(
        {name: it for name, it in load_file(file).items() if name not in NOT_WEIGHTS}
    )


def normalize(views: Tensor) -> Tensor:
    """From bytes shaped [views, 3, size, size] to a network's input."""
    mean, deviation = MEAN.to(views.device), DEVIATION.to(views.device)
    return ((views / 255 - mean) / deviation).contiguous(memory_format=torch.channels_last)
