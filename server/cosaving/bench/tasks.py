"""Task files: JSON Lines, a table such as SRDD's, or plain text with one requirement a line."""

import csv
import hashlib
import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from difflib import get_close_matches
from functools import lru_cache
from itertools import islice
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any

from pydantic import AfterValidator, ConfigDict, Field

from cosaving.data import Data
from cosaving.engine import LONGEST_REQUIREMENT
from cosaving.errors import UsageError
from cosaving.settings import validated

OWN_SET = Path(__file__).with_name("tasks.jsonl")
LARGEST_FILE, MOST_TASKS = 100_000_000, 100_000
_SYNONYMS = {"name": "id", "description": "requirement", "category": "family"}
_TITLE_ROWS = 20
_NEXT_VALUE = re.compile(r"[^\s,]")
_Row = tuple[int, dict[str, Any]]


def inside(path: str) -> str:
    as_path = PureWindowsPath(path)  # It knows both separators, and drives.
    if as_path.anchor or not as_path.parts or "\0" in path or {"..", ".git"} & set(map(str.lower, as_path.parts)):
        raise ValueError(f"{path!r} is not a path inside the task's folder")
    return as_path.as_posix()


class Task(Data):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: Annotated[str, Field(max_length=200)]
    requirement: Annotated[str, Field(max_length=LONGEST_REQUIREMENT)]
    family: str = ""
    check: str | None = None
    """A Python script that only the judge sees."""
    files: dict[Annotated[str, AfterValidator(inside)], str] = Field(default_factory=dict)
    sdist: str | None = None
    """`name==version`, or the path of a .tar.gz."""
    test: str | None = None
    dir: str | None = None
    """For a batch, the project to change."""

    @property
    def slug(self) -> str:
        """Its folder's name."""
        name = re.sub(r"[^\w-]+", "-", self.id).strip("-")[:60] or "task"
        return f"{name}_" if re.fullmatch(r"(?i)con|prn|aux|nul|(com|lpt)\d", name) else name  # Windows keeps these.


def read_tasks(file: Path) -> list[Task]:
    text = _text_of(file)
    is_json = file.suffix.lower() in (".jsonl", ".ndjson", ".json") or text.lstrip().startswith("{")
    read = _json_rows if is_json else _plain_rows if file.suffix.lower() == ".txt" else _table_rows
    tasks: dict[str, Task] = {}
    repeats: Counter[str] = Counter()
    for line, row in read(text, file):
        place = f"{file}, line {line}: "
        task = _task(row, file, place)
        while not is_json and task.slug.casefold() in tasks:  # SRDD gives some tasks the same name.
            repeats[task.id] += 1
            task = task.but(id=f"{task.id[:50]}-{repeats[task.id] + 1}")
        if task.slug.casefold() in tasks:
            raise UsageError(f"{place}an earlier task has the id {task.id!r}, or one too like it. Rename one of them.")
        if len(tasks) == MOST_TASKS:
            raise UsageError(f"{file} has more than {MOST_TASKS:,} tasks. Split it.")
        tasks[task.slug.casefold()] = task
    if not tasks:
        raise UsageError(f"{file} has no tasks. Give each a line of its own.")
    return list(tasks.values())


def _text_of(file: Path) -> str:
    try:
        if file.stat().st_size > LARGEST_FILE:
            raise UsageError(f"{file} is larger than {LARGEST_FILE // 10**6} MB. Split it.")
        text = file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(f"{file} cannot be read: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{file}, line {line}: this is not text in UTF-8. Save the file as UTF-8.") from None
    if "\0" in text:
        raise UsageError(f"{file} is not text in UTF-8. Save it as UTF-8.")
    return text


