"""Whichever value in a stored file is wrong, using the file works or gives a sentence."""

import json
import zlib
from contextlib import suppress
from pathlib import Path

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scenes import plot, write_layer, write_map
from tampering import (
    MANIFEST,
    PROJECT,
    changed,
    copy_released,
    member,
    read_steps,
    variants,
    write_card,
    write_model,
    write_steps,
)
from toys import read_band

import overflight
from overflight import OverflightError, analyze
from overflight.app.cli.models import show_card
from overflight.engine.models.catalogue import open_model
from overflight.training.learning.history import History

LINEAGE = {"method": "Learn", "parent": "a", "verdict": {"classes": {"red": {"before": 0.5}}, "after": 0.4}}


@pytest.fixture(autouse=True)
def released():
    copy_released()


def fuzz(strategy, use, examples=60):
    @settings(max_examples=examples)
    @given(strategy)
    def each(variant):
        with suppress(OverflightError):
            use(variant)

    each()


def test_cards():
    def use(card):
        show_card(open_model(write_model("m.ofmodel", {"card.json": json.dumps(card)})).card)

    fuzz(variants(json.loads(member("card.json")) | {"lineage": LINEAGE}), use)


def test_a_tile_that_the_network_cannot_halve():
    overflight.segment("stripes.tif", "map.tif", model=write_card("m.ofmodel", tile_px=100))
    assert np.mean(read_band("map.tif") == read_band("truth.tif")) > 0.9


def test_any_byte_of_a_model():
    whole = write_model("m.ofmodel", {}).read_bytes()

    def use(change):
        content = bytearray(whole)
        content[change[0]] = change[1]
        Path("m.ofmodel").write_bytes(content)
        open_model("m.ofmodel").contents()

    fuzz(st.tuples(st.integers(-300, 100), st.integers(0, 255)), use)


def test_manifests():
    def use(manifest):
        MANIFEST.write_text(json.dumps(manifest))
        overflight.export(PROJECT, "out.tif", overwrite=True)

    fuzz(variants(json.loads(MANIFEST.read_text("utf-8"))), use)


def test_histories():
    (PROJECT / "models").mkdir()
    listed = [{"file": f"{number}.ofmodel", "name": "a", "parent": f"{3 - number}.ofmodel"} for number in (1, 2)]
    for each in listed:
        write_card(PROJECT / "models" / each["file"], lineage=LINEAGE)

    def use(versions):
        (PROJECT / "models/history.json").write_text(json.dumps(versions))
        history = History(PROJECT)
        for model in [*history.origins, *map(history.model, history.versions)]:
            open_model(history.parent_for(model))

    fuzz(variants(listed), use)


def test_journals():
    def use(steps):
        write_steps(steps)
        overflight.export(PROJECT, "out.tif", overwrite=True)

    fuzz(variants(read_steps()), use, 40)


@pytest.fixture
def result():
    zones = write_layer("zones.gpkg", [plot(0, 0, 4, 4)])
    analyze.areas(write_map("map.tif", size=(6, 6), names=["grass", "tree"]), "r.ofresult", zones=zones)
    return msgspec.msgpack.decode(zlib.decompress(Path("r.ofresult").read_bytes()))


def load(result):
    Path("r.ofresult").write_bytes(zlib.compress(msgspec.msgpack.encode(result)))
    return analyze.load("r.ofresult")[0]


def test_results(result):
    fuzz(variants(result), lambda each: analyze.write(load(each), "out.csv", overwrite=True))


def test_an_input_that_is_no_project_makes_a_result_stale(result):
    assert load(changed(result, ("inputs", 0, "image"), "x")).stale


@pytest.mark.parametrize(
    "place, value",
    [
        (("listings", 0, "style", "fill"), 17),
        (("listings", 0, "shapes", 2, 0), None),
        (("listings", 0, "columns", "dominant_class", 2, 0), []),
        (("listings", 0, "columns", "dominant_class", 2, 0), 2**63),
        (("listings", 0, "name"), "../x"),
        (("thumbnail", "crs"), "x"),
        (("thumbnail", "legend"), []),
        (("thumbnail", "transform", 0), 1e300),
        (("thumbnail", "transform", 0), 1e-300),
    ],
)
def test_what_fuzzing_found_in_results(place, value, result, capfd):
    with pytest.raises(OverflightError, match="damaged"):
        load(changed(result, place, value))
    assert not capfd.readouterr().err
