"""HTML elements and the page's look. Strings are always text, never markup."""

import base64
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

from rankbench.report.analysis.benchmark import Benchmark
from rankbench.report.figures.gallery import FORMATS, Picture
from rankbench.wording import powers

Node = Element | str

GENERATOR = "rankbench report"
ROWS_SHOWN = 10  # of a long table
STYLE = Path(__file__).with_name("style.css")


def tag(name: str, /, *children: Node, **attributes: str) -> Element:
    """`class_` stands for the attribute `class`, and `data_x` for `data-x`."""
    keys = (key.removesuffix("_").replace("_", "-") for key in attributes)
    element = Element(name, dict(zip(keys, attributes.values(), strict=True)))
    for child in children:
        if not isinstance(child, str):
            element.append(child)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + child
        else:
            element.text = (element.text or "") + child
    return element


def folded(summary: str, children: Sequence[Node]) -> list[Element]:
    """Nothing, if there is nothing to fold."""
    return [tag("details", tag("summary", summary), *children)] if children else []


def table(header: Sequence[str], rows: Sequence[Sequence[Node]], kind: str = "") -> Element:
    """It scrolls sideways where the page is too narrow."""
    head = [tag("tr", *(tag("th", name) for name in header))] if header else []
    body = (tag("tr", *(tag("td", cell) for cell in row)) for row in rows)
    return tag("div", tag("table", *head, *body), class_=f"wide {kind}".strip())


def badge(text: str, kind: str = "") -> Element:
    return tag("span", text, class_=f"badge {kind}".strip())


def status_badges(benchmark: Benchmark) -> list[Node]:
    """So that a ranking is never read without what it lacks."""
    counts = Counter(c.status for c in benchmark.all_cases if c.status not in ("ok", "skipped"))
    counts += Counter(preempted=len(benchmark.preempted))
    texts = (status if status == "unchecked" else f"{n:,} {status}" for status, n in counts.items())
    return [node for text in texts for node in (" ", badge(text, "bad"))]


def group_mark(label: str) -> list[Node]:
    """Before what holds for one group of runs; nothing in a report with only one."""
    return [tag("span", label, class_="group"), " "] if label else []


def figure(picture: Picture) -> Element:
    source = f"data:image/svg+xml;base64,{base64.b64encode(picture.svg.read_bytes()).decode()}"
    files = (
        tag("a", suffix.upper(), href=f"figures/{picture.name}.{suffix}") for suffix in FORMATS
    )
    links = tag("span", *(node for file in files for node in (" ", file)), class_="whole")
    caption = tag("figcaption", powers(picture.caption), " ", links)
    return tag("figure", tag("img", src=source, alt=picture.caption), caption)


def long_table(header: Sequence[str], rows: Sequence[Sequence[str]], shown: int) -> list[Element]:
    """A table whose further rows are folded away."""
    rest = [table(header, rows[shown:])] if rows[shown:] else []
    return [table(header, rows[:shown]), *folded(f"{len(rows) - shown:,} more", rest)]


def document(title: str, body: Iterable[Node]) -> str:
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="generator", content=GENERATOR),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", STYLE.read_text(encoding="utf-8")),
    )
    page = tag("html", head, tag("body", *body), lang="en")
    return f"<!DOCTYPE html>\n{tostring(page, encoding='unicode', method='html')}\n"
