"""Draws the README's table of tokens: `uv run --with matplotlib python tools/plot.py`."""

import re
from pathlib import Path

import matplotlib.pyplot as plt

ROOT = Path(__file__).parents[1]
OURS, THEIRS = "#0f9d77", "#9aa3ad"


def read_table() -> dict[str, dict[str, int]]:
    """For each kind of task, each contestant's tokens."""
    section = (ROOT / "README.md").read_text(encoding="utf-8").partition("## What it costs")[2].partition("\n## ")[0]
    header, _, *rows = (
        [cell.strip(" *") for cell in line.split("|")[1:-1]] for line in re.findall(r"^\|.*", section, re.MULTILINE)
    )
    return {
        kind: {row[0]: int(row[column].replace(",", "")) for row in rows if row[column]}
        for column, kind in enumerate(header)
        if column
    }


def main() -> None:
    table = read_table()
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 11, "font.family": "sans-serif"})
    figure, panels = plt.subplots(1, len(table), figsize=(9, 2.2), layout="constrained")
    for panel, (kind, tokens) in zip(panels, table.items(), strict=True):
        names = sorted(tokens, key=tokens.__getitem__, reverse=True)
        colours = [OURS if name == "Co-Saving" else THEIRS for name in names]
        panel.bar_label(panel.barh(names, [tokens[name] for name in names], color=colours), fmt="{:,.0f}", padding=4)
        panel.set(xticks=[], xlim=(0, 1.25 * max(tokens.values())), frame_on=False)
        panel.set_title(kind, loc="left", fontsize=11, fontweight="bold")
        panel.tick_params(length=0)
    figure.supxlabel("Tokens a task", fontsize=10)
    figure.savefig(ROOT / "docs/images/tokens.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
