"""Runs an analysis from start to end. The window, the command line and the API all come in here."""

from collections.abc import Sequence
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any

from ..errors import OverflightError
from ..maps.project import Project, project_folder
from ..progress import Progress, stage, unreported
from ..storage.outputs import check_output
from .accuracy import state_accuracy
from .areas import measure_areas
from .change import detect_change
from .conclusions import conclude
from .damage import screen_damage
from .delivery import check_destinations, deliver, write_report
from .flood import assess_flood
from .result import Result, load_result
from .sample import Sample
from .sampling import draw_sample, import_sample, sample_result
from .settings import (
    KINDS,
    AccuracySettings,
    AreaSettings,
    ChangeSettings,
    Cover,
    DamageSettings,
    FloodSettings,
    MapChoice,
    SampleSettings,
    Settings,
)
from .stamps import Input
from .store import Store
from .survey import Survey, open_survey


def analyse(
    choice: MapChoice,
    settings: Settings,
    outputs: Sequence[Path] = (),
    *,
    overwrite: bool = False,
    progress: Progress = unreported,
) -> Result:
    """A project is only read. Its shift, overrides, grades and sample count as they do in the window."""
    check_destinations(outputs, overwrite=overwrite, inputs=_files_in([astuple(choice), astuple(settings)]))
    with open_survey(choice) as survey:
        result = conclude(_run(survey, settings, stage(progress, 0, 0.9 if outputs else 1)), survey.store)
        if survey.store and result.kind in ("areas", "damage"):
            result.inputs.append(Input.of_file("the analyst's decisions", survey.store.path(f"{result.kind}-verdicts")))
    deliver(result, outputs, overwrite=overwrite)
    progress(1)
    return result


def analyse_into(store: Store, kind: str, settings: Settings, progress: Progress) -> None:
    """For the window, which has stored the settings under ``kind``, and reads the result from the store."""
    stamped = Input.of_file("the settings", store.path(kind))
    if isinstance(settings, ChangeSettings | FloodSettings | DamageSettings) and settings.before:
        # An earlier image of the same project is noted without the project's path, which may change.
        settings = replace(settings, before=replace(settings.before, path=store.project / settings.before.path))
    with open_survey(MapChoice(store.project, store.image)) as survey:
        result = _run(survey, settings, progress)
    result.inputs.append(stamped)
    store.keep(kind, result)


def make_sample(store: Store, settings: SampleSettings | AccuracySettings, progress: Progress) -> Sample:
    """For the window: a new sample, or the project's with the labels of a file."""
    with open_survey(MapChoice(store.project, store.image)) as survey:
        if isinstance(settings, SampleSettings):
            return draw_sample(survey, settings, progress)
        return import_sample(survey, settings, store.read("sample", Sample), progress)[0]


def export_kept(store: Store, kind: str, table: str | None, output: Path, progress: Progress) -> None:
    """For the window, which has asked about replacing ``output``. A format that holds only one gets ``table``."""
    if kind == "sample":
        with open_survey(MapChoice(store.project, store.image)) as survey:
            sample = store.read("sample", Sample)
            results = [sample_result(survey, sample)] if sample else []
    else:
        results = kept_results(store, [kind])
    for result in results:
        ending = output.suffix.lower()
        single = ending == ".csv" or (ending not in (".xlsx", ".gpkg") and result.listing(table).is_layer)
        deliver(result, [Path(f"{output}:{table}") if table and single else output], overwrite=True)


def kept_results(store: Store, kinds: Sequence[str] = tuple(KINDS)) -> list[Result]:
    return [conclude(result, store) for kind in kinds if (result := store.kept(kind))]


def gather(sources: Sequence[Path | Result], image: str | None = None) -> list[Result]:
    """Each source is a result, a file that holds one, or a project with those that the window made."""
    results = []
    for source in sources:
        if isinstance(source, Result):
            results.append(source)
        elif folder := project_folder(source):
            with Project(folder) as project:
                kept = kept_results(Store(project.folder, project.entry(image).id))
            if not kept:
                raise OverflightError(f"{folder.name} holds no analysis yet; run one in the window's Analysis tab.")
            results += kept
        else:
            results.append(load_result(source))
    return results


def report(
    sources: Sequence[Path | Result], output: Path, cover: Cover, *, image: str | None = None, overwrite: bool = False
) -> list[Result]:
    if output.suffix.lower() != ".html" or not sources:
        raise OverflightError("A report needs at least one result, and a name that ends in .html.")
    check_output(output, overwrite=overwrite)
    results = gather(sources, image)
    write_report(results, output, cover, overwrite=overwrite)
    return results


def _run(survey: Survey, settings: Settings, progress: Progress) -> Result:
    match settings:
        case AreaSettings():
            return measure_areas(survey, settings, progress)
        case ChangeSettings():
            return detect_change(survey, settings, progress)
        case FloodSettings():
            return assess_flood(survey, settings, progress)
        case DamageSettings():
            return screen_damage(survey, settings, progress)
        case SampleSettings():
            return sample_result(survey, draw_sample(survey, settings, progress))
        case AccuracySettings():
            return state_accuracy(survey, settings, progress)


def _files_in(value: Any) -> list[Path]:
    if isinstance(value, list | tuple):
        return [path for each in value for path in _files_in(each)]
    return [value] if isinstance(value, Path) else []
