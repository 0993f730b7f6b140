"""What the user is looking at."""

from cosaving.data import Data


class Focus(Data):
    """The open file, and the selection in it. Lines count from 1, and the last one is included."""

    path: str
    first_line: int | None = None
    last_line: int | None = None
