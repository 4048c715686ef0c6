"""Times each analysis on a 400-megapixel map, and measures damage screening against the grades of xBD. Linux only.

python tests/benchmarks/analyses.py DATA WORK_FOLDER [speed|damage] [--side PIXELS] [--only WORD] [--model NAME]
"""

import argparse
import csv
import json
import os
import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from measuring import PROFILE, run

TILE = 1024
XBD_GRADES = ["no-damage", "minor-damage", "major-damage", "destroyed"]


def write_maps(data, work, side):
    """OpenEarthMap's masks, repeated, at 30 cm. Since the earlier date, which is in EPSG:4326, one tile in ten has
    changed altogether, and a flood has covered the open ground along winding bands."""
    import numpy as np
    import rasterio
    from rasterio.shutil import copy
    from rasterio.vrt import WarpedVRT

    names = [each["name"] for each in json.loads((data / "openearthmap/classes.json").read_text())]
    masks = []
    for path in sorted(data.glob("openearthmap/*/masks/*")):
        with rasterio.open(path) as file:
            masks += [file.read(1)] * (file.shape == (TILE, TILE))
    floods = np.isin(np.arange(256), [at for at, name in enumerate(names) if name not in ("building", "tree")])
    options = PROFILE | {"count": 1, "nodata": 255, "compress": "deflate", "zlevel": 1, "tiled": True}
    chance, within = np.random.default_rng(0), np.arange(TILE)
    with (
        rasterio.open(work / "earlier.tif", "w", "GTiff", side, side, **options) as before,
        rasterio.open(work / "after.tif", "w", "GTiff", side, side, **options) as after,
    ):
        for file in (before, after):
            file.update_tags(CLASS_NAMES=json.dumps(names))
        for top in range(0, side, TILE):
            for left in range(0, side, TILE):
                old, other = (masks[at] for at in chance.integers(len(masks), size=2))
                band = (top + within[:, None] + (600 * np.sin((left + within) / 900)).astype(int)) % 5000 < 1000
                new = other if chance.random() < 0.1 else old
                new = np.where(band & floods[new], np.uint8(names.index("water")), new)
                for file, tile in ((before, old), (after, new)):
                    tile = tile[: side - top, : side - left]
                    file.write(tile, 1, window=((top, top + tile.shape[0]), (left, left + tile.shape[1])))
    with rasterio.open(work / "earlier.tif") as file, WarpedVRT(file, crs="EPSG:4326") as warped:
        copy(warped, work / "before.tif", compress="deflate", zlevel=1, tiled=True)
    with rasterio.open(work / "before.tif", "r+") as file:
        file.update_tags(CLASS_NAMES=json.dumps(names))
    (work / "earlier.tif").unlink()


def write_layers(work, side):
    """In EPSG:4326: 10,000 zones, 50,000 buildings and 100 winding roads across the map, or fewer on a small one."""
    import numpy as np
    import pyogrio
    import shapely
    from pyproj import Transformer

    chance, share = np.random.default_rng(1), (side / 20_000) ** 2
    to_degrees = Transformer.from_crs(PROFILE["crs"], "EPSG:4326", always_xy=True).transform
    whole = shapely.box(0, 0, side, side)
    cells = shapely.voronoi_polygons(shapely.multipoints(chance.uniform(0, side, (round(10_000 * share), 2))))
    corners = chance.uniform(0, side - 50, (round(50_000 * share), 2))
    along = np.linspace(0, side, 400)
    roads = [np.column_stack([along, at + 80 * np.sin(along / 300 + at)]) for at in np.arange(200, side, 400)]
    layers = {
        "zones": shapely.intersection(shapely.get_parts(cells), whole),
        "buildings": shapely.box(*corners.T, *(corners + chance.uniform(20, 50, corners.shape)).T),
        "roads": shapely.linestrings([*roads, *(road[:, ::-1] for road in roads)]),
    }
    for name, shapes in layers.items():
        placed = shapely.transform(shapes, lambda x, y: to_degrees(*PROFILE["transform"] @ (x, y)), interleaved=False)
        labels = np.array([f"{name} {at}" for at in range(len(shapes))], object)
        path = work / f"{name}.gpkg"
        pyogrio.raw.write(path, shapely.to_wkb(placed), [labels], ["name"], crs="EPSG:4326", geometry_type="Unknown")
    (work / "rules.csv").write_text("land_use,when\nbuilt-up,building >= 15\nwood,tree >= 50\nopen,\n")


