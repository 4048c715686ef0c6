"""One scene, saved in the ways that people save imagery, gives one map."""

from pathlib import Path

import numpy as np
import pytest
from rasterio.enums import ColorInterp as Role
from toys import COLOURS, colour_model, north_up, patchwork, read_band, write_raster

import overflight
from overflight.engine.box import Box
from overflight.engine.imagery.raster import Imagery

TRUTH = patchwork(300, 420)
SCENE = COLOURS[TRUTH]
INFRARED = np.random.default_rng(0).integers(0, 220, TRUTH.shape, np.uint8)
ROWS, COLUMNS = np.indices(TRUTH.shape)
DIAMOND = np.abs(ROWS / 150 - 1) + np.abs(COLUMNS / 210 - 1) < 1


def setting(name, value):
    return lambda file: setattr(file, name, value)


FORMS = {
    "uint16": (SCENE.astype(np.uint16) * 257, {}),
    "12 bits": (np.rint(SCENE / 255 * 4095).astype(np.uint16), {}),
    "8 bits in uint16": (SCENE.astype(np.uint16), {}),
    "float to 1": ((SCENE / 255).astype(np.float32), {}),
    "float to 255": (SCENE.astype(np.float64), {}),
    "bgr tagged": (SCENE[..., ::-1], {"edit": setting("colorinterp", [Role.blue, Role.green, Role.red])}),
    "bgr described": (SCENE[..., ::-1], {"edit": setting("descriptions", ["Blue", "Green", "Red"])}),
    "infrared tagged as alpha": (np.dstack([SCENE, INFRARED]), {"photometric": "RGB", "alpha": "YES"}),
    "palette": (TRUTH, {"edit": lambda file: file.write_colormap(1, dict(enumerate(map(tuple, COLOURS))))}),
    "separate planes": (SCENE, {"interleave": "band", "tiled": True}),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_same_picture(form):
    array, options = FORMS[form]
    with Imagery(write_raster("in.tif", array, **options)) as imagery:
        pixels = imagery.read(imagery.grid.box)
    assert np.array_equal(pixels.values, SCENE) and pixels.valid.all()


def test_a_cut_off_overview_file_does_not_cost_the_image(toy):
    Path(f"{write_raster('in.tif', SCENE)}.ovr").write_bytes(b"II*\0\xff\xff\0\0")
    overflight.segment("in.tif", "map.tif", model=toy, resolution_cm=50)
    assert np.mean(read_band("map.tif") == TRUTH[::2, ::2]) > 0.95


def test_one_band_is_grey():
    with Imagery(write_raster("in.tif", SCENE[..., 0])) as imagery:
        assert np.array_equal(imagery.read(imagery.grid.box).values, SCENE[..., [0, 0, 0]])


def test_dim_reflectance_is_stretched_once_for_the_whole_raster():
    with Imagery(write_raster("in.tif", SCENE.astype(np.uint16) * 30)) as imagery:
        assert np.array_equal(imagery.read(imagery.grid.box).values, np.rint(SCENE * (255 / 200)))


def test_a_dark_part_keeps_the_scaling_of_the_whole_raster():
    scene = np.hstack([SCENE.astype(np.uint16) * 257, SCENE // 4 * np.uint16(257)])
    with Imagery(write_raster("in.tif", scene)) as imagery:
        assert np.array_equal(imagery.read(Box(420, 0, 840, 300)).values, SCENE // 4)


def test_bands_can_be_chosen(toy):
    overflight.segment(write_raster("in.tif", SCENE[..., ::-1]), "map.tif", model=toy, bands=[3, 2, 1])
    assert np.array_equal(read_band("map.tif"), TRUTH)


@pytest.mark.parametrize("way", ["alpha", "mask", "0", "255", "nan", "undeclared 0", "undeclared 255"])
def test_the_outside_is_unmapped_and_shadows_and_white_roofs_stay(toy, way):
    scene, options = SCENE.copy(), {}
    scene[140:160, 150:190] = (0, 9, 14)
    scene[140:170, 230:280] = 254 if way == "255" else 255
    if way == "alpha":
        scene, options = np.dstack([scene, DIAMOND * np.uint8(255)]), {"photometric": "RGB", "alpha": "YES"}
    elif way == "mask":
        options = {"edit": lambda file: file.write_mask(DIAMOND)}
    elif way == "nan":
        scene = np.where(DIAMOND[..., None], scene / 255, np.nan).astype(np.float32)
    else:
        scene[~DIAMOND] = int(way.split()[-1])
        options = {"nodata": int(way)} if way.isdigit() else {}
    overflight.segment(write_raster("in.tif", scene, **options), "map.tif", model=toy)
    assert np.array_equal(read_band("map.tif") != 255, DIAMOND)


def test_a_blank_hole_is_found_also_where_only_its_corner_reaches_into_a_tile(toy):
    scene = COLOURS[patchwork(700, 700)]
    scene[180:400, 180:400] = 255
    overflight.segment(write_raster("in.tif", scene), "map.tif", model=toy)
    assert np.array_equal(read_band("map.tif") == 255, scene[..., 0] == 255)


def test_elevation_coarse_and_blank_rasters_are_refused_with_the_cause(cli, toy):
    for heights in (INFRARED + 300.5, INFRARED / 100 - 5, INFRARED.astype(np.int16)):
        assert cli("segment", write_raster("dem.tif", heights), "-o", "o.tif").refused("elevation")
    assert cli("segment", write_raster("s2.tif", SCENE, transform=north_up(10)), "-o", "o.tif").refused("10 m", "finer")
    assert cli("segment", write_raster("b.tif", 0 * SCENE), "-o", "o.tif", "--model", toy).refused("blank")


def test_a_camera_photo_without_a_scale_is_not_run_pixel_for_pixel(cli):
    photo = write_raster(
        "photo.tif",
        COLOURS[patchwork(1800, 2400, 300)],
        crs=None,
        edit=lambda file: file.update_tags(EXIF_FocalLength="(8.8)"),
    )
    result = cli("segment", photo, "-o", "map.tif", "--model", colour_model("m.onnx", resolution=25))
    assert "150 m" in result.err and read_band("map.tif").shape == (450, 600)
