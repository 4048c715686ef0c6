"""Frames by timestamp, and what ``overflight video`` writes for each."""

import csv
from pathlib import Path

import av
import numpy as np
import pytest
from flights import number_in, numbered, write_video
from PIL import Image
from toys import COLOURS, NAMES, colour_model, patchwork, read_band, read_polygons, write_raster

import overflight
from overflight.engine.video.opening import open_footage

COUNT = 40
# The rate changes twice.
TIMES_MS = np.cumsum([0] + [33] * 14 + [100] * 10 + [17] * 15)


def clip(name="clip.mp4", **options):
    return write_video(name, map(numbered, range(COUNT)), times_ms=TIMES_MS, bf="3", **options)


def rows(path):
    with Path(path).open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", {}),
        ("a.MOV", {"codec": "libx265", "pixels": "yuv420p10le"}),
        ("Ñandú 洪水.mkv", {"codec": "libx265"}),
        ("a.mkv", {"pixels": "yuv420p10le"}),
    ],
)
def test_a_seek_equals_sequential_decoding(name, options):
    footage = open_footage(clip(name, **options))
    assert np.allclose(footage.times_s, TIMES_MS / 1000) and not footage.notes
    in_order = [frame.picture() for frame in footage.frames(range(COUNT))]
    assert [number_in(picture) for picture in in_order] == list(range(COUNT))
    for index in [*np.random.default_rng(0).permutation(COUNT), *range(COUNT)[::-1]]:
        assert np.array_equal(footage.frame(index).picture(), in_order[index])
        assert footage.index_at(TIMES_MS[index] / 1000 + 0.01) == index


