"""Whether a requirement asks for something to go away."""

import re

_VERB = (
    r"remov|delet|dropp?|renam|replac|inlin|merg|combin|consolidat|eliminat|mov|extract|splitt?|convert|turn"
    r"|retir|prun|stripp?|fold|swapp?|rewrit|skipp?"
)
_ACTIVE = re.compile(rf"\b(?:(?:{_VERB})(?:e|es|s|ing)?|rid of|instead of|in favou?r of|no longer needs?)\b(?!\()")
_PASSIVE = re.compile(rf"\b(?:be|is|are|gets?) (?:(?:{_VERB})ed|no longer|unused|obsolete|gone)\b|\bshould go\b")
_END_OF_OBJECT = re.compile(
    r"\s(?:in|into|inside|from|of|with|to|on|by|as|at|so|that|which|when|if|because|then|but|and (?:add|make|use))\s"
)
_SWEEP = re.compile(
    r"\b(?:from scratch|start over|dead code|(?:rewrite|rework|restructure|clean ?up) (?:it|all|everything"
    r"|(?:the|this) (?:whole )?(?:file|module|script|program|project|code))"
    r"|(?:remov|delet|drop|prun)\w* (?:\w+ ){0,2}(?:unused|deprecated|obsolete|duplicated?|redundant|everything))"
)
_DENIAL = re.compile(r"\b(?:don.?t|not|never|without|keep)\b")
_COMMON = re.compile(
    r"the|and|all|its|for|old|any|get|set|use|self|class|code|support"
    r"|(function|method|test|file|helper|option|argument|parameter|call)s?"
)
_LONGEST_CLAUSE = 400


class Intent:
    def __init__(self, requirement: str) -> None:
        clauses = re.split(r"[.;!?]\s|\n\s*[\n*-]|, (?:but|and)\b(?= (?:do|keep|never))", requirement)
        self.wishes = [_DENIAL.split(clause.lower(), maxsplit=1)[0] for clause in clauses]
        """Its sentences, each up to a word such as "not" or "keep"."""
        self.sweeping = any(_SWEEP.search(wish) for wish in self.wishes)
        """It asks for removals without naming them."""
        self._names: set[str] = set()
        self._words: set[str] = set()
        for wish in self.wishes:
            for verb in _ACTIVE.finditer(wish):
                self._add(_END_OF_OBJECT.split(wish[verb.end() : verb.end() + _LONGEST_CLAUSE] + " ", maxsplit=1)[0])
            for verb in _PASSIVE.finditer(wish):
                self._add(_END_OF_OBJECT.split(wish[max(0, verb.start() - _LONGEST_CLAUSE) : verb.start()])[0])

    def _add(self, phrase: str) -> None:
        """The words "legacy parser" name `LegacyParser`, `Job.run` names `run`, and `src/a.py` names `a.py`."""
        tokens = [token.rstrip(".").rpartition("/")[2] for token in re.findall(r"[\w$./-]+", phrase)]
        words = [_plain(token.rpartition(".")[2]) for token in tokens]
        self._names |= {
            *map(_plain, tokens),
            *("".join(words[n : n + k]) for k in (1, 2, 3) for n in range(len(words))),
        }
        self._words |= {word for word in words if not _COMMON.fullmatch(word)}

    def drops(self, name: str) -> bool:
        """Whether it removes, renames or replaces this symbol. Reworking a class covers its special methods."""
        owner, _, short = name.rpartition(".")
        is_special = short.endswith("__") or short == "constructor"
        return bool(short) and (_plain(short) in self._names or (is_special and _plain(owner) in self._names))

    def renames(self, old: str, new: str) -> bool:
        wishes = (wish for wish in self.wishes if "renam" in wish)
        return old != new and self.drops(old) and any(new.lower() in re.findall(r"[\w$]+", wish) for wish in wishes)

    def drops_file(self, path: str) -> bool:
        return _plain(path.rpartition("/")[2]) in self._names

    def may_drop(self, name: str) -> bool:
        """Also true where it names a feature, as "remove CSV support" does for `CsvWriter` and `to_csv`."""
        words = re.findall(r"[A-Z]?[a-z]{2,}|[A-Z]{3,}(?![a-z])", name.rpartition(".")[2])
        return self.drops(name) or any(word.lower() in self._words for word in words)


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
