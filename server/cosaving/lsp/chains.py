"""Runs as the paper draws them: a chain of states, with shortcuts as arcs over the reference."""

from cosaving import narration
from cosaving.events import UNCHECKED, Candidate, Moved
from cosaving.findings import Report
from cosaving.lsp.protocol import Arc, Chain, Edge, Node, Tone
from cosaving.run import Run
from cosaving.shortcuts.mining import Shortcut

_MOST_ARCS_NOT_TAKEN = 4
_VERDICT_TONES: dict[str, Tone] = {"passed": "good", "failed": "bad", "unverified": "warning"}


def tone_of(report: Report) -> Tone:
    return "plain" if report == UNCHECKED else _VERDICT_TONES[report.verdict]


def chain(run: Run, title: str, is_running: bool = False) -> Chain:
    """A node for each step, so a state that comes back is drawn again."""
    nodes = [Node(label="0", caption="project" if run.started.existing else "empty", tone="plain")]
    edges = []
    for step in run.steps:
        moved = step.moved
        nodes.append(_node(run, moved))
        edges.append(
            Edge(
                label=moved.move,
                caption=f"{step.spent.tokens:,} tokens" if step.calls else "free",
                is_shortcut=bool(moved.shortcut) or moved.move == "recall",
            )
        )
    if run.open_calls:
        move = next((c.move for c in run.ranked.candidates if not c.dropped), None) if run.ranked else None
        nodes.append(Node(label="…" if is_running else "·", caption="", tone="busy" if is_running else "plain"))
        edges.append(Edge(label=move or run.open_calls[-1].reserved.role, caption=""))
    return Chain(run=run.id, title=title, nodes=nodes, edges=edges, arcs=[])


def reference_chain(run: Run, reference: Run, taught: list[Shortcut]) -> Chain:
    assert run.reference
    title = f"Reference, {run.reference.similarity:.0%} alike: {narration.title(reference.request.requirement)}"
    places = {0: 0} | {step.moved.target: n for n, step in enumerate(reference.steps, 1) if step.moved.state}

    spans = {shortcut.id: shortcut.span for shortcut in taught}

    def arc(move: Moved | Candidate, taken_by: int | None) -> Arc | None:
        span = move.span or spans.get(move.shortcut or "")
        if not span or not places.keys() >= set(span):
            return None
        return Arc(start=places[span[0]], end=places[span[1]], label=move.move, taken_by=taken_by)

    taken = list(filter(None, (arc(step.moved, n) for n, step in enumerate(run.steps))))
    weighed = [c for step in run.steps if step.ranked for c in step.ranked.candidates if c.dropped]
    others = {(a.start, a.end): a for c in sorted(weighed, key=lambda c: -c.score) if (a := arc(c, None))}
    not_taken = [a for span, a in others.items() if span not in {(t.start, t.end) for t in taken}]
    return chain(reference, title).but(arcs=[*not_taken[:_MOST_ARCS_NOT_TAKEN], *taken])


def _node(run: Run, moved: Moved) -> Node:
    if moved.target is None:
        return Node(label="·", caption="unusable", tone="plain")
    report = run.states[moved.target].report
    if moved.state is None:
        return Node(label=str(moved.target), caption="again", tone=tone_of(report))
    caption = narration.counted(len(report.findings), "finding") if report.findings else report.verdict
    return Node(
        label=str(moved.target),
        caption="not checked" if report == UNCHECKED else caption,
        tone=tone_of(report),
        is_best=bool(run.finished) and run.best is run.states[moved.target],
    )
