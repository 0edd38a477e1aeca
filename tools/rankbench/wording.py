"""Numbers and lists as people read them."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

SUPERSCRIPTS = str.maketrans("0123456789-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")


def digits(value: float) -> str:
    """Three significant digits, without an exponent for what is large."""
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:#.3g}"


def duration(time_us: float) -> str:
    for unit, scale in (("s", 1e6), ("ms", 1e3)):
        if time_us >= scale:
            return f"{digits(time_us / scale)} {unit}"
    return f"{digits(time_us)} µs"


def byte_size(size: float) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= scale:
            return f"{digits(size / scale)} {unit}"
    return f"{size:.0f} B"


def factor(ratio: float) -> str:
    return f"{digits(ratio) if ratio >= 1 or ratio < 0.1 else format(ratio, '.2f')}×"


def factors(ratios: Iterable[float]) -> str:
    ordered = sorted(ratios)
    return span(factor(ordered[0]), factor(ordered[-1]))


def span(first: str, last: str) -> str:
    return first if first == last else f"{first} to {last}"


def count(value: int) -> str:
    """As a config would have it, where that is shorter."""
    if value >= 1024 and value.bit_count() == 1:
        return f"2^{value.bit_length() - 1}"
    if value >= 10**6 and len(str(value).rstrip("0")) == 1:
        return f"{str(value)[0]}e{len(str(value)) - 1}"
    return str(value)


def powers(text: str) -> str:
    """2^20 as it is printed."""
    return re.sub(r"(?<=\b2)\^(\d+)", lambda match: match[1].translate(SUPERSCRIPTS), text)


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def with_article(noun: str) -> str:
    return f"{'an' if noun.startswith(tuple('aeiou')) else 'a'} {noun}"


def listing(items: Iterable[str], limit: int = 6) -> str:
    """Such as "a, b and c", or "a, b and 7 more"."""
    names = list(items)
    if len(names) > limit:
        names[limit - 1 :] = [f"{len(names) - limit + 1:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def with_counts(names: Iterable[str]) -> str:
    """Such as "4 × H100, 2 × H200"."""
    return ", ".join(f"{number} × {name}" for name, number in Counter(names).items())


def setting_text(name: str, value: str) -> str:
    return count(int(value)) if name == "size" and value.isdecimal() else value


def assignments(settings: Mapping[str, str], names: Iterable[str]) -> str:
    """Such as "dtype=f32 size=2^20"."""
    present = (name for name in names if name in settings)
    return " ".join(f"{name}={setting_text(name, settings[name])}" for name in present)


def one_line(text: str) -> str:
    """Users' text, without the characters that would break a line, a terminal or an SVG file."""
    return "".join(character if character.isprintable() else " " for character in text)
