"""Finds where code was left out or left to do."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from cosaving.checks.trees import Parsed, text_of, walk
from cosaving.findings import Finding

if TYPE_CHECKING:
    from tree_sitter import Node

_HINT = re.compile(r"\.\.\.|…|todo|implement|\bhere\b|placeholder|rest of|unchanged|the same|existing", re.IGNORECASE)
_CODE = r"(?:code|implementation|methods|functions|helpers|imports|class|file|logic)"
_ELISION = re.compile(
    rf"\W*(?:(?:\.\.\.|…)\W*(?:\w+ ){{0,4}}{_CODE}\b.{{0,40}}"
    rf"|(?:the )?(?:rest of (?:the |your )?|existing |previous |other )(?:\w+ )?{_CODE}"
    r"(?: (?:goes |go )?here| (?:remains? |stays? |is |are )?(?:unchanged|the same|as before))?\W*(?<=\.\.\.)"
    rf"|(?:the )?(?:rest of (?:the |your )?|existing |other )(?:\w+ )?{_CODE}"
    r" (?:(?:goes |go )?here|(?:remains? |stays? |is |are )?(?:unchanged|the same|as before))\W*"
    rf"|(?:your|add your|write your) {_CODE} (?:goes )?here\W*)",
    re.IGNORECASE,
)
_TO_DO = re.compile(r"\btodo\b|\bimplement\b|\bplaceholder\b|to be implemented|(code|logic|goes) here", re.IGNORECASE)
_STUB = re.compile(r"pass|\.\.\.|return( None| null)?;?|(raise NotImplementedError|(todo|unimplemented)!)(\(.*\))?;?")
_FOR_SUBCLASSES = re.compile(r"subclass|overrid|derived|child class", re.IGNORECASE)
_FUNCTIONS = ("function_definition", "function_declaration", "method_definition", "method_declaration", "function_item")


def placeholders(path: str, text: str) -> list[Finding]:
    if path.endswith(".pyi") or not _HINT.search(text):
        return []
    parsed, found = Parsed(path, text), []
    for node in walk(parsed.root):
        if node.type.endswith("comment") and len(comment := text_of(node)) < 200 and _ELISION.fullmatch(comment):
            found.append(parsed.finding(node, "placeholders", "elided", "A comment stands in place of code"))
        elif node.type in _FUNCTIONS and (name := node.child_by_field_name("name")) and _is_left_to_do(node):
            found.append(parsed.finding(name, "placeholders", "stub", f"`{text_of(name)}` is not implemented"))
    return found


def _is_left_to_do(function: Node) -> bool:
    """An empty body alone is often meant: a hook, an abstract method, a protocol, a silenced logger."""
    body, around = function.child_by_field_name("body"), function.parent
    if not body or not around or around.type == "decorated_definition":
        return False
    parts = [text_of(each) for each in body.named_children if not each.type.endswith("comment")]
    statements = [part for part in parts if not part.startswith(('"', "'"))]
    if len(statements) > 1 or not all(map(_STUB.fullmatch, statements)):
        return False
    remarks = " ".join(text_of(each) for each in walk(function) if each.type.endswith("comment"))
    if _FOR_SUBCLASSES.search(text_of(function)):
        return False
    refuses = any(statement.startswith(("raise", "...")) for statement in statements) and around.type == "module"
    return refuses or any(each.startswith("todo!") for each in statements) or bool(_TO_DO.search(remarks))
