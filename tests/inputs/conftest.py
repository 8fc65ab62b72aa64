import pandas as pd
import pytest

from metacurl.fleet import inputs


class Reader:
    """Reads text, bytes, a path or a DataFrame as one kind of input, and keeps the log."""

    def __init__(self, folder):
        self.path = folder / "input.csv"
        self.log = inputs.InputLog()
        self.zone = "Europe/Berlin"

    def series(self, content, step="1h", model=inputs.PriceSource, unit="EUR/kWh", **keys):
        source = model(file=self._file(content), unit=unit, **keys)
        return self._read(inputs.read_series, source, step=pd.Timedelta(step))

    def requests(self, content, step="1h", **keys):
        source = inputs.RequestSource(file=self._file(content), **keys)
        return self._read(inputs.read_requests, source, step=pd.Timedelta(step))

    def sessions(self, content, **keys):
        source = inputs.SessionSource(file=self._file(content), **keys)
        return self._read(inputs.read_sessions, source)

    def draws(self, content, **keys):
        return self._read(inputs.read_draws, inputs.DrawSource(file=self._file(content), **keys))

    @property
    def listed(self):
        return {entry.reason: entry.lines for entry in self.log.entries}

    def _read(self, function, source, **options):
        return function(source, timezone=self.zone, log=self.log, **options)

    def _file(self, content):
        if not isinstance(content, str | bytes):
            return content
        self.path.write_bytes(content.encode() if isinstance(content, str) else content)
        return self.path


@pytest.fixture
def read(tmp_path):
    return Reader(tmp_path)
