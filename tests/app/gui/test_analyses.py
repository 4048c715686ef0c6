"""The Analysis tab, driven as an analyst would."""

import csv
from pathlib import Path

import pytest
import shapely
from fields import PARENT
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog
from scenes import EQUAL_AREA, METRE, column, drawn, plot, write_layer, write_town
from toys import COLOURS, colour_model, patchwork, write_raster

from overflight import analyze
from overflight.app.gui.analysis import analyses
from overflight.app.gui.analysis.dialogs import SettingsDialog
from overflight.app.gui.analysis.printing import paginated
from overflight.app.gui.child_process import in_child_process

NAMES = ["building", "grass", "water"]
HOUSES = [("building", left, 20, left + 20, 40) for left in (20, 120, 220)]


def write_image(path, *rectangles):
    classes = drawn(("grass", 0, 0, 300, 200), *rectangles, names=NAMES)
    return write_raster(path, COLOURS[classes], crs=EQUAL_AREA, transform=METRE)


class Tab:
    def __init__(self, gui):
        self.gui, self.panel, self.analyses = gui, gui.window.analysis, gui.window.analysis.analyses
        gui.window.show_panel(self.panel)

    def settle(self):
        self.gui.until(lambda: self.analyses.idle and self.gui.workspace.jobs.idle)
        self.gui.settle()

    def set_up(self, kind):
        self.panel.kind.setCurrentIndex(self.panel.kind.findData(kind))
        self.panel.set_up.click()
        return self.gui.dialog(SettingsDialog)

    def run(self, dialog):
        dialog.ok.click()
        self.settle()
        assert not self.gui.problems

    def cells(self, heading):
        rows = self.panel.view.rows
        at = [rows.headerData(each, Qt.Orientation.Horizontal) for each in range(rows.columnCount())].index(heading)
        return [rows.index(row, at).data() for row in range(rows.rowCount())]

    def save(self, button, name, monkeypatch):
        monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(Path(name).absolute()), ""))
        button.click()
        self.settle()


@pytest.fixture
def tab(gui, monkeypatch):
    """Two dates. By the later one, which is on show, the first house is flooded, the second halved, the third gone."""
    monkeypatch.setattr(analyses, "in_child_process", lambda function, given, progress: function(*given, progress))
    before = write_image("before.tif", *HOUSES, ("water", 0, 180, 300, 200))
    after = write_image(
        "after.tif", ("water", 0, 0, 60, 200), ("water", 0, 180, 300, 200), HOUSES[0], ("building", 120, 20, 128, 40)
    )
    gui.open(after, before, model=colour_model("toy.onnx", names=NAMES).absolute())
    gui.commands.segment_all.trigger()
    gui.settle()
    assert gui.workspace.entry.name == "after.tif"
    return Tab(gui)


