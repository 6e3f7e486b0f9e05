import csv

import pytest

from formats.atomic import replacing
from formats.csv_output import inert, write_table
from protocol.errors import InputError


@pytest.mark.parametrize("text", ["00123", "-4", "-0.25", "+4930123", "90:324", "a-b", "x@example.org", "", "Tür 1"])
def test_harmless_text_is_unchanged(text):
    assert inert(text) == text


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "＝1"])
def test_a_formula_gets_an_apostrophe(text):
    assert inert(text) == f"'{text}"


def test_a_formula_after_another_locales_separator_is_made_inert_too():
    assert inert("a;=1\t@b\n-c") == "a;'=1\t'@b\n'-c"


def test_a_table_reads_back_and_is_private(tmp_path):
    path = tmp_path / "new" / "table.csv"
    write_table(path, ["id", "score", "note"], [("00123", -0.5, None), ("=x", 2, 'a,"b"')])
    with path.open(newline="") as stream:
        assert list(csv.reader(stream)) == [["id", "score", "note"], ["00123", "-0.5", ""], ["'=x", "2", 'a,"b"']]
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as stream:
        stream.write("new")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_folder_in_the_way_is_named(tmp_path):
    with pytest.raises(InputError, match="Is a directory"):
        write_table(tmp_path, ["id"], [])
