"""Print the default's error beside that of plain maximum likelihood: python -m benches.accuracy [PART ...]"""

import argparse
import pkgutil
from importlib import import_module
from pathlib import Path

SIMULATORS = {"__main__", "backgrounds"}
PARTS = sorted({module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])} - SIMULATORS)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; by default all")
parser.add_argument("--seeds", type=int, default=20, help="simulated samples for a row of a table [20]")
arguments = parser.parse_args()
if unknown := set(arguments.parts) - set(PARTS):
    parser.error(f"there is no part {unknown.pop()!r}")
for part in arguments.parts or PARTS:
    module = import_module(f"benches.accuracy.{part}")
    print(f"\n## {part}\n\n{module.__doc__}", flush=True)
    module.main(arguments.seeds)
