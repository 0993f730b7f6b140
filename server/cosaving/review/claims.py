"""Reads a reviewer's reply into claims, whether it is lines, a list, sections or JSON."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from cosaving.edits.thinking import without_thinking

_MOST_CLAIMS, _LONGEST_CLAIM, _LONGEST_LINE, _LONGEST_REPLY = 30, 400, 1000, 30_000
_ITEM = re.compile(r" ?(?:[-*•+]|\d{1,2}[.)](?=\s+\D)|#{1,6})\s+")
_TITLE = re.compile(r"\W*(bug|issue|problem|fault|finding) *#?\d+\W*", re.IGNORECASE)
_FIELD = re.compile(
    r"\W*(line|code|location|problem|issue|reason|why|impact|explanation|description)\b[* ]*:[* ]*", re.IGNORECASE
)
_REMEDY = re.compile(
    r"(?:^|(?<=[.!] ))[-*\s]*(?:(?:fix|suggest\w*|solution|recommend\w*)\w*\W*:|to fix\b"
    r"|[^.`]*\b(?:corrected|fixed|updated|revised|improved) (?:code|version|function)\b)",
    re.IGNORECASE,
)
_LINE_NUMBER = re.compile(
    r"^(?:\W{0,3}[\w./\\-]+\.\w+[`*]*(?::|,? +lines? +)|[^\w`]{0,3}(?:lines?[* ]*[:#]?[* ]*|L|(?=\d+(?:-\d+)? *[:|])))"
    r"(\d{1,7})(?: *[-\u2013] *L?\d+|:\d+)?[*`)\]]*[ :|,.\u2013\u2014-]*(?:\*\* *)?|\blines? +(\d{1,7})\b",
    re.IGNORECASE,
)
_QUOTE = re.compile(r"(`+)(.+?)\1|\"([^\"]+)\"|(?<!\w)'([^']+)'(?!\w)")
_ALL_CLEAR = re.compile(
    r"^\W*(ok(ay)?|none|lgtm|fine|correct)\W*$|^\W*ok\b"
    r"|\bno (\w+ )?(bugs?|issues?|faults?|problems?)\b|\bfree (of|from) (\w+ )?bugs|\bnot a (real )?bug\b"
    r"|\b(not|n't) (have|contain|see|find) any (\w+ )?(bug|issue|fault|problem)"
    r"|\b(is|are|looks?|seems?|works?) (fine|correct(ly)?|good|ok|as expected)\W*$",
    re.IGNORECASE,
)
_KEYS = {
    "text": ("message", "description", "problem", "issue", "explanation", "reason", "comment", "bug", "why", "title"),
    "quote": ("code", "quote", "snippet", "faulty_code", "source", "line"),
    "line": ("line", "line_number", "lineno", "lineNumber", "start_line", "startLine", "lines"),
}


class Claim(NamedTuple):
    text: str
    quotes: tuple[str, ...] = ()
    """The code that it may be about, the likeliest first."""
    line: int | None = None


def read_claims(reply: str) -> list[Claim]:
    text = without_thinking(reply)[:_LONGEST_REPLY]
    objects = list(_objects(text))
    claims = map(_of_object, objects) if objects else (_of_item(*item) for item in _items(text))
    return list(dict.fromkeys(claim for claim in claims if _is_complaint(claim)))[:_MOST_CLAIMS]


def _is_complaint(claim: Claim) -> bool:
    prose = re.sub(r"`[^`]*`", " ", claim.text)
    return bool(re.search(r"\w\w", prose)) and not _ALL_CLEAR.search(prose)


def _objects(text: str) -> Iterator[dict[str, Any]]:
    """The JSON objects that describe a fault, also from a list that was cut off."""
    decoder = json.JSONDecoder()
    for opening in re.finditer(r'(?:^|[\[,])\s*(?=\{\s*")', text, re.MULTILINE):
        try:
            value, _ = decoder.raw_decode(text, opening.end())
        except (ValueError, RecursionError):
            continue
        if _first(value, "text", str) and (_first(value, "quote", str) or _first(value, "line", object)):
            yield value


def _first(value: dict[str, Any], field: str, kind: type) -> Any:
    return next((value[key] for key in _KEYS[field] if value.get(key) and isinstance(value[key], kind)), None)


def _of_object(value: dict[str, Any]) -> Claim:
    said, quote = _of_item(_first(value, "text", str), []), _first(value, "quote", str)
    number = re.match(r"\W*(\d{1,7})\b", str(_first(value, "line", object)))
    quotes = (quote.strip("`\n"), *said.quotes) if quote else said.quotes
    return Claim(said.text, quotes, int(number[1]) if number else said.line)


def _items(text: str) -> Iterator[tuple[str, list[str]]]:
    """Each point's prose, and the blocks of code that go with it."""
    prose: list[str] = []
    blocks: list[str] = []
    in_block = in_remedy = False
    for line in text.splitlines():
        if line.strip().startswith("```") and line.count("```") == 1:
            in_block = not in_block
            if in_block and not in_remedy:
                if blocks:
                    yield " ".join(prose), blocks
                    prose, blocks = [], []
                blocks.append("")
        elif in_block and not (_LINE_NUMBER.match(line) or re.match(r"(- )?`.+`.*\w", line)):
            blocks[-1:] = [f"{blocks[-1]}{line}\n"] if blocks and not in_remedy else blocks[-1:]
        elif line.strip():
            remedy = _REMEDY.search(line[:_LONGEST_LINE])
            said = line[: remedy.start() if remedy else _LONGEST_LINE]
            if said.strip() and (_starts_point(said, " ".join(prose), blocks) or (in_remedy and said[0] != " ")):
                yield " ".join(prose), blocks
                prose, blocks, in_remedy = [], [], False
            if said.strip() and not in_remedy:
                prose.append(_unlabelled(said.strip()))
            in_remedy = in_remedy or bool(remedy)
    yield " ".join(prose), blocks


