"""A map by its path: a raster file, or the corrected map of a project."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .class_map import ClassMap
from .legend import Legend
from .project import Project, project_folder
from .sheet import CorrectedMap, Sheet
from .source import MapSource


@contextmanager
def open_sheet(folder: Path, image: str | None = None, offered: Legend | None = None) -> Iterator[Sheet]:
    """``image`` names one of the project's images, where it has several."""
    with Project(folder) as project:
        entry = project.entry(image)
        with project.open_imagery(entry) as imagery:
            yield Sheet.of(project, entry, imagery, offered)


@contextmanager
def open_map(path: Path, image: str | None = None) -> Iterator[MapSource]:
    if folder := project_folder(path):
        with open_sheet(folder, image) as sheet:
            yield CorrectedMap(sheet)
    else:
        with ClassMap(path) as class_map:
            yield class_map
