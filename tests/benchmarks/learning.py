"""What a simulated analyst gains from Learn, Review and Fine-tune. Prints the figures of docs/learning.md.

python tests/benchmarks/learning.py DATA [dabs] [fine-tune] [banepa]
"""

import sys
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import shapely

from overflight.engine.imagery.raster import Imagery
from overflight.engine.vectors.layer import read_layer

sys.path.append(str(Path(__file__).parents[1] / "support"))
from analyst import dab, dab_largest_errors
from toys import read_band, write_polygons, write_raster

import overflight
from overflight.engine.analysis.comparison import Comparison
from overflight.engine.analysis.scores import percent
from overflight.engine.maps.corrections import Corrections
from overflight.engine.maps.labels import import_labels
from overflight.engine.maps.project import Project
from overflight.engine.maps.sheet import Sheet
from overflight.engine.maps.truth import TruthSource
from overflight.engine.models.catalogue import open_model
from overflight.engine.progress import unreported
from overflight.engine.runtimes.choice import open_runtime
from overflight.engine.segmentation.project_run import ProjectRun
from overflight.training.datasets import open_folder
from overflight.training.learning.learner import Learner
from overflight.training.learning.lesson import of_project
from overflight.training.learning.preview import Preview
from overflight.training.learning.review import next_doubt

ROUNDS, DABS = 4, 5


class Session:
    """One image in a project, with Live on."""

    def __init__(self, example, folder, learner, runtime):
        self.project, self.learner, self.folder = Project.create(folder / "p", [example.image]), learner, folder
        self.entry = self.project.manifest.images[0]
        with example.open() as (imagery, read_labels):
            run = ProjectRun(self.entry.id, imagery, learner.parent)
            run.run(runtime, self.project.prediction(run.map_name, run.header(runtime)), unreported, lambda _: None)
            self.entry.map, self.grid, self.truth = run.map_name, imagery.grid, read_labels(imagery.grid)
            self.sheet = Sheet.of(self.project, self.entry, imagery)

    def write(self, labels):
        place = {"crs": self.grid.crs, "transform": self.grid.transform, "names": self.sheet.classes.legend.names}
        return write_raster(self.folder / "labels.tif", labels, nodata=255, **place)

    def rounds(self, paint):
        """Yields the labels and the map, before any dab and after each round."""
        labels, shown = np.full(self.truth.shape, 255, np.uint8), self.sheet
        yield labels, shown.predicted(self.grid.box, 1)
        for _ in range(ROUNDS):
            paint(labels, shown)
            corrections = Corrections.after(import_labels(self.sheet, TruthSource(self.write(labels))))
            learnt = self.learner.learn(of_project(self.project, corrections, self.learner.parent.card.legend))
            painted = Sheet(**vars(self.sheet) | {"painting": corrections.painting(self.entry.id)})
            shown = Preview.of(self.learner, learnt, self.project, self.entry, self.grid.box, unreported).over(painted)
            yield labels, shown.predicted(self.grid.box, 1)

    def on_errors(self):
        return lambda labels, shown: dab_largest_errors(labels, self.truth, shown.predicted(self.grid.box, 1), DABS)

    def by_review(self):
        visited = []

        def paint(labels, shown):
            for _ in range(DABS):
                visited.append(next_doubt(shown, visited))
                box = visited[-1].box
                dab(labels, self.truth, (box.top + box.bottom) // 2, (box.left + box.right) // 2)

        return paint

    def at_random(self, seed):
        places = iter(np.random.default_rng(seed).permutation(np.argwhere(self.truth[::4, ::4] != 255)) * 4)
        return lambda labels, _: [dab(labels, self.truth, *next(places)) for _ in range(DABS)]


def simulate(data, curves, fine_tune):
    model = open_model()
    learner, runtime = Learner(model), open_runtime(model)
    pooled = defaultdict(lambda: Comparison(data.name, data.legend, model.card.legend))

    for example in data.val:
        with TemporaryDirectory() as work:
            session, output = Session(example, Path(work), learner, runtime), Path(work, "m.ofmodel")

            def count(key, labels, mapped, truth=session.truth):
                pooled[key].add(np.where(labels == 255, truth, np.uint8(255)), mapped)

            ways = {"Review": session.by_review(), **{f"Random {n}": session.at_random(n) for n in range(3)}}
            for title, paint in {**(ways if curves else {}), "Largest errors": session.on_errors()}.items():
                for done, (labels, mapped) in enumerate(session.rounds(paint)):
                    count((title, done * DABS), labels, mapped)
            count("No learning, on the same pixels", labels, session.sheet.predicted(session.grid.box, 1))
            for title, minutes in {"learn": None, **({"learn --thorough": 3} if fine_tune else {})}.items():
                overflight.learn(example.image, session.write(labels), output, minutes=minutes, overwrite=True)
                overflight.segment(example.image, Path(work, "map.tif"), model=output, overwrite=True)
                count(title, labels, read_band(Path(work, "map.tif")))
            session.project.close()
    for key, comparison in pooled.items():
        print(key, percent(comparison.scores().miou), flush=True)


def banepa(folder):
    image = folder / "orthophoto.tif"
    with Imagery(image) as imagery:
        grid, crs = imagery.grid, imagery.grid.crs_name
    area, buildings = (read_layer(folder / name, grid).shapes for name in ("labelled_area.gpkg", "buildings.gpkg"))
    whole = shapely.union_all(area)
    left, bottom, right, top = whole.bounds
    with TemporaryDirectory() as name:
        work = Path(name)
        west = whole & shapely.box(left, bottom, (left + right) / 2, top)
        halves = [write_polygons(work / f"{n}.gpkg", [half], crs) for n, half in enumerate((west, whole - west))]

        def score(model, half):
            overflight.segment(image, work / "map.tif", model=model, aoi=half, overwrite=True)
            scores = overflight.evaluate(work / "map.tif", folder / "buildings.gpkg", aoi=half, class_name="building")
            return percent(scores.classes["building"].iou)

        for title, shape, (here, there) in (("west", west, halves), ("east", whole - west, halves[::-1])):
            inside = shapely.intersection(buildings[shapely.intersects(buildings, shape)], shape)
            labels, results = write_polygons(work / f"{title}.gpkg", inside, crs), []
            for aoi in (here, None):
                overflight.learn(image, labels, work / "m.ofmodel", class_name="building", aoi=aoi, overwrite=True)
                results.append(score(work / "m.ofmodel", there))
            before = score("land-cover", there)
            print(f"Learnt in the {title}: {before} → {results[0]} in the other half ({results[1]} without --aoi)")


if __name__ == "__main__":
    root, parts = Path(sys.argv[1]), sys.argv[2:] or ["dabs", "fine-tune", "banepa"]
    if {"dabs", "fine-tune"} & set(parts):
        simulate(open_folder(root / "openearthmap"), "dabs" in parts, "fine-tune" in parts)
    if "banepa" in parts:
        banepa(root / "banepa")
