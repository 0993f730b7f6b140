"""Packs: shortcuts as a JSON file that a team can keep in its repository and review in a diff."""

import hashlib
import json
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from cosaving.data import Data
from cosaving.errors import CosavingError, UsageError
from cosaving.settings import validated
from cosaving.shortcuts.mining import Shortcut
from cosaving.shortcuts.patches import VARIABLE, Patch

VERSION = 1
STARTER_FILE = Path(__file__).with_name("starter.json")
_LARGEST_FILE, _MOST_SHORTCUTS, _LONGEST_PATCH, _MOST_VARIABLES = 10_000_000, 20_000, 600, 6
_ABSOLUTE_PATH = re.compile(r"(?<![\w/.:)\]}])(?:~?/[\w.-]+/|[A-Za-z]:[\\/]+\w|\\\\\w+\\)|file://")


class Entry(Data):
    text: Annotated[str, Field(max_length=2000)]
    signature: Annotated[str, Field(min_length=1, max_length=400)]
    patch: Patch | None = None
    project: bool = False
    """Learned from existing code, so it is imported for one workspace only."""

    @model_validator(mode="after")
    def _is_small(self) -> Self:
        patch = self.patch
        if patch and (len(str(patch)) > _LONGEST_PATCH or len(VARIABLE.findall(patch.find)) > _MOST_VARIABLES):
            raise ValueError(f"a patch has at most {_LONGEST_PATCH} characters and {_MOST_VARIABLES} variables")
        return self

    @property
    def shortcut(self) -> Shortcut:
        return Shortcut(
            kind="patch" if self.patch else "pitfall", text=self.text, signature=self.signature, patch=self.patch
        )


class Cost(Data):
    """What one finished run cost."""

    policy: str
    existing: bool
    asked: int
    """The requirement's tokens."""
    prompt: int
    tokens: int
    seconds: float


class Pack(Data):
    format: Literal["cosaving-pack"]
    version: Annotated[int, Field(ge=1)]
    shortcuts: Annotated[tuple[Entry, ...], Field(max_length=_MOST_SHORTCUTS)]
    costs: tuple[Cost, ...] = ()
    """Read from the starter pack alone, for the first forecasts."""

    @classmethod
    def of(cls, shared: Iterable[Shortcut], of_project: Iterable[Shortcut] = ()) -> Self:
        entries = [
            Entry.model_construct(text=s.text, signature=s.signature, patch=s.patch, project=project)
            for project, shortcuts in ((False, shared), (True, of_project))
            for s in shortcuts
            if not _ABSOLUTE_PATH.search(f"{s.text} {s.signature}")
        ]
        ordered = sorted(entries, key=lambda entry: (entry.signature, entry.text))
        return cls(format="cosaving-pack", version=VERSION, shortcuts=tuple(ordered))

    def write(self, file: Path) -> None:
        """Replaces only a pack, and only with a whole one."""
        if file.exists():
            try:
                read_pack(file)
            except UsageError:
                raise UsageError(
                    f"{file} exists and is not a pack, so it was left as it is. Choose another name."
                ) from None
        draft = file.with_name(f".{file.name}.part")
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            text = json.dumps(self.model_dump(exclude_defaults=True), indent=2, ensure_ascii=False) + "\n"
            draft.write_text(text, encoding="utf-8", newline="\n")
            draft.replace(file)
        except OSError as error:
            raise CosavingError(f"{file} could not be written: {error.strerror}. Choose another place.") from None


def read_pack(file: Path) -> Pack:
    try:
        if not file.is_file() or file.stat().st_size > _LARGEST_FILE:
            raise UsageError(f"{file} is not a file of at most {_LARGEST_FILE:,} bytes. Give the path of a pack.")
        values = json.loads(file.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise UsageError(f"{file} is not a whole JSON file: {error}. Mend it, or export it again.") from None
    if not isinstance(values, dict) or values.get("format") != "cosaving-pack":
        raise UsageError(f"{file} is not a Co-Saving pack. Make one with `cosaving memory export`.")
    if isinstance(values.get("version"), int) and values["version"] > VERSION:
        raise UsageError(f"{file} was written by a newer Co-Saving. Upgrade this one to read it.")
    return validated(Pack, values, f"{file}: ")


@cache
def starter_pack() -> tuple[str, Pack]:
    """The pack that ships with the product, and its digest."""
    return hashlib.sha256(STARTER_FILE.read_bytes()).hexdigest(), read_pack(STARTER_FILE)
