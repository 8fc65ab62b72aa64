import os
from pathlib import Path

import pytest

if "PYTEST_XDIST_WORKER" in os.environ:  # the workers already fill the cores
    os.environ.setdefault("METACURL_THREADS", "1")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which are not part of the project."""
    if "METACURL_DATA" not in os.environ:
        pytest.skip("METACURL_DATA is not set; docs/data.md says how to get the public data")
    return Path(os.environ["METACURL_DATA"]).resolve()
