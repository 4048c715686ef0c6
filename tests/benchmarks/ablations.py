"""Both papers' module tables, rerun under the recipe `ablation`. Prints the table of docs/networks.md.

    python tests/benchmarks/ablations.py DATA/uavid WORK_FOLDER

Models that are in WORK_FOLDER already are not trained again, so a second call on an idle machine only measures.
"""

import sys
from pathlib import Path
from time import perf_counter

import torch
from msgspec.structs import replace
from torch.utils.flop_counter import FlopCounterMode

from overflight.engine.models.ofmodel import OfModel
from overflight.engine.models.probe import probe_picture
from overflight.engine.networks.catalogue import build_network
from overflight.engine.parallel import thread_pool
from overflight.engine.runtimes.openvino_runtime import OpenVinoRuntime
from overflight.training.datasets import open_folder
from overflight.training.recipe import load_recipe
from overflight.training.run import train

VARIANTS = {
    "unet": ("gla-unet", {"glam": False, "slfm": False}),
    "unet+glam": ("gla-unet", {"slfm": False}),
    "unet+glam+slfm": ("gla-unet", {}),
    "deeplab": ("fem-deeplab", {"msfa": False, "aspp_a": False}),
    "deeplab+msfa": ("fem-deeplab", {"aspp_a": False}),
    "deeplab+aspp-a": ("fem-deeplab", {"msfa": False}),
    "deeplab+both-fem": ("fem-deeplab", {}),
    **{f"deeplab+both-{block}": ("fem-deeplab", {"attention": block}) for block in ("ca", "se", "mspa")},
}
FRAMES = 12


def measure(model):
    network = build_network(model.card.network, len(model.card.classes), model.card.options).eval()
    with FlopCounterMode(display=False) as counter:
        network.to("meta")(torch.zeros(1, 1024, 1024, 3, dtype=torch.uint8, device="meta"))
    runtime, frame = OpenVinoRuntime(model.graph_file("float")), probe_picture((1024, 1024))
    with thread_pool(runtime.streams) as pool:
        list(pool.map(runtime, [frame] * 2 * runtime.streams))
        start = perf_counter()
        list(pool.map(runtime, [frame] * FRAMES))
        rate = FRAMES / (perf_counter() - start)
    parameters = sum(each.numel() for each in network.parameters())
    figures = (100 * model.card.scores.miou, parameters / 1e6, counter.get_total_flops() / 2e9, rate)
    return "{:.1f} | {:.2f} | {:.1f} | {:.1f}".format(*figures)


def main(data, work):
    for name, (network, options) in VARIANTS.items():
        if not (work / f"{name}.ofmodel").exists():
            recipe = replace(load_recipe("ablation"), network=network, options=options)
            train(open_folder(data), recipe, work / f"{name}.ofmodel")
    print("| Variant | mIoU | Parameters (M) | Multiply-adds (G) | Frames/s |\n|---|---|---|---|---|")
    for name in VARIANTS:
        print(f"| {name} | {measure(OfModel(work / f'{name}.ofmodel'))} |")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]))
