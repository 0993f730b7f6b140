"""Runs the examples that the requirement states."""

import re
import sys
from dataclasses import replace

from cosaving.checks.failures import CUT_SHORT, as_finding, excuse, excuse_failure, read_failure, shorten
from cosaving.checks.javascript import runs_on_node
from cosaving.checks.runner import Record
from cosaving.checks.sandbox import Limits, Result
from cosaving.checks.stated import Command, Step, commands, javascript_steps, named_programs, python_steps
from cosaving.checks.suites import MOST_FINDINGS, is_test
from cosaving.checks.toolchains import PROBES
from cosaving.checks.trial import Checked, Trial
from cosaving.findings import Finding
from cosaving.workspace.symbols import split_lines

_EXAMPLE_SECONDS = 3
_ALL = Limits(seconds=60)
_COMMAND = Limits(seconds=10, output_bytes=1 << 20)
_RUNS_PROGRAM = re.compile(r"(?:^|\| *)(?:python3? |node |\./)")
_HARMLESS = re.compile(r"(echo|printf|cat|touch|mkdir|rm) ")
_SAME_IN_CMD = re.compile(r'(python|node) [\w ./:=,+"-]+')

_Mark = Finding | str | None
"""An example's failure, or why it could not be run, or None where it passed."""


async def check_examples(trial: Trial) -> Checked | None:
    marks = [*await _python_marks(trial), *await _javascript_marks(trial), *await _command_marks(trial)]
    if not marks:
        return None
    findings = list({(each.message, each.line): each for each in reversed(marks) if isinstance(each, Finding)}.values())
    excuses, passed = [each for each in marks if isinstance(each, str)], marks.count(None)
    note = excuses[0] if excuses and not passed else f"{passed} of {len(marks)} pass"
    return Checked("examples", findings[::-1][:MOST_FINDINGS], passed / len(marks), note, skipped=not passed)


def _modules(trial: Trial, steps: list[Step]) -> list[str]:
    """Those that define what the examples call, else all that were changed."""
    changed = [path for path in trial.written if path.endswith(".py") and not is_test(path)]
    named = [path for path in named_programs(trial.requirement) if path in changed]
    called = {name for step in steps for name in re.findall(r"(\w+)\(", step.source)}
    definition = re.compile(rf"^(?:async def |def |class |(?=\w+ = ))(?:{'|'.join(called)})\b", re.MULTILINE)
    defining = [path for path in dict.fromkeys(named + changed) if definition.search(trial.written[path])]
    if changed and not defining:
        others = (
            path for path in trial.paths if path.endswith(".py") and path not in trial.changes and not is_test(path)
        )
        defining = [path for path in others if definition.search(trial.workspace.peek(path))][:3]
    return defining or named or changed


async def _python_marks(trial: Trial) -> list[_Mark]:
    steps = python_steps(trial.requirement)
    if not steps or not (modules := _modules(trial, steps)):
        return []
    call = ["examples", modules, [(step.source, step.output) for step in steps], _EXAMPLE_SECONDS]
    return _step_marks(trial, steps, modules[0], *await trial.runner.python_probe(trial.changes, call, _ALL))


async def _javascript_marks(trial: Trial) -> list[_Mark]:
    steps = javascript_steps(trial.requirement)
    # Only where one module holds all that they call, for nothing says how to combine several.
    called = {name for step in steps for name in re.findall(r"(?<![\w.])(?!assert\b)([a-z_]\w*)\(", step.source)}
    modules = [
        path for path, text in trial.written.items() if called and runs_on_node(path, text) and not is_test(path)
    ]
    module = next((path for path in modules if all(name in trial.written[path] for name in called)), None)
    if not (module := module or (modules[0] if len(modules) == 1 else None)):
        return []
    bodies = ", ".join(f"async (assert, console) => {step.source}" for step in steps)
    appendix = f"\n;cosavingExamples(typeof module === 'object' && module.exports, [{bodies}]);\n"
    command = ["node", str(PROBES / "node_examples.cjs"), (trial.runner.root / module).as_uri()]
    changes = {**trial.changes, module: trial.written[module] + appendix}
    return _step_marks(trial, steps, module, *await trial.runner.probe(changes, command, _COMMAND))


