"""One file's remarks, kept in step with its text."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from cosaving.lsp.review.ruler import Ruler
from cosaving.review.places import Movement, lines_of
from cosaving.review.remarks import Remark


@dataclass
class Sheet:
    uri: str
    root: Path
    path: str
    ruler: Ruler
    remarks: list[Remark] = field(default_factory=list)
    cures: dict[str, list[str]] = field(default_factory=dict)
    """By a remark's key, the words of the text that was proposed to mend it, which need not touch its line."""
    is_hidden: bool = False
    """It was closed. What the reviewer said was paid for, and shows again when it is opened."""
    wants_known: bool = False
    refreshing: asyncio.Task[None] | None = None

    def cancel_refresh(self) -> None:
        if self.refreshing:
            self.refreshing.cancel()

    def follow(self, ruler: Ruler) -> None:
        old, self.ruler = self.ruler.text, ruler
        cured = {key for key, words in self.cures.items() if words == ruler.text.split()}
        self.remarks = [remark for remark in self.carried(self.remarks, old) if remark.key not in cured]

    def carried(self, remarks: Iterable[Remark], text: str) -> list[Remark]:
        """Remarks on an earlier text, where they are now. A model's claim rests on its whole line."""
        remarks = list(remarks)
        if not remarks or text == self.ruler.text:
            return remarks
        movement, lines = Movement(text, self.ruler.text), lines_of(self.ruler.text)
        moved = ((each, movement.carry(each.span, whole_lines=each.source == "reviewer")) for each in remarks)
        return [replace(remark, span=span, line=lines[span.start.row]) for remark, span in moved if span]
