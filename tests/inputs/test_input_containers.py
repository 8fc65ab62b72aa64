"""The same sessions in text files of every kind, workbooks and DataFrames."""

import gzip
import io

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from metacurl.errors import InputError
from metacurl.fleet.inputs import files

HEADER = "device,plug_in,plug_out,energy\n"
ROWS = [
    "Bjørn €,2024-03-01 18:00:00,2024-03-02 07:00:00,12.5\n",
    "007,2024-03-14 19:30:00,2024-03-15 08:00:00,1.204\n",
    "7,2024-03-15 19:30:15,2024-03-16 00:00:00,3\n",
]
TEXT = HEADER + "".join(ROWS)


def typed_frame():
    frame = pd.read_csv(io.StringIO(TEXT), parse_dates=["plug_in", "plug_out"])
    return frame.assign(device=["Bjørn €", "007", 7])


def assert_is_the_sample(sessions):
    assert sessions["device"].tolist() == ["Bjørn €", "007", "7"]
    assert sessions["energy_kwh"].tolist() == [12.5, 1.204, 3]
    assert sessions["plug_in"][2] == pd.Timestamp("2024-03-15 18:30:15Z")
    assert sessions["plug_out"][2] == pd.Timestamp("2024-03-15 23:00Z")


SAVED = {
    **{name: TEXT.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252")},
    **{f"separator {mark!r}": TEXT.replace(",", mark) for mark in (";", "\t", "|", " , ")},
    **{f"line end {end!r}": TEXT.replace("\n", end) for end in ("\r\n", "\r", ",\n", "\n \n,,,\n")},
    "gzip": gzip.compress(TEXT.encode()),
    "no last line end": TEXT.strip(),
    "declared separator": "sep=~\n" + TEXT.replace(",", "~"),
    "quotes": '"' + TEXT.strip().replace(",", '","').replace("\n", '"\n"') + '"',
    "header in words": "Device ,Plug In,PLUG-OUT, Energy\n" + "".join(ROWS),
    "other order of rows": HEADER + "".join(ROWS[::-1]),
    "same column twice": "".join(f"{row},{row.split(',')[3]}\n" for row in TEXT.splitlines()),
}


@pytest.mark.parametrize("name", SAVED)
def test_saved_as_text(read, name):
    assert_is_the_sample(read.sessions(SAVED[name]))
    assert read.listed == {}


@pytest.mark.parametrize("text", ["€", "°C", "−3,5", "øre/kWh", "Вени", "½ −3,5 é"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_short_files_are_decoded_right(text, encoding):
    content = f"time;price\n{text};1\n".encode(encoding, "ignore")
    assert files.decode(content, "file") == content.decode(encoding)


def test_titles_units_and_totals_are_listed(read):
    content = 'Export of 12" chargers\n\n' + HEADER + ",,,kWh\n" + "".join(ROWS) + "Total,,,16.7\n"
    content += "Exported 2024-04-01, from sites A, B, C, D and E\n"
    sessions = read.sessions(content)
    assert_is_the_sample(sessions)
    assert sessions["line"].tolist() == [5, 6, 7]
    assert read.log.to_frame()["line"].tolist() == [1, 4, 8, 9]


def test_lines_are_counted_through_cells_with_line_breaks(read):
    content = "note," + HEADER + '"two\nlines",' + ROWS[0] + "," + ROWS[1]
    assert read.sessions(content)["line"].tolist() == [2, 4]


def test_long_ids_stay_distinct(read):
    rows = [row.replace(row.split(",")[0], "x" * 100 + str(i), 1) for i, row in enumerate(ROWS)]
    assert [len(name) for name in set(read.sessions(HEADER + "".join(rows))["device"])] == [101] * 3


def test_files_are_joined(read, tmp_path):
    folder = tmp_path / "exports [2024]"
    folder.mkdir()
    (folder / "a.csv").write_bytes((HEADER + ROWS[0] + ROWS[1]).encode("cp1252"))
    (folder / "~$b.xlsx").write_text("locked")
    typed_frame()[1:].to_excel(folder / "b.xlsx", index=False)
    assert_is_the_sample(read.sessions(folder / "*"))
    (entry,) = read.log.entries
    assert (entry.file, entry.lines) == (str(folder / "b.xlsx"), (2,))
    assert_is_the_sample(read.sessions([folder / "b.xlsx", folder / "a.csv"]))


def test_one_unusable_file_among_good_ones_is_refused(read, tmp_path):
    (tmp_path / "a.csv").write_text(HEADER + "".join(ROWS[1:] * 20))
    (tmp_path / "b.csv").write_text(HEADER + ROWS[1].replace("1.204", "high") * 20)
    with pytest.raises(InputError, match=r'b.csv, line 2, column "energy".*"high".*20 of'):
        read.sessions(tmp_path / "?.csv")


def test_workbook(read, tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["An export"]}).to_excel(book, sheet_name="Notes")
        typed_frame().to_excel(book, sheet_name="March", index=False, startrow=2, startcol=1)
    sessions = read.sessions(path)
    assert_is_the_sample(sessions)
    assert sessions["line"].tolist() == [4, 5, 6]
    assert_is_the_sample(read.sessions(path, sheet=2))
    with pytest.raises(InputError, match=r'no sheet "May".*"Notes", "March"'):
        read.sessions(path, sheet="May")


def test_two_sheets_with_the_columns_need_the_key(read, tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        typed_frame()[:1].to_excel(book, sheet_name="Old")
        typed_frame().to_excel(book, sheet_name="New")
    with pytest.raises(InputError, match='sheet = "Old"'):
        read.sessions(path)
    assert_is_the_sample(read.sessions(path, sheet="new"))


@pytest.mark.parametrize(
    "frame",
    [
        typed_frame(),
        typed_frame().astype(object),
        typed_frame().convert_dtypes().astype({"energy": "category"}),
        typed_frame().set_index("plug_in").rename_axis(None).tz_localize("Europe/Berlin"),
        typed_frame().set_index(["device", "plug_in"]),
        pd.read_csv(io.StringIO(TEXT), dtype=str),
    ],
)
def test_dataframe_gives_the_same_as_its_file(read, frame):
    before = frame.copy()
    assert_frame_equal(read.sessions(frame), read.sessions(TEXT))
    assert_frame_equal(frame, before)


def test_duplicated_names_can_be_told_apart(read):
    content = "time,value,value\n2024-01-01 00:00,1,3\n2024-01-01 01:00,2,4\n"
    with pytest.raises(InputError, match='2 different columns are named "value"'):
        read.series(content)
    assert read.series(content, value="value #2").tolist() == [3, 4]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        (HEADER, "no rows below the header"),
        ("".join(ROWS), "add a row of column names"),
        ("Title\n" + TEXT.replace("energy", "energi"), 'line 2.*"energy" .did you mean "energi"'),
        (TEXT.replace("12.5", "12,5"), "line 2: this row has more cells than the header"),
        (TEXT.replace("007", '"007'), "line 3: a quote"),
        (TEXT.replace("007", '"007').replace("\n7", '\n"7'), "line 3: a quote"),
        (gzip.compress(TEXT.encode())[:-20], "damaged or cut short"),
        (b"PK\x03\x04 and no more", "not a workbook"),
        (b"\x89PNG\x81\x8d\x90", "Save it as UTF-8"),
    ],
)
def test_refusals_name_the_cause(read, content, message):
    with pytest.raises(InputError, match=rf"input\.csv.*{message}"):
        read.sessions(content)
    assert read.log.entries == []


def test_missing_files(read, tmp_path):
    (tmp_path / "sessions.csv").touch()
    with pytest.raises(InputError, match=r'no such file .did you mean "sessions\.csv"'):
        read.sessions(tmp_path / "session.csv")
    with pytest.raises(InputError, match="no file matches"):
        read.sessions(tmp_path / "*.xlsx")
    with pytest.raises(InputError, match="is a folder"):
        read.sessions(tmp_path)


@pytest.mark.parametrize("content", [TEXT * 10, gzip.compress(TEXT.encode() * 10)])
def test_files_past_the_limit_are_refused(read, monkeypatch, content):
    monkeypatch.setattr(files, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="more than the limit"):
        read.sessions(content)