def _step_marks(trial: Trial, steps: list[Step], module: str, result: Result, records: list[Record]) -> list[_Mark]:
    last = {record["name"]: record for record in records}
    examples = [str(number) for number, step in enumerate(steps) if step.is_example]
    marks: dict[str, _Mark] = {}
    for name, record in last.items():
        step = steps[int(name)] if name.isdigit() else None
        given = "" if not step else step.source if step.output is None else f">>> {step.source}\n{step.output}"
        given = trial.workspace.redact(given)
        if record["event"] == "failed":
            failure = read_failure(trial, record)
            last_line = len(split_lines(trial.read(module) or ""))  # Below it, an example was appended.
            failure = replace(
                failure, frames=tuple(at for at in failure.frames if at[0] != module or at[1] <= last_line)
            )
            if step and not step.is_example and not failure.frames:
                marks[name] = "its set-up could not be run"
                break
            if not step and failure.kind in ("EOFError", "SystemExit"):
                failure = replace(failure, message="the program runs when its file is imported")
            subject = f"Example {examples.index(name) + 1}" if name in examples else ""
            finding = as_finding(trial, "examples", failure, subject, given)
            marks[name] = excuse_failure(trial, failure) or finding.model_copy(update={"path": finding.path or module})
        elif record["event"] == "started" and record is records[-1]:
            marks[name] = _cut_short(result, given, module)
        elif name in examples:
            marks[name] = None if record["event"] == "passed" else "it uses a variable that it does not give"
    unreached = next((mark for mark in reversed(marks.values()) if mark), "the interpreter could not be started")
    return [marks.get(name, unreached) for name in examples]


def _cut_short(result: Result, given: str, path: str | None) -> Finding:
    message = f"The example {CUT_SHORT.get(result.ending, 'does not finish')}"
    return Finding(check="examples", code=result.ending, message=message, path=path, detail=shorten(given))


async def _command_marks(trial: Trial) -> list[_Mark]:
    stated: list[Command] = []
    given = dict(trial.changes)
    for command in commands(trial.requirement):
        shown = re.fullmatch(r"cat ([\w-][\w.-]*)", command.line)
        if shown and not any(_RUNS_PROGRAM.search(each.line) for each in stated) and trial.workspace.may_show(shown[1]):
            given.setdefault(shown[1], trial.read(shown[1]) or command.output + "\n")  # The transcript shows its input.
        elif _RUNS_PROGRAM.search(command.line) or _HARMLESS.match(command.line):
            stated.append(command)
        else:
            break
    if not any(command.output for command in stated):
        return []
    if sys.platform == "win32" and not all(_SAME_IN_CMD.fullmatch(command.line) for command in stated):
        return ["its commands need a POSIX shell"]

    async def play() -> list[Result]:
        return [await trial.runner.shell(None if at else given, each.line, _COMMAND) for at, each in enumerate(stated)]

    results = await play()
    marks = [_mark(trial, *pair) for pair in zip(stated, results, strict=True)]
    if any(isinstance(mark, Finding) and mark.code == "output-differs" for mark in marks):
        again = await play()
        marks = [
            mark if not mark or a.stdout == b.stdout else "its output varies"
            for mark, a, b in zip(marks, results, again, strict=True)
        ]
    # A later command may lean on an earlier one that could not be run.
    reached = next((at + 1 for at, mark in enumerate(marks) if isinstance(mark, str)), len(marks))
    return [mark for mark, command in zip(marks[:reached], stated, strict=False) if mark or command.output]


def _mark(trial: Trial, command: Command, result: Result) -> _Mark:
    wanted = r"[\s\S]*?".join(
        re.escape(" ".join(part.split())) for part in re.split(r"\.\.\.|…", command.output, maxsplit=2)
    )
    outputs = [" ".join(text.split()) for text in (result.stdout, result.output, result.stderr + result.stdout)]
    if any(re.fullmatch(wanted, output) for output in outputs) if command.output else result.succeeded:
        return None
    if reason := excuse(trial, result.stderr):
        return reason
    files = re.findall(r"(?<![\w.=-])[\w/-]+\.[a-z]{2,4}\b", re.sub(r"'[^']*'|\"[^\"]*\"", "", command.line))
    if absent := [file for file in files if trial.read(file) is None and not result.succeeded]:
        return f"it needs the file {absent[0]}"
    reads = any(re.search(r"\binput\(|stdin|readline", text) for text in trial.written.values())
    if "EOFError" in result.stderr or (
        reads and not re.search(r"[|<]", command.line) and len(command.line.split()) <= 2
    ):
        return "it needs typed input"
    if re.search(r"\d{4}-\d\d-\d\d|\d\d:\d\d", command.output) and any(
        re.search(r"\b(now|today)\(|new Date\(\)|time\.(time|strftime)\(", text) for text in trial.written.values()
    ):
        return "its output depends on the clock"
    program = next((file for file in files if file in trial.written), None)
    if result.ending != "exit":
        return (
            "it keeps running"
            if result.ending == "time" and result.output
            else _cut_short(result, command.line, program)
        )
    errors = re.findall(r"^\w*(?:Error|Exception)\b.*", result.stderr, re.MULTILINE)
    got = errors[-1] if errors else result.output.strip() or "nothing"
    detail = f"expected {shorten(command.output or 'success')}\ngot {shorten(got)}"
    message = shorten(trial.workspace.redact(f"`{command.line}` prints something else"))
    return Finding(
        check="examples", code="output-differs", message=message, path=program, detail=trial.workspace.redact(detail)
    )
