"""The window's column of ``interfaces.py``: for each feature, the longest stall in ms and the seconds."""

import shutil
from functools import partial
from pathlib import Path

from interface_inputs import FORMATS
from window import longest_stall, pictured, started


def through_the_window(titles):
    _, gui = started([])
    for steps in (_formats, _folder, _one_image, _videos):
        for title, action in steps(gui):
            if title in titles:
                yield title, longest_stall(partial(_to_the_end, gui, action))
                assert not gui.problems, (title, gui.problems)
    gui.close()


def _to_the_end(gui, action):
    action()
    gui.settle()


def _segment(gui, name):
    gui.open(name)
    gui.segment()


def _formats(gui):
    for title, name in FORMATS.items():
        yield f"Segment, {title}", partial(_segment, gui, name)


def _folder(gui):
    def segment_all():
        gui.open("folder")
        gui.commands.segment_all.trigger()
        gui.until(lambda: not gui.workspace.segmenting, 1000)
        if not gui.workspace.entry.map:  # The window asks before a long run.
            gui.answer()
        assert all(entry.map for entry in gui.workspace.project.manifest.images)

    yield "Segment a folder of 256² images", segment_all


def _one_image(gui):
    from overflight.engine.analysis import settings
    from overflight.engine.vectors.options import LayerSource

    _segment(gui, "image.tif")
    Path("window.gpkg").unlink(missing_ok=True)
    yield "Export polygons", partial(gui.export, "window.gpkg")
    yield "Score", partial(gui.with_file, gui.commands.load_truth, "truth.tif")

    panel, before = gui.window.analysis, settings.MapChoice(Path("truth.tif").absolute())
    zones, buildings, roads, points = (
        LayerSource(Path(f"{name}.gpkg").absolute()) for name in ("zones", "buildings", "roads", "points")
    )
    gui.window.show_panel(panel)

    def analyse(kind, chosen):
        panel.kind.setCurrentIndex(panel.kind.findData(kind))
        panel.analyses.run(kind, chosen)

    def report():
        panel.report.click()
        dialog = gui.dialog()
        for kind, box in dialog.sections.items():
            box.setChecked(kind == "flood")
        dialog.format.setCurrentIndex(dialog.format.findData(".html"))
        gui.with_file(type("Click", (), {"trigger": dialog.ok.click}), "window.html")

    zoning = settings.Zoning(zones)
    yield "Areas, with zones", partial(analyse, "areas", settings.AreaSettings(zoning))
    yield "Change", partial(analyse, "change", settings.ChangeSettings(before))
    yield "Flood", partial(analyse, "flood", settings.FloodSettings(before, None, buildings, roads, zoning))
    yield "Damage", partial(analyse, "damage", settings.DamageSettings(before, buildings))
    yield "Accuracy: the sample", partial(panel.analyses.make_sample, settings.SampleSettings(), lambda _: None)
    yield "Accuracy: the statement", partial(analyse, "accuracy", settings.AccuracySettings(points))
    yield "Report", report

    gui.window.show_panel(gui.window.learn)
    gui.with_file(gui.commands.import_corrections, "dabs.gpkg")
    _to_the_end(gui, gui.dialog().accept)
    shutil.rmtree("site.overflight", ignore_errors=True)
    gui.with_file(gui.commands.save_as, "site.overflight")
    yield "Learn from dabs", gui.commands.learning.learn.trigger
    gui.commands.close.trigger()

    def reopen():
        gui.window.opening.open([Path("site.overflight")])
        pictured(gui)

    yield "Open a project (and export its polygons)", reopen


def _videos(gui):
    timeline = gui.window.timeline

    def table():
        gui.open("street.mp4", model="street")
        gui.with_file(timeline.export_shares, "window.csv")

    def fuse():
        gui.open("flight.mp4", model="land-cover")
        timeline.place.trigger()
        gui.dialog().fov.setValue(72)
        gui.until(gui.dialog().ok.isEnabled)
        gui.dialog().ok.click()
        gui.until(lambda: gui.workspace.entry.fused)

    yield "Video to a table", table
    yield "Video to a map", fuse
