"""Reproduce the tables of both papers, and take the 3D matcher apart.

    python -m benchmarks.papers FOLDER

FOLDER holds the data sets `blocks`, `parts`, `clutter` and `designs` of benchmarks.scenes.
"""

import argparse
from pathlib import Path

from benchmarks import ablation, groper


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    groper.main(["--seeds", "7", "101", "102", "103", "--parts", str(folder / "parts")])
    ablation.table_1(folder / "blocks")
    for name in ("parts", "clutter"):
        ablation.ablations(folder / name)
    ablation.relations(folder / "designs")


if __name__ == "__main__":
    main()