@pytest.mark.parametrize("turn", [90, 180, -90])
def test_a_rotated_video_is_upright(turn):
    stored = np.rot90(numbered(5), -turn // 90)
    frame = open_footage(write_video("a.mp4", [stored] * 2, turn=turn)).frame(1)
    assert frame.size == (128, 64) and number_in(frame.picture()) == number_in(frame.picture((64, 32))) == 5


@pytest.mark.parametrize(("matrix", "levels"), [("ITU709", "MPEG"), ("ITU709", "JPEG"), ("ITU601", "JPEG")])
def test_colours_are_read_as_tagged_and_a_thumbnail_stream_is_passed_over(matrix, levels):
    with av.open("a.mp4", "w") as file:
        for size in ((32, 16), (128, 64)):
            stream = file.add_stream("libx264", 30, width=size[0], height=size[1], pix_fmt="yuv420p10le")
            stream.codec_context.colorspace = {"ITU709": 1, "ITU601": 6}[matrix]
            stream.codec_context.color_range = {"MPEG": 1, "JPEG": 2}[levels]
        for stream in file.streams:
            frame = av.VideoFrame.from_ndarray(
                numbered(255, (stream.codec_context.width, stream.codec_context.height)), "rgb24"
            )
            frame = frame.reformat(format="yuv420p10le", dst_colorspace=matrix, dst_color_range=levels)
            file.mux(stream.encode(frame) + stream.encode(None))
    frame = open_footage(Path("a.mp4")).frame(0)
    assert frame.size == (128, 64) and np.abs(frame.picture()[[8, 56], 64] - COLOURS[1:].astype(int)).max() <= 3


@pytest.mark.parametrize("size", [(2, 2), (640, 16), (16, 640), (330, 62), (46, 34)])
def test_frames_of_any_shape(toy, size):
    write_video("a.mp4", [np.full((size[1], size[0], 3), COLOURS[1])] * 3)
    overflight.video("a.mp4", ["a.csv", "b.mp4"], model=toy)
    assert [row["green"] for row in rows("a.csv")] == ["1.0"] * 3 and open_footage(Path("b.mp4")).size == size


def test_damage_in_the_middle_costs_only_the_frames_there(cli, toy):
    with av.open(str(clip())) as file:
        packet = [each for each in file.demux() if each.size][17]
    data = bytearray(Path("clip.mp4").read_bytes())
    data[packet.pos : packet.pos + packet.size] = b"\xff" * packet.size
    Path("clip.mp4").write_bytes(data)
    result = cli("video", "clip.mp4", "-o", "a.csv", "--model", toy)
    assert result.status == 0 and "damaged" in result.err and 30 < len(rows("a.csv")) < COUNT
    assert rows("a.csv")[-1]["frame"] == "39"


def test_every_output_has_each_frame_at_its_own_time(cli, toy):
    result = cli("video", clip(), "-o", "out.mp4", "-o", "out.csv", "-o", "masks", "--model", toy)
    assert result.status == 0 and "40 frames" in result.err
    table = rows("out.csv")
    assert [float(row["time_s"]) for row in table] == pytest.approx(TIMES_MS / 1000)
    assert [float(row["green"]) for row in table] == pytest.approx([n.bit_count() / 16 for n in range(COUNT)], abs=0.01)
    assert [number_in(read_band(f"masks/clip_{n:06d}.png")) for n in range(COUNT)] == list(range(COUNT))
    with av.open("out.mp4") as file:
        written = [(frame.time, number_in(frame.to_ndarray(format="rgb24"))) for frame in file.decode(video=0)]
    assert np.allclose(written, list(zip(TIMES_MS / 1000, range(COUNT), strict=True)))
    assert cli("video", "clip.mp4", "-o", "masks", "--model", toy).refused("--overwrite")
    assert cli("video", "clip.mp4", "-o", "clip.mp4", "--overwrite", "--model", toy).refused("replace the input")


def test_the_overlay_has_the_colours_of_the_classes(toy):
    overflight.video(write_video("a.mp4", [numbered(0)] * 2), "out.mp4", model=toy)
    from overflight.engine.models.catalogue import open_model

    expected = (np.array(open_model(toy).card.legend[2].rgb) + COLOURS[2]) / 2
    assert np.abs(open_footage(Path("out.mp4")).frame(1).picture()[56, 64] - expected).max() < 6


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_file_cut_short_gives_its_frames_and_says_so(cli, toy, name):
    noise = np.random.default_rng(0).integers(0, 30, (COUNT, 64, 128, 1), np.uint8)
    whole = write_video(name, [numbered(n) + noise[n] for n in range(COUNT)], bf="3").read_bytes()
    Path(name).write_bytes(whole[: len(whole) * 6 // 10])
    result = cli("video", name, "-o", "out.csv", "--model", toy)
    assert result.status == 0 and "cut short" in result.err and 15 < len(rows("out.csv")) < 30
    for row in rows("out.csv"):
        assert float(row["green"]) == pytest.approx(round(30 * float(row["time_s"])).bit_count() / 16, abs=0.01)


def test_bad_input_gets_one_sentence_and_leaves_nothing(cli, toy):
    Path("text.mp4").write_text("#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nclip.mp4\n#EXT-X-ENDLIST\n")
    Path("no-index.mp4").write_bytes(clip(movflags="0").read_bytes()[:2000])
    Path("empty").mkdir()
    before = sorted(Path().rglob("*"))
    for arguments, words in (
        (["text.mp4", "-o", "a.csv"], "not an MP4"),
        (["no-index.mp4", "-o", "a.csv"], "cut off"),
        (["gone.mp4", "-o", "a.csv"], "does not exist"),
        (["empty", "-o", "a.csv"], "no frames"),
        (["clip.mp4", "-o", "a.avi"], "picks no format"),
        (["clip.mp4"], "at least one"),
        (["clip.mp4", "-o", "a.csv", "--start", "9"], "lasts"),
        (["clip.mp4", "-o", "a.csv", "--frame", "40"], "0 to 39"),
        (["clip.mp4", "-o", "a.tif", "--pitch", "60"], "minus sign"),
        (["clip.mp4", "-o", "a.csv", "-o", "a.gpkg"], "no telemetry"),
    ):
        assert cli("video", *arguments, "--model", toy).refused(words)
    assert sorted(Path().rglob("*")) == before


def test_cancelling_leaves_nothing(toy):
    def stop(share):
        if share > 0.5:
            raise overflight.Cancelled

    with pytest.raises(overflight.Cancelled):
        overflight.video(clip(), ["a.mp4", "a.csv", "masks"], model=toy, progress=stop)
    assert [path.name for path in Path().iterdir()] == ["clip.mp4"]


def test_a_time_range_and_one_frame_in_pixels(toy):
    assert overflight.video(clip(), "a.csv", model=toy, start_s=0.462, end_s=0.762).frames == 3
    assert [row["frame"] for row in rows("a.csv")] == ["14", "15", "16"]
    with pytest.warns(UserWarning, match="pixels"):
        overflight.video("clip.mp4", ["a.gpkg", "a.tif"], model=toy, frame=3)
    polygons = read_polygons("a.gpkg")
    assert polygons["crs"] is None and number_in(read_band("a.tif")) == 3
    assert polygons["area_px"][polygons["class"] == "green"].sum() == pytest.approx(32 * 32, rel=0.05)


def test_a_folder_is_a_sequence_in_natural_order_and_goes_past_a_bad_file(cli, toy):
    Path("frames").mkdir()
    for number in range(12):
        Image.fromarray(numbered(number, (128, 64) if number < 9 else (96, 81))).save(f"frames/f{number}.png")
    Path("frames/f5.png").write_text("not a picture")
    result = cli("video", "frames", "-o", "a.csv", "-o", "a.mp4", "-o", "masks", "--fps", "4", "--model", toy)
    assert result.status == 0 and "f5.png" in result.err
    good = [number for number in range(12) if number != 5]
    assert [(row["file"], float(row["time_s"])) for row in rows("a.csv")] == [(f"f{n}.png", n / 4) for n in good]
    assert [number_in(read_band(f"masks/f{number}.png")) for number in good] == good
    assert np.allclose(open_footage(Path("a.mp4")).times_s, np.array(good) / 4)
    assert cli("video", "frames", "-o", "frames", "--overwrite", "--model", toy).refused("frames themselves")


def test_frames_are_scored_against_the_masks_that_there_are(toy):
    classes = patchwork(128, 128, 32)
    write_video("a.mp4", [COLOURS[classes]] * 9)
    wrong = np.where(np.arange(128) < 32, (classes + 1) % 3, classes).astype(np.uint8)
    write_raster("truth/frame 2.png", classes, crs=None, driver="PNG", names=NAMES)
    write_raster("truth/frame 7.png", wrong, crs=None, driver="PNG", names=NAMES)
    scores = overflight.video("a.mp4", model=toy, truth="truth").scores
    assert scores.pixels == 2 * 128**2 and scores.oa == pytest.approx(7 / 8, abs=0.01)
    overflight.video("a.mp4", "masks", model=toy)
    assert overflight.video("a.mp4", model=toy, truth="masks").scores.miou == 1


def test_a_class_name_stays_text_in_the_table():
    overflight.video(clip(), "a.csv", model=colour_model("m.onnx", names=["=1+1", "<b>", "blue"]), frame=0)
    assert list(rows("a.csv")[0]) == ["frame", "time_s", "'=1+1", "<b>", "blue"]
