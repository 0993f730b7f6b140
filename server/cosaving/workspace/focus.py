"""What the user is looking at."""

from cosaving.data import Data


class Focus(Data):
    """The open file, and the selection in it. Lines count from 1, and the last one is included."""

    path: str
    first_line: int | None = None
    last_line: int | None = None

    def rows(self, length: int) -> set[int]:
        """The selected lines of a file with `length` of them, counted from 0."""
        first = self.first_line
        return set(range(max(first - 1, 0), min(self.last_line or first, length))) if first else set()