def _task(row: dict[str, Any], file: Path, place: str) -> Task:
    given = {name: value.strip() if isinstance(value, str) else value for name, value in row.items()}
    given = {name: value for name, value in given.items() if value not in (None, "")}
    given = {new: given[old] for old, new in _SYNONYMS.items() if old in given} | given
    for name in given.keys() - Task.model_fields.keys():  # Others are the user's own notes, but a slip would be silent.
        if (meant := _meant(name)) and meant not in given:
            raise UsageError(f"{place}{name} is not a field of a task. Rename it, to {meant} if that is meant.")
    if "requirement" not in given:
        raise UsageError(f"{place}the task has no requirement. Give it one, or remove it.")
    known = {name: value for name, value in given.items() if name in Task.model_fields}
    task = validated(Task, {"id": _name_for(known)} | known, place)
    if re.search("[\0\ud800-\udfff]", "".join([task.id, task.requirement, *task.files, *task.files.values()])):
        raise UsageError(f"{place}the task holds a NUL, or half of a character. Remove it.")
    try:
        compile(task.check or "", "check", "exec")
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise UsageError(f"{place}the check is not valid Python: {error}. No solution could pass it.") from None
    if task.sdist and task.sdist.endswith(".tar.gz"):
        task = task.but(sdist=str(file.absolute().parent / task.sdist))
    elif task.sdist and not re.fullmatch(r"[A-Za-z0-9][\w.-]*==[\w.!+]+", task.sdist):
        raise UsageError(f"{place}sdist is not valid. Give name==version, or the path of a .tar.gz.")
    return task.but(dir=task.dir and str(file.absolute().parent / Path(task.dir).expanduser()))


def _name_for(fields: dict[str, Any]) -> str:
    """Not its number, which would send it to another task's folder once the file is edited."""
    words = re.findall(r"\w{1,12}", str(fields["requirement"])[:200].lower())[:4]
    return "-".join([*words, hashlib.sha256(ascii(sorted(fields.items())).encode()).hexdigest()[:6]])


@lru_cache
def _meant(name: str) -> str | None:
    return next(iter(get_close_matches(name[:50], Task.model_fields, cutoff=0.85)), None)


def _json_rows(text: str, file: Path) -> Iterator[_Row]:
    """Objects one after another, however they are laid out, or in one list."""
    decoder, line, counted, at = json.JSONDecoder(), 1, 0, 0
    while start := _NEXT_VALUE.search(text, at):
        line, counted = line + text.count("\n", counted, start.start()), start.start()
        try:
            value, at = decoder.raw_decode(text, counted)
        except (ValueError, RecursionError) as error:
            cause = error.msg if isinstance(error, json.JSONDecodeError) else "it is too deep or too long"
            raise UsageError(f"{file}, line {line}: this is not valid JSON ({cause}). Mend that task.") from None
        for row in value if isinstance(value, list) else [value]:
            if not isinstance(row, dict):
                raise UsageError(f'{file}, line {line}: a task is an object, such as {{"requirement": "..."}}.')
            yield line, {name.strip().lower(): field for name, field in row.items()}


def _plain_rows(text: str, file: Path) -> Iterator[_Row]:
    return ((number, {"requirement": line}) for number, line in enumerate(text.split("\n"), 1) if line.strip())


def _table_rows(text: str, file: Path) -> Iterator[_Row]:
    delimiter, skipped, header = _header(text, file)
    csv.field_size_limit(LARGEST_FILE)
    lines = islice(io.StringIO(text), skipped, None)
    reader, line = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True), skipped + 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells[len(header) :]):
                raise UsageError(
                    f"{file}, line {line}: there are more cells than columns. Put text with {delimiter!r} in quotes."
                )
            if any(map(str.strip, cells)) and _names(cells) != header:
                yield line, dict(zip(header, cells, strict=False))
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise UsageError(f"{file}, line {line}: its quotes do not match ({error}). Mend them.") from None


def _header(text: str, file: Path) -> tuple[str, int, list[str]]:
    """The delimiter, the header's line, and the columns' names."""
    for number, line in enumerate(islice(io.StringIO(text), _TITLE_ROWS), 1):
        delimiter = max(",;\t|", key=line.count)
        names = _names(next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), []))
        if {"requirement", "description"} & set(names):
            if twice := [name for name, count in Counter(names).items() if name and count > 1]:
                raise UsageError(f"{file}, line {number}: two columns are named {twice[0]}. Rename one.")
            return delimiter, number, names
    raise UsageError(
        f"{file} has no column named Description or Requirement in its first {_TITLE_ROWS} lines. "
        "Add a header, or give JSON Lines, or a .txt file with one requirement a line."
    )


def _names(cells: list[str]) -> list[str]:
    return [cell.strip().lower() for cell in cells]
