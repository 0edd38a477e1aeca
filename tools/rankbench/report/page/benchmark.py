"""A benchmark's section: the answer, the main figure and the variants. The rest is folded."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from rankbench.grouping import group_by
from rankbench.report import outlook, sentences, summary
from rankbench.report.analysis.benchmark import fastest
from rankbench.report.analysis.findings import Section, Standings
from rankbench.report.analysis.ranking import tied
from rankbench.report.figures.gallery import Pictures
from rankbench.report.figures.style import line_style, transport_style
from rankbench.report.layouts import partition_name
from rankbench.report.page.markup import (
    Node,
    badge,
    figure,
    folded,
    group_mark,
    status_badges,
    table,
    tag,
)
from rankbench.results.cases import Case
from rankbench.results.workloads import Trait
from rankbench.wording import assignments, byte_size, digits, duration, factor, plural, powers

MAX_ROWS, MAX_OPEN_ROWS, MAX_OPEN_SOLVES = 200, 8, 24


def benchmark_section(section: Section, pictures: Pictures, anchor: str) -> Element:
    parts = [_heading(section)]
    for own in section.standings:
        parts.append(tag("p", *group_mark(own.label), powers(sentences.answer(section, own))))
    for own in section.standings:
        parts += [tag("p", *group_mark(own.label), ranking.text) for ranking in own.transports]
        if said := " ".join(outlook.sentences(own)):
            parts.append(tag("p", *group_mark(own.label), badge("predicted"), " ", powers(said)))
    caveats = dict.fromkeys(text for own in section.standings for text in sentences.caveats(own))
    parts += [tag("p", powers(text), class_="caveat") for text in caveats]
    if section.rate.median_links:
        said = "A case's own time is that of all its links in turn. For single ones, see "
        parts.append(tag("p", said, tag("a", "Health", href="#health"), ".", class_="aside"))

    problems = group_by(section.best, section.benchmark.problem)
    times = _times(section, list(problems.values())) if len(section.best) > 1 else []
    shown = [*map(figure, pictures.main)]
    if not shown and len(problems) * len(section.standings) <= MAX_OPEN_ROWS:
        shown, times = times, []
    parts.append(tag("div", *shown, _variants(section), class_="figures"))
    parts += [
        *_transports(section),
        *_partitions(section),
        *_solves(section),
        *_bandwidths(section),
    ]

    rest = [tag("div", *map(figure, pictures.more), class_="figures")] if pictures.more else []
    if pictures.left_out:
        said = f"Not drawn, to keep the report quick: {plural(pictures.left_out, 'figure')}. "
        rest.append(tag("p", said, "--all-figures draws them.", class_="aside"))
    names = ["More figures"] * bool(rest) + ["times"] * bool(times) + ["settings"]
    parts += folded(", ".join(names).capitalize(), [*rest, *times, _settings(section)])
    return tag("section", *parts, id=anchor)


def _heading(section: Section) -> Element:
    benchmark = section.benchmark
    workload = "" if benchmark.workload in section.title else benchmark.workload
    own = Trait.PLUGIN in benchmark.declaration.traits
    badges: list[Node] = [" ", badge("plug-in")] if own else []
    badges += status_badges(benchmark)
    fixed = [name for name in ("size", "matrix", "op", "dtype") if name not in benchmark.varying]
    problem = powers(assignments(benchmark.all_cases[0].settings, fixed))
    about = " · ".join(filter(None, [workload, benchmark.declaration.description, problem]))
    return tag("h2", section.title, *badges, " ", tag("small", about))


def _settings(section: Section) -> Element:
    benchmark = section.benchmark
    settings = {name: text for case in benchmark.all_cases for name, text in case.settings.items()}
    fixed = assignments(settings, (name for name in settings if name not in benchmark.varying))
    swept = f"Varied: {', '.join(benchmark.varying)}. " if benchmark.varying else ""
    return tag("p", f"{swept}Fixed: {fixed}.", class_="aside")


def _entrants(section: Section) -> dict[str, list[Case]]:
    """In the order of the latest ranking."""
    lead = section.standings[-1].lead
    order = list(lead.speeds) if lead else []

    def place(case: Case) -> int:
        name = section.standings_of[case].benchmark.entrant(case)
        return order.index(name) if name in order else len(order)

    return group_by(sorted(section.best, key=place), section.benchmark.entrant)


def _variants(section: Section) -> Element:
    descriptions = section.benchmark.descriptions()
    ranked = [own for own in section.standings if own.lead]
    # A dot has the colour that the main figure gives the entrant.
    style = transport_style if any(own.transports for own in section.standings) else line_style
    rows: list[list[Node]] = []
    for name, cases in _entrants(section).items():
        first = cases[0]
        dot = tag("span", class_="dot", style=f"background: {style(first)['color']}")
        own = Trait.PLUGIN in first.declaration.variant(first.variant).traits
        marks: list[Node] = [" ", badge("plug-in")] if own else []
        latest = section.standings_of[cases[-1]].benchmark
        tuning = summary.best_tuning(latest, latest.entrant(cases[-1]))
        method = "; ".join(filter(None, [descriptions.pop(first.variant, ""), tuning]))
        times = [_relative_time(section, standings, cases) for standings in ranked]
        rows.append([tag("span", dot, name, *marks), *times, method])
    header = [
        "Variant",
        *(f"Relative time{own.label and f', {own.label}'}" for own in ranked),
        "Method",
    ]
    return table(header if rows else [], rows, "variants")


def _relative_time(section: Section, standings: Standings, cases: list[Case]) -> Node:
    own = [case for case in cases if section.standings_of[case] is standings]
    name, lead = standings.benchmark.entrant(own[0]) if own else "", standings.lead
    if not lead or name not in lead.speeds:
        return ""
    ran, problems = len(lead.speeds[name]), lead.problems
    part = [tag("small", f"in {ran} of {problems}")] if ran < problems else []
    return tag("span", "1×" if name == lead.winner else factor(lead.relative_time(name)), *part)


def _times(section: Section, problems: list[list[Case]]) -> list[Element]:
    """A row for each problem, with the fastest time and those that tie with it in bold."""
    benchmark, entrants = section.benchmark, list(_entrants(section))
    rows: list[list[Node]] = []
    for cases in problems[:MAX_ROWS]:
        for standings, own in group_by(cases, section.standings_of.__getitem__).items():
            names = [n for n in ("size", "ranks", *benchmark.conditions) if n in benchmark.varying]
            problem = powers(assignments(own[0].settings, names or ["size", "matrix"]))
            cells = dict(_time_cells(section, own))
            name = tag("span", *group_mark(standings.label), problem)
            rows.append([name, *(cells.get(entrant, "") for entrant in entrants)])
    what = benchmark.time_name.capitalize()
    rest = (
        [tag("p", "tables/cases.csv has the rest.", class_="aside")] if problems[MAX_ROWS:] else []
    )
    return [table([what, *entrants], rows, "times"), *rest]


def _transports(section: Section) -> list[Element]:
    """A row for each size. tables/transports.csv has every place."""
    rows: list[list[Node]] = []
    for standings in section.standings:
        for ranking in standings.transports:
            about = " ".join(filter(None, [standings.label, ranking.label]))
            for size, entries in ranking.sizes.items():
                if not (leader := next((entry for entry in entries if entry.leads), None)):
                    continue
                second = next(entry for entry in entries if entry is not leader)
                row: list[Node] = [about, f"{size:,}", tag("strong", leader.name)]
                row += [duration(leader.case.time_us)]
                row += [factor(leader.over_nccl) if leader.over_nccl > 0 else "no nccl case"]
                row += [second.name, factor(second.case.time_us / leader.case.time_us)]
                rows.append(row)
    header = ["Case", "Message bytes", "Leader", "Time", "Speed over best nccl"]
    header += ["Best of the rest", "Its relative time"]
    first = 0 if any(row[0] for row in rows) else 1
    shown = [table(header[first:], [r[first:] for r in rows[:MAX_ROWS]], "times")] if rows else []
    if rows[MAX_ROWS:]:
        shown.append(tag("p", "tables/transports.csv has the rest.", class_="aside"))
    return shown if len(rows) <= MAX_OPEN_SOLVES else folded("Transports and algorithms", shown)


def _partitions(section: Section) -> list[Element]:
    """The fastest first, and in bold with those that tie with it."""
    benchmark, rows = section.benchmark, []
    names = [n for n in ("size", *benchmark.conditions) if n in benchmark.varying]
    for standings in section.standings:
        for contest in standings.partition_contests:
            problem = assignments(contest.case.settings, (n for n in names if n != "partition"))
            words = [standings.label, benchmark.entrant(contest.case), powers(problem)]
            about = [" ".join(filter(None, words)), f"{contest.case.ranks:,}"]
            for name, case in contest.places.items():
                is_known = case.halo_bytes >= 0
                row: list[Node] = [
                    *(about if case is contest.case else ["", ""]),
                    tag("strong" if name in contest.leaders else "span", partition_name(case)),
                    duration(case.time_us),
                    factor(case.time_us / contest.case.time_us),
                    byte_size(case.halo_bytes) if is_known else "",
                    f"{case.neighbours:,}" if is_known else "",
                    duration(case.partition_us) if case.partition_us >= 0 else "",
                ]
                rows.append(row)
    header = ["Case", "Ranks", "Partition", benchmark.time_name.capitalize(), "Relative time"]
    header += ["Halo", "Neighbours", "Time to partition"]
    shown = [table(header, rows[:MAX_ROWS], "times")] if rows else []
    if rows[MAX_ROWS:]:
        shown.append(tag("p", "tables/partitions.csv has the rest.", class_="aside"))
    return shown if len(rows) <= MAX_OPEN_SOLVES else folded("Partitions", shown)


def _solves(section: Section) -> list[Element]:
    """Every method, the fastest first: few iterations and cheap ones can both win."""
    benchmark, rows = section.benchmark, []
    names = [n for n in ("size", "ranks", *benchmark.conditions) if n in benchmark.varying]
    for standings in section.standings:
        solves = (case for case in standings.benchmark.cases if case.is_timed_to_solution)
        for rivals in group_by(solves, benchmark.problem).values():
            for case in sorted(rivals, key=lambda case: case.time_us):
                problem = powers(assignments(case.settings, names))
                words = [
                    standings.label,
                    problem,
                    benchmark.entrant(case),
                    benchmark.tuning_of(case),
                ]
                steps = f"{case.iterations:,}", duration(case.us_per_iteration)
                setup = duration(case.setup_us) if case.setup_us > 0 else ""
                rows.append([" ".join(filter(None, words)), duration(case.time_us), *steps, setup])
    header = ["Case", "Time to solution", "Iterations", "Time of an iteration", "Set-up"]
    shown = [table(header, rows[:MAX_ROWS], "times")] if rows else []
    return shown if len(rows) <= MAX_OPEN_SOLVES else folded("Time to solution", shown)


def _bandwidths(section: Section) -> list[Element]:
    """The columns of nccl-tests, for the cases that have them."""
    benchmark, rows = section.benchmark, []
    names = [n for n in ("ranks", *benchmark.conditions) if n in benchmark.varying]
    for case in [case for case in section.best if case.message_bytes >= 0][:MAX_ROWS]:
        label, problem = section.standings_of[case].label, assignments(case.settings, names)
        name = " ".join(filter(None, [label, benchmark.entrant(case), problem]))
        rates = map(digits, (case.algbw_gb_per_s, case.busbw_gb_per_s))
        rows.append([name, f"{case.message_bytes:,.0f}", duration(case.time_us), *rates])
    header = ["Case", "Message bytes", "Time", "Algorithm GB/s", "Bus GB/s"]
    return folded("Algorithm and bus bandwidth", [table(header, rows, "times")] if rows else [])


def _time_cells(section: Section, rivals: list[Case]) -> Iterator[tuple[str, Node]]:
    best = fastest(rivals)
    for case in rivals:
        leads = len(rivals) > 1 and tied(best, case)
        text = tag("strong" if leads else "span", duration(case.time_us))
        yield section.benchmark.entrant(case), text
