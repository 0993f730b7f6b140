"""Does the first prompt show a symbol that a real commit went on to change?

    python benchmarks/retrieval.py CLONE... [--commits 25] [--aider PYTHON]

Each CLONE is a git repository, which is only read. A commit's message is the requirement and its parent is the
workspace, with no later history. The latest commits that pass this filter are taken:

- It is no merge, and changes at most 10 files.
- Its message has at least five words once trailers and links are gone. The first 600 characters are used.
- Its subject does not announce upkeep: a release, bump, revert, typo, format, lint, docs, tests, CI or chore.
- It changes the code (not just comments) of a function, type or variable that the parent has, outside tests, examples
  and docs. Those symbols are the targets. A class does not count for its members.

"body" means that a target's signature and a line of it that the commit changed, or inserted beside, are shown.
"signature" means that at least the line that defines it is. PYTHON is an interpreter that has aider-chat installed.
"""

import argparse
import json
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from cosaving.budget.tokens import estimate
from cosaving.workspace.context import gather
from cosaving.workspace.snapshot import Workspace, decode
from cosaving.workspace.source import Source
from cosaving.workspace.symbols import language

ALLOWANCES = (2700, 1400)
UPKEEP = re.compile(
    r"^\W*(docs?|tests?|ci|chore|build|style|revert|merge)\b|\b(release|bump|typos?|lint\w*|clippy|reformat|formatting)\b",
    re.IGNORECASE,
)
NOT_PRODUCT = re.compile(r"(^|/)(tests?|__tests__|_?examples?|docs?|bench\w*|dist)/|(^|/)test_|[._](test|spec)\.")
TRAILER = re.compile(r"^[A-Za-z]+(-[A-Za-z]+)+: .*$|https?://\S+", re.MULTILINE)


@dataclass(frozen=True)
class Target:
    path: str
    name: str
    defining_row: int
    defining_line: str
    changed_rows: frozenset[int]


@dataclass(frozen=True)
class Case:
    commit: str
    requirement: str
    targets: list[Target]


def git(folder: Path, *arguments: str) -> str:
    return decode(subprocess.run(["git", *arguments], cwd=folder, capture_output=True, check=True).stdout)


def targets_in(clone: Path, commit: str, path: str) -> Iterator[Target]:
    old, new = (Source(path, git(clone, "show", f"{state}:{path}")) for state in (f"{commit}^", commit))
    diff = git(clone, "diff", "-U0", f"{commit}^", commit, "--", path)
    edited: set[int] = set()
    inserted_at: list[int] = []
    for hunk in re.findall(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", diff, re.MULTILINE):
        start, count, new_start, new_count = (int(number or 1) for number in hunk)
        removed = {row for row in range(start - 1, start - 1 + count) if not old.is_silent(row)}
        edited |= removed
        if not removed and not all(map(new.is_silent, range(new_start - 1, new_start - 1 + new_count))):
            inserted_at.append(start - 1 if count else start)
    for piece in old.pieces:
        symbol = piece.symbol
        if piece.has_members or symbol.kind == "section" or symbol.name.startswith("tests."):
            continue
        rows = edited.intersection(piece.code)
        for row in inserted_at:
            if symbol.start < row < symbol.end:
                rows |= {min(code for code in piece.code if code >= row or code == piece.code[-1]), row - 1}
        defining = next((row for row in piece.signature if symbol.short_name in old.lines[row]), symbol.start)
        if rows:
            yield Target(path, symbol.name, defining, old.lines[defining], frozenset(rows))


def cases(clone: Path, head: str) -> Iterator[Case]:
    for commit in git(clone, "rev-list", "--no-merges", "--min-parents=1", head).split():
        message = TRAILER.sub("", git(clone, "log", "-1", "--format=%B", commit)).strip()[:600]
        if len(message.split()) < 5 or UPKEEP.search(message.splitlines()[0]):
            continue
        files = [
            line.split("\t")
            for line in git(clone, "diff-tree", "-r", "--name-status", f"{commit}^", commit).splitlines()
        ]
        code = [path for status, path in files if status == "M" and language(path) and not NOT_PRODUCT.search(path)]
        if len(files) <= 10 and (targets := [target for path in code for target in targets_in(clone, commit, path)]):
            yield Case(commit, message, targets)


def replay(repository: Path, count: int) -> Iterator[tuple[Case, Path]]:
    """Each case, with a scratch clone checked out at its parent."""
    with tempfile.TemporaryDirectory() as scratch:
        clone = Path(scratch, "workspace")
        git(Path(scratch), "clone", "--quiet", "--shared", str(repository.resolve()), str(clone))
        for case in islice(cases(clone, git(clone, "rev-parse", "HEAD").strip()), count):
            # A partial clone may lack a few large files, which git reports as a failure after doing the rest.
            with suppress(subprocess.CalledProcessError):
                git(clone, "checkout", "--quiet", "--force", "--detach", f"{case.commit}^")
            assert git(clone, "rev-parse", "HEAD") == git(clone, "rev-parse", f"{case.commit}^")
            yield case, clone


def ours(case: Case, clone: Path, allowance: int) -> dict[str, int]:
    excerpt = gather(Workspace(clone), case.requirement, allowance, cache=clone.parent / "cache")
    tokens = estimate(excerpt.render())
    shown = {source.path: rows for source, rows in excerpt.rows.items()}
    found = [target for target in case.targets if target.defining_row in shown.get(target.path, ())]
    has_body = any(target.changed_rows & shown[target.path] for target in found)
    return {"body": has_body, "signature": bool(found), "tokens": tokens}


def aiders(case: Case, repo_map: str) -> dict[str, int]:
    """The map has no bodies, so it can show a changed line only where that is a signature."""
    blocks = dict(re.findall(r"^([^\s│⋮].*):\n((?:[│⋮].*\n?)*)", repo_map, re.MULTILINE))
    found = [t for t in case.targets if f"│{t.defining_line}"[:100] in blocks.get(t.path, "").splitlines()]
    return {"signature": bool(found), "tokens": estimate(repo_map)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clones", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=25, help="for each repository")
    parser.add_argument("--aider", metavar="PYTHON")
    options = parser.parse_args()
    command = [options.aider, str(Path(__file__).with_name("aider_map.py"))]

    overall: Counter[str] = Counter()
    for repository in options.clones:
        sums: Counter[str] = Counter()
        pipe = subprocess.PIPE
        aider = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) if options.aider else None
        for case, clone in replay(repository, options.commits):
            sums["commits"] += 1
            for allowance in ALLOWANCES:
                sums.update({f"{allowance} {name}": value for name, value in ours(case, clone, allowance).items()})
                if aider and aider.stdin and aider.stdout:
                    print(json.dumps([str(clone), case.requirement, allowance]), file=aider.stdin, flush=True)
                    result = aiders(case, json.loads(aider.stdout.readline()))
                    sums.update({f"{allowance} Aider {name}": value for name, value in result.items()})
        if aider:
            aider.communicate()
        report(f"{repository} at {git(repository, 'rev-parse', '--short', 'HEAD').strip()}", sums)
        overall.update(sums)
    report("all", overall)


def report(title: str, sums: Counter[str]) -> None:
    count = sums["commits"]
    means = ((name, total / count) for name, total in sums.items() if name != "commits")
    figures = (f"{name} {mean:.0f}" if name.endswith("tokens") else f"{name} {mean:.1%}" for name, mean in means)
    print(f"{title}: {count} commits; {', '.join(figures)}", flush=True)


if __name__ == "__main__":
    main()
