"""DJI's dialects, written here with made-up values, and the real files where they are at hand."""

from math import nan
from pathlib import Path

import numpy as np
import pytest
import shapely
from flights import numbered, write_srt, write_video
from hypothesis import given
from hypothesis import strategies as st
from toys import read_polygons

import overflight
from overflight.engine.video.srt import parse_cues, read_srt

PLACE = "[latitude: 12.345678] [longitude: -45.678901]"
# The text; then height, altitude, heading, pitch and focal length.
DIALECTS = [
    ("HOME(-45.1,12.1) 2019.3.4 10:00:01\nGPS(-45.678901,12.345678,15) BAROMETER:31.5\nISO:100", [31.5, *[nan] * 4]),
    ("HOME(-45.1,12.1)\nGPS(-45.678901,12.345678,15) Hb:31.5 Hs:30.1\nISO:100 TV:60", [31.5, *[nan] * 4]),
    ("2023.01.02 10:00:01\nGPS(12.345678,-45.678901,0.0M) BAROMETER:31.5M", [31.5, *[nan] * 4]),
    ("F/4, SS 90, GPS (-45.678901, 12.345678, 9), D 7.00m, H 31.50m, H.S 1.00m/s, V.S n/a", [31.5, *[nan] * 4]),
    (
        "GPS (-45.678901, 12.345678, 9), HOME (-45.1, 12.1, 3.00m), H 31.50m, F.PRY (1.0°, 2.0°, 3.0°), "
        "G.PRY (-45.5°, 0.0°, -12.5°)",
        [31.5, nan, -12.5, -45.5, nan],
    ),
    ("[focal_len : 240] [latitude : 12.345678] [longtitude : -45.678901] [altitude: 88.5]", [nan, 88.5, nan, nan, 24]),
    (f"[focal_len: 166.00] {PLACE} [rel_alt: 31.500 abs_alt: 88.500]", [31.5, 88.5, nan, nan, 166]),
    (f"[focal_len: 24.00] [dzoom_ratio: 2.00], {PLACE} [gb_yaw: 7.5 gb_pitch: -90.0]", [nan, nan, 7.5, -90, nan]),
]


@pytest.mark.parametrize(("text", "expected"), DIALECTS)
def test_each_dialect(text, expected):
    path = write_srt("a.srt", [(61.25, text)])
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    (fix,) = read_srt(path).fixes
    assert (fix.time_s, fix.longitude, fix.latitude) == (61.25, -45.678901, 12.345678)
    assert np.array_equal([fix.height_m, fix.altitude_m, fix.heading, fix.pitch, fix.focal_mm], expected, True)


@pytest.mark.parametrize(("text", "expected"), DIALECTS)
def test_a_file_cut_anywhere_gives_no_wrong_number(text, expected):
    whole = write_srt("a.srt", [(0, text), (1, text)]).read_bytes()
    for length in range(len(whole) // 2, len(whole)):
        Path("a.srt").write_bytes(whole[:length])
        for fix in read_srt(Path("a.srt")).fixes:
            assert (fix.longitude, fix.latitude) == (-45.678901, 12.345678)
            assert fix.height_m == expected[0] or np.isnan(fix.height_m)


def test_bad_cues_are_skipped_and_counted(cli):
    bad = ["GPS(N/A,N/A,3)", "[latitude: 0.000000] [longitude: 0.000000]", "GPS(10.0,95.0,9)", "GPS(30.0,12.3,9)"]
    write_srt("a.srt", enumerate([PLACE, PLACE, *bad, PLACE, PLACE]))
    result = cli(
        "track", "a.srt", *(part for end in ("gpkg", "shp", "geojson", "fgb", "csv") for part in ("-o", f"a.{end}"))
    )
    assert "Skipped 4 of 8" in result.err and "4 points" in result.out
    for ending in ("gpkg", "shp", "geojson", "fgb"):
        points = read_polygons(f"a.{ending}")
        assert points["time_s"].tolist() == [0, 1, 6, 7] and points["crs"] == "EPSG:4326"
        assert shapely.get_coordinates(points["shape"]).tolist() == [[-45.678901, 12.345678]] * 4
    assert cli("track", "a.srt", "-o", "a.csv").refused("--overwrite")
    assert cli("track", write_srt("b.srt", enumerate(bad[:2])), "-o", "b.csv").refused("no GPS fix")


def test_joined_files_and_files_without_cue_times():
    assert read_srt(write_srt("a.srt", [(at, PLACE) for at in (1, 2, 3, 1, 2)])).column("time_s").tolist() == [
        1,
        2,
        3,
        4,
        5,
    ]
    Path("b.srt").write_text("".join(f"{n}\n2020.01.02 10:00:0{2 * n},250,000\n{PLACE}\n\n" for n in (1, 2, 3)))
    assert read_srt(Path("b.srt")).column("time_s").tolist() == [0, 2, 4]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_embedded_subtitles(name):
    write_video(name, map(numbered, range(9)), cues=[(0, DIALECTS[4][0]), (0.2, DIALECTS[2][0])])
    assert overflight.track(name, "a.gpkg") == 2
    points = read_polygons("a.gpkg")
    assert points["time_s"] == pytest.approx([0, 0.2], abs=0.002) and points["height_m"].tolist() == [31.5, 31.5]


@given(st.lists(st.sampled_from([*"\n ,:()[]-.m0179", "gps(", "latitude:", "longitude:", "focal_len:", "2020.13.40 "])))
def test_any_text_gives_a_position_on_earth_or_a_sentence(parts):
    telemetry = parse_cues("a", [(0, PLACE), (1, "".join(parts))])
    assert all(abs(fix.latitude) <= 90 for fix in telemetry.fixes) and len(telemetry.fixes) + telemetry.skipped == 2


JUNK = [
    b"",
    b"\0",
    b"\xff",
    b"\n",
    b"\r",
    b"-",
    b"9" * 30,
    b"1e999",
    b"-->",
    b"99:99:99,999 -->",
    b"2020.13.40 1:00:00",
]


@given(st.sampled_from(DIALECTS), st.lists(st.tuples(st.integers(0, 600), st.integers(0, 40), st.sampled_from(JUNK))))
def test_any_damage_to_a_file_gives_fixes_in_order_or_a_sentence(tmp_path_factory, dialect, damages):
    path = write_srt(tmp_path_factory.getbasetemp() / "a.srt", [(at, dialect[0]) for at in range(4)])
    content = bytearray(path.read_bytes())
    for at, length, junk in damages:
        content[at : at + length] = junk
    path.write_bytes(content)
    try:
        telemetry = read_srt(path)
    except overflight.OverflightError as error:
        assert "a.srt" in str(error)
    else:
        assert all(fix.on_earth for fix in telemetry.fixes) and (np.diff(telemetry.column("time_s")) >= 0).all()


def test_every_real_file(real_data):
    without = {"broken_empty.SRT", "broken_empty2.SRT", "mavic_air.SRT"}
    for path in (real_data / "telemetry").iterdir():
        if path.name in without:
            with pytest.raises(overflight.OverflightError):
                read_srt(path)
            continue
        telemetry = read_srt(path)
        assert len(telemetry.fixes) + telemetry.skipped == (path.read_bytes().count(b"-->") or 468)
        assert bool(telemetry.skipped) == any(word in path.name for word in ("broken", "buggy", "nogps"))
    # It flew in Spain; with its numbers swapped, it would have been in Tanzania.
    assert 36 < read_srt(real_data / "telemetry/matrice_300.srt").fixes[0].latitude < 37
