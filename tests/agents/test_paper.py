import pytest

from cosaving.memory.lessons import Lessons
from tests.scripted import fenced

REFERENCE, TASK = "A background blur editor for photos.", "A photo defogger and blur editor."
PHASES = ("A desktop tool.", "Python")
ENDPOINT_EMBEDDINGS = {"embeddings_model": "letters"}


def program(*lines):
    return fenced("main.py", "\n".join(lines))


def moves(run):
    return [(step.moved.move, step.moved.span) for step in run.steps]


@pytest.fixture
async def reference(build, store):
    """Three rounds: code that crashes, then code that runs, then code nearer to the task."""
    run = await build(
        REFERENCE,
        *PHASES,
        program("print(1 / 0)"),
        "It divides by zero.",
        program('print("blur photos")'),
        "Say what it edits.",
        program('print("a background blur editor for photos")'),
        "Looks off.",
        "I cannot do that.",
        policy="chain",
    )
    assert run.path == [0, 1, 2, 3]
    lessons = Lessons(store)
    for shortcut in lessons.of_run(run.id, store.home):
        lessons.update(shortcut.but(tokens=(0, 300, 400, 50_000)[shortcut.span[1]] if shortcut.span[0] == 0 else 400))
    return run


async def defog(build, **settings):
    return await build(
        TASK,
        *PHASES,
        program('print("defog")'),
        "From nothing, write the editor.",
        "Name the photo.",
        program('print("defog a photo")'),
        "Then say what it edits.",
        "Name the editor.",
        program('print("a photo defogger")'),
        **{"policy": "paper", "max_tokens": 20_000, **settings},
    )


async def test_every_forward_pair_is_a_shortcut(reference, store):
    spans = [shortcut.span for shortcut in Lessons(store).of_run(reference.id, store.home)]
    assert sorted(spans) == [(0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3)]


async def test_the_case_study(reference, build, server):
    before = server.billed
    run = await defog(build, **ENDPOINT_EMBEDDINGS)
    assert run.reference.run == reference.id
    assert moves(run) == [("coding", None), ("shortcut", (0, 2)), ("shortcut", (2, 3))]
    assert {candidate.span: candidate.dropped for candidate in run.steps[1].ranked.candidates} == {
        (0, 1): "adds no value",
        (0, 2): None,
        (0, 3): "does not fit the budget",
    }
    assert "as many rounds as its reference" in run.finished.reason
    assert any("Use what applies:\nFrom nothing, write the editor." in prompt for prompt in server.prompts)
    assert run.pending == {"main.py": 'print("a photo defogger")\n'}
    assert run.spent.tokens == server.billed - before


async def test_without_selection_a_shortcut_that_does_not_fit_is_taken(reference, build):
    run = await defog(build, policy="paper-no-selection", **ENDPOINT_EMBEDDINGS)
    assert moves(run) == [("coding", None), ("shortcut", (0, 3))]


@pytest.mark.parametrize(("policy", "gamma"), [("paper-no-cost", 0), ("paper-no-gamma", 0.5)])
async def test_the_other_ablations_fix_gamma(reference, build, policy, gamma):
    run = await defog(build, policy=policy, **ENDPOINT_EMBEDDINGS)
    assert run.steps[1].ranked.gamma == gamma


async def test_with_no_reference_it_reviews_plainly(build):
    run = await build(TASK, *PHASES, program("print(1)"), "FINISHED", policy="paper", **ENDPOINT_EMBEDDINGS)
    assert moves(run) == [("coding", None), ("review", None)]


async def test_a_review_that_found_nothing_is_no_round_to_repeat(build):
    await build(REFERENCE, *PHASES, program("print(1)"), "FINISHED", policy="chain")
    run = await build(TASK, *PHASES, program("print(2)"), policy="paper", **ENDPOINT_EMBEDDINGS)
    assert (moves(run), run.finished.status) == ([("coding", None)], "passed")


async def test_a_reviewer_who_finds_nothing_ends_the_review(reference, build):
    script = (*PHASES, program('print("defog")'), "From nothing, write the editor.", "FINISHED")
    run = await build(TASK, *script, policy="paper", max_tokens=20_000, **ENDPOINT_EMBEDDINGS)
    assert moves(run) == [("coding", None), ("shortcut", (0, 2))]


async def test_the_chain_goes_through_its_phases(build):
    unfinished, crashing = (
        program("def main():", "    pass  # TODO: implement", "main()"),
        program("def main():", "    1 / 0", "main()"),
    )
    mended = program("def main():", "    print(1)", "main()")
    run = await build(TASK, *PHASES, unfinished, crashing, "FINISHED", "Zero.", mended, policy="chain")
    assert [move for move, _ in moves(run)] == ["coding", "completion", "review", "testing"]
    assert run.finished.status == "passed"


@pytest.mark.real_model
async def test_the_local_embeddings_tell_near_from_far(reference, build):
    assert (await defog(build)).reference.run == reference.id
    other = await build("A tax calculator for payroll.", *PHASES, program("print(1)"), "FINISHED", policy="chain")
    near = await build("Work out the tax on wages.", *PHASES, program("print(2)"), policy="paper")
    assert near.reference.run == other.id
