"""Run the benchmarks named on the command line, or all. A benchmark is a module with `main`."""

import importlib
import pkgutil
import sys

import benchmarks

names = sys.argv[1:] or [module.name for module in pkgutil.iter_modules(benchmarks.__path__)]
for name in names:
    if not name.startswith("_") and hasattr(
        module := importlib.import_module(f"benchmarks.{name}"), "main"
    ):
        print(f"\n## {name}\n", flush=True)
        module.main()
