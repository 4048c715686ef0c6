"""Every command that writes, when it is stopped, or its disk, its input or its output's place fails it."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pyogrio
import pytest
import rasterio.shutil
from fields import PARENT, YELLOW, centres, dabs, fields
from flights import VirtualFlight
from pyproj import Transformer
from toys import (
    COLOURS,
    NAMES,
    UTM,
    north_up,
    patchwork,
    pixel_box,
    read_band,
    read_polygons,
    toy_data_set,
    write_polygons,
    write_raster,
)

import overflight
from overflight.engine.maps.source import MODEL_CARD
from overflight.engine.maps.writer import ClassMapWriter
from overflight.engine.storage import outputs
from overflight.engine.storage.outputs import staged

posix = pytest.mark.skipif(sys.platform == "win32", reason="sets up the fault through POSIX")
TRUTH = patchwork(200, 200, 9)
COMMANDS = {
    "segment": "segment in/image.tif --model in/toy.onnx -o out/a.tif -o out/a.shp -o out/a.csv",
    "folder": "segment in/folder --model in/toy.onnx -o out",
    "export": "export in/map.tif -o out/a.gpkg -o out/a.tif -o out/a.xlsx",
    "learn": "learn in/fields.tif in/labels.tif --model in/colours.ofmodel -o out/a.ofmodel",
    "video": "video in/clip.mp4 --model in/toy.onnx --fov 70 -o out/a.mp4 -o out/masks -o out/a.tif -o out/a.fgb",
    "track": "track in/clip.SRT -o out/a.shp -o out/a.geojson",
    "analyze": "analyze areas in/map.tif --grid 20 -o out/a.html -o out/a.gpkg -o out/a.ofresult",
    "models": "models export in/colours.ofmodel -o out/a.onnx",
    "demo": "demo out",
}
QUICK = "pretrained = false\nsteps = 1\nbatch = 2\ncrop_px = 64\nholdout = 0\n"
EARLIER = ["a.tif", "a.tif.ovr", "a.shp", "a.dbf", "a.gpkg", "a.ofmodel", "a.onnx", "a.mp4", "a.html", "map.tif"]


@pytest.fixture(scope="module")
def originals(tmp_path_factory, toy):
    folder = tmp_path_factory.mktemp("inputs")
    for name in ("image.tif", "folder/a.tif", "folder/b.tif"):
        write_raster(folder / name, COLOURS[TRUTH])
    write_raster(folder / "map.tif", TRUTH, names=NAMES)
    classes = fields(folder / "fields.tif", 256)
    write_raster(folder / "labels.tif", dabs(classes, centres(classes, YELLOW)), names=[*NAMES, "yellow"], nodata=255)
    start = Transformer.from_crs(UTM, 4326, always_xy=True).transform(500_025, 4_999_975)
    VirtualFlight(start, height_m=20, size=(96, 64)).record(folder / "clip.mp4", COLOURS[TRUTH], north_up(), UTM, 3)
    for model in (toy, PARENT):
        shutil.copy(model, folder)
    return folder


@pytest.fixture(autouse=True)
def inputs(originals):
    shutil.copytree(originals, "in")
    Path("out").mkdir()
    for name in EARLIER:
        Path("out", name).write_text(f"the earlier {name}")


def contents(folder="."):
    return {path.as_posix(): path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


@contextmanager
def nothing_changes():
    before = contents()
    yield
    assert contents() == before


def command(name):
    return [*COMMANDS[name].split(), "--overwrite"]


def only_error(outcome):
    """Notes may come before it."""
    (error,) = [line for line in outcome.err.splitlines() if "Error" in line]
    assert outcome.status == 1 and outcome.err.endswith(f"{error}\n") and ".overflight-" not in error
    return error


@contextmanager
def files_limited_to(size):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("name", [name for name in COMMANDS if name != "folder"])
def test_a_signal_while_the_last_file_moves_in_puts_every_earlier_one_back(cli, monkeypatch, name):
    move_all, stop = outputs.move_all, signal.SIGTERM if len(name) % 2 else signal.SIGINT

    class Interrupted(type(Path())):
        def replace(self, target):
            signal.raise_signal(stop)

    def interrupted(moves):
        if moves and moves[-1][1].parts[0] == "out":
            moves = [*moves[:-1], (Interrupted(moves[-1][0]), moves[-1][1])]
        move_all(moves)

    monkeypatch.setattr(outputs, "move_all", interrupted)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with nothing_changes():
        outcome = cli(*command(name))
    signal.signal(signal.SIGINT, before)
    assert outcome.status == 130 and outcome.err.splitlines()[-1].startswith("Interrupted")


def test_a_signal_that_a_library_swallows_still_stops_the_run(cli, monkeypatch):
    def swallow(*_):
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(ClassMapWriter, "write", swallow)
    with nothing_changes():
        assert cli("segment", "in/image.tif", "--model", "in/toy.onnx", "-o", "new/deep/a.gpkg").status == 130


PAUSED = """
import sys
from pathlib import Path
from overflight.app.cli.main import main

