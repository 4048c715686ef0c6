"""Bundled models, model files, and ONNX files in both directions."""

import json
import zipfile
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto
from toys import COLOURS, NAMES, onnx_model, patchwork, read_band, read_polygons, write_raster

import overflight
from overflight.engine.models.catalogue import bundled_names, open_model

TRUTH = patchwork(320, 448, 32)


def number(value):
    return np.array(value, np.float32)


def through(model, scene=COLOURS[TRUTH]):
    overflight.segment(write_raster("in.tif", scene, photometric="RGB"), "map.tif", model=model, overwrite=True)
    return read_band("map.tif")


def test_the_bundle_is_complete_and_small():
    assert bundled_names() == ["land-cover", "land-cover-large", "flood", "street"]
    models = [open_model(name) for name in bundled_names()]
    assert sum(model.path.stat().st_size for model in models) < 70e6
    assert {"gla-unet", "fem-deeplab"} <= {model.card.network for model in models}
    for model in models:
        card = model.card
        assert card.name == model.path.stem and list(card.scores.iou) == [
            n for n in card.legend.names if n not in card.unscored
        ]
        assert min(len(card.purpose), len(card.weaknesses), len(card.licence), len(card.data[0])) > 20


def test_street_is_marked_non_commercial_wherever_it_is_picked(cli):
    assert "street (non-commercial)" in cli("models").out
    assert "Not for commercial use" in cli("models", "show", "street").out
    image = write_raster("in.png", COLOURS[TRUTH], crs=None, driver="PNG")
    assert "non-commercial" in cli("segment", image, "-o", "o.tif", "--model", "street").err


def test_a_missing_backbone_is_not_downloaded_unasked(cli, monkeypatch):
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_, **__: pytest.fail("it downloaded"))
    result = cli("segment", write_raster("in.tif", COLOURS[TRUTH]), "-o", "o.tif", "--model", "land-cover-large")
    assert result.refused("overflight models download land-cover-large")


def test_a_damaged_or_newer_model_gets_a_sentence(cli):
    Path("cut.ofmodel").write_bytes(open_model().path.read_bytes()[:5000])
    assert cli("models", "show", "cut.ofmodel").refused("not a whole")
    with zipfile.ZipFile("new.ofmodel", "w") as archive:
        archive.writestr("card.json", '{"format_version": 99}')
    assert cli("models", "show", "new.ofmodel").refused("newer")
    assert cli("models", "show", "nothing").refused("land-cover")


def test_an_export_has_the_form_that_deepness_reads_and_gives_the_same_map(cli, village):
    assert cli("models", "export", "land-cover", "-o", "m.onnx").status == 0
    session = onnxruntime.InferenceSession("m.onnx", providers=["CPUExecutionProvider"])
    metadata = {key: json.loads(text) for key, text in session.get_modelmeta().custom_metadata_map.items()}
    assert session.get_inputs()[0].shape == [1, 3, 1024, 1024] and session.get_outputs()[0].shape == [1, 8, 1024, 1024]
    assert metadata["model_type"] == "Segmentor" and metadata["class_names"]["7"] == "building"
    assert metadata["tile_size"] == metadata["tiles_size"] == 1024 and 20 < metadata["resolution"] < 60
    overflight.segment(village[0], "ours.tif")
    overflight.segment(village[0], "theirs.tif", model="m.onnx", resolution_cm=25)
    assert np.mean(read_band("ours.tif") == read_band("theirs.tif")) > 0.95


GAIN = ("Mul", ["x", "eight"], "logits", {})
FORMS = {
    "probabilities": [GAIN, ("Softmax", ["logits"], "y", {"axis": 1})],
    "stride 4": [GAIN, ("AveragePool", ["logits"], "y", {"kernel_shape": [4, 4], "strides": [4, 4]})],
    "classes last": [GAIN, ("Transpose", ["logits"], "y", {"perm": [0, 2, 3, 1]})],
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shape", [(1, 3, 256, 256), ("n", 3, "h", "w"), (1, 3, 128, 256)])
def test_outputs_of_every_form_without_metadata(form, shape):
    assert np.mean(through(onnx_model("m.onnx", FORMS[form], {"eight": number(8)}, shape)) == TRUTH) > 0.99


def test_input_with_the_bands_last():
    model = onnx_model("m.onnx", [("Mul", ["x", "eight"], "y", {})], {"eight": number(8)}, (1, 256, 256, 3))
    assert np.array_equal(through(model), TRUTH)


def test_standardisation_is_applied_after_dividing_by_255():
    nodes = [("Identity", ["x"], "y", {})]
    model = onnx_model("m.onnx", nodes, standardization_mean=[0, 0, 0.9], standardization_std=[0.2, 0.1, 1])
    assert np.array_equal(through(model), np.where(TRUTH == 2, 1, TRUTH))


@pytest.mark.parametrize("last", ["Sigmoid", "Identity"])
def test_one_channel_means_a_class_against_the_background(last):
    weights = {"w": number([10, 0, 0]).reshape(1, 3, 1, 1), "b": number([-5])}
    nodes = [("Conv", ["x", "w", "b"], "z", {}), (last, ["z"], "y", {})]
    model = onnx_model("m.onnx", nodes, weights, class_names={"0": "roof"})
    assert np.array_equal(through(model), TRUTH == 0)
    overflight.export("map.tif", "out.gpkg")
    assert set(read_polygons("out.gpkg")["class"]) == {"background", "roof"}


def test_a_model_of_four_bands(cli):
    model = onnx_model("m.onnx", [("Mul", ["x", "eight"], "y", {})], {"eight": number(8)}, (1, 4, 256, 256))
    infrared = np.random.default_rng(0).integers(1, 30, TRUTH.shape, np.uint8)
    infrared[:64] += 220
    assert np.array_equal(through(model, np.dstack([COLOURS[TRUTH], infrared])), np.where(infrared > 200, 3, TRUTH))
    assert cli("segment", write_raster("rgb.tif", COLOURS[TRUTH]), "-o", "o.tif", "--model", model).refused("4 bands")


def test_a_model_that_gives_class_numbers():
    nodes = [("ArgMax", ["x"], "y", {"axis": 1})]
    assert np.array_equal(through(onnx_model("m.onnx", nodes, kind=TensorProto.INT64, class_names=NAMES)), TRUTH)


def test_files_that_are_no_segmentation_model_say_why(cli):
    Path("text.onnx").write_text("not a model at all")
    assert cli("models", "show", "text.onnx").refused("not a whole ONNX")
    classifier = onnx_model("c.onnx", [("ReduceMean", ["x"], "y", {"axes": [2, 3], "keepdims": 0})])
    assert cli("models", "show", classifier).refused("[1, 3]")
    detector = onnx_model("d.onnx", [("Identity", ["x"], "y", {})], model_type="Detector")
    assert cli("models", "show", detector).refused("Detector")
    assert cli("models", "show", onnx_model("t.onnx", [("Identity", ["x"], "y", {})], shape=(1, 77))).refused("input")
