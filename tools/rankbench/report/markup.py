"""HTML elements and the page's look. Strings are always text, never markup."""

from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element, tostring

Node = Element | str

GENERATOR = "rankbench report"
STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c1c1c; background: #fff;
       max-width: 62rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h1 { font-size: 1.6rem; margin-bottom: .2rem }
h2 { font-size: 1.25rem; margin-top: 2.2rem; border-bottom: 1px solid #ccc }
h3 { font-size: 1.05rem; margin: 1.2rem 0 .2rem }
a { color: #005a9c; text-decoration: none }
a:hover { text-decoration: underline }
nav a { margin-right: 1.2rem }
ul { margin: .2rem 0; padding-left: 1.3rem }
small, figcaption, .aside { color: #555; font-size: .87rem; font-weight: normal }
.alert, .note { margin: .5rem 0; padding: .4rem .8rem; border-left: 4px solid }
.alert { border-color: #d55e00; background: #fdf0e6 }
.note { border-color: #999; background: #f4f4f4 }
.wide { overflow-x: auto }
table { border-collapse: collapse; margin: .7rem 0; font-size: .87rem;
        font-variant-numeric: tabular-nums }
th, td { padding: .2rem 1.2rem .2rem 0; text-align: left; vertical-align: top }
th { border-bottom: 1px solid #888 }
td { border-bottom: 1px solid #e6e6e6; max-width: 36rem }
figure { margin: 1.5rem 0; break-inside: avoid }
img { max-width: 100%; display: block }
summary { cursor: pointer; color: #005a9c; margin: .4rem 0 }
"""


def tag(name: str, /, *children: Node, **attributes: str) -> Element:
    """`class_` stands for the attribute `class`."""
    element = Element(name, {key.removesuffix("_"): value for key, value in attributes.items()})
    for child in children:
        if not isinstance(child, str):
            element.append(child)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + child
        else:
            element.text = (element.text or "") + child
    return element


def bullets(items: Iterable[str]) -> Element:
    return tag("ul", *(tag("li", item) for item in items))


def folded(summary: str, children: Sequence[Node]) -> list[Element]:
    """Nothing, if there is nothing to fold."""
    return [tag("details", tag("summary", summary), *children)] if children else []


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> Element:
    head = tag("tr", *(tag("th", name) for name in header))
    body = (tag("tr", *(tag("td", cell) for cell in row)) for row in rows)
    return tag("div", tag("table", head, *body), class_="wide")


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
        tag("style", STYLE),
    )
    page = tag("html", head, tag("body", *body), lang="en")
    return f"<!DOCTYPE html>\n{tostring(page, encoding='unicode', method='html')}\n"
