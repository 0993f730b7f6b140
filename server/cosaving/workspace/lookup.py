"""Finds the code that a model asks for by name or path."""

import re
from difflib import get_close_matches
from itertools import islice
from pathlib import Path

from cosaving.data import Changes
from cosaving.workspace.candidates import is_test, load, matches, shown_paths
from cosaving.workspace.excerpt import Excerpt, body, frame, short_comments, without_comments
from cosaving.workspace.snapshot import ForbiddenPath, Workspace
from cosaving.workspace.source import Piece, Source
from cosaving.workspace.words import Query

_SEARCHED_FILES = 40
_MOST_MATCHES = 8
_MOST_LISTED = 60


class Lookup:
    def __init__(self, workspace: Workspace, changes: Changes, cache: Path, excerpt: Excerpt) -> None:
        self._workspace, self._changes, self._cache, self._excerpt = workspace, changes, cache, excerpt
        self._paths = shown_paths(workspace, changes)
        self._sources: dict[str, Source | None] = {}

    def answer(self, request: str, limit: int) -> None:
        """Takes `Job.run`, `pkg/jobs.py`, `pkg/jobs.py:Job.run`, `pkg/jobs.py:10-40` or a folder."""
        request = request.strip(" \t`'\",").removesuffix("()").replace("\\", "/").removeprefix("./")
        place, name = (*re.split(r"::?|#|\s+", request, maxsplit=1), "")[:2]
        for path, rest in ((request, ""), (place, name)):
            if files := self._files(path):
                for file in files:
                    self._from_file(file, rest.strip(), limit // len(files))
                return
        folder = "" if request in ("", ".") else request.rstrip("/") + "/"
        if inside := sorted({re.sub("/.*", "/", p.removeprefix(folder)) for p in self._paths if p.startswith(folder)}):
            more = " ..." * (len(inside) > _MOST_LISTED)
            self._excerpt.note(f"{folder or './'} has: {' '.join(inside[:_MOST_LISTED])}{more}")
            # A package often has the name of its main function.
            sources = self._mentioning(request) if request.isidentifier() else []
            if any(piece.symbol.name == request for source in sources for piece in source.pieces):
                self._symbol(request, sources, limit)
        elif refusal := self._refusal(place):
            self._excerpt.note(refusal)
        else:
            self._symbol(request, self._mentioning(request), limit)

    def _source(self, path: str) -> Source | None:
        if path not in self._sources:
            self._sources[path] = load(self._workspace, path, self._changes)
        return self._sources[path]

    def _files(self, path: str) -> list[str]:
        if path in self._paths:
            return [path]
        try:
            real = self._workspace.locate(path).relative_to(self._workspace.root).as_posix()
        except ForbiddenPath:
            return []
        endings = (f"/{real}", f"/{real.replace('.', '/')}.py") if "." in real.strip(".") else (f"/{real}",)
        meant = [known for known in self._paths if f"/{known}".endswith(endings)]
        return [real] if real in meant else meant[:_MOST_MATCHES]

    def _refusal(self, path: str) -> str:
        try:
            file = self._workspace.locate(path)
            is_hidden = file.exists() and path not in self._changes and ("." in path or "/" in path)
        except (ForbiddenPath, OSError) as error:
            return str(error) if re.search(r"[./]", path) else ""
        return f"{path} is ignored, generated, binary or huge, so it is not shown." if is_hidden else ""

    def _mentioning(self, name: str) -> list[Source]:
        word = re.split(r"[.:#\s]", name)[-1]
        hits = matches(self._workspace, self._cache, Query.of(name))
        paths = dict.fromkeys([*self._changes, *self._workspace.buffers, *(hits or self._paths)])
        known = set(self._paths)
        visible = [path for path in paths if path in known]
        holding = (path for path in visible if word in (self._changes.get(path) or self._workspace.peek(path)))
        # Where no file has the name, the nearest ones may have one like it.
        return list(filter(None, map(self._source, list(islice(holding, _SEARCHED_FILES)) or visible[:3])))

    def _from_file(self, path: str, name: str, limit: int) -> None:
        source = self._source(path)
        if source is None:
            self._excerpt.note(f"{path} is generated or binary, so it is not shown.")
        elif not source.text.strip():
            self._excerpt.note(f"{path} is empty.")
        elif lines := re.fullmatch(r"(?:lines )?L?(\d{1,9})(?:-L?(\d{1,9}))?", name):
            first, last = (int(lines[1]), int(lines[2])) if lines[2] else (int(lines[1]) - 10, int(lines[1]) + 10)
            if rows := range(max(first - 1, 0), min(last, len(source.lines))):
                self._as_far_as_fits(source, list(rows), limit)
            else:
                self._excerpt.note(f"{path} has {len(source.lines)} lines.")
        elif name:
            self._symbol(name, [source], limit)
        else:
            self._whole_or_outline(source, range(len(source.lines)), source.pieces, limit)

    def _symbol(self, name: str, sources: list[Source], limit: int) -> None:
        pieces = [piece for source in sources for piece in source.pieces]
        parts = re.split(r"\.|::|#", name)
        # Leading parts may be a module, or a class that inherits the rest.
        for wanted in (name, *(".".join(parts[start:]) for start in range(len(parts)))):
            if found := [piece for piece in pieces if f".{piece.symbol.name}".endswith(f".{wanted}")]:
                break
        else:
            near = get_close_matches(name, {piece.symbol.name for piece in pieces}, n=3)
            self._excerpt.note(f"There is no {name}." + (f" Similar: {', '.join(near)}" if near else ""))
            return
        found = [piece for piece in found if not is_test(piece.source.path)] or found
        found.sort(key=lambda piece: piece.symbol.name != wanted)
        floor = self._excerpt.room - limit
        for piece in found[:_MOST_MATCHES]:
            source, symbol, left = piece.source, piece.symbol, self._excerpt.room - floor
            members = [other for other in source.pieces if other.symbol.name.startswith(f"{symbol.name}.")]
            if members:
                rows = {row for part in (piece, *members) for row in body(part)}
                self._whole_or_outline(source, sorted(rows), [piece, *members], left)
            elif self._as_far_as_fits(source, body(piece), left):
                self._excerpt.add(source, short_comments(piece), limit=self._excerpt.room - floor)
                self._excerpt.add(source, symbol.doc, limit=min(self._excerpt.room - floor, 120 // len(found)))

    def _whole_or_outline(self, source: Source, rows: range | list[int], pieces: list[Piece], limit: int) -> None:
        docs = {*source.preamble, *(row for piece in pieces for row in piece.symbol.doc)}
        code = without_comments(source, (row for row in rows if row not in docs)) or list(rows)
        if self._excerpt.add(source, code, limit):
            return
        if source.language:
            imports = [row for statement in source.imports for row in statement if row in rows]
            code = sorted({*imports, *(row for piece in pieces for row in (*frame(piece), *piece.signature))})
        self._as_far_as_fits(source, code, limit)

    def _as_far_as_fits(self, source: Source, rows: list[int], limit: int) -> bool:
        if self._excerpt.add(source, rows, limit):
            return True
        count = self._excerpt.fitting(source, rows, limit - 30)
        self._excerpt.note(f"No room for {source.path}:{rows[count] + 1}-{rows[-1] + 1}; ask for that if you need it.")
        self._excerpt.add(source, rows[:count])
        return False
