"""A project from someone else writes and deletes nothing outside its folder, and leads to no host."""

import json
import os
import shutil
import sqlite3
import zlib
from pathlib import Path

import pytest
import shapely
from tampering import (
    JOURNAL,
    MANIFEST,
    MAP,
    PROJECT,
    copy_released,
    edit_manifest,
    read_steps,
    sql,
    symlink,
    write_deleting_journal,
    write_steps,
)
from toys import pixel_box, write_polygons

from overflight import OverflightError, analyze
from overflight.engine.analysis.settings import AreaSettings
from overflight.engine.analysis.stamps import Input
from overflight.engine.analysis.store import Store
from overflight.engine.maps.project import Project
from overflight.engine.storage.servers import server_of
from overflight.training.learning.history import History

IMAGE = "a30935a5846d"


@pytest.fixture(autouse=True)
def released(monkeypatch):
    monkeypatch.setenv("OVERFLIGHT_CACHE", str(Path("cache").absolute()))
    copy_released()
    Path("thesis.txt").write_text("years of work")
    yield
    assert Path("thesis.txt").read_text() == "years of work"


@pytest.fixture
def export(cli):
    return lambda: cli("export", PROJECT, "-o", "out.gpkg", "--overwrite")


@pytest.mark.parametrize(
    "name", ["lock", "corrections.sqlite", "corrections.sqlite-wal", "maps", f"maps/{MAP.name}", "models", "analysis/a"]
)
def test_nothing_is_written_through_a_link(name):
    Path("outside").mkdir()
    link = PROJECT / name
    link.parent.mkdir(exist_ok=True)
    if link.exists():
        link.rename("moved")
    symlink(link, Path("outside" if link.suffix == "" and name != "lock" else "outside/new").absolute())
    with pytest.raises(OverflightError, match="is a link"):
        Project(PROJECT, writing=True)
    assert not any(Path("outside").iterdir())


def test_a_link_of_the_users_own_stays_and_a_copy_does_not_take_in_its_target():
    symlink(PROJECT / "notes", Path("thesis.txt").absolute())
    with Project(PROJECT, writing=True) as project:
        project.copy_to(Path("copy"))
    assert Path("copy/notes").is_symlink()


@pytest.mark.parametrize("database", [JOURNAL, MAP])
def test_an_sqlite_journal_deletes_no_file(database, export):
    write_deleting_journal(database, "thesis.txt")
    assert export().refused("-journal", "delete another file")


def test_nor_does_that_of_a_geopackage(cli):
    write_deleting_journal(write_polygons("area.gpkg", [pixel_box(0, 0, 9, 9)]), "thesis.txt")
    Path("area.gpkg-wal").touch()
    assert cli("evaluate", "truth.tif", "truth.tif", "--aoi", "area.gpkg").refused("delete another file")
    cli("export", "truth.tif", "-o", "area.gpkg", "--overwrite")


def test_the_journal_of_a_crash_is_rolled_back():
    steps = read_steps()
    connection = sqlite3.connect(JOURNAL)
    connection.execute("PRAGMA cache_size = 1")
    connection.execute("UPDATE steps SET edits = zeroblob(100000)")
    shutil.copytree(PROJECT, "crashed")
    connection.close()
    assert Path("crashed/corrections.sqlite-journal").stat().st_size
    Project(Path("crashed")).close()
    assert len(sql("crashed/corrections.sqlite", "SELECT 1 FROM steps WHERE edits LIKE '[%'")) == len(steps)


@pytest.mark.parametrize("name", ["../../x", "/x", r"..\x", "C:x", "a:b", "a\n", ".", ""])
def test_names_that_become_paths_are_plain(name, export):
    for image in ({"id": name}, {"map": f"{name}.sqlite"}, {"frame": {"clip": name}}):
        copy_released()
        edit_manifest(image)
        assert export().refused("damaged", next(iter(image)))


def test_a_history_names_only_files_in_its_folder():
    (PROJECT / "models").mkdir()
    listed = [{"file": name, "name": "a", "parent": None} for name in ("../../colours.ofmodel", "C:x.ofmodel")]
    (PROJECT / "models/history.json").write_text(json.dumps(listed))
    history = History(PROJECT)
    assert history.versions == [] and history.draft("Learn", None).file == "3.ofmodel"


@pytest.mark.parametrize(
    "name, server",
    [
        (r"\\NAS\share\a.tif", "nas"),
        (r"/\nas@SSL@443\a", "nas@ssl@443"),
        (r"\\?\UNC\nas\share", "nas"),
        (r"\??\UNC\nas\share", "nas"),
        (r"\\.\C:\..\UNC\nas", "//./c:/../unc/nas"),
        (r"\\?\GLOBALROOT\Device\Mup\nas", "//?/globalroot/device/mup/nas"),
        (r"\\?\C:\a.tif", None),
        (r"Z:\a.tif", None),
        ("/home/a.tif", None),
    ],
)
def test_the_server_of_a_windows_path(name, server):
    assert server_of(name) == server


