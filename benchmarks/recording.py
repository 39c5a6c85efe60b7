"""The `--json` option that every benchmark has. Its file has the form of `lanewise.bench`'s."""

import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from lanewise._facts import facts

Row = dict[str, Any]


def add_json_option(parser: ArgumentParser) -> None:
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results there")


def record(rows: list[Row], path: Path | None) -> None:
    if path:
        path.write_text(json.dumps({"facts": facts(), "results": rows}, indent=1) + "\n")