replace = Path.replace

def pause_half_way(source, target):
    if Path(target) == Path("out/a.shx"):
        print("paused", flush=True)
        sys.stdin.readline()
    return replace(source, target)

Path.replace = pause_half_way
main(sys.argv[1:])
"""


def test_the_next_run_spares_a_live_runs_drafts_and_undoes_a_killed_ones(cli):
    before, arguments = contents("out"), ["export", "in/map.tif", "-o", "out/a.shp", "--overwrite"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", PAUSED, *arguments], **pipes) as run:
        assert run.stdout.readline() == "paused\n"
        drafts = sorted(Path("out").glob(".*/**/*"))
        assert cli("track", "in/clip.SRT", "-o", "out/track.csv").status == 0
        assert drafts and sorted(Path("out").glob(".*/**/*")) == drafts
        run.kill()
    assert cli("track", "in/clip.SRT", "-o", "out/track.csv", "--overwrite").status == 0
    assert not list(Path("out").glob(".*")) and before.items() <= contents("out").items()


def test_two_runs_in_one_process_spare_each_other_and_replace_nothing_unasked():
    with pytest.raises(overflight.OverflightError, match="exists already"), staged(Path("a"), overwrite=False) as slow:
        slow.write_text("slow")
        with staged(Path("a"), overwrite=False) as quick:
            quick.write_text("quick")
        assert slow.read_text() == "slow"
    assert Path("a").read_text() == "quick" and not list(Path().glob(".*"))


@posix
@pytest.mark.parametrize("name", COMMANDS)
def test_a_full_disk_gets_one_sentence_and_changes_nothing(cli, name):
    assert name == "demo" or cli(*(each.replace("out", "warm") for each in command(name))).status == 0
    with nothing_changes(), files_limited_to(1000):
        outcome = cli(*command(name))
    assert "Could not write out" in only_error(outcome) and "disk" in outcome.err and "_tiff" not in outcome.err


@posix
@pytest.mark.parametrize("ending", [".tif", ".gpkg", ".shp", ".geojson", ".fgb"])
def test_a_disk_that_fills_up_on_the_last_bytes_gives_no_cut_off_file(cli, ending):
    """Those bytes are written as the file is closed, where GDAL reports nothing."""
    arguments = ["export", "in/map.tif"] if ending in (".tif", ".gpkg") else ["track", "in/clip.SRT"]
    assert cli(*arguments, "-o", f"whole/a{ending}").status == 0
    size = max(path.stat().st_size for path in Path("whole").iterdir())
    for missing in (1, size // 20, size // 5):
        with nothing_changes(), files_limited_to(size - missing):
            outcome = cli(*arguments, "-o", f"out/a{ending}", "--overwrite")
        assert outcome.refused("Could not write", f"a{ending}")


@posix
def test_training_on_a_full_disk_leaves_no_folder(cli):
    toy_data_set("set", 2, 64)
    Path("quick.toml").write_text(QUICK)
    with nothing_changes(), files_limited_to(10**6):
        outcome = cli("train", "set", "--recipe", "quick.toml", "-o", "out/a.ofmodel", "--overwrite")
    assert "Could not write out/a.training" in only_error(outcome)


def test_a_damaged_checkpoint_gets_one_sentence(cli, monkeypatch):
    def save_half(_, path):
        path.write_text("half")
        signal.raise_signal(signal.SIGTERM)

    toy_data_set("set", 2, 64)
    Path("quick.toml").write_text(QUICK)
    monkeypatch.setattr("overflight.training.checkpoint.Checkpoint.save", save_half)
    arguments = ["train", "set", "--recipe", "quick.toml", "-o", "a.ofmodel"]
    assert cli(*arguments).status == 130
    assert "checkpoint.safetensors is damaged" in only_error(cli(*arguments))


@pytest.mark.skipif(sys.platform != "linux", reason="drops privileges as Linux does")
@pytest.mark.parametrize("name", COMMANDS)
def test_a_read_only_folder_is_refused(cli, name, monkeypatch):
    # Another user cannot reach pytest's folders, and may not be able to import what is not loaded yet.
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as cache:
        monkeypatch.setenv("OVERFLIGHT_CACHE", cache)
        shutil.copytree(".", folder, dirs_exist_ok=True)
        monkeypatch.chdir(folder)
        assert cli(*COMMANDS[name].split()).refused("exists already")
        for path in (Path(), *Path().rglob("*"), Path(cache), *Path(cache).rglob("*")):
            path.chmod(0o555 if path == Path("out") else 0o777)
        user = os.getuid()
        with nothing_changes():
            os.setresuid(user or 65534, user or 65534, user)
            try:
                outcome = cli(*command(name))
            finally:
                os.setresuid(user, user, user)
        assert outcome.refused("Could not write out", "read-only")


def test_places_that_cannot_hold_an_output(cli):
    with nothing_changes():
        assert cli("export", "in/map.tif", "-o", "out/a.tif/b/c.gpkg").refused("a.tif is a file")
        assert cli("export", "in/map.tif", "-o", "a" * 300 + ".gpkg").refused("Could not write")
        assert cli("export", "in/map.tif", "-o", "flood!/a.gpkg").refused("! or ;")
        assert cli("export", "in/map.tif", "-o", "b.tif", "-o", "b.confidence.tif").refused("a part of b.tif")


def test_a_cache_that_cannot_be_made_names_the_way_out(cli, monkeypatch):
    monkeypatch.setenv("OVERFLIGHT_CACHE", str(Path("out/a.tif").absolute()))
    assert cli(*command("segment")).refused("OVERFLIGHT_CACHE")


@posix
@pytest.mark.parametrize("fault", ["emptied", "overwritten", "deleted"])
@pytest.mark.parametrize("name", ["segment", "export"])
def test_an_input_that_fails_half_way_gives_the_right_map_or_changes_nothing(cli, monkeypatch, name, fault):
    truth = patchwork(2200, 2200) if name == "export" else patchwork(300, 5000)
    array, options = (truth, []) if name == "export" else (COLOURS[truth], ["--model", "in/toy.onnx"])
    source, write = write_raster("large.tif", array, tiled=True, compress="deflate"), ClassMapWriter.write
    size = source.stat().st_size

    def fail_then_write(*arguments):
        if fault == "deleted":
            source.unlink(missing_ok=True)
        else:
            source.write_bytes(b"?" * size * (fault == "overwritten"))
        write(*arguments)

    monkeypatch.setattr(ClassMapWriter, "write", fail_then_write)
    before = contents("out")
    outcome = cli(name, source, *options, "-o", "out/a.tif", "--overwrite")
    if outcome.status == 0:
        assert np.array_equal(read_band("out/a.tif"), truth)
    else:
        assert outcome.refused("large.tif") and contents("out") == before


def test_a_geopackage_that_is_open_elsewhere_is_left_to_that_program(cli):
    assert cli("export", "in/map.tif", "-o", "a.gpkg").status == 0
    count = len(read_polygons("a.gpkg")["shape"])
    with closing(sqlite3.connect("a.gpkg")) as qgis:
        qgis.executescript("PRAGMA journal_mode = WAL; CREATE TABLE notes AS SELECT 'mine' AS note")
        assert cli("export", "in/map.tif", "-o", "a.gpkg", "--overwrite").refused("a.gpkg is open in another program")
        assert qgis.execute("SELECT note FROM notes").fetchall() == [("mine",)]
        log = Path("a.gpkg-wal").read_bytes()
    # As a program leaves it when it crashes.
    Path("a.gpkg-wal").write_bytes(log)
    assert cli("export", "in/map.tif", "-o", "a.gpkg", "--overwrite").status == 0
    assert list(Path().glob("a.gpkg*")) == [Path("a.gpkg")] and len(read_polygons("a.gpkg")["shape"]) == count
    assert "notes" not in pyogrio.list_layers("a.gpkg")


@pytest.mark.parametrize("held", ["a.shp", "a.dbf", "a.tif.ovr"])
@pytest.mark.parametrize("calls", [["replace"], ["replace", "rename"]], ids=["at the end", "from the start"])
def test_a_file_that_windows_holds_open_stops_all_the_outputs(cli, monkeypatch, held, calls):
    def refusing(move):
        def refuse(source, target):
            if Path("out", held) in (source, target):
                raise PermissionError(13, "Access is denied", str(source), None, str(target))
            return move(source, target)

        return refuse

    for call in calls:
        monkeypatch.setattr(Path, call, refusing(getattr(Path, call)))
    with nothing_changes():
        assert cli(*command("segment")).refused(f"{held} is open in another program")


@posix
@pytest.mark.parametrize(
    "arguments",
    [
        "segment link.tif -o in/image.tif",
        "segment in/image.tif -o hard.tif",
        "segment in/image.tif -o folder/image.tif",
        "segment mosaic.vrt -o in/image.tif",
        "segment in/image.tif --aoi area.gpkg:site -o area.gpkg",
        "export in/map.tif -o in/map.confidence.tif",
        "export in/map.confidence.tif -o in/map.tif",
        "analyze areas in/map.tif --zones area.gpkg:site -o area.gpkg",
        "video in/clip.mp4 -o in/clip.mp4",
        "video in/clip.mp4 --telemetry flight.csv -o flight.csv",
        "learn in/fields.tif in/labels.tif --model in/colours.ofmodel -o in/colours.ofmodel",
    ],
)
def test_no_output_replaces_an_input(cli, arguments):
    Path("link.tif").symlink_to("in/image.tif")
    Path("folder").symlink_to("in")
    Path("hard.tif").hardlink_to("in/image.tif")
    rasterio.shutil.copy("in/image.tif", "mosaic.vrt", driver="VRT")
    write_polygons("area.gpkg", [pixel_box(0, 0, 50, 50)], layer="site", name=["a"])
    write_raster("in/map.confidence.tif", TRUTH)
    shutil.copy("in/clip.SRT", "flight.csv")
    with nothing_changes():
        assert cli(*arguments.split(), "--overwrite").refused("would replace the input")


def test_control_codes_in_a_class_name_do_not_reach_the_terminal(cli):
    write_raster("odd.tif", TRUTH, names=["red\x1b]52;c;eA==\x07", "green", "blue"])
    outcome = cli("evaluate", "odd.tif", "odd.tif")
    assert "red" in outcome.out and not {"\x1b", "\x07"} & set(outcome.out)


def test_a_video_map_carries_its_models_card_and_capital_endings_are_kept(cli):
    assert cli("video", "in/clip.mp4", "--model", "in/toy.onnx", "--fov", 70, "-o", "b.tif", "-o", "B.SHP").status == 0
    with rasterio.open("b.tif") as file:
        assert '"toy"' in file.tags()[MODEL_CARD]
    assert [path.name for path in Path().iterdir() if path.suffix.lower() == ".shp"] == ["B.SHP"]
    assert set(read_polygons("B.SHP")["class"]) == set(NAMES)
