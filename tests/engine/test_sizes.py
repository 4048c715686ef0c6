"""Rasters of awkward sizes are mapped to their last pixel, in about the memory of a small one."""

import subprocess
import sys

import pytest
import rasterio
from large import LARGE, SIDE, write_large
from toys import COLOURS, colour_model, patchwork, write_raster

SCRIPT = """
import sys, overflight
for image in sys.argv[1:]:
    overflight.segment(image, f"map of {image}", model="m.onnx")
    print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_a_sparse_bigtiff_a_long_strip_and_an_untiled_file():
    colour_model("m.onnx", tile=1024)
    images = [write_raster("small.tif", COLOURS[patchwork(2000, 2000)]), *map(write_large, LARGE)]
    peaks_kb = subprocess.run([sys.executable, "-c", SCRIPT, *images], capture_output=True, check=True).stdout.split()
    assert int(peaks_kb[-1]) < int(peaks_kb[0]) + 200_000
    for image in images[1:]:
        with rasterio.open(f"map of {image}") as file:
            corner = file.read(1, window=tuple((end - SIDE, end) for end in file.shape))
            assert (corner == 1).all() and file.read(1, window=((0, 1), (0, 1))) == 255
