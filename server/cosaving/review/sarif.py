"""A review as a SARIF 2.1.0 log."""

import re
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from cosaving.review.fixes import Fix
from cosaving.review.places import Span
from cosaving.review.remarks import Remark, Review
from cosaving.workspace.snapshot import encode

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_SOURCES = {
    "check": "Found by a free check",
    "shortcut": "A fault that memory knows from an earlier run or a pack",
    "reviewer": "A model's claim that no free check disproves",
}


def sarif(review: Review, root: Path, fixes: dict[Remark, list[Fix]]) -> dict[str, Any]:
    rules = {_rule(remark): _SOURCES[remark.source] for remark in review.remarks}
    driver = {
        "name": "Co-Saving",
        "version": version("cosaving"),
        "rules": [{"id": rule, "shortDescription": _message(text)} for rule, text in rules.items()],
    }
    notifications = [{"level": "warning", "message": _message(gap)} for gap in review.gaps]
    run = {
        "tool": {"driver": driver},
        "columnKind": "unicodeCodePoints",
        "newlineSequences": ["\r\n", "\n", "\r"],
        "originalUriBaseIds": {"SRCROOT": {"uri": f"{root.as_uri().rstrip('/')}/"}},
        "invocations": [{"executionSuccessful": not review.stopped, "toolExecutionNotifications": notifications}],
        "results": [_result(remark, fixes[remark]) for remark in review.remarks],
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _result(remark: Remark, fixes: list[Fix]) -> dict[str, Any]:
    file = {"uri": quote(encode(remark.path)), "uriBaseId": "SRCROOT"}

    def change(fix: Fix) -> dict[str, Any]:
        replacements = [{"deletedRegion": _region(span), "insertedContent": {"text": text}} for span, text in fix.edits]
        changes = [{"artifactLocation": file, "replacements": replacements}]
        return {"description": _message(fix.title), "artifactChanges": changes}

    return {
        "ruleId": _rule(remark),
        "level": remark.severity,
        "message": _message(remark.message),
        "locations": [{"physicalLocation": {"artifactLocation": file, "region": _region(remark.span)}}],
        "partialFingerprints": {"cosaving/v1": remark.key},
        "fixes": [change(fix) for fix in fixes],
        "properties": {name: value for name in ("source", "shortcut", "run") if (value := getattr(remark, name))},
    }


def _rule(remark: Remark) -> str:
    return f"{remark.source}/{remark.code}"


def _message(text: str) -> dict[str, str]:
    """SARIF reads `[label](target)` as a link and `{0}` as a placeholder, even in plain text."""
    return {"text": re.sub(r"[{}]", r"\g<0>\g<0>", text).replace("](", "] (")}


def _region(span: Span) -> dict[str, int]:
    (row, column), (end_row, end_column) = span
    return {"startLine": row + 1, "startColumn": column + 1, "endLine": end_row + 1, "endColumn": end_column + 1}
