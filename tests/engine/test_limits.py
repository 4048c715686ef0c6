"""Files past the limits are refused before they cost much: all are tried in one process with capped memory and time."""

import json
import struct
import subprocess
import sys
import zipfile
import zlib
from pathlib import Path

import msgspec
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from tampering import (
    JOURNAL,
    MANIFEST,
    MAP,
    PROJECT,
    copy_released,
    edit_manifest,
    member,
    sql,
    write_card,
    write_model,
    write_steps,
)
from toys import onnx_model

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")

CAPPED = """
import contextlib, io, json, os, resource, sys
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:1])
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
from overflight.app.cli.main import main
for name, (folder, arguments) in json.loads(sys.argv[1]).items():
    os.chdir(folder)
    with contextlib.redirect_stderr(io.StringIO()) as said, contextlib.suppress(SystemExit):
        main(arguments)
    print(json.dumps([name, said.getvalue()]), flush=True)
"""
NESTED_SHAPE = "010700000001000000" * 100_000 + "010700000000000000"
ENDLESS = "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n) SELECT x FROM n"


def zeros_deflated(megabytes=1536):
    """A block that was flushed in full can be repeated."""
    packer = zlib.compressobj(wbits=-15)
    return (packer.compress(bytes(2**20)) + packer.flush(zlib.Z_FULL_FLUSH)) * megabytes + packer.flush()


def sparse(path, size):
    with Path(path).open("wb") as file:
        file.truncate(size)
    return path


def run_with(model):
    return ["segment", "stripes.tif", "-o", "map.tif", "--model", str(model)]


def export(*_):
    return ["export", str(PROJECT), "-o", "map.gpkg"]


def report(content):
    Path("r.ofresult").write_bytes(content)
    return ["analyze", "report", "r.ofresult", "-o", "r.html"]


def bomb(name, stated_size):
    content = bytearray(write_model("m.ofmodel", {name: zeros_deflated()}).read_bytes())
    entry = content.rindex(name.encode()) - 46
    struct.pack_into("<H", content, entry + 10, zipfile.ZIP_DEFLATED)
    struct.pack_into("<I", content, entry + 24, stated_size)
    Path("m.ofmodel").write_bytes(content)
    return run_with("m.ofmodel")


def edited_onnx(edit, nodes=(("Identity", ["x"], "y", {}),), constants=()):
    model = onnx.load(onnx_model("m.onnx", nodes, constants))
    edit(model)
    Path("m.onnx").write_bytes(model.SerializeToString())
    return run_with("m.onnx")


def repeat_external_weights(model):
    sparse("weights", 2**29)
    for number in range(9):
        tensor = model.graph.initializer.add(name=str(number), data_location=TensorProto.EXTERNAL)
        tensor.external_data.add(key="location", value="weights")


def double_functions(model):
    for level in range(40):
        calls = [helper.make_node(f"f{level + 1}", ["a"], [name], domain="own") for name in "bc"]
        model.functions.append(helper.make_function("own", f"f{level}", ["a"], ["c"], calls, []))
    model.graph.node.append(helper.make_node("f0", ["x"], ["z"], domain="own"))


def huge_constant(source, output):
    size = helper.make_tensor("size", TensorProto.INT64, [2], [2**16, 2**16])
    return [
        helper.make_node("Constant", [], ["size"], value=size),
        helper.make_node("ConstantOfShape", ["size"], ["huge"]),
        helper.make_node("ReduceSum", ["huge"], ["sum"], keepdims=0),
        helper.make_node("Add", [source, "sum"], [output]),
    ]


def huge_ofmodel():
    model = onnx.load_from_string(member("graph.onnx"))
    (last,) = [node for node in model.graph.node if node.output[0] == "features"]
    last.output[0] = "before"
    model.graph.node.extend(huge_constant("before", "features"))
    return run_with(write_model("m.ofmodel", {"graph.onnx": model.SerializeToString()}))


def many_classes():
    return [{"type": "class", "class_id": str(each), "name": str(each), "colour": "#000000"} for each in range(300)]


def result_with_nested_shape():
    shapes = ["wkb", [1], [bytes.fromhex(NESTED_SHAPE)]]
    return report(zlib.compress(msgspec.msgpack.encode({"format_version": 1, "listings": [{"shapes": shapes}]})))


