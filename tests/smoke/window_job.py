"""A whole job in the real window of an installed Overflight, with the bundled models. It leaves screenshots.

Run it in an empty folder with that installation's Python. It needs none of the test tools.
"""

import os
import sys
from pathlib import Path
from types import SimpleNamespace

sys.path.append(str(Path(__file__).parents[1] / "support"))


def main() -> None:
    os.environ.update(OVERFLIGHT_HOME=str(Path("home").absolute()), OVERFLIGHT_CACHE=str(Path("cache").absolute()))
    # Not at the top, because child processes import this file too, and should start as they do for a user.
    import numpy as np
    from driver import Driver, spin
    from flights import write_video
    from PIL import Image
    from toys import read_polygons

    from overflight.app.gui.application import start
    from overflight.app.gui.launch import why_no_window

    def passed(step: str, condition: object) -> None:
        gui.settle()
        spin(200)
        gui.window.grab().save(f"{step}.png")
        assert condition and not gui.problems, (step, gui.problems, gui.window.notice.label.text())
        print(f"In the window, {step} works.", flush=True)

    assert why_no_window() is None, why_no_window()
    _, window = start([])
    sys.excepthook = sys.__excepthook__
    window.resize(1366, 768)
    gui = Driver(window)
    try:
        window.welcome.sample.click()
        gui.settle()
        gui.segment()
        passed("segment", float(gui.table()["mIoU"][0]) > 60)

        gui.export("Ñandú 洪水.gpkg")
        passed("export", "building" in read_polygons("Ñandú 洪水.gpkg")["class"])

        gui.commands.tools["Brush"].trigger()
        for position, (x, y) in enumerate([(300, 300), (700, 900)]):
            gui.workspace.choose_class(position)
            gui.drag((x, y), (x + 40, y))
        gui.commands.learning.apply.trigger()
        gui.settle()
        passed("learn", window.learn.history.list.topLevelItemCount() == 2)

        analysis = window.analysis
        window.show_panel(analysis)
        analysis.set_up.click()
        gui.dialog().ok.click()
        gui.until(lambda: analysis.analyses.idle and gui.workspace.jobs.idle)
        passed("analysis", analysis.view.rows.rowCount())

        for ending in (".html", ".pdf"):
            analysis.report.click()
            dialog = gui.dialog()
            dialog.format.setCurrentIndex(dialog.format.findData(ending))
            gui.with_file(SimpleNamespace(trigger=dialog.ok.click), f"report{ending}")
        passed("report", b"<img" in Path("report.html").read_bytes() and b"/Image" in Path("report.pdf").read_bytes())

        gui.with_file(gui.commands.save_as, "a site.overflight")
        passed("save", list(Path("a site.overflight/models").glob("*.ofmodel")))

        with Image.open(gui.workspace.entry.path) as picture:
            frames = [np.array(picture.convert("RGB").crop((8 * n, 200, 8 * n + 640, 560))) for n in range(12)]
        gui.open(write_video("clip.mp4", frames), model="flood")
        gui.keys("..")
        gui.settle()
        passed("video", "Frame 2" in window.timeline.clock.text() and gui.class_at((50, 50)))
    finally:
        gui.close()


if __name__ == "__main__":
    main()
