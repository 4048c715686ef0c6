"""The command line: the whole job, bad input, and what happens to files."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from toys import COLOURS, patchwork, read_band, read_polygons, write_raster

from overflight.app.gui import launch

TRUTH = patchwork(500, 500)


def files():
    return sorted(path.as_posix() for path in Path().rglob("*"))


def test_the_demo_does_the_whole_job_and_calls_itself_synthetic(cli):
    result = cli("demo", "out")
    assert result.status == 0 and "mIoU" in result.out and "synthetic" in result.out
    polygons = read_polygons("out/map.gpkg")
    assert 40 < sum(polygons["class"] == "building") < 90
    assert polygons["area_m2"].sum() == pytest.approx(384 * 288, rel=0.002)
    assert cli("demo", "out").refused("--overwrite")


def test_several_outputs_from_one_run(cli, toy):
    image = write_raster("Ñandú 洪水 ø/a b.tif", COLOURS[TRUTH])
    assert (
        cli("segment", image, "-o", "a.gpkg", "-o", "a.tif", "-o", "b.TIF", "-o", "a.shp", "--model", toy).status == 0
    )
    assert np.array_equal(read_band("a.tif"), TRUTH) and np.array_equal(read_band("b.TIF"), TRUTH)
    assert np.array_equal(read_polygons("a.gpkg")["confidence"], read_polygons("a.shp")["confidence"])


def test_a_folder_goes_on_past_a_bad_image(cli, toy):
    write_raster("in/a.tif", COLOURS[TRUTH])
    write_raster("in/c.PNG", COLOURS[TRUTH], crs=None, driver="PNG")
    Path("in/b.tif").write_text("broken")
    result = cli("segment", "in", "-o", "out", "--model", toy)
    assert result.status == 1 and "b.tif" in result.err and "1 of 3" in result.err
    assert np.array_equal(read_band("out/a.tif"), read_band("out/c.tif"))
    assert cli("segment", "in", "-o", "in", "--overwrite").refused("would replace the input")


@pytest.mark.parametrize("output", ["out.tif", "out.gpkg"])
@pytest.mark.parametrize("fault", ["missing", "text", "empty", "cut.tif", "cut.png", "cut.jpg"])
def test_bad_input_gets_one_sentence_and_leaves_nothing(cli, toy, fault, output):
    path = Path(fault if "." in fault else "in.tif")
    if fault.startswith("cut"):
        noise = np.random.default_rng(0).integers(0, 255, (600, 600, 3), np.uint8)
        write_raster(path, noise, crs=None, driver={".tif": "GTiff", ".png": "PNG", ".jpg": "JPEG"}[path.suffix])
        path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    elif fault != "missing":
        path.write_text("hello" if fault == "text" else "")
    before = files()
    assert cli("segment", path, "-o", output, "--model", toy).refused(path.name)
    assert files() == before


def test_nothing_is_overwritten_unasked_and_never_the_input(cli, toy):
    image = write_raster("in.tif", COLOURS[TRUTH])
    Path("out.confidence.tif").write_text("mine")
    assert cli("segment", image, "-o", "out.tif", "--model", toy).refused("out.confidence.tif", "--overwrite")
    assert cli("segment", image, "-o", image, "--model", toy, "--overwrite").refused("input")
    Path("out.tif.ovr").write_text("stale")
    assert cli("segment", image, "-o", "out.tif", "--model", toy, "--overwrite").status == 0
    assert files() == ["in.tif", "out.confidence.tif", "out.tif", "out.tif.aux.xml"]


@pytest.mark.skipif(sys.platform == "win32", reason="limits the size of files through POSIX")
@pytest.mark.parametrize("output", ["out.tif", "out.gpkg"])
def test_a_full_disk_gets_one_sentence_and_leaves_nothing(cli, toy, output):
    image = write_raster("in.tif", COLOURS[patchwork(900, 900, 2)])
    assert cli("segment", image, "-o", "map.tif", "--model", toy).status == 0
    before = files()
    script = (
        "import resource, sys; resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000));"
        "from overflight.app.cli.main import main; main(sys.argv[1:])"
    )
    command = ["segment", image, "--model", toy] if output == "out.tif" else ["export", "map.tif"]
    result = subprocess.run([sys.executable, "-c", script, *command, "-o", output], capture_output=True, text=True)
    assert (
        result.returncode == 1
        and "Could not write" in result.stderr.splitlines()[-1]
        and "Traceback" not in result.stderr
    )
    assert files() == before


def test_usage_errors_exit_with_2_and_unknown_formats_with_1(cli):
    assert cli("segmnet", "a").status == cli("segment", "a.tif").status == 2
    assert cli("segment", "a.tif", "-o", "a.dxf").refused(".gpkg")


def test_doctor_names_the_runtime_in_use(cli):
    result = cli("doctor")
    assert result.status == 0 and "(for land-cover)" in result.out and "GDAL" in result.out


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux needs system packages")
def test_missing_qt_libraries_are_named_in_one_line(cli, monkeypatch):
    monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
    monkeypatch.setattr(launch, "_loads", lambda library: not library.startswith(("libEGL", "libxcb-cursor")))
    assert cli().refused("apt install libegl1 libxcb-cursor0")


def test_help_loads_no_heavy_library_and_another_gis_does_not_break_proj(toy):
    script = "import sys, overflight.app.cli.main; assert not {'numpy', 'rasterio', 'PySide6'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
    image = write_raster("in.tif", COLOURS[TRUTH])
    Path("proj.db").write_text("another version's")
    command = [sys.executable, "-m", "overflight", "segment", image, "-o", "o.geojson", "--model", toy]
    subprocess.run(command, check=True, env=os.environ | {"PROJ_LIB": str(Path.cwd()), "PROJ_DATA": str(Path.cwd())})
    assert read_polygons("o.geojson")["crs"] == "EPSG:4326"