def endless_view():
    sql(JOURNAL, "DROP TABLE steps")
    sql(JOURNAL, f"CREATE VIEW steps AS SELECT x number, '' title, '[]' edits, 0 undone FROM ({ENDLESS})")


CASES = {
    "weights that unpack to 1.5 GB": (lambda: bomb("weights.safetensors", 1536 * 2**20), "100 times its size"),
    "weights that hide their size": (lambda: bomb("weights.safetensors", 1000), "not a whole"),
    "a large card": (lambda: bomb("card.json", 17 * 2**20), "16 MB"),
    "a deep card": (
        lambda: run_with(write_model("m.ofmodel", {"card.json": '{"a":' + "[" * 10**6})),
        "not a whole",
    ),
    "many members": (lambda: run_with(write_model("m.ofmodel", dict.fromkeys(map(str, range(200)), ""))), "100 files"),
    "a card of 256 classes": (
        lambda: run_with(write_card("m.ofmodel", classes=[{"name": "a", "colour": "#000000"}] * 256)),
        "255",
    ),
    "a huge tile": (lambda: run_with(write_card("m.ofmodel", tile_px=10**5)), "4096"),
    "a huge tensor in an ofmodel": (huge_ofmodel, "8 GB"),
    "a huge tensor": (
        lambda: edited_onnx(lambda model: model.graph.node.extend(huge_constant("x", "y")), nodes=()),
        "8 GB",
    ),
    "a large ONNX file": (lambda: run_with(sparse("m.onnx", 2**31 + 1)), "2 GB"),
    "repeated external weights": (lambda: edited_onnx(repeat_external_weights), "2 GB"),
    "a sparse tensor": (lambda: edited_onnx(lambda model: model.graph.sparse_initializer.add(dims=[2**32])), "2 GB"),
    "a loop": (lambda: edited_onnx(lambda model: model.graph.node.add(op_type="Loop")), "Loop"),
    "functions that double": (lambda: edited_onnx(double_functions), "100,000 operators"),
    "an output of 300 classes": (
        lambda: run_with(
            onnx_model("m.onnx", [("Tile", ["x", "n"], "y", {})], {"n": np.array([1, 100, 1, 1])}, (1, 3, 32, 32))
        ),
        "300",
    ),
    "a large manifest": (lambda: export(sparse(MANIFEST, 2**31)), "128 MB"),
    "a deep manifest": (lambda: export(MANIFEST.write_text('{"a":' + "[" * 10**6)), "damaged"),
    "many images": (lambda: export(edit_manifest(images=[{"path": "a", "id": "a"}] * 100_001)), "100,000 images"),
    "an endless view": (lambda: export(endless_view()), "damaged"),
    "a nested shape": (
        lambda: export(write_steps([[{"type": "paint", "image": "a", "class_id": None, "shape": NESTED_SHAPE}]])),
        "damaged",
    ),
    "a journal of 300 classes": (lambda: export(write_steps([many_classes()])), "255"),
    "a block that unpacks to 1.5 GB": (
        lambda: export(sql(MAP, "UPDATE blocks SET classes = ?", b"x\x9c" + zeros_deflated())),
        "damaged",
    ),
    "a huge block": (lambda: export(sql(MAP, 'UPDATE blocks SET "right" = 999999, bottom = 999999')), "damaged"),
    "a result that unpacks to 1.5 GB": (lambda: report(b"x\x9c" + zeros_deflated()), "100 times its size"),
    "a result with a nested shape": (result_with_nested_shape, "damaged"),
}


def test_each_is_refused_in_a_sentence(tmp_path, monkeypatch):
    commands = {}
    for name, (make, _) in CASES.items():
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        copy_released()
        commands[name] = [str(tmp_path / name), make()]
    ended = subprocess.run([sys.executable, "-c", CAPPED, json.dumps(commands)], capture_output=True, timeout=300)
    said = dict(map(json.loads, ended.stdout.splitlines()))
    wrong = {name: text for name, text in said.items() if CASES[name][1] not in text or text.count("\n") != 1}
    assert not wrong and list(said) == list(CASES), ended.stderr
