"""Overflight against GeoDeep, whole process against whole process, with the same network.

    python tests/benchmarks/peer.py DATA WORK_FOLDER PATH/TO/geodeep

GeoDeep is AGPL. Install it, with scipy, in an environment of its own.
"""

import sys
from pathlib import Path
from time import perf_counter

import numpy as np
from measuring import OVERFLIGHT, run, timed, write_mosaic
from rasterio import Affine


def in_this_process(image, output, precision):
    """The class map with a chosen runtime. ``alone`` then times the same tiles with nothing else to do."""
    from overflight.engine.imagery.raster import Imagery
    from overflight.engine.models.catalogue import open_model
    from overflight.engine.runtimes.choice import open_runtime
    from overflight.engine.runtimes.onnx_runtime import OnnxRuntime
    from overflight.engine.segmentation.job import Segmentation

    model = open_model()
    runtime = OnnxRuntime(model.graph_file("float")) if precision == "fp32" else open_runtime(model, "cpu")
    with Imagery(Path(image)) as imagery:
        calls, run_tile = [], runtime.for_stitching

        def timed_call(pixels):
            began, logits = perf_counter(), run_tile(pixels)
            calls.extend([(began, 1), (perf_counter(), -1)])
            return logits

        runtime.for_stitching = timed_call
        job, start = Segmentation(imagery, model), perf_counter()
        job.run(runtime, Path(output), overwrite=True)
        seconds, plan = perf_counter() - start, job.stream.plan
        tile = imagery.read(plan.tile((0, 0))).values
    if precision == "alone":
        from overflight.engine.parallel import thread_pool

        times, changes = np.transpose(sorted(calls))
        busy = np.diff(times) @ np.minimum(np.cumsum(changes)[:-1], runtime.streams) / runtime.streams
        print(f"The network's streams are busy {busy / seconds:.0%} of the time after start-up.")
        with thread_pool(runtime.streams) as pool:
            start = perf_counter()
            list(pool.map(lambda _: runtime(tile) is None, plan.indices))
        print(f"The network alone takes {(perf_counter() - start) / seconds:.0%} of the time after start-up.")


def main(data, work, geodeep):
    import subprocess

    import overflight
    from overflight.engine.models.catalogue import open_model

    work.mkdir(parents=True, exist_ok=True)
    mosaic, small = (write_mosaic(data, work / f"{side}.tif", side) for side in (8192, 1024))
    truth, model = write_mosaic(data, work / "truth.tif", 8192, truth=True), work / "m.onnx"
    fine = {"compress": "jpeg", "photometric": "ycbcr", "transform": Affine(0.04, 0, 500_000, 0, -0.04, 5_000_000)}
    square_km = write_mosaic(data, work / "4cm.tif", 25_000, overviews=True, enlarged=8, **fine)
    run(*OVERFLIGHT, "models", "export", "land-cover", "-o", model, "--overwrite")

    def ours(image, output, *options):
        return (*OVERFLIGHT, "segment", image, "-o", work / output, "--overwrite", "--device", "cpu", *options)

    def theirs(image, output):
        return (geodeep, image, model, "-t", "mask" if output.endswith("tif") else "geojson", "-o", work / output)

    run(*ours(small, "small.tif"))
    run(*ours(small, "small.tif", "--model", model))
    print("| Job | Seconds | Peak memory (GB) |\n|---|---|---|")
    timed("GeoDeep, class map", *theirs(mosaic, "theirs.tif"))
    timed("Overflight, class map", *ours(mosaic, "ours.tif"), repeats=3)
    timed("Overflight held to fp32 on onnxruntime", sys.executable, __file__, mosaic, work / "fp32.tif", "fp32")
    timed("Overflight on the exported fp32 ONNX file", *ours(mosaic, "onnx.tif", "--model", model, "--resolution", 30))
    timed("GeoDeep, polygons", *theirs(mosaic, "theirs.geojson"))
    timed("Overflight, polygons", *ours(mosaic, "ours.gpkg"), repeats=3)
    timed("GeoDeep, 1 km² at 4 cm to polygons", *theirs(square_km, "4cm.geojson"))
    timed("Overflight, 1 km² at 4 cm to polygons", *ours(square_km, "4cm.gpkg"))
    timed("Overflight, 1024² image to a class map", *ours(small, "small.tif"), repeats=3)
    timed("overflight --help", *OVERFLIGHT, "--help", repeats=3)
    subprocess.run([sys.executable, __file__, mosaic, work / "alone.tif", "alone"], check=True)

    legend = data / "openearthmap" / "classes.json"
    numbers = {each.name: str(each.value) for each in open_model().card.legend}
    for name in ("theirs", "ours", "fp32", "onnx"):
        scores = overflight.evaluate(
            work / f"{name}.tif", truth, legend=legend, matches=numbers if name == "theirs" else None
        )
        print(f"mIoU of {name}.tif: {100 * scores.miou:.2f}")


if __name__ == "__main__":
    if sys.argv[3] in ("fp32", "alone"):
        in_this_process(*sys.argv[1:4])
    else:
        main(*map(Path, sys.argv[1:4]))
