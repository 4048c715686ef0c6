"""Legends, recipes, subtitles and tables as Windows saves them, and past their limits."""

import zipfile
from pathlib import Path

import numpy as np
import pytest
from scenes import column, plot, write_layer, write_map
from toys import NAMES, read_polygons, write_raster

from overflight import analyze, evaluate
from overflight.engine.storage import records
from overflight.engine.video import srt
from overflight.training.recipe import load_recipe

CUE = "1\n00:00:01,000 --> 00:00:02,000\nGPS (-45.5, 12.25, 9), H 31.50m\n\n"
COMMANDS = {
    "a.json": ["evaluate", "map.tif", "map.tif", "--legend"],
    "a.toml": ["train", ".", "-o", "m.ofmodel", "--recipe"],
    "a.srt": ["track", "-o", "track.gpkg"],
    "a.csv": ["analyze", "accuracy", "map.tif"],
}


def from_notepad(name, text):
    Path(name).write_text(text, encoding="utf-8-sig", newline="\r\n")
    return name


def test_a_legend_from_notepad_whose_names_were_pasted():
    write_raster("map.tif", np.eye(9, dtype=np.uint8), names=["Süd feld", "b"])
    legend = from_notepad("a.json", '[\n"Süd\\u00a0Feld\\u0000",\n{"NAME": " b\\n", "Value": "1.0"}\n]')
    assert evaluate("map.tif", write_raster("t.tif", np.eye(9, dtype=np.uint8)), legend=legend).miou == 1


def test_a_recipe_from_notepad():
    recipe = load_recipe(from_notepad("a.toml", 'steps = 7\n\n[card]\npurpose = "Dächer"\n'))
    assert (recipe.steps, recipe.card.purpose) == (7, "Dächer")


def test_subtitles_from_notepad_with_no_break_spaces(cli):
    assert cli(*COMMANDS["a.srt"], from_notepad("a.srt", CUE.replace(" ", "\xa0"))).status == 0
    points = read_polygons("track.gpkg")
    assert (points["shape"][0].x, points["time_s"][0], points["height_m"][0]) == (-45.5, 1, 31.5)


def test_rules_and_overrides_from_a_german_spreadsheet():
    write_map("map.tif", ("water", 0, 0, 100, 41))
    write_layer("zones.gpkg", [plot(at, 0, at + 100, 200) for at in (0, 100, 200)], parcel=["005", "006", "007"])
    rules = from_notepad("rules.csv", "Land use;When\nGewässer;water >= 20,4\n;\nWiese;otherwise\n")
    overrides = from_notepad("overrides.csv", "Prüfung;\nPARCEL;Override\n7;Straße\n")
    result = analyze.areas("map.tif", zones="zones.gpkg", rules=rules, overrides=overrides)
    assert column(result, "land_use", "zones") == ["Gewässer", "Wiese", "Straße"]


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("a.json", '["Süd"]', "cp1252"),
        ("a.toml", "steps = 7", "utf-16"),
        ("a.srt", CUE, "utf-16"),
        ("a.csv", "x,y,reference\n1,2,Süd", "cp1252"),
    ],
)
def test_another_encoding_is_named(cli, name, text, encoding):
    write_map("map.tif")
    Path(name).write_text(text, encoding=encoding)
    assert cli(*COMMANDS[name], name).refused(name, "UTF-8")


@pytest.mark.parametrize(("name", "most_mb"), [("a.json", 1), ("a.toml", 1), ("a.srt", 256), ("a.csv", 200)])
def test_a_file_past_its_limit_is_refused(cli, name, most_mb):
    write_map("map.tif")
    with Path(name).open("wb") as file:
        file.truncate(most_mb * 2**20 + 1)
    assert cli(*COMMANDS[name], name).refused(name, f"{most_mb} MB")


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.json", "[" * 10**5, "not JSON"),
        ("a.toml", "a = " + "[" * 10**5, "cannot be used"),
        ("a.srt", "1\n" * 999, "cues, the limit"),
        ("a.csv", "," * 2**21, "limit for a table"),
        ("a.csv", "x,y,reference" + "," * 3000 + "\n1", "limit for a table"),
        ("a.csv", "x,y,reference" + "," * 999 + "\n1" * 99, "limit for a table"),
    ],
    ids=["deep JSON", "deep TOML", "cues", "a long line", "columns", "cells"],
)
def test_a_small_file_cannot_take_much_memory(cli, monkeypatch, name, text, words):
    monkeypatch.setattr(srt, "_MOST_CUES", 99)
    monkeypatch.setattr(records, "_MOST_CELLS", 50_000)
    write_map("map.tif")
    Path(name).write_text(text)
    assert cli(*COMMANDS[name], name).refused(name, words)


def test_a_workbook_is_judged_by_its_unpacked_size(cli, monkeypatch):
    monkeypatch.setattr(records, "_MOST_MB", 1)
    write_raster("map.tif", np.eye(9, dtype=np.uint8), names=NAMES)
    with zipfile.ZipFile("a.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/worksheets/sheet1.xml", bytes(2**21))
    assert cli(*COMMANDS["a.csv"], "a.xlsx").refused("unpacked")
