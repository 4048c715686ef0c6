"""Speed, accuracy, flicker, placement and memory of ``overflight video``.

python tests/benchmarks/video.py DATA SCRATCH [--model street] [--only speed,memory,playback,steady,ground,photos]

Videos are made in SCRATCH on the first run, and kept.
"""

import argparse
import resource
import sys
from itertools import cycle
from pathlib import Path

import av
import cv2
import measuring
import numpy as np
import pyogrio
import rasterio
import shapely
from PIL import Image
from pyproj import Transformer
from rasterio.features import rasterize

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))
from flights import VirtualFlight, pan, pan_matrix, patch_at, write_video

from overflight.engine.analysis.comparison import pair_counts
from overflight.engine.analysis.scores import Scores
from overflight.engine.models.catalogue import open_model
from overflight.engine.runtimes.choice import open_runtime
from overflight.engine.video.flight import Flight
from overflight.engine.video.fusion import Fusion
from overflight.engine.video.network import FrameNetwork
from overflight.engine.video.opening import find_telemetry, open_footage
from overflight.engine.video.placement import Placement
from overflight.engine.video.playback import play
from overflight.engine.video.sequence import Stills
from overflight.engine.video.steady import separate_masks, steady_masks
from overflight.engine.video.votes import View, Votes

HD, SHOT = (1920, 1080), 19


def run(*arguments):
    return measuring.run(*measuring.OVERFLIGHT, "video", *arguments)


