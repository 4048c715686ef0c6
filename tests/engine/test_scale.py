"""Mosaics of sheets, remote files and Dask clusters, all on loopback."""

import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
from rasterio.enums import ColorInterp
from toys import COLOURS, colour_model, north_up, patchwork, read_band, write_raster

import overflight


@pytest.fixture(scope="module")
def edgy(tmp_path_factory):
    """It is wrong along the rim of each tile, so a seam would show."""
    return colour_model(tmp_path_factory.mktemp("edgy") / "edgy.onnx", bad_rim=16)


def mapped(image, model, **options):
    overflight.segment(image, "map.tif", model=model, overwrite=True, **options)
    return read_band("map.tif")


@pytest.mark.parametrize("form", ["plain", "no-data value", "alpha", "mask band", "BGR"])
def test_sheets_make_one_seamless_map(edgy, form):
    classes = patchwork(600, 900)
    for top, left in np.ndindex(2, 3):
        if (top, left) == (1, 2):
            continue
        # Each sheet but the plain ones has a collar over its neighbours.
        collar = 0 if form in ("plain", "BGR") else 20
        pixels = np.pad(COLOURS[classes[300 * top :, 300 * left :][:300, :300]], ((collar,) * 2, (collar,) * 2, (0, 0)))
        opaque = np.pad(np.full((300, 300), 255, np.uint8), collar)
        roles = [ColorInterp.blue, ColorInterp.green, ColorInterp.red]
        array, options = {
            "plain": (pixels, {}),
            "no-data value": (pixels, {"nodata": 0}),
            "alpha": (np.dstack([pixels, opaque]), {"photometric": "rgb", "alpha": "yes"}),
            "mask band": (pixels, {"edit": lambda file, mask=opaque: file.write_mask(mask)}),
            "BGR": (pixels[..., ::-1], {"edit": lambda file, roles=roles: setattr(file, "colorinterp", roles)}),
        }[form]
        place = north_up(x=500_000 + (300 * left - collar) / 4, y=5_000_000 - (300 * top - collar) / 4)
        write_raster(f"county/sheet <{top}{left}>.tif", array, transform=place, **options)
    classes[300:, 600:] = 255
    result = mapped("county", edgy)[collar:, collar:][:600, :900]
    assert (result == classes)[16:-16, 16:-16].all() and not list(Path().glob(".*"))


def test_sheets_that_do_not_fit_together_get_a_sentence(cli, toy):
    pixels = COLOURS[patchwork(50, 50)]
    write_raster("a.tif", pixels), write_raster("b.tif", pixels, crs="EPSG:32634")
    write_raster("c.png", pixels, crs=None, driver="PNG")
    assert cli("segment", "a.tif", "b.tif", "-o", "m.tif", "--model", toy).refused("b.tif", "CRS")
    assert cli("segment", "a.tif", "c.png", "-o", "m.tif", "--model", toy).refused("c.png", "folder")


SERVER = """
import http.server, pathlib
class Ranges(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        path = pathlib.Path(self.path.partition("?")[0][1:])
        if not path.is_file():
            return self.send_error(404)
        content = path.read_bytes()
        first, _, last = self.headers.get("Range", "bytes=0-")[6:].partition("-")
        part = content[int(first) : int(last or len(content)) + 1]
        self.send_response(206 if "Range" in self.headers else 200)
        self.send_header("Content-Range", f"bytes {first}-{int(first) + len(part) - 1}/{len(content)}")
        self.send_header("Content-Length", len(part))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(part)
    do_HEAD = do_GET
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Ranges)
print(server.server_port, flush=True)
server.serve_forever()
"""


@pytest.fixture
def served(monkeypatch):
    """The URL of the test's folder."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with subprocess.Popen([sys.executable, "-c", SERVER], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        yield f"http://127.0.0.1:{int(server.stdout.readline())}"
        server.kill()


def test_a_remote_file_gives_the_same_map_and_its_token_is_not_shown(cli, toy, served):
    write_raster("cog.tif", COLOURS[patchwork(700, 600)], tiled=True, compress="deflate")
    outcome = cli("segment", f"{served}/cog.tif?token=se/cret", "-o", "remote.tif", "--model", toy)
    assert outcome.status == 0 and "cog.tif" in outcome.err and "cret" not in outcome.err
    assert (read_band("remote.tif") == mapped("cog.tif", toy)).all()
    assert cli("segment", f"{served}/gone.tif", "-o", "gone.tif", "--model", toy).refused("gone.tif", "URL")


@pytest.fixture(scope="module")
def cluster():
    from distributed import LocalCluster

    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as running:
        yield running


def test_a_folder_on_a_cluster_equals_the_local_one(cli, cluster, toy):
    for number in range(3):
        write_raster(f"images/{number}.tif", COLOURS[patchwork(200, 300, seed=number)])
    Path("images/3.tif").write_text("no raster")
    outcome = cli("segment", "images", "-o", "maps", "--model", toy, "--scheduler", cluster.scheduler_address)
    assert outcome.status == 1 and "1 of 4" in outcome.err and "2 Dask workers" in outcome.err
    assert all((read_band(f"maps/{n}.tif") == mapped(f"images/{n}.tif", toy)).all() for n in range(3))


def test_the_result_equals_the_local_one_also_when_a_worker_is_killed(cluster, edgy):
    write_raster("large.tif", COLOURS[patchwork(2300, 2100)], tiled=True)
    local, confidence, killed = mapped("large.tif", edgy), read_band("map.confidence.tif"), []

    def kill_one(share):
        if not killed:
            killed.append(psutil.Process(next(iter(cluster.workers.values())).pid))
            killed[0].kill()

    remote = mapped("large.tif", edgy, scheduler=cluster.scheduler_address, progress=kill_one)
    assert killed and (remote == local).all() and (read_band("map.confidence.tif") == confidence).all()


def test_a_local_cluster_and_a_scheduler_that_is_not_there(cli, toy, monkeypatch):
    write_raster("a.tif", COLOURS[patchwork(300, 300)])
    assert (mapped("a.tif", toy, scheduler="local") == patchwork(300, 300)).all()
    monkeypatch.setattr("overflight.engine.segmentation.cluster._PATIENCE_S", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        assert cli("segment", "a.tif", "-o", "b.tif", "--model", toy, "--scheduler", address).refused(address)
