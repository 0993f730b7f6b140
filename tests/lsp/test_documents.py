import pytest

from cosaving.lsp.documents import as_on_disk
from cosaving.workspace.snapshot import decode, encode


@pytest.mark.parametrize(
    ("saved", "shown", "expected"),
    [
        (b"\xef\xbb\xbfa\r\nb\r\n", "a\nb\n", b"\xef\xbb\xbfa\r\nb\r\n"),
        (b"\xef\xbb\xbfa\r\nb\r\n", "A\nb\nc", b"\xef\xbb\xbfA\r\nb\r\nc"),
        (b"a\r\nb\nc\nd", "a\nB\nc\nd\n", b"a\r\nB\nc\nd\n"),
        (b"# f\xfcr\nn = 1\n", "# f\ufffdr\nn = 2\n", b"# f\xfcr\nn = 2\n"),
        (b"# f\xfcr\nn = 1\n", "# für\nn = 1\n", b"# f\xfcr\nn = 1\n"),
        ("é = 1\n".encode(), "è = 1\n", "è = 1\n".encode()),
        (b"a\x0cb\r\n", "a\x0cb\nc\u2028d\n", "a\x0cb\r\nc\u2028d\r\n".encode()),
        (b"", "a\r\n", b"a\r\n"),
    ],
)
def test_only_edited_lines_differ_from_the_disk(saved, shown, expected):
    assert encode(as_on_disk(shown, decode(saved))) == expected
