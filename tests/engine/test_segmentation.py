"""Seams, shift, size, progress and cancelling."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st
from rasterio import Affine
from toys import (
    COLOURS,
    NAMES,
    UTM,
    colour_model,
    north_up,
    patchwork,
    pixel_box,
    read_band,
    write_polygons,
    write_raster,
)

import overflight
from overflight.engine.box import Box
from overflight.engine.imagery.raster import Imagery
from overflight.engine.models.model import Tiling
from overflight.engine.runtimes.runtime import Runtime
from overflight.engine.segmentation.plan import TilePlan
from overflight.engine.segmentation.scale import WorkingScale
from overflight.engine.segmentation.stitching import blend, share_out
from overflight.engine.segmentation.stream import BlockStream


@pytest.mark.parametrize("shape", [(700, 1100), (1, 1), (400, 400), (511, 513), (256, 3000)])
def test_a_model_that_is_wrong_near_its_tile_edges_leaves_no_seam(shape):
    truth = patchwork(*shape)
    overflight.segment(write_raster("in.tif", COLOURS[truth]), "map.tif", model=colour_model("rim.onnx", bad_rim=16))
    result = read_band("map.tif")
    assert result.shape == shape and result.max() < 3
    assert np.array_equal(result[16:-16, 16:-16], truth[16:-16, 16:-16])


TRANSFORMS = {
    "north-up": north_up(),
    "south-up": Affine(0.25, 0, 500_000, 0, 0.25, 5_000_000),
    "rotated": north_up() @ Affine.rotation(31),
}


def corner_squares(height, width, side):
    truth = np.zeros((height, width), np.uint8)
    truth[:side, :side] = truth[-side:, -side:] = 1
    truth[:side, -side:] = truth[-side:, :side] = 2
    return truth


@pytest.mark.parametrize("transform", TRANSFORMS.values(), ids=TRANSFORMS)
def test_at_native_scale_nothing_shifts(toy, transform):
    truth = corner_squares(333, 601, 9)
    overflight.segment(write_raster("in.tif", COLOURS[truth], transform=transform), "map.tif", model=toy)
    with rasterio.open("map.tif") as result:
        assert result.transform.almost_equals(transform) and result.crs == UTM
        assert np.array_equal(result.read(1), truth)


@pytest.mark.parametrize(("pixel_cm", "working_cm", "factor"), [(7, 20, 2), (4, 20, 5), (13, 20, 1), (50, 30, 1)])
def test_resampled_edges_land_within_half_an_output_pixel(toy, pixel_cm, working_cm, factor):
    height, width, side = 1203, 1501, 101
    image = write_raster("in.tif", COLOURS[corner_squares(height, width, side)], transform=north_up(pixel_cm / 100))
    overflight.segment(image, "map.tif", model=toy, resolution_cm=working_cm)
    with rasterio.open("map.tif") as file:
        assert file.transform.almost_equals(north_up(factor * pixel_cm / 100))
        result = file.read(1)
    assert result.max() < 3
    for line, length in ((result[3], width), (result[-4], width), (result[:, 3], height), (result[:, -4], height)):
        edges = np.flatnonzero(np.diff(line)) + 1
        assert edges == pytest.approx(np.array([side, length - side]) / factor, abs=0.51)


def test_the_working_resolution_is_in_ground_metres_on_both_axes():
    """At 60° N a square pixel in degrees is twice as tall as wide: here 5 by 10 cm."""
    transform = Affine(0.05 / 55_800, 0, 10, 0, -0.05 / 55_800, 60)
    image = write_raster("in.tif", COLOURS[patchwork(400, 400, 100)], crs="EPSG:4326", transform=transform)
    overflight.segment(image, "map.tif", model=colour_model("m.onnx", resolution=31))
    assert np.mean(read_band("map.tif")[:133, :133] == patchwork(400, 400, 100)[1::3, 1::3]) > 0.97


@given(
    width=st.integers(1, 1500),
    height=st.integers(1, 300),
    scale=st.sampled_from([1.0, 0.4, 0.75, 1.43, 1.99]),
    tile=st.sampled_from([64, 128, 256, 544]),
    stride=st.sampled_from([1, 4, 8]),
    fixed=st.booleans(),
)
def test_blocks_cover_the_map_once_and_weights_add_up_to_one(width, height, scale, tile, stride, fixed):
    plan = TilePlan.cover(Box(0, 0, width, height), (scale, scale), Tiling((tile, tile), fixed=fixed))
    covered, shares = np.zeros((height, width), int), {index: [] for index in plan.indices}
    for index in plan.indices:
        logits = np.ones((1, plan.rows.size // stride, plan.columns.size // stride), np.float32)
        for block, share in share_out(plan, index, logits).items():
            shares[block].append(share)
        box = plan.block(index)
        covered[box.within(plan.output)] += 1
        if not box.empty:
            assert box & plan.source(index) == box
            assert np.allclose(blend(plan, index, shares[index]).logits, 1, atol=1e-5)
    assert (covered == 1).all()


@given(
    corners=st.tuples(*[st.integers(0, 1399)] * 4),
    scale=st.sampled_from([1.0, 0.4, 1.43]),
    stride=st.sampled_from([4, 8]),
)
def test_tiles_cropped_to_their_data_still_give_it_a_weight_of_one(corners, scale, stride):
    (left, right), (top, bottom) = sorted(corners[:2]), sorted(corners[2:])
    data = Box(left, top, right + 1, bottom + 1)
    plan = TilePlan.cover(Box(0, 0, 1400, 1400), (scale, scale), Tiling((544, 544)))
    shares = {index: [] for index in plan.indices}
    for index in plan.indices:
        if not (held := data & plan.source(index)).empty:
            crop = plan.crop(index, held)
            assert crop & plan.tile(index) == crop
            logits = np.ones((1, crop.height // stride, crop.width // stride), np.float32)
            for block, share in share_out(plan, index, logits, crop=crop).items():
                shares[block].append(share)
    for index in plan.indices:
        if not (held := data & plan.block(index)).empty:
            scores = blend(plan, index, shares[index])
            cells = held.scaled(1 / (scale * stride), 1 / (scale * stride)).grown(1) & scores.cells
            assert np.allclose(scores.logits[0][cells.within(scores.cells)], 1, atol=1e-5)


def test_the_network_sees_little_more_than_the_data():
    truth, pixels = patchwork(150, 2000), np.zeros((2000, 2000, 3), np.uint8)
    pixels[930:1080], seen = COLOURS[truth], []

    class Counting(Runtime):
        def __call__(self, tile):
            seen.append(tile.size // 3)
            return tile.transpose(2, 0, 1).astype(np.float32)

    result = np.full((2000, 2000), 255, np.uint8)
    with Imagery(write_raster("in.tif", pixels, nodata=0)) as imagery:
        for block in BlockStream(imagery, WorkingScale((1, 1)), Tiling((1088, 1088))).blocks(Counting()):
            result[block.box.within(imagery.grid.box)] = block.classes
    assert np.array_equal(result[930:1080], truth) and (result < 255).sum() == truth.size
    assert sum(seen) < 0.3 * result.size


def test_the_class_map_has_the_documented_form(toy):
    overflight.segment(write_raster("in.tif", COLOURS[patchwork(600, 700)]), "map.tif", model=toy)
    with rasterio.open("map.tif") as result, rasterio.open("map.confidence.tif") as confidence:
        assert (result.nodata, result.dtypes, result.profile["tiled"]) == (255, ("uint8",), True)
        assert result.compression and result.overviews(1) and len(set(list(result.colormap(1).values())[:3])) == 3
        assert result.tags()["CLASS_NAMES"] == '["red", "green", "blue"]'
        expected = 1 / (1 + 2 * np.exp(-8 * 160 / 255))
        assert confidence.read(1) * confidence.scales[0] == pytest.approx(expected, abs=0.011)
    assert all(f"<Category>{name}<" in Path("map.tif.aux.xml").read_text() for name in NAMES)


def test_only_the_area_of_interest_is_mapped_whatever_its_crs(toy):
    import pyproj
    import shapely

    truth = patchwork(900, 900)
    to_degrees = pyproj.Transformer.from_crs(UTM, "EPSG:4326", always_xy=True).transform
    area = shapely.transform(pixel_box(100, 500, 420, 640), to_degrees, interleaved=False)
    aoi = write_polygons("aoi.gpkg", [area], "EPSG:4326")
    overflight.segment(write_raster("in.tif", COLOURS[truth]), "map.tif", model=toy, aoi=aoi)
    expected = np.full_like(truth, 255)
    expected[500:640, 100:420] = truth[500:640, 100:420]
    assert np.array_equal(read_band("map.tif"), expected)
    assert np.array_equal(read_band("map.confidence.tif") == 255, expected == 255)


@pytest.mark.parametrize("stop_at", [0.2, 0.8])
def test_cancelling_leaves_the_earlier_output_and_nothing_else(toy, stop_at):
    image = write_raster("in.tif", COLOURS[patchwork(900, 900)])
    Path("out.gpkg").write_text("earlier")

    def progress(share):
        if share > stop_at:
            raise overflight.Cancelled

    with pytest.raises(overflight.Cancelled):
        overflight.segment(image, "out.gpkg", model=toy, overwrite=True, progress=progress)
    assert sorted(path.name for path in Path().iterdir()) == ["in.tif", "out.gpkg"]
    assert Path("out.gpkg").read_text() == "earlier"


def test_progress_rises_to_the_end(toy):
    shares = []
    overflight.segment(
        write_raster("in.tif", COLOURS[patchwork(600, 600)]), "o.gpkg", model=toy, progress=shares.append
    )
    assert shares == sorted(shares) and len(shares) > 9 and shares[-1] == pytest.approx(1)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_memory_does_not_grow_with_the_raster():
    model, peaks = colour_model("m.onnx", tile=512), []
    for side in (5_000, 20_000):
        profile = {"width": side, "height": side, "count": 3, "dtype": "uint8", "crs": UTM, "transform": north_up()}
        with rasterio.open("in.tif", "w", "GTiff", tiled=True, sparse_ok=True, nodata=0, **profile) as file:
            for start in (0, side - 1500):
                file.write(COLOURS[patchwork(1500, 1500)].transpose(2, 0, 1), window=((start, start + 1500),) * 2)
        script = (
            f"import overflight; overflight.segment('in.tif', 'o.gpkg', model='{model}', overwrite=True);"
            "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
        )
        peaks.append(int(subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout))
    assert peaks[1] < 1.3 * peaks[0]
