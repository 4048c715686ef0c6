"""Checks each CUDA path against the CPU's result, and times it. It needs no data.

    python tests/benchmarks/gpu.py [cpu]

With ``cpu``, the same code runs on a few small tiles on torch's CPU device, to show that the script works.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import rasterio
import torch
from measuring import PROFILE

import overflight
from overflight.engine.imagery.raster import Imagery
from overflight.engine.models.catalogue import open_model
from overflight.engine.networks.catalogue import load_network
from overflight.engine.runtimes.gpu.runtime import GpuRuntime
from overflight.engine.runtimes.onnx_runtime import OnnxRuntime
from overflight.engine.runtimes.runtime import Unavailable
from overflight.engine.runtimes.torch_runtime import TorchRuntime
from overflight.engine.segmentation.job import Segmentation

LEAST_AGREEMENT = 0.995


def tiles_a_second(runtime, tile, count):
    """From the host's memory, with the logits left where they are stitched."""
    with ThreadPoolExecutor(runtime.streams) as pool:
        for _ in range(2):  # The first round warms up.
            start = perf_counter()
            for _ in pool.map(lambda _: runtime.for_stitching(tile) is None, range(count)):
                pass
            runtime(tile)
    return (count + 1) / (perf_counter() - start)


def mapped(path, model, runtime):
    with Imagery(path) as imagery:
        stream, start = Segmentation(imagery, model).stream, perf_counter()
        blocks = {block.box: block.classes.copy() for block in stream.blocks(runtime)}
    return blocks, stream.grid.width * stream.grid.height / 1e6 / (perf_counter() - start)


def main(device):
    cuda, model = device == "cuda", open_model()
    side, repeats, count = (1024, 8, 1000) if cuda else (128, 2, 8)
    paths = {
        "Plain eager PyTorch, fp32": lambda: TorchRuntime(load_network(model.card, model.weights()).to(device)),
        "The tuned path": lambda: GpuRuntime(model, device),
        "onnxruntime": lambda: OnnxRuntime(model.graph_file("float"), cuda=cuda),
    }
    with TemporaryDirectory() as work:
        with rasterio.open(overflight.sample(work)[0]) as village:
            tile = np.ascontiguousarray(village.read([1, 2, 3])[:, :side, :side].transpose(1, 2, 0))
        mosaic, size = Path(work, "mosaic.tif"), side * repeats
        with rasterio.open(mosaic, "w", "GTiff", width=size, height=size, tiled=True, **PROFILE) as file:
            file.write(np.tile(tile.transpose(2, 0, 1), (repeats, repeats)))
        expected, _ = mapped(mosaic, model, OnnxRuntime(model.graph_file("float")))
        print(f"| Path | Tiles of {side}² a second | Megapixels a second, file to classes | Pixels as on the CPU |")
        agreed = True
        for title, start in paths.items():
            try:
                runtime = start()
            except Unavailable as reason:
                print(f"| {title} | not run: {reason} | | |")
                continue
            rate = tiles_a_second(runtime, tile, count)
            blocks, megapixels = [mapped(mosaic, model, runtime) for _ in range(2)][1]
            same = np.mean([np.mean(blocks[box] == classes) for box, classes in expected.items()])
            agreed &= same >= LEAST_AGREEMENT
            print(f"| {title} ({runtime.name}) | {rate:.0f} | {megapixels:.1f} | {same:.2%} |", flush=True)
            if recordings := getattr(getattr(runtime, "network", None), "recordings", None):
                print(f"CUDA graphs in use: {sum(map(bool, recordings.values()))} of {len(recordings)} tried")
    return 0 if agreed else 1


if __name__ == "__main__":
    if sys.argv[1:] != ["cpu"] and not torch.cuda.is_available():
        sys.exit("torch finds no NVIDIA card.")
    sys.exit(main("cpu" if sys.argv[1:] else "cuda"))
