"""The released fixtures, and ways to change one value deep inside a stored file."""

import copy
import json
import shutil
import sqlite3
import struct
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import strategies as st

RELEASED = Path(__file__).parents[1] / "fixtures" / "format-1"
PROJECT = Path("site.overflight")
MANIFEST, JOURNAL = PROJECT / "project.json", PROJECT / "corrections.sqlite"
MAP = PROJECT / "maps/a30935a5846d-03842b407163.sqlite"

GONE = object()
ODD = [GONE, None, True, 0, -1, 1, 17, 300, 2**31, 2**63, 0.5, 1e-300, 1e300, [], [0], [[]], {}, {"a": 1}]
ODD += ["", "x", "../x", "a\0b", "é" * 300]


def copy_released():
    shutil.rmtree(PROJECT, ignore_errors=True)
    shutil.copytree(RELEASED, ".", dirs_exist_ok=True)


def places(document, path=()):
    """The path to each value. Of a long list, the first few stand for the rest."""
    keys = document if isinstance(document, dict) else range(len(document))[:8] if isinstance(document, list) else ()
    return [path, *(place for key in keys for place in places(document[key], (*path, key)))]


def changed(document, place, value):
    if not place:
        return None if value is GONE else value
    document = holder = copy.deepcopy(document)
    for key in place[:-1]:
        holder = holder[key]
    if value is GONE:
        del holder[place[-1]]
    else:
        holder[place[-1]] = value
    return document


def variants(document):
    return st.builds(changed, st.just(document), st.sampled_from(places(document)), st.sampled_from(ODD))


def sql(path, statement, *values):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement, values).fetchall()


def member(name):
    with zipfile.ZipFile(RELEASED / "colours.ofmodel") as archive:
        return archive.read(name)


def write_model(path, members, compression=zipfile.ZIP_STORED):
    """The released model, with these members in place of its own."""
    with zipfile.ZipFile(RELEASED / "colours.ofmodel") as source, zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in ({name: source.read(name) for name in source.namelist()} | members).items():
            archive.writestr(name, content)
    return Path(path)


def write_card(path, **fields):
    return write_model(path, {"card.json": json.dumps(json.loads(member("card.json")) | fields)})


def edit_manifest(image=(), **fields):
    manifest = json.loads(MANIFEST.read_text("utf-8")) | fields
    manifest["images"][0].update(image)
    MANIFEST.write_text(json.dumps(manifest))


def read_steps():
    return [json.loads(edits) for (edits,) in sql(JOURNAL, "SELECT edits FROM steps ORDER BY number")]


def write_steps(steps):
    sql(JOURNAL, "DELETE FROM steps")
    rows = json.dumps([json.dumps(each) for each in (steps if isinstance(steps, list) else [steps])])
    sql(JOURNAL, "INSERT INTO steps SELECT key, 'step', value, 0 FROM json_each(?)", rows)


def symlink(path, target):
    try:
        Path(path).symlink_to(target)
    except OSError:
        pytest.skip("this user may not make symbolic links")


def write_deleting_journal(database, victim):
    """What a crash amid a transaction across databases leaves, with ``victim`` as the list of their journals."""
    mark, name = bytes.fromhex("d9d505f920a163d7"), str(Path(victim).absolute()).encode()
    header = mark + struct.pack(">5I", 0, 0, Path(database).stat().st_size // 4096, 512, 4096)
    ending = bytes(4) + name + struct.pack(">2I", len(name), sum(name)) + mark
    Path(f"{database}-journal").write_bytes(header.ljust(512, b"\0") + ending)
