"""Copies the figures and tables of the gallery's results into this folder, where docs/reference.py finds them."""

import json
import sys
from pathlib import Path

import yaml
from PIL import Image

import symlab

HERE = Path(__file__).parent
WIDTH = 640


def collect(results: Path) -> None:
    tables = {}
    for config in sorted(HERE.parents[1].glob("gallery/*.yaml")):
        for study in yaml.safe_load(config.read_text(encoding="utf-8"))["studies"]:
            stored = symlab.open_study(study, results=results).attrs["tables"]
            compared = (table for table in stored if "gap" in table["header"])
            tables[study] = [{key: table[key] for key in ("title", "header", "rows")} for table in compared]
            figure = Image.open(results / "figures" / study / f"{study}.png").convert("RGB")
            figure.thumbnail((WIDTH, WIDTH))
            figure.quantize(128).save(HERE / f"{study}.png", optimize=True)
    lines = (f"{json.dumps(study)}: {json.dumps(own)}" for study, own in tables.items())
    (HERE / "tables.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    collect(Path(sys.argv[1]))
