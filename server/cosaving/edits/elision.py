"""Lines that stand for code which is left out."""

import re

_GAP = re.compile(r"(?:\.{3,}|…)[,;]?")
_COMMENT = re.compile(r"(?:pass\s+|\.{3}\s*)?(?:#+|//+|\{?/\*+|<!--|--|;+|\(|\[)\s*(.*?)\s*(?:\*/\}?|-->|\)|\])?")
_THINGS = (
    r"(code|file|class(es)?|functions?|methods?|helpers?|imports?|implementations?|logic|content|tests?|body|lines"
    r"|program|script|styles|routes|fields|definitions|sections?)"
)
_SAME = (
    r"((remains?|stays?|are|is|kept|left) )?"
    r"(unchanged|the same|as before|as is|as above|omitted|elided|truncated|not shown|go(es)? here|here)"
)
_LEFT_OUT = re.compile(
    rf"(the )?(rest|remainder) of (the |your |this )?(\w+ ){{0,2}}{_THINGS}( {_SAME}.*)?"
    r"|(keep |all |your |the )*(existing|previous|original|other|remaining|unchanged) "
    rf"(\w+ ){{0,2}}{_THINGS}( {_SAME}.*)?"
    rf"|(\w+ ){{0,3}}(omitted|elided|truncated) for brevity|(same|unchanged)( code)? (as|from) (before|above|original)"
    r"|(everything else|the rest|rest) (\w+ ){0,2}(unchanged|same|as before)"
    r"|unchanged|no changes?( here| below| above)?"
)
_HINT = re.compile(r"\b(rest|existing|previous|original|other|remaining|unchanged|same|before|more|omitted|etc|code)\b")
_STUB = re.compile(r"(:|\{)\s*(\.\.\.|/\* ?\.\.\. ?\*/)\s*\}?[;,]?$")
_LONGEST = 160


def is_gap(line: str) -> bool:
    return _GAP.fullmatch(line.strip()) is not None


def is_excuse(line: str) -> bool:
    """A comment such as `# ... other helpers as before ...`."""
    line = line.strip().lower()
    if len(line) > _LONGEST or line[:1].isalnum() != line.startswith("pass"):
        return False
    comment = _COMMENT.fullmatch(line)
    if not comment and not line.startswith(("...", "…")):
        return False
    said = comment[1] if comment else line
    words = " ".join(re.findall(r"\w+", said))
    dotted = said.startswith(("...", "…")) and bool(_HINT.search(words) or (not words and line[0] in "#/<{"))
    return dotted or _LEFT_OUT.fullmatch(words) is not None


def is_heading(excuse: str) -> bool:
    """One that only names some things, and says nothing of them."""
    return not re.search(rf"\.\.\.|…|\b(rest|code|same|brevity)\b| {_SAME}", excuse.lower())


def is_stub(line: str) -> bool:
    """A definition with `...` for a body, on one line."""
    return _STUB.search(line.rstrip()[-_LONGEST:]) is not None
