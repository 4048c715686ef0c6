"""Opening images and projects, naming a project, and finding imagery that has moved."""

import shutil
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path

from PySide6.QtWidgets import QWidget

from ....engine.errors import OverflightError, sentence
from ....engine.imagery.raster import Imagery, images_in
from ....engine.maps.manifest import TruthEntry, read_manifest
from ....engine.maps.project import ENDING, MANIFEST, Project, project_folder
from ....engine.sample.village import IMAGE_NAME, TRUTH_NAME, write_sample
from ....engine.video.footage import is_video
from ....engine.video.frame_imagery import FrameImagery
from ..dialogs import files
from ..dialogs.messages import ask
from ..home import home, remember_project, unnamed_projects
from ..workspace import Workspace


class Opening:
    def __init__(self, window: QWidget, workspace: Workspace) -> None:
        self._window, self._workspace = window, workspace

    def choose_images(self) -> None:
        self.open(files.choose_several(self._window, "Open images or a video", files.IMAGES))

    def choose_folder(self) -> None:
        if folder := files.choose_folder(self._window, "Open a project, or a folder of images"):
            self.open([folder])

    def open(self, paths: list[Path], truth: Path | None = None) -> None:
        """A project, or images and folders of them. Images that were worked on before come back with that work."""
        if paths:
            self._leave("opening something else", "Open anyway", lambda: self._open(paths, truth))

    def add_images(self) -> None:
        if paths := files.choose_several(self._window, "Add images to the project", files.IMAGES):
            self._workspace.project.add_images(paths)
            self._workspace.save()
            self._workspace.project_changed.emit()

    def try_sample(self) -> None:
        folder = home() / "sample"
        image, truth = folder / IMAGE_NAME, folder / TRUTH_NAME

        def show(_: object = None) -> None:
            self.open([image], truth)
            self._workspace.notice.emit("This village is synthetic, so its scores say nothing about real imagery.")

        if image.exists() and truth.exists():
            show()
        else:
            self._workspace.jobs.start("Drawing the sample", lambda _: write_sample(folder, overwrite=True), show)

    def save_as(self) -> None:
        suggested = Path(self._workspace.entry.file_name).with_suffix(ENDING).name
        if path := files.choose_new(self._window, "Name the project", f"Overflight project (*{ENDING})", suggested):
            self._leave("moving the project", "Save anyway", lambda: self._move(path), saving=False)

    def relink(self) -> None:
        workspace, entry = self._workspace, self._workspace.entry
        path = files.choose(self._window, f"Where is {entry.file_name} now?", files.IMAGES)
        if path and workspace.attempt(lambda: workspace.project.relink(entry, path)):
            workspace.project_changed.emit()
            workspace.show_image(workspace.project.manifest.current)

    def objects(self, doing: str, verb: str, on_yes: Callable[[], object], *, saving: bool = True) -> bool:
        """Whether leaving the project now would lose something. If so, the user is asked whether to go on."""
        workspace = self._workspace
        if unfinished := [job.title for job in workspace.jobs.shown if job.writes]:
            ask(self._window, f"{unfinished[0]} has not finished, and {doing} now stops it.", verb, on_yes)
            return True
        if saving and (error := workspace.try_saving()):
            lost = f"Every stroke is saved, but {doing} now loses the project's latest settings."
            ask(self._window, f"{sentence(error)}\n\n{lost}", verb, on_yes)
            return True
        return False

    def close_asking(self) -> None:
        self._leave("closing the project", "Close anyway", self.close)

    def close(self) -> None:
        """A project without a name and without any work in it is not kept."""
        if self._workspace.is_open:
            project = self._workspace.project
            self._workspace.close()
            if project.folder.parent == unnamed_projects() and not project.holds_work:
                shutil.rmtree(project.folder, ignore_errors=True)

    def _leave(self, doing: str, verb: str, action: Callable[[], object], *, saving: bool = True) -> None:
        attempt = partial(self._workspace.attempt, action)
        if not self.objects(doing, verb, attempt, saving=saving):
            attempt()

    def _open(self, paths: list[Path], truth: Path | None) -> None:
        if folder := project_folder(paths[0]):
            self._show(folder)
            return
        found = [file.absolute() for path in paths for file in (_files_in(path) if path.is_dir() else [path])]
        images = [path for path in found if path.suffix.lower() != ".srt"]
        if not found:
            raise OverflightError(f"{paths[0]} holds no images and is not a project.")
        if not images:
            raise OverflightError(f"{paths[0].name} is telemetry; open its video, and it is read along with it.")

        def show() -> None:
            if known := _unnamed_project_of(images):
                self._show(known)
                return
            project = Project.create(_free_folder(paths[0].stem), images)
            if truth:
                project.manifest.images[0].truth = TruthEntry(str(truth))
            self._switch_to(project)

        if is_video(first := images[0]):
            # Only its first frame tells its size, and at 4K decoding that would stall the window.
            self._workspace.jobs.start(
                f"Opening {first.name}",
                lambda _: FrameImagery(first, first.name, None, None),
                lambda _: self._workspace.attempt(show),
            )
        else:
            Imagery(first).close()
            show()

    def _show(self, folder: Path) -> None:
        if not (self._workspace.is_open and folder.resolve() == self._workspace.project.folder):
            self._switch_to(Project(folder, writing=True))

    def _switch_to(self, project: Project) -> None:
        self.close()
        remember_project(project.folder)
        self._workspace.open(project)

    def _move(self, folder: Path) -> None:
        before = self._workspace.project
        # Closed, it has no half-written files to copy.
        self._workspace.close()
        try:
            before.copy_to(folder)
        except OverflightError:
            self._switch_to(Project(before.folder, writing=True))
            raise
        self._switch_to(Project(folder, writing=True))
        if before.folder.parent == unnamed_projects():
            shutil.rmtree(before.folder, ignore_errors=True)


def _files_in(folder: Path) -> list[Path]:
    return images_in(folder) + sorted(path for path in folder.iterdir() if is_video(path) and path.name[0] != ".")


def _unnamed_project_of(images: list[Path]) -> Path | None:
    """One that holds these images, and whose image is still the one that the work was done on."""
    wanted = set(map(str, images))
    for path in sorted(unnamed_projects().glob(f"*/{MANIFEST}"), key=lambda file: -file.stat().st_mtime):
        try:
            # A fused map lies inside the project, and is not among what the user opens.
            entries = [each for each in read_manifest(path).images if not Path(each.path).is_relative_to(path.parent)]
        except OverflightError:
            continue
        if {entry.path for entry in entries} == wanted and all(entry.unchanged for entry in entries):
            return path.parent
    return None


def _free_folder(stem: str) -> Path:
    names = (f"{stem} {number}{ENDING}" if number > 1 else f"{stem}{ENDING}" for number in count(1))
    return next(folder for name in names if not (folder := unnamed_projects() / name).exists())
