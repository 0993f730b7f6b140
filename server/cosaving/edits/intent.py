"""Whether a requirement asks for something to go away."""

import re

_DROPS = re.compile(
    r"\b(remov|delet|drop|renam|replac|inlin|merg|combin|consolidat|eliminat|mov(e|ing)|extract|split|convert|turn"
    r"|retir|prun|strip|fold|swap|get rid|no longer|instead of|in favou?r of)",
    re.IGNORECASE,
)
_SWEEPS = re.compile(
    r"\b(rewrit|rework|from scratch|start over|restructur|dead code|clean ?up"
    r"|(remov|delet|drop|prun)\w* (\w+ ){0,2}(unused|deprecated|obsolete|duplicated?|redundant|legacy|everything))",
    re.IGNORECASE,
)
_FORBIDS = re.compile(r"\b(don'?t|do not|never|without|must not|keep)\b", re.IGNORECASE)


class Intent:
    def __init__(self, requirement: str) -> None:
        clauses = [c for c in re.split(r"[.;!?]\s|\n\s*\n|, (?:but|and keep)\b", requirement) if c]
        wishes = [_FORBIDS.split(clause, maxsplit=1)[0] for clause in clauses]
        self.sweeping = any(_SWEEPS.search(wish) for wish in wishes)
        """It asks for removals without naming them."""
        self._named = {word for wish in wishes if _DROPS.search(wish) for word in _spellings(wish)}

    def drops(self, name: str) -> bool:
        """Whether the name of a symbol or a file stands in a sentence that removes, renames or replaces."""
        return _plain(name) in self._named


def _spellings(text: str) -> set[str]:
    """Words and short phrases, so that "the legacy parser" names `LegacyParser` and `legacy_parser`."""
    words = [_plain(word) for word in re.findall(r"[\w$]+", text)]
    return {"".join(words[start : start + size]) for size in (1, 2, 3) for start in range(len(words))}


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower() or name
