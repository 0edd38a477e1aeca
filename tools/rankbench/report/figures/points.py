"""Figures without a size axis: matrices, variants side by side, and swept parameters."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from rankbench.grouping import batches, group_by
from rankbench.report.analysis.benchmark import fastest
from rankbench.report.analysis.findings import Section
from rankbench.report.columns import parameter_column
from rankbench.report.figures import quantities
from rankbench.report.figures.panels import line_name, plot_of, split
from rankbench.report.figures.plot import MIN_POINTS, Plot, Scale
from rankbench.results.cases import Case, varying
from rankbench.wording import duration, listing

MAX_MATRICES = 28


def matrix_plots(section: Section) -> Iterator[list[Plot]]:
    benchmark = section.benchmark
    if not benchmark.by_matrix:
        return
    shown = [quantities.time(section), quantities.group_ratio(section)]
    if speedup := next(quantities.speedups(section), None):
        shown += [speedup, quantities.runs_to_repay(section, speedup)]
    shown.append(quantities.rate(section))
    panels = split(section, section.best, ["size", "matrix"])
    # The main figure should show the comparison that the section's answer tells of.
    for heading in sorted(panels, key=lambda h: len(group_by(panels[h], benchmark.entrant)) < 2):
        cases = panels[heading]
        inputs = group_by(sorted(cases, key=benchmark.input_order), benchmark.input_of)
        for names in batches(list(inputs), MAX_MATRICES):
            rows, own = Scale("matrix", "", "rows", names), [c for n in names for c in inputs[n]]
            subject, plots = f"by matrix, {heading}", []
            for each in shown:
                kind = f"matrices-{each.kind}".removesuffix("-time")
                plots += plot_of(section, kind, subject, each, rows, benchmark.input_of, own)
            yield plots


def variant_plots(section: Section) -> Iterator[list[Plot]]:
    """For each problem of a benchmark that sweeps too little for a curve."""
    benchmark, name = section.benchmark, partial(line_name, section)
    inputs = group_by(section.best, benchmark.input_of)
    if max(len(inputs), len(group_by(section.best, lambda case: case.ranks))) >= MIN_POINTS:
        return
    times, ratios = [], []
    for heading, cases in split(section, section.best, []).items():
        order = list(group_by(sorted(cases, key=lambda case: case.time_us), name))
        rows, subject = Scale("entrant", "", "rows", order), f"by variant, {heading}"
        times += plot_of(section, "variants", subject, quantities.time(section), rows, name, cases)
        ratio = quantities.group_ratio(section)
        ratios += plot_of(section, "variants-ratio", subject, ratio, rows, name, cases)
    if len(section.standings) == 1:
        for series in (series for plot in times for series in plot.series):
            series.points[:] = [replace(each, text=duration(each.value)) for each in series.points]
    yield times[:2] + ratios[:1]
    yield times + ratios


def parameter_plots(section: Section) -> Iterator[list[Plot]]:
    """For each swept tuning parameter and condition. Matrices have their own figures."""
    benchmark = section.benchmark
    every = [case for own in section.standings for case in own.benchmark.cases]
    conditions = benchmark.facets(every, but=["matrix"])
    for name in [*benchmark.tuning, *conditions]:
        cases = sorted((case for case in every if case.setting(name)), key=lambda case: -case.size)
        # The other half of a paired list would leave one point in each plot.
        by_value = group_by(cases, partial(Case.setting, name=name)).values()
        others = varying(cases, (other for other in conditions if other != name))
        paired = [n for n in others if not any(varying(own, [n]) for own in by_value)]
        subject = f"by {name}" + (f" (paired with {listing(paired)})" if paired else "")
        yield [
            plot
            for heading, own in split(section, cases, [name, *paired]).items()
            for plot in _parameter_plot(section, name, f"{subject}, {heading}", own)
        ]


def _parameter_plot(section: Section, name: str, subject: str, cases: list[Case]) -> list[Plot]:
    """Other tuning parameters are at their best. Lines join numbers, and words get a row each."""

    def value(case: Case) -> str:
        return case.setting(name)

    values = sorted(set(map(value, cases)), key=lambda text: (_number(text), text))
    alike = group_by(cases, lambda c: (section.standings_of[c], line_name(section, c), value(c)))
    best = sorted(map(fastest, alike.values()), key=lambda case: values.index(value(case)))
    is_numeric = _number(values[-1]) > -math.inf
    along = Scale(parameter_column(name), name, "names" if is_numeric else "rows", values)
    return plot_of(section, name, subject, quantities.time(section), along, value, best)


def _number(text: str) -> float:
    """A word, such as `auto`, comes before all numbers."""
    try:
        return float(text)
    except ValueError:
        return -math.inf
