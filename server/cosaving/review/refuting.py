"""Which of a reviewer's claims the free checks settle. If such a claim is true, a check has already said so."""

import re

from cosaving.checks.javascript import runs_on_node
from cosaving.review.claims import Claim
from cosaving.workspace.symbols import language

_SYNTAX = re.compile(
    r"syntax ?error|invalid syntax|indentation ?error|(not|n't) (even )?parse\b(?! \w)"
    r"|missing (a |the )?(closing |opening )?(colon|parenthes[ie]s|bracket|brace|semicolon)\W*($|at |after )",
    re.IGNORECASE,
)
_IMPORT = re.compile(
    r"\b(missing|no|lacks?|forg\w+|without|needs?)\b (\S+ ){0,3}import(s|ing|ed)?\b"
    r"|(not|never|n't) (been |being )?import(ed)?\b"
    r"|\bimport\w*\b.{0,40}\bmissing\b|(must|should) (be )?import(ed)?\b",
    re.IGNORECASE,
)
_UNDEFINED = re.compile(
    r"(not|never|n't) (been )?(defined|declared)|\b(undefined|undeclared) (name|variable|function|identifier|class)"
    r"|NameError|ReferenceError",
    re.IGNORECASE,
)
_UNDEFINED_IN_PYTHON = re.compile(r"\bundefined\b(?! behavio| result| for)", re.IGNORECASE)
_BEYOND_NAMES = re.compile(r"\b(attribute|method|property|field|key|column|environment|self)\b", re.IGNORECASE)
_DEPENDS_ON_PATH = re.compile(r"\b(if|when|unless|only|branch|before|after|outside|scope|unbound\w*)\b", re.IGNORECASE)
_OTHER_SYNTAX = re.compile(r"\b(SQL|query|regex|regular expression|JSON|shell|eval|template)\b", re.IGNORECASE)


def is_settled(claim: Claim, path: str, text: str, parses: bool) -> bool:
    """The checks know less of a file that does not parse, and nothing of a language that they cannot read."""
    kind, said = language(path), claim.text
    if kind and _SYNTAX.search(said) and not _OTHER_SYNTAX.search(said):
        return True
    names = [each for quote in claim.quotes for each in re.findall(r"^(?:import |from )?([^\W\d]\w*)", quote.strip())]
    is_checked = parses and (kind == "python" or (runs_on_node(path, text) and _has_imports(text)))
    if _IMPORT.search(said):
        return is_checked or any(re.search(rf"^\s*(import|from|use|#include)\b.*\b{n}\b", text, re.M) for n in names)
    if not (_UNDEFINED.search(said) or (kind == "python" and _UNDEFINED_IN_PYTHON.search(said))):
        return False
    # The checks see that a name is bound somewhere, and not that it is bound on every path.
    words = set(re.findall(r"\w+", " ".join(claim.quotes) or said))
    locals_named = words.intersection(re.findall(r"^[ \t]+(?:for |let |const )?(\w+)(?: *=(?!=)| in )", text, re.M))
    return is_checked and not _BEYOND_NAMES.search(said) and not (locals_named and _DEPENDS_ON_PATH.search(said))


def _has_imports(text: str) -> bool:
    return bool(re.search(r"\brequire\(|^(import|export)\b|\bmodule\.exports\b", text, re.MULTILINE))