def test_land_use_with_an_override_a_shift_and_an_edit(tab, monkeypatch):
    gui, panel = tab.gui, tab.panel
    write_layer("cadastre.gpkg", [plot(0, 0, 9, 9)], layer="other")
    parcels = [plot(110, 10, 140, 50), plot(200, 0, 300, 100), plot(0, 0, 9, 9)]
    write_layer("cadastre.gpkg", parcels, "EPSG:4326", "parcels", name=["<b>A", "B", "C"])
    dialog = tab.set_up("areas")
    dialog.zones.kind.setCurrentIndex(1)
    dialog.zones.layer.file.line.setText(str(Path("cadastre.gpkg").absolute()))
    gui.settle()
    dialog.zones.layer.layer.setCurrentText("parcels")
    dialog.zones.layer.where.setText("name != C")
    dialog.groups.add_button.click()
    dialog.groups.rows[0][0].setText("green")
    dialog.groups.rows[0][1].ticks["grass"].trigger()
    Path("rules.csv").write_text("land_use,when\nhousing,building > 10\npark,green > 90\n")
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: ("rules.csv", ""))
    dialog.load.click()
    tab.run(dialog)
    assert tab.cells("name") == ["<b>A", "B"] and tab.cells("Land use") == ["housing", "park"]
    assert not gui.workspace.layer("prediction").visible and tab.cells("building, %") == ["13.3", "0.0"]

    panel.step.click()
    gui.canvas.fit()
    gui.drag((250, 50))
    QTest.keyClicks(panel.review.text, "airfield\r")
    assert tab.cells("Land use") == ["housing", "airfield"]
    panel.review.done.click()
    tab.settle()
    assert not panel.warning.isVisible()

    gui.workspace.paint("stroke", shapely.box(0, 0, 50, 50))
    tab.settle()
    assert "the map changed" in panel.warning.text() and "(stale)" in gui.window.stack.layers[-1].title
    gui.workspace.undo()
    tab.settle()
    assert not panel.warning.isVisible()

    panel.shift.click()
    gui.outline((120, 100), (160, 100))
    tab.settle()
    assert tab.analyses.shift.east_m == pytest.approx(40, abs=1) and "shift of the map changed" in panel.warning.text()
    panel.run.click()
    tab.settle()
    assert tab.cells("Land use") == ["park", "airfield"]
    tab.save(panel.export, "zones.csv", monkeypatch)
    assert [row["land_use"] for row in csv.DictReader(Path("zones.csv").read_text("utf-8-sig").splitlines())] == [
        "park",
        "airfield",
    ]
    same = analyze.areas(
        analyze.placed(gui.workspace.project.folder, image="after"), zones="cadastre.gpkg:parcels", rules=[("x", "")]
    )
    assert column(same, "land_use")[:2] == ["x", "airfield"] and "Map shifted" in same.settings
    gui.window.show_panel(gui.window.accuracy)
    tab.settle()
    assert gui.workspace.layer("prediction").visible


def test_change_with_a_swipe_between_the_dates(tab):
    tab.run(tab.set_up("change"))
    assert tab.cells("grass")[0] == "0.06"
    tab.panel.swipe.click()
    tab.settle()
    assert tab.gui.colour_at((134, 30)) == tuple(COLOURS[0]), "left of the line, the second house still stands"
    assert tab.gui.colour_at((230, 30)) == tuple(COLOURS[1]), "right of it, the third is gone"
    tab.gui.commands.swipe.trigger()
    assert not tab.panel.swipe.isChecked()


def test_grades_are_kept_through_a_new_run_and_a_move_of_the_project(tab):
    gui = tab.gui
    tab.run(tab.set_up("damage"))
    assert tab.cells("Suggested") == ["destroyed", "major damage", "no damage"]
    tab.panel.step.click()
    assert gui.canvas.viewport.column == pytest.approx(230, abs=1)
    gui.keys("\r2")
    assert gui.canvas.viewport.column == pytest.approx(30, abs=1) and gui.workspace.class_position == 0
    tab.panel.review.done.click()
    tab.run(tab.set_up("damage"))
    gui.with_file(gui.commands.save_as, "moved.overflight")
    tab.settle()
    assert tab.cells("Confirmed") == ["destroyed", "minor damage", ""] and not tab.panel.warning.isVisible()


def test_points_are_labelled_blind_and_resumed_and_never_become_corrections(tab):
    gui, panel = tab.gui, tab.panel
    dialog = tab.set_up("accuracy")
    dialog.error.setValue(20)
    dialog.least.setValue(3)
    tab.run(dialog)
    mapped = tab.analyses.sample.mapped
    panel.step.click()
    assert gui.colour_at((gui.canvas.viewport.column + 0.1, gui.canvas.viewport.row)) == tuple(COLOURS[mapped[0]])
    assert not gui.window.status.under_pointer.isVisible()
    gui.keys("".join(str(each + 1) for each in mapped[:4]))
    folder = gui.workspace.project.folder
    gui.commands.close.trigger()
    gui.window.opening.open([folder])
    tab.settle()
    assert gui.workspace.layer("prediction").visible
    panel.step.click()
    assert panel.review.heading.text().startswith(f"Point 5 of {len(mapped)}")
    gui.keys("".join(str(each + 1) for each in mapped[4:]))
    panel.run.click()
    tab.settle()
    assert tab.cells("User's, %") == ["100.0"] * 3 and gui.workspace.project.journal.empty

    gui.workspace.paint("stroke", shapely.box(0, 0, 50, 50))
    tab.settle()
    panel.run.click()
    tab.settle()
    assert "edited after" in panel.warning.text() and "edited after" in tab.analyses.stale["accuracy"]


