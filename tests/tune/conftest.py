import json

import pytest

BUILD = '[ -z "$TILE" ] || cp "tile-$TILE.json" behaviour.json\n'
GRID = ("n = [48, 64]", "n = [16, 48, 64, 96, 128]")


@pytest.fixture
def tune(kd, project, tmp_path):
    """Tunes TILE, each of whose values has a behaviour of the scripted probe."""

    def run(behaviours, *options, extra="", grid=GRID, out="out"):
        project.configure(extra, replace=grid)
        files = {
            f"tile-{value}.json": json.dumps(own) for value, own in behaviours.items() if own is not None
        }
        project.commit(files=files | {"build.sh": BUILD})
        values = ",".join(map(str, behaviours))
        result = kd("tune", "--vary", f"TILE={values}", "--format", "json", "--out", tmp_path / out, *options)
        result.report = (tmp_path / out / "report.md").read_text().replace("\\", "")
        result.verdicts = {each["values"]["TILE"]: each["verdict"] for each in result.json["candidates"]}
        result.rule = [(line["where"], line["values"]["TILE"]) for line in result.json["rule"]]
        result.best = {
            " ".join(cell["params"].values()): cell["best"]["TILE"]
            for cell in result.json["cells"]
            if cell["best"]
        }
        return result

    return run
