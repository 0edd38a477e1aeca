"""Characters that editors and web pages put in the place of ASCII spaces, dashes and quotes."""

import re
import unicodedata

from rankbench.program import is_lookalike

QUOTED = r"""'[^']*'|"(?:\\.|[^"\\])*\""""


def lookalike_in(text: str) -> str:
    """A sentence that names the first, or nothing."""
    for character in text:
        name = f"U+{ord(character):04X}"
        if unicodedata.category(character) == "Cs":
            # Python keeps a byte that is not UTF-8 as a surrogate. Most come from Windows.
            byte = character.encode(errors="surrogateescape")
            name, character = f"the byte 0x{byte.hex().upper()}", byte.decode("cp1252", "replace")
        if is_lookalike(character):
            name += f" ({unicodedata.name(character, 'no character')})"
            return f"{text!r} holds {name}; type it again with plain spaces, hyphens and quotes"
    return ""


def refuse_lookalikes(text: str) -> None:
    if cause := lookalike_in(text):
        raise ValueError(cause)


def refuse_lookalike_syntax(word: str) -> None:
    """For a word of shell, which may hold any text: looks where a quote or an option would be."""
    starts = "".join(part[:1] for part in word.split("="))
    if lookalike_in(starts) or (word.startswith("-") and "/" not in word) or "\udca0" in word:
        refuse_lookalikes(word)


def with_plain_spaces(line: str) -> str:
    """Makes other spaces plain and drops invisible characters, but not in quotes, and not between
    letters of the scripts that need them."""

    def plain(found: re.Match[str]) -> str:
        if found[0][0] in "'\"":
            return found[0]
        kinds = [unicodedata.category(character) for character in found[0]]
        visible = [index for index, kind in enumerate(kinds) if kind not in ("Zs", "Cf")]
        return "".join(
            character
            if visible and visible[0] <= index <= visible[-1]
            else (" " if kinds[index] == "Zs" else "")
            for index, character in enumerate(found[0])
        )

    return re.sub(rf"{QUOTED}|[^\x00-\x7f]+", plain, line)
