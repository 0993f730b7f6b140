"""What the lean roles are told. Every token here is paid for in every call, and a small model copies any example."""

import builtins
import re
from collections.abc import Iterable, Sequence

from cosaving.edits.reading import PATCH_FORM
from cosaving.events import Message
from cosaving.findings import Finding

NEW = (
    "Write the shortest correct code that still reads well. Lean on the standard library; "
    "no comments, wrappers or unasked cases. Put each file's path before its block."
)
# A model that gets the shortest code wrong more often gets this right.
PLAIN = "Write correct code in plain steps, with loops and named values. Put each file's path before its block."
CODE_ONLY = "Reply with the code only."  # A small model heeds this only when it comes last.
CHANGE = f"Make the smallest complete change, in the project's style. No prose. {PATCH_FORM}"
REWRITE = "Mend the code. Put each changed file's path before its block."
PATCH = f"Mend the code, and weaken no test. No prose. {PATCH_FORM}"
DIAGNOSIS = "Say in a few lines why the code fails and what must change. Write no code."
CONTINUE = "That was cut off. Go on from the next line, and repeat nothing."
TESTER = (
    "Write a few short acceptance tests of what the requirement states outright, in one fenced block, with no prose. "
    "They run beside {files}. Use {form}."
)
TEST_FORMS = {".py": "plain test_* functions with asserts, and the standard library", ".js": "node:test"}
REVIEWER = (
    "Check the code against the requirement. A failing test may itself be wrong. For each real fault write one line: "
    "the requirement's exact words in double quotes, then what the code does instead. If there is none, write OK."
)
_MOST_FINDINGS = 5
_CALLED = re.compile(r"(?:\bassert|>>>) ([a-z_]\w*)\(")
_SAYS_WHAT = re.compile(r"\b(function|class|def|javascript|typescript)|\.([cm]?[jt]s|java|go|rs)\b", re.IGNORECASE)


def conversation(instruction: str, *parts: str | None) -> list[Message]:
    task = "\n\n".join(part.strip("\n").removesuffix(f"\n{CODE_ONLY}") for part in parts if part)
    ending = f"\n{CODE_ONLY}" if instruction in (NEW, PLAIN, REWRITE) else ""
    return [Message(role="system", content=instruction), Message(role="user", content=task + ending)]


def spelled_out(task: str) -> str:
    """Told only "write mean(xs)", a small model imports it, or writes it in another language."""
    names = dict.fromkeys(name for name in _CALLED.findall(task) if not hasattr(builtins, name))
    if not names or _SAYS_WHAT.search(task):
        return task
    return f"{task}\nDefine the Python function{'s' * (len(names) > 1)} {', '.join(names)}."


def followed_by(messages: Sequence[Message], reply: str, answer: str) -> list[Message]:
    """The earlier messages stay as they were, so a server's prompt cache still matches them."""
    return [*messages, Message(role="assistant", content=reply), Message(role="user", content=answer)]


def listed(title: str, lines: Iterable[str]) -> str:
    body = "\n".join(dict.fromkeys(lines))
    return body and f"{title}\n{body}"


def failures(findings: Sequence[Finding]) -> str:
    def told(finding: Finding) -> str:
        return str(finding) if finding.detail in finding.message else f"{finding}\n{finding.detail}"

    return listed("It fails:", map(told, findings[:_MOST_FINDINGS]))


def whole_files(files: Iterable[tuple[str, str | None]]) -> str:
    def fenced(path: str, text: str) -> str:
        fence = "````" if "```" in text else "```"
        return f"{path}\n{fence}\n{text.rstrip()}\n{fence}"

    return "\n".join(fenced(path, text) for path, text in files if text is not None)
