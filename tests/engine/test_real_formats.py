"""Rasters as real tools write them, which are not in the repository."""

import numpy as np
import pytest
import rasterio
from toys import colour_model

from overflight.engine.box import Box
from overflight.engine.imagery.raster import Imagery, images_in

REFUSED = {
    "dsm.tif": "elevation model",
    "3324c_2015_1004_05_0182_RGB.tif": "use finer imagery",
    "T29UNU_20221005T115411_TCI_60m.jp2": "use finer imagery",
    "alpha.tif": "use finer imagery",
    "cog_dateline.tif": "use finer imagery",
    "m_3610332_se_13_060_20200903-downsampled.tif": "use finer imagery",
    "qb2_basic1b.tif": "use finer imagery",
    "rgb.tif": "use finer imagery",
}


def test_each_is_mapped_in_place_or_refused_with_the_cause(cli, real_data):
    model = colour_model("m.onnx", tile=512, resolution=40)
    for path in (path for folder in (real_data / "formats").iterdir() for path in images_in(folder)):
        outcome = cli("segment", path, "-o", path.with_suffix(".tif").name, "--model", model)
        if path.name in REFUSED:
            assert outcome.refused(path.name, REFUSED[path.name])
            continue
        with rasterio.open(path) as image, rasterio.open(path.with_suffix(".tif").name) as result:
            assert result.crs == image.crs and result.transform @ (0, 0) == image.transform @ (0, 0)
            # NAIP's "alpha" is near infrared, and WebODM's leaves a white collar opaque.
            declared = {"naip": 1, "webodm": 0.78}.get(path.parent.name, np.mean(image.dataset_mask() > 0))
            assert np.mean(result.read(1) != 255) == pytest.approx(declared, abs=0.03), path


def test_the_white_holes_of_banepa_are_no_data(real_data):
    with Imagery(real_data / "banepa" / "orthophoto.tif") as imagery:
        pixels = imagery.read(Box(4100, 2850, 4650, 3500), 2)
    white = pixels.values.min(2) == 255
    assert white.any() and pixels.valid[white].mean() < 0.02 and pixels.valid[pixels.values.min(2) < 230].mean() > 0.99