def label_points(names):
    with Path("points.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    with Path("labelled.csv").open("w", newline="") as file:
        table = [{**row, "reference": names[at % len(names)]}.values() for at, row in enumerate(rows)]
        csv.writer(file).writerows([rows[0], *table])


def speed(data, work, side, only):
    work = work / f"analyses-{side}"
    if not (work / "rules.csv").exists():
        shutil.rmtree(work, ignore_errors=True)
        work.mkdir(parents=True)
        # In other processes, because a child's peak memory starts at its parent's.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_maps, data, work, side).result()
            pool.submit(write_layers, work, side).result()
    os.chdir(work)
    zones, houses, before = "--zones zones.gpkg", "--buildings buildings.gpkg", "--before before.tif"
    roads, outputs = "--roads roads.gpkg", "-o out.csv -o out.gpkg -o out.html"
    cases = {
        "areas": f"areas after.tif {outputs}",
        "areas, 10,000 zones": f"areas after.tif {zones} --rules rules.csv {outputs}",
        "change, 10,000 zones": f"change before.tif after.tif {zones} {outputs}",
        "flood, from the maps alone": f"flood after.tif {before} {outputs}",
        "flood, 10,000 zones, 50,000 buildings": f"flood after.tif {before} {zones} {houses} {roads} {outputs}",
        "damage, from the maps alone": f"damage after.tif {before} {outputs}",
        "damage, 50,000 buildings": f"damage after.tif {before} {houses} {outputs}",
        "accuracy: the sample": "sample after.tif -o points.csv",
        "accuracy: the statement": f"accuracy after.tif labelled.csv {outputs}",
    }
    print(f"{side**2 / 1e6:.0f} megapixels; each run writes a table, map layers and a report. The limits: 30 s, 1 GB.")
    for title, arguments in cases.items():
        if only in title:
            if "labelled" in arguments:
                label_points(["tree", "road", "building"])
            start = os.times()
            seconds, memory = run(sys.executable, "-m", "overflight", "analyze", *arguments.split(), "--overwrite")
            used = sum(os.times()[2:4]) - sum(start[2:4])
            print(f"{title:40} {seconds:5.1f} s ({used:5.1f} s of CPU) {memory:5.2f} GB", flush=True)


def damage(data, work, model):
    """Pooled over both pairs, without the buildings that xBD leaves unclassified. Nothing was tuned on them."""
    import numpy as np
    from scipy.stats import mannwhitneyu, spearmanr

    import overflight
    from overflight.engine.analysis.conclusions import GRADES

    rows = {"footprints and both maps": [], "footprints and the later map": []}
    for footprints in sorted(data.glob("xbd/*_buildings.gpkg")):
        maps = {date: work / f"xbd-{date}.tif" for date in ("before", "after")}
        for date, path in maps.items():
            image = footprints.with_name(footprints.name.replace("buildings.gpkg", f"{date}.tif"))
            overflight.segment(image, path, model=model, overwrite=True)
        for found, before in zip(rows.values(), (maps["before"], None), strict=True):
            table = overflight.analyze.damage(maps["after"], before=before, buildings=footprints).table()
            found += [row for row in table if row["damage"] in XBD_GRADES]
    for title, found in rows.items():
        seen = [row for row in found if row["suggested_grade"] in GRADES]
        lost, true = (
            np.array([row["lost_pct"] for row in seen]),
            np.array([XBD_GRADES.index(row["damage"]) for row in seen]),
        )
        suggested = np.array([list(GRADES).index(row["suggested_grade"]) for row in seen])
        severe, flagged = true >= 2, suggested >= 2
        auc = mannwhitneyu(lost[severe], lost[~severe]).statistic / severe.sum() / (~severe).sum()
        print(
            f"xBD, {model}, {title}: {len(seen)} of {len(found)} buildings observed. Major damage or destroyed "
            f"({severe.mean():.0%} of them): AUC {auc:.2f}, precision {severe[flagged].mean():.0%}, recall "
            f"{flagged[severe].mean():.0%}. All four grades: Spearman {spearmanr(lost, true).statistic:.2f}, the same "
            f"grade for {(true == suggested).mean():.0%}."
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("part", nargs="?", choices=["speed", "damage"])
    parser.add_argument("--side", type=int, default=20_000)
    parser.add_argument("--only", default="")
    parser.add_argument("--model", default="land-cover")
    given = parser.parse_args()
    given.data, given.work = given.data.absolute(), given.work.absolute()
    if given.part != "damage":
        speed(given.data, given.work, given.side, given.only)
    if given.part != "speed":
        damage(given.data, given.work, given.model)