def _unlabelled(line: str) -> str:
    line = line[item.end() :] if (item := _ITEM.match(line)) else line
    return line[label.end() :] if not _LINE_NUMBER.match(line) and (label := _FIELD.match(line)) else line


def _starts_point(line: str, prose: str, blocks: list[str]) -> bool:
    """An indented line, a labelled field, or the explanation of code just quoted goes on with the point before."""
    names_place = _LINE_NUMBER.match(line) or re.match(r"\W{0,4}`", line)
    if _TITLE.match(line) or line.startswith("#"):
        return True
    is_second_place = _LINE_NUMBER.match(line) and _LINE_NUMBER.search(prose)
    if line.startswith(("  ", "\t")) or (_FIELD.match(line) and not is_second_place):
        return False
    said = _of_item(prose, blocks)
    awaits_reason = (said.quotes or said.line) and not _is_complaint(said)
    return not awaits_reason and bool(names_place or _ITEM.match(line) or "`" in line or _LINE_NUMBER.search(line))


def _of_item(prose: str, blocks: list[str]) -> Claim:
    prose = prose[title.end() :] if (title := _TITLE.match(prose)) and "`" not in title[0] else prose
    number = _LINE_NUMBER.search(prose)
    if number and number[1]:
        prose = prose[number.end() :]
    quotes = [match[2] or match[3] or match[4] for match in _QUOTE.finditer(prose)]
    # The squiggle shows the code, so a claim need not open with it.
    opening = re.match(r"\**(`+).+?\1\**\s*(?:[:\u2013\u2014→]|-+>?|(?=[A-Z]))\s*(?=\S)", prose)
    text = " ".join(
        re.sub(r"(?<!\w)\*\*(?=\w)|(?<=[^\s*])\*\*(?!\w)", "", prose[opening.end() if opening else 0 :]).split()
    )
    return Claim(
        text if len(text) <= _LONGEST_CLAIM else f"{text[: _LONGEST_CLAIM - 1]}…",
        (*filter(str.strip, blocks), *quotes),
        int(number[1] or number[2]) if number else None,
    )
