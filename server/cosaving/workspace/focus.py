"""What the user is looking at."""

from cosaving.data import Data


class Focus(Data):
    """The open file, and the selection in it. Lines count from 1, and the last one is included."""

    path: str
    first_line: int | None = None
    last_line: int | None = None

    @property
    def rows(self) -> range:
        """The selected lines, counted from 0."""
        return range(self.first_line - 1, self.last_line or self.first_line) if self.first_line else range(0)
