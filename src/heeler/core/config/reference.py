"""Writes the settings reference from the declarations. `make settings` runs it."""

import json

from heeler.core.config import Config

INTRODUCTION = """# Settings

<!-- Written by `make settings`. Edit src/heeler/core/config/ instead. -->

Give a TOML file to `Config.load` or to any command's `--config`. Every setting is optional. An unknown
name or a value out of range is refused. A file may state `format = 1`, the only format so far.

```toml
[robot]
length_m = 0.7
width_m = 0.55
max_linear_mps = 1.2

[follow]
gap_m = 1.5
```
"""


def reference() -> str:
    lines = [INTRODUCTION]
    for name, section in Config.sections().items():
        lines += [f"## [{name}]\n\n{section.__doc__}\n", "| Setting | Default | Meaning |\n|---|---|---|"]
        for key, field in section.model_fields.items():
            default = "unset" if field.default is None else f"`{json.dumps(field.default, default=str)}`"
            lines.append(f"| `{key}` | {default} | {' '.join((field.description or '').split())} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    print(reference(), end="")
