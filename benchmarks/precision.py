"""How far bf16 moves a model's answers from f32's, in Lithoscope and under PyTorch's autocast.

Both load the same model file and see the same pixels: each photo, resized once and saved as PNG.
"""

import json
import tempfile
from pathlib import Path

import networks
import torch
from harness import arguments, print_table, read_table, run
from PIL import Image
from torch import Tensor
from torchvision.transforms.v2.functional import pil_to_tensor

ARCH = "efficientnet-b0"


def ours(command: list[object], files: list[Path], precision: str) -> Tensor:
    lines = run([*command, "--json", "--precision", precision]).output.splitlines()
    answers = {answer["file"]: answer["probabilities"] for answer in map(json.loads, lines)}
    return torch.tensor([list(answers[str(file)].values()) for file in files])


def theirs(model: torch.nn.Module, files: list[Path], *, autocast: bool) -> Tensor:
    views = torch.stack([pil_to_tensor(Image.open(file)) for file in files])
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16, enabled=autocast):
        logits = [model(networks.normalize(batch)) for batch in views.split(4)]
    return torch.cat(logits).float().softmax(1)


def compare(name: str, found: Tensor, expected: Tensor) -> list[object]:
    moved = (found - expected).abs().amax(1)
    changed = int((found.argmax(1) != expected.argmax(1)).sum())
    return [
        name,
        *(f"{x:.1e}" for x in [moved.median(), moved.mean(), moved.max()]),
        f"{changed} of {len(found)}",
    ]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--epochs", type=int, default=8)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    with tempfile.TemporaryDirectory() as name:
        folder, pixels = Path(name) / "run", Path(name) / "pixels"
        # With no validation part there is no temperature, which PyTorch would lack.
        words = ["--arch", ARCH, "--tiles", 0, "--epochs", options.epochs, "--split", "1:0:0"]
        run([options.lithoscope, "train", options.photos, "-o", folder, *words])
        pixels.mkdir()
        files = []
        for index, row in enumerate(read_table(folder / "split.csv")):
            files.append(pixels / f"{index}.png")
            photo = Image.open(row["file"]).convert("RGB")
            photo.resize((224, 224), Image.Resampling.BILINEAR).save(files[-1])

        command = [options.lithoscope, "predict", folder, pixels, "--threads", options.threads]
        our_f32, our_bf16 = ours(command, files, "f32"), ours(command, files, "auto")
        model = networks.create(ARCH, our_f32.shape[1]).eval()
        networks.load(model, folder / "model.safetensors")
        their_f32, their_bf16 = (theirs(model, files, autocast=on) for on in (False, True))
    rows = [
        compare("Lithoscope f32 from PyTorch f32", our_f32, their_f32),
        compare("Lithoscope bf16 from its f32", our_bf16, our_f32),
        compare("PyTorch autocast from its f32", their_bf16, their_f32),
    ]
    print_table(
        ["Largest change in a photo's probabilities", "median", "mean", "worst", "answers changed"],
        rows,
    )


if __name__ == "__main__":
    main()
