"""Small inputs whose right answers are known exactly."""

import json
from pathlib import Path

import numpy as np
import onnx
import pyogrio
import rasterio
import shapely
from onnx import TensorProto, helper, numpy_helper
from rasterio import Affine

NAMES = ["red", "green", "blue"]
COLOURS = np.array([[200, 40, 40], [40, 200, 40], [40, 40, 200]], np.uint8)
UTM = "EPSG:32633"


def north_up(pixel=0.25, x=500_000, y=5_000_000):
    return Affine(pixel, 0, x, 0, -pixel, y)


def patchwork(height, width, side=37, seed=0):
    cells = np.random.default_rng(seed).integers(3, size=(height // side + 1, width // side + 1), dtype=np.uint8)
    return cells.repeat(side, 0).repeat(side, 1)[:height, :width]


def write_raster(path, array, *, crs=UTM, transform=None, names=None, edit=None, driver="GTiff", **options):
    """``array`` is [H, W] or [H, W, bands]. ``edit`` is called with the open file."""
    bands = np.atleast_3d(array).transpose(2, 0, 1)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    size = {"count": len(bands), "height": bands.shape[1], "width": bands.shape[2], "dtype": bands.dtype}
    transform = transform or (north_up() if crs else None)
    with rasterio.open(path, "w", driver, crs=crs, transform=transform, **size, **options) as file:
        if edit:
            edit(file)
        file.write(bands)
        if names:
            file.update_tags(CLASS_NAMES=json.dumps(names))
    return Path(path)


def read_band(path):
    with rasterio.open(path) as file:
        return file.read(1)


def write_polygons(path, shapes, crs=UTM, layer=None, **fields):
    columns = [np.array(values, object if isinstance(values[0], str) else None) for values in fields.values()]
    wkb = shapely.to_wkb(np.array(shapes, object))
    pyogrio.raw.write(path, wkb, columns, list(fields), layer=layer, crs=crs, geometry_type="Unknown")
    return Path(path)


def read_polygons(path):
    meta, _, wkb, columns = pyogrio.raw.read(path, layer=0)
    return {"shape": shapely.from_wkb(wkb), "crs": meta["crs"], **dict(zip(meta["fields"], columns, strict=True))}


def pixel_box(left, top, right, bottom, transform=None):
    transform = transform or north_up()
    return shapely.box(*(transform @ (left, bottom)), *(transform @ (right, top)))


def onnx_model(path, nodes, constants=(), shape=(1, 3, 256, 256), kind=TensorProto.FLOAT, **metadata):
    """``nodes`` lead from "x" to "y"; each is (operator, inputs, output, attributes)."""
    graph = helper.make_graph(
        [helper.make_node(operator, inputs, [output], **extra) for operator, inputs, output, extra in nodes],
        "toy",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("y", kind, None)],
        [numpy_helper.from_array(value, name) for name, value in dict(constants).items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(model, {key: json.dumps(value) for key, value in metadata.items()})
    onnx.save(model, path)
    return Path(path)


def colour_model(path, *, tile=256, bad_rim=0, names=NAMES, **metadata):
    """The strongest band wins. Within ``bad_rim`` pixels of the tile's edge, it says blue whatever is there."""
    bias = np.zeros((1, 3, tile, tile), np.float32)
    bias[0, 2] = 500 * bool(bad_rim)
    bias[0, 2, bad_rim : tile - bad_rim, bad_rim : tile - bad_rim] = 0
    nodes = [("Mul", ["x", "gain"], "scaled", {}), ("Add", ["scaled", "bias"], "y", {})]
    constants = {"gain": np.array(8, np.float32), "bias": bias}
    return onnx_model(path, nodes, constants, (1, 3, tile, tile), class_names=dict(enumerate(names)), **metadata)


def toy_data_set(folder, images=6, side=96):
    """Our own layout, with noisy patchworks whose first rows are unlabelled and misleading."""
    folder = Path(folder)
    for split, count in (("train", images), ("val", 2)):
        for number in range(count):
            seed = number + 100 * (split == "val")
            classes = patchwork(side, side, 32, seed)
            noise = np.random.default_rng(seed).integers(-20, 20, (side, side, 3))
            write_raster(folder / split / "images" / f"{number}.tif", (COLOURS[classes] + noise).astype(np.uint8))
            classes[:4] = 255
            write_raster(folder / split / "masks" / f"{number}.png", classes, crs=None, driver="PNG")
    (folder / "classes.json").write_text(json.dumps([{"name": name} for name in NAMES]))
    return folder
