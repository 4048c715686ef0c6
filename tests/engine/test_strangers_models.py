"""A model from someone else runs no code, and reads, fetches and writes nothing."""

import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from safetensors import SafetensorError
from tampering import member, symlink, write_card, write_model
from toys import COLOURS, colour_model, onnx_model, patchwork, read_band, write_raster

from overflight import OverflightError
from overflight.engine.models.catalogue import open_model

TRUTH = patchwork(64, 64, 16)


@pytest.fixture
def segment(cli):
    return lambda model: cli("segment", write_raster("in.tif", COLOURS[TRUTH]), "-o", "map.tif", "--model", model)


class MakesAFolder:
    def __reduce__(self):
        return Path.mkdir, (Path("ran").absolute(),)


@pytest.mark.parametrize("name", ["card.json", "weights.safetensors", "graph.onnx", "calibration.safetensors"])
def test_no_member_is_unpickled(name, segment):
    assert segment(write_model("m.ofmodel", {name: pickle.dumps(MakesAFolder())})).refused("m.ofmodel")
    assert not Path("ran").exists()


def test_a_checkpoint_is_neither_unpickled_nor_written_through_a_link():
    from overflight.training.checkpoint import Checkpoint

    Path("outside").write_bytes(content := pickle.dumps(MakesAFolder()))
    symlink(checkpoint := Path("checkpoint.safetensors"), "outside")
    with pytest.raises(SafetensorError):
        Checkpoint.load(checkpoint)
    Checkpoint().save(checkpoint)
    assert Path("outside").read_bytes() == content and not Path("ran").exists()


def test_no_member_is_unpacked_to_disk(segment):
    Path("sent").mkdir()
    assert segment(write_model("sent/m.ofmodel", {"../out": "x", str(Path("out").absolute()): "x"})).status == 0
    assert not Path("out").exists() and [path.name for path in Path("sent").iterdir()] == ["m.ofmodel"]


def test_a_card_names_no_download_and_no_command_of_its_own(segment, monkeypatch):
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_, **__: pytest.fail("it downloaded"))
    assert segment(write_card("m.ofmodel", backbone_download="someone/else")).refused("backbone_download")
    outcome = segment(write_card("m.ofmodel", backbone_download="facebook/dinov2-base", name="x; rm y"))
    assert outcome.refused() and outcome.err.endswith(": overflight models download land-cover-large\n")


def test_a_card_cannot_send_codes_to_the_terminal(cli):
    code = "\x1b]52;c;aGk=\x07"
    classes = [{"name": name + code, "colour": "#102030"} for name in "abc"]
    shown = cli("models", "show", write_card("m.ofmodel", name=code, purpose=code, classes=classes))
    assert shown.status == 0 and "\x1b" not in shown.out


def test_a_card_has_as_many_classes_as_its_network(segment):
    classes = json.loads(member("card.json"))["classes"][:2]
    assert segment(write_card("m.ofmodel", classes=classes)).refused("lists 2 classes")


@pytest.mark.parametrize(
    "card", [{"network": "os.system"}, {"network": "gla-unet", "options": {}}, {"options": {"a": "b"}}]
)
def test_a_card_builds_only_our_networks_with_weights_that_fit(card):
    from overflight.engine.networks.catalogue import load_network

    model = open_model(write_card("m.ofmodel", **card))
    with pytest.raises(OverflightError, match="network"):
        load_network(model.card, model.weights())


def test_a_locked_or_oddly_packed_archive_gets_a_sentence(segment):
    assert segment(write_model("m.ofmodel", {}, zipfile.ZIP_BZIP2)).refused("Deflate")
    content = bytearray(write_model("m.ofmodel", {}).read_bytes())
    content[content.index(b"PK\1\2") + 8] |= 1
    Path("m.ofmodel").write_bytes(content)
    assert segment("m.ofmodel").refused("m.ofmodel")


def external(name, location, shape=()):
    tensor = TensorProto(name=name, dims=shape, data_type=TensorProto.FLOAT, data_location=TensorProto.EXTERNAL)
    tensor.external_data.add(key="location", value=location)
    return tensor


@pytest.mark.parametrize("place", ["initializer", "attribute"])
def test_an_ofmodel_takes_no_weights_from_other_files(place, cli):
    Path("private").write_bytes(b"abcd")
    model = onnx.load_from_string(member("graph.onnx"))
    if place == "initializer":
        model.graph.initializer.append(external("stolen", "private"))
    else:
        model.graph.node.append(helper.make_node("Constant", [], ["stolen"], value=external("stolen", "private")))
    file = write_model("m.ofmodel", {"graph.onnx": model.SerializeToString()})
    assert cli("models", "export", file, "-o", "m.onnx").refused("another file")


def with_gain_at(location, *, sparse=False):
    Path("sent").mkdir(exist_ok=True)
    model = onnx.load(onnx_model("sent/m.onnx", [("Mul", ["x", "gain"], "y", {})]))
    if sparse:
        indices = numpy_helper.from_array(np.zeros(1, np.int64))
        model.graph.sparse_initializer.add(values=external("gain", location, [1]), indices=indices, dims=[1])
    else:
        model.graph.initializer.append(external("gain", location))
    Path("sent/m.onnx").write_bytes(model.SerializeToString())
    return "sent/m.onnx"


@pytest.mark.parametrize("sparse", [False, True])
def test_external_weights_lie_beside_an_onnx_file_or_are_refused(sparse, segment):
    Path("private").write_bytes(np.float32(8).tobytes())
    for location in ("../private", "a/../../private", r"..\private", str(Path("private").absolute()), "C:private"):
        assert segment(with_gain_at(location, sparse=sparse)).refused("beside it")
    assert segment(with_gain_at("private", sparse=sparse)).refused("missing")


def test_external_weights_beside_the_file_are_used(segment):
    Path("sent").mkdir()
    onnx.save(onnx.load(colour_model("whole.onnx")), "sent/m.onnx", save_as_external_data=True, location="m.data")
    assert segment("sent/m.onnx").status == 0 and np.array_equal(read_band("map.tif"), TRUTH)


def test_external_weights_are_not_read_through_a_link(segment):
    Path("private").write_bytes(np.float32(8).tobytes())
    file = with_gain_at("up/private")
    symlink("sent/up", "..")
    assert segment(file).refused("beside it")


@pytest.mark.parametrize(
    "metadata",
    [{"resolution": 1e300}, {"tiles_size": [1]}, {"class_names": 7}, {"class_names": list(range(256))}],
)
def test_unusable_metadata_gets_a_sentence(metadata, segment):
    assert segment(onnx_model("m.onnx", [("Identity", ["x"], "y", {})], **metadata)).refused("m.onnx")