def test_points_go_out_to_be_labelled_and_come_back(tab, monkeypatch):
    tab.run(tab.set_up("accuracy"))
    tab.save(tab.panel.export, "points.csv", monkeypatch)
    Path("points.csv").write_text(Path("points.csv").read_text("utf-8-sig").replace(",,", ",grass,"))
    tab.panel.take_points.click()
    dialog = tab.gui.dialog()
    dialog.points.file.line.setText(str(Path("points.csv").absolute()))
    tab.run(dialog)
    assert tab.cells("Adjusted, ha") == ["0", "6.00", "0"] and not tab.panel.warning.isVisible()
    dialog = tab.set_up("accuracy")
    dialog.seed.setValue(2)
    tab.run(dialog)
    assert "replaces the present one" in tab.gui.answer()
    tab.settle()
    assert not any(tab.analyses.sample.labels) and "the labels changed" in tab.panel.warning.text()
    tab.gui.export("areas.csv")
    assert "water,class,1.64" in Path("areas.csv").read_text("utf-8")


def test_printing_neither_loses_nor_strands_a_heading(qapp):
    write_town()
    results = [analyze.flood("after.tif", before="before.tif"), analyze.change("before.tif", "after.tif")]
    analyze.report(results * 2, "report.html")
    document = paginated(Path("report.html").read_text("utf-8"), 708, 1040)
    for block in map(document.findBlockByNumber, range(document.blockCount())):
        if block.blockFormat().headingLevel():
            top = round(document.documentLayout().blockBoundingRect(block).top())
            page = QImage(708, 1040, QImage.Format.Format_Grayscale8)
            page.fill(Qt.GlobalColor.white)
            with QPainter(page) as painter:
                painter.translate(0, top % 1040 - top)
                document.drawContents(painter, QRectF(0, top - top % 1040, 708, 1040))
            assert top % 1040 < 920 and min(page.constBits()[top % 1040 * 708 :][: 18 * 708]) < 200, block.text()


def test_a_flood_report_as_pdf_through_the_child_process(tab, monkeypatch):
    monkeypatch.setattr(analyses, "in_child_process", in_child_process)
    dialog = tab.set_up("flood")
    assert dialog.wet.text() == "water" and dialog.before.currentText() == "before.tif"
    tab.run(dialog)
    assert tab.cells("Affected") == ["1.04", "1"]
    notes = tab.panel.notes.toPlainText()
    assert "■ affected" in notes and "Roads are not assessed" in notes
    tab.panel.report.click()
    tab.save(tab.gui.dialog().ok, "report.pdf", monkeypatch)
    content = Path("report.pdf").read_bytes()
    assert content.startswith(b"%PDF") and b"/Subtype /Image" in content and not tab.gui.problems


def test_an_analysis_asks_before_it_leaves_out_a_preview(gui, monkeypatch):
    monkeypatch.setattr(analyses, "in_child_process", lambda function, given, progress: function(*given, progress))
    gui.open(write_raster("in.tif", COLOURS[patchwork(128, 128, 64)]), model=PARENT)
    gui.segment()
    gui.workspace.paint("stroke", shapely.box(0, 0, 30, 30))
    gui.commands.learning.learn.trigger()
    tab = Tab(gui)
    tab.settle()
    tab.run(tab.set_up("areas"))
    assert not tab.analyses.results and "no analysis until you Apply" in gui.answer()
    assert "areas" in tab.analyses.results
