import pytest

from polebench.errors import InputError
from polebench.text import decode_text

TEXT = "größe,µm €\n1,2\n"


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_every_way_of_saving_gives_the_same_text(encoding, line_end):
    assert decode_text(TEXT.replace("\n", line_end).encode(encoding), "a.csv") == TEXT


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "cp1252"])
def test_a_file_of_symbols_is_still_text(encoding):
    text = "#" * 70 + "\n" + "(±1);;;;;;\n" * 20
    assert decode_text(text.encode(encoding), "a.csv") == text


@pytest.mark.parametrize(
    "content",
    [b"PK\x03\x04\x14\x00\x00\x00\x00", b"\x81", "周波数\n1\n2\n".encode("shift_jis") + b"\x81"],
)
def test_other_bytes_are_refused_by_name(content):
    with pytest.raises(InputError, match=r"a\.csv is not a text file"):
        decode_text(content, "a.csv")
