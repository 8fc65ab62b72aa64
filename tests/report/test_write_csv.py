"""CSV output."""

import numpy as np
import pandas as pd
import pytest

from metacurl.csv_output import write_csv
from metacurl.errors import InputError
from metacurl.fleet.inputs import InputLog


def test_times_floats_and_text(tmp_path):
    frame = pd.DataFrame(
        {
            "time": pd.to_datetime(["2024-10-26 00:00", None, "2024-12-01 00:00"]),
            "value": [51.89 * 0.001, np.nan, -0.0],
            "count": [-1, 2, 3],
            "=name": pd.Categorical(["=1+1", 'a "b", c', "-7"]),
        }
    )
    frame["time"] = frame["time"].dt.tz_localize("Europe/Oslo")
    write_csv(frame, tmp_path / "new" / "out.csv")
    assert (tmp_path / "new" / "out.csv").read_bytes() == (
        b"time,value,count,'=name\n"
        b"2024-10-25T22:00:00Z,0.05189,-1,'=1+1\n"
        b',,2,"a ""b"", c"\n'
        b"2024-11-30T23:00:00Z,0,3,'-7\n"
    )


def test_an_empty_log_is_a_header(tmp_path):
    write_csv(InputLog().to_frame(), tmp_path / "log.csv")
    assert (tmp_path / "log.csv").read_text() == "file,line,action,reason\n"


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    path = tmp_path / "out.csv"
    path.write_text("old")
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(InputError, match=r"out\.csv: cannot be written: No space left"):
        write_csv(pd.DataFrame({"a": [1]}), path)
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]
