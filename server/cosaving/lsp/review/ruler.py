"""Between our spans and a client's ranges. pygls splits lines at more than editors do, so it gets ours."""

from lsprotocol import types
from pygls.workspace import PositionCodec

from cosaving.review.places import Place, Span, lines_of

BOM = "\ufeff"


class Ruler:
    """For one text as the client has it. Spans do not count its byte order mark."""

    def __init__(self, shown: str, codec: PositionCodec) -> None:
        self.shown, self.text = shown, shown.removeprefix(BOM)
        self._lines, self._codec = lines_of(shown), codec

    def range(self, span: Span) -> types.Range:
        return types.Range(*map(self._position, span))

    def span(self, given: types.Range) -> Span:
        return Span(*sorted((self._place(given.start), self._place(given.end))))

    def _position(self, place: Place) -> types.Position:
        before = self._lines[place.row][: place.column + self._mark(place.row)]
        return types.Position(place.row, self._codec.client_num_units(before))

    def _place(self, position: types.Position) -> Place:
        """One past the end of a line, or of the text, means that end."""
        row = min(position.line, len(self._lines) - 1)
        line = self._lines[row].rstrip("\r\n")
        if position.line > row or position.character >= self._codec.client_num_units(line):
            column = len(line)
        else:
            column = self._codec.position_from_client_units([line], types.Position(0, position.character)).character
        return Place(row, max(column - self._mark(row), 0))

    def _mark(self, row: int) -> int:
        return row == 0 and self.shown.startswith(BOM)
