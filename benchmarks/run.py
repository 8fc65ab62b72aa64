"""Run all the benchmarks, or those named on the command line, and print their tables."""

import sys
from importlib import import_module

NAMES = "solver sweeps games scale calls reading episode_time regret_suite regret_growth".split()  # noqa: SIM905

if __name__ == "__main__":
    chosen = sys.argv[1:] or NAMES
    if unknown := set(chosen) - set(NAMES):
        sys.exit(f"no benchmark is named {unknown.pop()}; choose from {', '.join(NAMES)}")
    for name in chosen:
        print(f"## {name}\n\n{import_module(name).run()}\n", flush=True)
