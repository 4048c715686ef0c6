"""The bundled models' scores, and what their fast runtime costs against fp32. Prints the figures of docs/models.md.

python tests/benchmarks/models.py DATA [MODEL ...]
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import overflight
from overflight.engine.analysis.comparison import Comparison
from overflight.engine.analysis.scores import percent
from overflight.engine.models.catalogue import open_model
from overflight.engine.runtimes.choice import open_runtime
from overflight.engine.runtimes.openvino_runtime import OpenVinoRuntime
from overflight.engine.segmentation.scale import working_scale
from overflight.engine.segmentation.stream import BlockStream
from overflight.training.datasets import open_folder, realigned
from overflight.training.evaluation import compare_model
from overflight.training.recipe import load_recipe

SETS = {"land-cover": "openearthmap", "land-cover-large": "openearthmap", "flood": "floodnet", "street": "uavid"}


def report(title, scores):
    classes = ", ".join(f"{name} {percent(each.iou)}" for name, each in scores.classes.items())
    print(f"{title}: mIoU {percent(scores.miou)} ({classes})", flush=True)


def measure(name, data):
    model = open_model(name)
    card, runtimes = model.card, (open_runtime(model, "cpu"), OpenVinoRuntime(model.graph_file("float"), bf16=False))
    comparisons = [Comparison(data.name, data.legend, card.legend) for _ in runtimes]
    changed = pixels = 0
    for example in data.val:
        with example.open() as (imagery, read_labels):
            stream = BlockStream(imagery, working_scale(imagery, card), model.tiling)
            for blocks in zip(*(list(stream.blocks(runtime)) for runtime in runtimes), strict=True):
                labels = read_labels(stream.grid.part(blocks[0].box))
                for comparison, block in zip(comparisons, blocks, strict=True):
                    comparison.add(labels, block.classes)
                changed += np.sum(blocks[0].classes != blocks[1].classes)
                pixels += np.sum(blocks[0].classes != 255)
    fast, exact = (comparison.scores(unscored=card.unscored) for comparison in comparisons)
    report(f"{name}, {runtimes[0].name}", fast)
    print(f"  changes {changed / pixels:.2%} of the pixels; fp32 has {100 * (exact.miou - fast.miou):+.2f} mIoU")
    if rules := load_recipe(name).misplaced_masks:
        comparison = compare_model(
            card, model.tiling, runtimes[0], realigned(data.val, rules), (data.name, data.legend)
        )
        report("  with the masks realigned", comparison.scores(unscored=card.unscored))
        ceiling = Comparison(data.name, data.legend, card.legend)
        for given, right in zip(data.val, realigned(data.val, rules), strict=True):
            with given.open() as (imagery, read_given), right.open() as (_, read_right):
                ceiling.add(read_given(imagery.grid), read_right(imagery.grid))
        report("  a perfect map, against the masks as they are", ceiling.scores(unscored=card.unscored))


def banepa(folder):
    with TemporaryDirectory() as work:
        area, output = folder / "labelled_area.gpkg", Path(work, "map.tif")
        overflight.segment(folder / "orthophoto.tif", output, aoi=area)
        report(
            "land-cover on Banepa",
            overflight.evaluate(output, folder / "buildings.gpkg", aoi=area, class_name="building"),
        )


if __name__ == "__main__":
    root = Path(sys.argv[1])
    for model_name in sys.argv[2:] or SETS:
        measure(model_name, open_folder(root / SETS[model_name]))
        if model_name == "land-cover":
            banepa(root / "banepa")
