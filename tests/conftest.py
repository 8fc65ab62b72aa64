import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which are not part of the project."""
    if "METACURL_DATA" not in os.environ:
        pytest.skip("METACURL_DATA is not set; docs/data.md says how to get the public data")
    return Path(os.environ["METACURL_DATA"]).resolve()