def test_no_path_on_a_strangers_server_is_looked_at(cli, export, monkeypatch):
    far = "//127.0.0.1/share/a.tif"
    truth = {"path": far, "legend": far, "aoi": far}
    flights = {"photos": {"telemetry": far, "orthophoto": far, "truth": far}}
    result = analyze.areas("truth.tif")
    result.inputs = [Input("the zones", far, "")]
    store = Store(PROJECT.absolute(), IMAGE)
    store.keep("areas", result)
    store.path("areas").write_text(json.dumps({"rules_file": far}))
    edit_manifest({"path": far, "truth": truth, "references": [far]}, model=far, flights=flights)
    seen, stat = [], os.stat
    monkeypatch.setattr(
        os,
        "stat",
        lambda path, **more: stat("none" if server_of(str(path)) and not seen.append(path) else path, **more),
    )
    assert export().refused("the server 127.0.0.1", "relink")
    assert analyze.load(PROJECT)[0].stale and not store.read("areas", AreaSettings).rules_file.exists()
    with Project(PROJECT, writing=True) as project:
        project.save()
    assert seen == [] and '"//' not in MANIFEST.read_text("utf-8")
    assert export().refused("the server 127.0.0.1")


@pytest.mark.skipif(os.name == "nt", reason="here, a doubled slash stands in for a server")
def test_a_server_that_the_user_chose_once_is_used_from_then_on(export):
    served = f"/{Path('stripes.tif').absolute()}"
    edit_manifest({"path": served}, folder="")
    assert export().refused("not contacted unasked")
    with Project(PROJECT, writing=True) as project:
        project.save()
        project.relink(project.manifest.images[0], Path(served))
    assert export().status == 0


def test_files_that_came_along_from_a_strangers_server_are_found(export):
    edit_manifest({"path": r"\\127.0.0.1\share\stripes.tif"}, folder=r"\\127.0.0.1\share\site.overflight")
    assert export().status == 0


def painted(**fields):
    return {"type": "paint", "image": IMAGE, "class_id": None, "shape": shapely.box(0, 0, 9, 9).wkb_hex} | fields


@pytest.mark.parametrize(
    "edit",
    [
        painted(class_id="never defined"),
        painted(shape=shapely.box(0, 0, 1e300, 9).wkb_hex),
        painted(shape=None),
        {"type": "class", "class_id": "a", "name": "a", "colour": "red"},
        {"type": "merge", "class_id": "red", "into": "red"},
        {"type": "merge", "class_id": "red", "into": "never defined"},
        {"type": "reshape", "image": IMAGE, "paint_id": "none", "shape": painted()["shape"]},
    ],
)
def test_a_damaged_edit_is_found_even_while_it_is_undone(edit, export):
    write_steps([*read_steps(), [edit]])
    sql(JOURNAL, "UPDATE steps SET undone = 1 WHERE number = (SELECT max(number) FROM steps)")
    assert export().refused("corrections.sqlite is damaged")


def test_shapes_of_every_kind_that_tools_leave_are_read(export):
    parts = [shapely.box(0, 0, 9, 9).difference(shapely.box(2, 2, 4, 4)), shapely.box(20, 20, 30, 30)]
    mixed = [shapely.MultiPolygon(parts), shapely.LineString([(0, 0), (5, 5)]), shapely.Point(1, 1), shapely.Polygon()]
    shapes = [shapely.GeometryCollection(mixed), shapely.force_3d(mixed[0]), shapely.MultiPolygon()]
    write_steps([*read_steps(), [painted(shape=each.wkb_hex) for each in shapes]])
    assert export().status == 0


@pytest.mark.parametrize(
    "change",
    [
        ("DELETE FROM header",),
        ("UPDATE header SET json = '{'",),
        ("UPDATE header SET json = json_set(json, '$.factor', 0)",),
        ("UPDATE header SET json = json_set(json, '$.tags.ns', 'OVERVIEWS')",),
        ("UPDATE blocks SET top = 'x'",),
        ("UPDATE blocks SET bottom = 0",),
        ("UPDATE blocks SET classes = 7",),
        ("UPDATE blocks SET classes = ?", zlib.compress(b"short")),
    ],
)
def test_a_damaged_map_gets_a_sentence(change, export):
    sql(MAP, *change)
    assert export().refused(MAP.name, "damaged")
