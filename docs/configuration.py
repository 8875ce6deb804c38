"""Writes configuration.md from the config's schema: python docs/configuration.py"""

import json
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from kerneldelta.config.settings import Runner, Settings
from kerneldelta.config.suites import DEFAULT_KIND, AnySuite, CellRule, Suite, Table

PAGE = Path(__file__).with_suffix(".md")
INTRODUCTION = """\
# Configuration

<!-- Written by configuration.py from the schema in bot/config. -->

`kerneldelta.toml` needs one suite; everything else has a default. `kerneldelta init` writes a first one.

```toml
[build]
steps = ["cmake -S . -B build -G Ninja", "cmake --build build"]

[[suite]]
name = "mul_mat"
kind = "probe"
command = "build/probe"
op = "MUL_MAT"
grid = { type = ["q4_0", "iq4_nl"], m = [1024, 4096], n = [48, 64, 96, 128], k = [4096] }
table = { rows = "type", columns = "n" }
```

- Commands run without a shell. `${VAR}` and `${VAR:-default}` are filled in, and stay one argument.
- Steps see `KERNELDELTA_ARCH`, `KERNELDELTA_TARGET`, `KERNELDELTA_INCLUDE` and `KERNELDELTA_BACKEND`
  (`HIP`, `CUDA`, `VULKAN` or `CPU`). Variables named like secrets are withheld from steps and probes.
- A grid value may be a range, such as `"1..512"`, or `"*"` where the probe can list its values.
- `paths` are patterns as in `.gitignore`. At the top level, an entry may also be
  `{ ignore = "**/ggml-vulkan/**", unless = ["VULKAN"] }`: those files
  [count only for such runners](github.md#which-pushes-are-measured).
- With no `[[runner]]`, the runner is this machine.
"""


def default_of(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value: Any = field.get_default(call_default_factory=True)
    if isinstance(value, BaseModel) or value in (None, "", (), {}, ({},)):
        return ""
    return f"`{json.dumps(value)}`"


def section(title: str, fields: dict[str, FieldInfo], remark: str | None = None) -> str:
    rows = [
        f"| `{name}` | {default_of(field)} | {' '.join(field.description.split())} |\n"
        for name, field in fields.items()
        if field.description
    ]
    table = "".join(["| key | default | meaning |\n|---|---|---|\n", *rows]) if rows else ""
    return "\n".join(filter(None, [f"{title}\n", remark and f"{remark}\n", table]))


def kinds() -> list[str]:
    sections = []
    for model in get_args(get_args(AnySuite)[0]):
        (kind,) = get_args(model.model_fields["kind"].annotation)
        own = {
            name: field
            for name, field in model.model_fields.items()
            if name != "kind"
            and (name not in Suite.model_fields or field.default != Suite.model_fields[name].default)
        }
        for name in own.keys() & Suite.model_fields.keys():
            own[name].description = own[name].description or Suite.model_fields[name].description
        sections.append(section(f'### `kind = "{kind}"`', own, model.__doc__))
    return sections


def page() -> str:
    common = {name: field for name, field in Suite.model_fields.items() if name != "kind"}
    tables = [
        section(f"## `[{name}]`", type(field.default).model_fields)
        for name, field in Settings.model_fields.items()
        if isinstance(field.default, BaseModel)
    ]
    return "\n".join(
        [
            INTRODUCTION,
            section("## Top level", Settings.model_fields),
            section("## `[[suite]]`", common, f"`kind` names the tool, and is `{DEFAULT_KIND}` by default."),
            section("### `table`", Table.model_fields),
            section("### `cells`", CellRule.model_fields),
            *kinds(),
            section("## `[[runner]]`", Runner.model_fields),
            *tables,
        ]
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
