"""Times one peer in one configuration, on views that are ready in memory.

It takes a turn to warm up, and then one for each line of its input. After each it prints the
seconds per view of every step.
"""

import argparse
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

CLASSES = 4
SIZE = 224
TURN_SECONDS = 0.5
Step = Callable[[], object]


def pytorch_training(options: argparse.Namespace) -> Step:
    import networks
    import torch

    torch.set_num_threads(options.threads)
    model = networks.create(options.arch, CLASSES).train()
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    forward = torch.compile(model) if options.compile else model
    views = networks.normalize(torch.randint(256, (options.batch, 3, SIZE, SIZE)))
    labels = torch.arange(options.batch) % CLASSES

    def step() -> None:
        with torch.autocast("cpu", torch.bfloat16, enabled=options.bf16):
            heads = forward(views)
            # GoogLeNet returns its auxiliary heads too.
            heads = heads if isinstance(heads, tuple) else (heads,)
            losses = [torch.nn.functional.cross_entropy(head, labels) for head in heads]
        optimizer.zero_grad()
        torch.autograd.backward(losses)
        optimizer.step()

    return step


def export(options: argparse.Namespace) -> None:
    import networks
    import torch

    model = networks.create(options.arch, CLASSES, pretrained=True).eval()
    views = torch.zeros(2, 3, SIZE, SIZE)
    shapes = [{0: torch.export.Dim("views")}]
    torch.onnx.export(model, (views,), options.onnx, input_names=["views"], dynamic_shapes=shapes)


def random_views(count: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal((count, 3, SIZE, SIZE), dtype=np.float32)


def onnx_runtime(options: argparse.Namespace) -> Step:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = options.threads
    session = onnxruntime.InferenceSession(options.onnx, settings, ["CPUExecutionProvider"])
    views = random_views(options.batch)
    return lambda: session.run(None, {"views": views})


def import_open_vino() -> Any:
    # Without this package, OpenVINO reports no usage.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    return openvino


def open_vino(options: argparse.Namespace) -> Step:
    """With `--streams`, each thread takes one view at a time through the whole network."""
    openvino, views = import_open_vino(), random_views(options.batch)
    core, pieces = openvino.Core(), np.split(views, options.batch if options.streams else 1)
    model = core.read_model(options.onnx)
    model.reshape(list(pieces[0].shape))
    settings = {
        "INFERENCE_NUM_THREADS": options.threads,
        "INFERENCE_PRECISION_HINT": "bf16" if options.bf16 else "f32",
        "NUM_STREAMS": options.threads if options.streams else 1,
    }
    compiled = core.compile_model(model, "CPU", settings)
    if not options.streams:
        request = compiled.create_infer_request()
        return lambda: request.infer([views], share_inputs=True)
    queue = openvino.AsyncInferQueue(compiled, 2 * options.threads)

    def step() -> None:
        for piece in pieces:
            queue.start_async([piece], share_inputs=True)
        queue.wait_all()

    return step


def time_steps(step: Step, seconds: float, least_steps: int = 3) -> list[float]:
    times: list[float] = []
    while sum(times) < seconds or len(times) < least_steps:
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return times


def main() -> None:
    peers = {"pytorch": pytorch_training, "onnxruntime": onnx_runtime, "openvino": open_vino}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=["export", *peers])
    parser.add_argument("--arch", required=True)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument("--bf16", action="store_true")
    parser.add_argument("--streams", action="store_true")
    parser.add_argument("--compile", action="store_true")
    parser.add_argument("--onnx", type=Path)
    options = parser.parse_args()
    if options.peer == "export":
        export(options)
        return
    step = peers[options.peer](options)
    # PyTorch's heap grows for several steps, and they are slower.
    times = time_steps(step, 10 if options.peer == "pytorch" else 1)
    while True:
        print([seconds / options.batch for seconds in times], flush=True)
        if not sys.stdin.readline():
            break
        times = time_steps(step, TURN_SECONDS, least_steps=1)


if __name__ == "__main__":
    main()