def shots(data, split="val"):
    """Ten frames, evenly spread over the split."""
    images = sorted(data.glob(f"uavid/{split}/images/*"))
    for path in images[:: len(images) // 10]:
        labels = np.array(Image.open(path.parents[1] / "masks" / f"{path.stem}.png"))
        yield np.array(Image.open(path).convert("RGB")), labels


def street_clip(data, scratch, split="val"):
    """A pan over each of the frames, with a cut between them, and a camera's noise."""
    path = scratch / f"street-{split}.mp4"
    if not path.exists():
        noise = np.random.default_rng(0).normal(0, 2, (7, HD[1], HD[0], 1)).repeat(3, 3).round().astype(np.int8)
        frames = (frame for shot in shots(data, split) for frame, _ in pan(*shot, SHOT, HD))
        noisy = (cv2.add(frame, grain, dtype=cv2.CV_8U) for frame, grain in zip(frames, cycle(noise)))
        write_video(path, noisy, crf="20", g="30", preset="superfast")
    return path


def repeated(source, path, times):
    """Without encoding it again."""
    if not path.exists():
        with av.open(str(path), "w") as target:
            for turn in range(times):
                with av.open(str(source)) as file:
                    video = file.streams.video[0]
                    stream = target.streams[0] if turn else target.add_stream_from_template(video)
                    for packet in filter(lambda packet: packet.size, file.demux(video)):
                        packet.pts, packet.dts = packet.pts + turn * video.duration, packet.dts + turn * video.duration
                        packet.stream = stream
                        target.mux(packet)
    return path


def speed(data, scratch, model):
    clip = repeated(street_clip(data, scratch), scratch / "street-long.mp4", 3)
    run(clip, "-o", scratch / "a.csv", "--model", model, "--overwrite", "--frame", "0")
    for title, count, options in (
        ("file to CSV", 30 * SHOT, ["-o", scratch / "a.csv"]),
        ("the network on every frame", 120, ["-o", scratch / "a.csv", "--every-frame", "--end", "4"]),
        ("file to overlay MP4", 180, ["-o", scratch / "a.mp4", "--end", "6"]),
    ):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        seconds, memory = run(clip, "--model", model, "--overwrite", *options)
        used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        print(
            f"1080p, {title}: {count / seconds:.1f} frames/s with start-up, "
            f"{1000 * used / count:.0f} ms of CPU a frame, {memory:.2f} GB"
        )


def playback(data, scratch, model):
    """As the window plays it, without the drawing. The clip has a cut every 19 frames."""
    footage, opened = open_footage(street_clip(data, scratch)), open_model(model)
    shown = [bool(mask) for _, mask in play(footage, 0, FrameNetwork(opened, open_runtime(opened)), 1280, lambda: None)]
    print(f"Playback: {len(shown)} of {len(footage)} frames shown, {sum(shown)} of them with an overlay")


def steady(data, scratch, model, split="val", methods=(separate_masks, steady_masks)):
    """Flicker is the share of pixels whose class differs from that of the same spot in the frame before."""
    footage, opened = open_footage(street_clip(data, scratch, split)), open_model(model)
    network, names = FrameNetwork(opened, open_runtime(opened)), opened.card.legend.names
    for method in methods:
        counts, on_patch, changed, before = np.zeros((256, 256), int), np.zeros((256, 256), int), [], None
        truths = (
            (shot[1].shape, labels) for shot in shots(data, split) for _, labels in pan(shot[1], shot[1], SHOT, HD)
        )
        for mask, (shape, truth) in zip(method(footage, range(len(footage)), network), truths, strict=True):
            number, classes = mask.frame.index % SHOT, mask.classes_at(HD)
            patch = patch_at(HD, number)
            counts += pair_counts(truth, classes)
            on_patch += pair_counts(truth[patch].copy(), classes[patch].copy())
            if number:
                back = np.linalg.inv(pan_matrix(shape, HD, number - 1)) @ pan_matrix(shape, HD, number)
                moving = before[patch_at(HD, number - 1)].copy()
                before[patch_at(HD, number - 1)] = 255
                flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
                before = cv2.warpAffine(before, back[:2], HD, flags=flags, borderValue=255)
                before[patch] = moving
                changed.append(
                    np.count_nonzero((before != classes) & (before != 255)) / np.count_nonzero(before != 255)
                )
            before = classes
        whole, patch = (Scores.of(names, each[: len(names), : len(names)], names) for each in (counts, on_patch))
        print(
            f"{method.__name__}: mIoU {100 * whole.miou:.1f}, flicker {np.mean(changed):.2%}, "
            f"{patch.oa:.1%} right on the moving patch"
        )


def ground(data, scratch, _):
    """Banepa's footprints, filmed as masks and fused through the SRT, against the footprints themselves."""
    about, _, buildings, _ = pyogrio.raw.read(data / "banepa/buildings.gpkg")

    def moved(crs):
        move = Transformer.from_crs(about["crs"], crs, always_xy=True).transform
        return shapely.transform(shapely.from_wkb(buildings), move, interleaved=False)

    def burnt(shape, transform, crs):
        return rasterize(moved(crs), shape, transform=transform, dtype="uint8")

    with rasterio.open(data / "banepa/orthophoto.tif") as file:
        window = ((3400, 8000), (3200, 7000))
        picture = np.ascontiguousarray(file.read(window=window).transpose(1, 2, 0))
        transform, crs = file.window_transform(window), file.crs
    labels = burnt(picture.shape[:2], transform, crs)
    start = Transformer.from_crs(crs, 4326, always_xy=True).transform(*transform @ (1600, 3300))
    for pitch in (-90, -60):
        virtual, count, path = (
            VirtualFlight(start, 20, pitch, 100, 12, 72, (1280, 720), 5),
            60,
            scratch / f"banepa{pitch}.mp4",
        )
        if not path.exists():
            virtual.record(path, picture, transform, crs, count, options={"crf": "20"})
        footage = open_footage(path)
        fusion = Fusion(Flight(footage, find_telemetry(footage), Placement(fov=72)), range(count))
        grid, sure = fusion.grid(0.1), np.full(virtual.size[::-1], 100, np.uint8)
        votes = Votes(grid, 2, scratch)
        for index, mask in enumerate(virtual.film(labels, transform, crs, count, cv2.INTER_NEAREST)):
            if index in fusion.cameras:
                votes.add(View(fusion.cameras[index], mask, sure))
        fused = np.full(grid.box.shape, 255, np.uint8)
        for tile in votes.outcomes():
            fused[tile.box.within(grid.box)] = tile.classes
        truth = burnt(fused.shape, grid.transform, grid.crs)
        across, down = np.nonzero(fused[:, :-1] ^ fused[:, 1:] == 1), np.nonzero(fused[:-1] ^ fused[1:] == 1)
        edges = np.concatenate([across[1] + 1, down[1] + 0.5]), np.concatenate([across[0] + 0.5, down[0] + 1])
        outlines = shapely.STRtree(shapely.boundary(moved(grid.crs)))
        _, metres = outlines.query_nearest(shapely.points(*grid.transform @ edges), return_distance=True)
        iou = ((fused == 1) & (truth == 1)).sum() / (((fused == 1) | (truth == 1)) & (fused != 255)).sum()
        print(
            f"Pitch {pitch}: outlines are off by {metres.mean():.2f} m on average, {np.percentile(metres, 99):.2f} m "
            f"at the 99th percentile and {metres.max():.2f} m at most; IoU {100 * iou:.1f}"
        )


def photos(data, *_):
    """The same spots in two real photos: how near their rays pass, and their places on flat ground."""
    footage = Stills(sorted(data.glob("photos/100_*")))
    flight = Flight(footage, find_telemetry(footage), Placement())
    grid, cameras = Fusion(flight, range(2)).grid(0.2), [flight.camera(0), flight.camera(1)]
    draped = [camera.drape(footage.frame(index).picture(), grid) for index, camera in enumerate(cameras)]
    found = [cv2.SIFT_create().detectAndCompute(each[..., :3].copy(), each[..., 3].copy()) for each in draped]
    pairs = cv2.BFMatcher().knnMatch(found[0][1], found[1][1], k=2)
    kept = [(best.queryIdx, best.trainIdx) for best, other in pairs if best.distance < 0.75 * other.distance]
    spots = [np.array([found[side][0][pair[side]].pt for pair in kept]) + 0.5 for side in (0, 1)]
    places = [np.column_stack([*grid.transform @ tuple(each.T), np.zeros(len(kept))]) for each in spots]
    origins = np.array([(camera.x, camera.y, camera.height) for camera in cameras])
    normals = np.cross(places[0] - origins[0], places[1] - origins[1])
    miss = np.abs(normals @ (origins[1] - origins[0])) / np.linalg.norm(normals, axis=1)
    apart = np.linalg.norm(places[0] - places[1], axis=1)
    print(f"{len(kept)} spots in two photos: rays miss by {np.median(miss):.2f} m, places by {np.median(apart):.1f} m")


def memory(data, scratch, _):
    """A small model and small frames, so that 18,000 of them take seconds and any growth would stand out."""
    from toys import colour_model

    model, short = colour_model(scratch / "toy.onnx", tile=128), scratch / "small.mp4"
    if not short.exists():
        write_video(short, (frame for shot in shots(data) for frame, _ in pan(*shot, 30, (128, 72))))
    for minutes in (1, 10):
        clip = repeated(short, scratch / f"small-{minutes}.mp4", 6 * minutes)
        _, used = run(clip, "-o", scratch / "a.csv", "--model", model, "--overwrite")
        print(f"{minutes} min: {used:.3f} GB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--model", default="street")
    parser.add_argument("--only", default="speed,memory,playback,steady,ground,photos")
    chosen = parser.parse_args()
    chosen.scratch.mkdir(parents=True, exist_ok=True)
    for name in chosen.only.split(","):
        globals()[name](chosen.data, chosen.scratch, chosen.model)
