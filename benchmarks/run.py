"""Run all the benchmarks, or those named on the command line, and print their tables."""

import os
import subprocess
import sys
from pathlib import Path

NAMES = "solver sweeps games scale calls reading episode_time regret_suite regret_growth".split()  # noqa: SIM905

if __name__ == "__main__":
    chosen = sys.argv[1:] or NAMES
    if unknown := set(chosen) - set(NAMES):
        sys.exit(f"no benchmark is named {unknown.pop()}; choose from {', '.join(NAMES)}")
    if "METACURL_DATA" in os.environ:
        os.environ["METACURL_DATA"] = str(Path(os.environ["METACURL_DATA"]).resolve())
    for name in chosen:
        # Each has a process of its own, so that none inherits another's memory or caches.
        code = f"import {name}; print('## {name}', {name}.run(), '', sep='\\n\\n')"
        subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parent, check=True)
