"""Error-adjusted areas and accuracies from a stratified sample, after Olofsson et al. (2014)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..errors import OverflightError
from ..maps.legend import listed
from ..progress import Progress
from ..units import counted
from .coverage import Areas
from .result import GREY, Bar, Chart, Columns, Listing, Result, Style, add_columns, texts
from .sample import OTHER, UNSURE, Sample, points_listing
from .sampling import Census, import_sample
from .settings import AccuracySettings
from .survey import Survey

_Z_95 = 1.96
_FEW_POINTS = 20
_METHOD = (
    "Each point's class on the map is compared with its reference class. Areas and accuracies are the stratified "
    "estimates of Olofsson et al. (2014, Remote Sensing of Environment 148), with the map's classes as strata. Each ± "
    "is half of a 95% confidence interval. User's accuracy is the share of a mapped class that is right; producer's "
    "accuracy is the share of a true class that the map found."
)
_LIMIT = "The intervals cover the error of sampling alone. They take the reference labels to be right."
_OUTDATED = (
    "Stale: the map was edited after the sample was drawn, so these figures do not describe it; draw a new sample."
)


@dataclass(frozen=True)
class Estimates:
    """Each is an estimate above its standard error. ``shares`` are of the whole area, by reference class."""

    shares: Areas
    overall: Areas
    users: Areas
    producers: Areas


def estimate(counts: NDArray[np.int64], areas: Areas) -> Estimates:
    """``counts[m, r]`` points are mapped as ``m`` and truly ``r``. The equations are 1 to 10 of the paper."""
    weights, points = (areas / areas.sum())[:, None], counts.sum(1, keepdims=True)
    rates = counts / np.maximum(points, 1)
    variances = rates * (1 - rates) / np.maximum(points - 1, 1)
    cells, cell_variances = weights * rates, weights**2 * variances
    shares, right = cells.sum(0), cell_variances.diagonal()
    with np.errstate(divide="ignore", invalid="ignore"):
        producers = cells.diagonal() / shares
        spread = np.sqrt((1 - producers) ** 2 * right + producers**2 * (cell_variances.sum(0) - right).clip(0)) / shares
    return Estimates(
        np.array([shares, np.sqrt(cell_variances.sum(0))]),
        np.array([cells.trace(), np.sqrt(right.sum())]),
        np.where(points[:, 0] > 0, [rates.diagonal(), np.sqrt(variances.diagonal())], np.nan),
        np.array([producers, spread]),
    )


def state_accuracy(survey: Survey, settings: AccuracySettings, progress: Progress) -> Result:
    sample = survey.store.read("sample", Sample) if survey.store else None
    if settings.points:
        sample, present = import_sample(survey, settings, sample, progress)
    elif sample and survey.store:
        survey.use_file("the labels", survey.store.path("sample"))
        del survey.settings["Labels"]
        present = Census(survey, progress).digest
    else:
        raise OverflightError("There are no labelled points; draw a sample and label it, or give a file of points.")

    names = list(dict.fromkeys([*sample.names, *[OTHER] * (OTHER in sample.labels)]))
    truth = np.array([names.index(label) if label in names else -1 for label in sample.labels])
    mapped, labelled, size = np.array(sample.mapped), truth >= 0, len(names)
    counts = np.bincount((mapped * size + truth)[labelled], minlength=size * size).reshape(size, size)
    areas, pixels = (np.pad(each, (0, size - len(each))) for each in (sample.areas, sample.pixels))
    points = counts.sum(1)
    if short := [name for name, too_few in zip(names, points < np.minimum(pixels, 2), strict=True) if too_few]:
        raise OverflightError(f"Each mapped class needs at least 2 labelled points; label more for {listed(short)}.")
    found, unit, total = estimate(counts, areas), survey.area_unit, areas.sum()
    interval = np.array([1, _Z_95])[:, None]
    adjusted, margin = total * interval * found.shares
    overall, overall_margin = (interval[:, 0] * found.overall).tolist()

    rows = np.flatnonzero(areas + adjusted)
    columns: Columns = {"class": texts(names)}
    for name, values in (("adjusted", adjusted), ("adjusted_ci95", margin), ("mapped", areas)):
        columns[f"{name}_{unit}"] = survey.in_area_unit(values)
    for name, pair in (("users", found.users), ("producers", found.producers)):
        columns[f"{name}_pct"], columns[f"{name}_ci95_pct"] = np.round(100 * interval * pair, 4)
    headings = ["Class", f"Adjusted, {unit}", "±", f"Mapped, {unit}", "User's, %", "±", "Producer's, %", "±", "Points"]
    columns = {name: column[rows] for name, column in (columns | {"points": points}).items()}
    estimates = Listing("estimates", "Areas and accuracies", columns, dict(zip(columns, headings, strict=True)))
    matrix: Columns = {"mapped_as": texts(names)[rows]}
    keys = add_columns(matrix, {f"truly_{names[at]}": counts[rows, at] for at in rows})
    shown = {"mapped_as": "Map \\ reference", **{key: names[at] for key, at in zip(keys, rows, strict=False)}}

    survey.settings |= sample.design
    result = survey.result(
        "accuracy", "Accuracy statement", _METHOD, [_LIMIT, *sample.limits, *_doubts(sample, names, points, pixels)]
    )
    result.listings = [
        estimates,
        Listing("matrix", "Error matrix, in points", matrix, shown),
        _points(survey, sample, truth),
    ]
    result.figures = {"overall_accuracy": overall, "overall_accuracy_ci95": overall_margin, "points": int(points.sum())}
    result.headlines = {
        "Overall accuracy": f"{100 * overall:.1f} ± {100 * overall_margin:.1f}%",
        "Labelled points": f"{points.sum():,} of {len(mapped):,}",
        "Mapped": survey.area_text(total),
    }
    colours = dict(sample.classes)
    bars = [
        Bar(
            names[at],
            [(adjusted[at], colours.get(names[at], GREY))],
            f"{estimates.text(f'adjusted_{unit}', row)} ± {estimates.text(f'adjusted_ci95_{unit}', row)} {unit}",
            margin[at],
        )
        for row, at in enumerate(rows)
    ]
    result.charts = [Chart("Error-adjusted areas, with 95% intervals", bars)]
    result.outdated = _OUTDATED if present != sample.digest else ""
    return result


def _doubts(sample: Sample, names: list[str], points: NDArray[np.int64], pixels: NDArray[np.int64]) -> list[str]:
    doubts = []
    if open_points := sample.labels.count(""):
        doubts.append(f"The statement is provisional: {counted(open_points, 'point')} had no label yet.")
    if unsure := 0 if UNSURE in names else sample.labels.count(UNSURE):
        doubts.append(
            f"{counted(unsure, 'point')} could not be told and had to be left out, which may flatter the map."
        )
    if few := [name for name, is_few in zip(names, points < np.minimum(pixels, _FEW_POINTS), strict=True) if is_few]:
        doubts.append(f"With fewer than {_FEW_POINTS} points, the intervals are unreliable for {listed(few)}.")
    return doubts


def _points(survey: Survey, sample: Sample, truth: NDArray[np.intp]) -> Listing:
    """Only those that have a label: the others are still to be labelled blind."""
    mapped, columns = np.array(sample.mapped), sample.columns(survey.offset)
    columns["mapped_as"] = texts(sample.names)[mapped]
    columns["the_map_is"] = texts(["wrong", "right"])[(mapped == truth).astype(int)]
    style = Style("the_map_is", {"right": "#1f6fc5", "wrong": "#ff20a0"})
    return points_listing({name: column[truth >= 0] for name, column in columns.items()}, style)
