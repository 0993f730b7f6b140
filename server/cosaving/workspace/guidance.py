"""The project's AGENTS.md files, or as much of them as matters most."""

import re
from pathlib import PurePosixPath

from cosaving.data import Changes
from cosaving.workspace.candidates import load
from cosaving.workspace.excerpt import Excerpt
from cosaving.workspace.ranking import Ranking
from cosaving.workspace.snapshot import Workspace
from cosaving.workspace.source import Source
from cosaving.workspace.words import terms

_SHARE = 0.3
_RULE = re.compile(r"\b(must|never|always|do not|don't|avoid|prefer|only|use|keep|should|no)\b", re.IGNORECASE)
_ON_CODE = re.compile(r"style|convention|rule|guideline|cod(e|ing)|naming|important", re.IGNORECASE)
_ON_PROCESS = re.compile(
    r"\b(commit|pull request|pr|branch|release|install|setup|deploy|command|run)s?\b", re.IGNORECASE
)


def add_guidance(excerpt: Excerpt, workspace: Workspace, changes: Changes, ranking: Ranking) -> None:
    """Those above the likeliest code apply, nearest first."""
    paths = [piece.source.path for piece, chance in ranking.chances.items() if chance > 0.05]
    folders = {PurePosixPath(), *(folder for path in paths for folder in PurePosixPath(path).parents)}
    ranked = {source.path: source for source in ranking.sources}
    files = (str(folder / "AGENTS.md") for folder in sorted(folders, reverse=True))
    sources = [source for path in files if (source := ranked.get(path) or load(workspace, path, changes))]
    floor = excerpt.room * (1 - _SHARE)
    for index, source in enumerate(sources):
        stop = excerpt.room - (excerpt.room - floor) / (len(sources) - index)
        if not excerpt.add(source, range(len(source.lines)), limit=excerpt.room - stop):
            for rows in _rules(source, ranking):
                excerpt.add(source, rows, limit=excerpt.room - stop)


def _rules(source: Source, ranking: Ranking) -> list[list[int]]:
    """Each paragraph or list item that is a rule or bears on the requirement, under its heading, best first."""
    scored = []
    for section in source.pieces:
        heading = section.rows[:1] if source.lines[section.rows[0]].startswith("#") else []
        items: list[list[int]] = [[]]
        for row in section.rows[len(heading) :]:
            if re.match(r"\s*($|[-*+] |\d+\. )", source.lines[row]):
                items.append([])
            items[-1] += [row] if source.lines[row].strip() else []
        for item in filter(None, items):
            text, title = source.joined(item), source.joined(heading)
            score = min(len(ranking.rarity.keys() & terms(text)), 4) / 2 + 2 * bool(_RULE.search(text))
            score += 1.5 * bool(_ON_CODE.search(title)) - 1.5 * bool(_ON_PROCESS.search(f"{title} {text}"))
            if score > 0:
                scored.append((score, heading + item))
    return [rows for _, rows in sorted(scored, key=lambda entry: -entry[0])]
