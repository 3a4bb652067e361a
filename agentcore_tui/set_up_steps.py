"""The config file's `[setup]` tables: what makes a new VM ready."""

import difflib
import os
import re
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agentcore_tui.errors import UserError
from agentcore_tui.text import printable

EVERY_TARGET = "*"

_LONGEST_RUN = 100_000
_HOME = re.compile(r"^\$(?:HOME|\{HOME\})(?=/|$)")
_FORMS = {
    "files": 'a table such as { "~/.gitconfig" = "~/.gitconfig" }, with quotes on both sides',
    "run": f"a command in quotes or a list of them, of at most {_LONGEST_RUN:,} bytes",
    "carry": 'a list of folders in the VM, such as ["~/app"]',
}


@dataclass(frozen=True)
class SetUpSteps:
    files: Mapping[str, str] = field(default_factory=dict)
    """For each path in the VM, its source on this computer."""
    run: tuple[str, ...] = ()
    carry: tuple[str, ...] = ()

    def __add__(self, other: "SetUpSteps") -> "SetUpSteps":
        carry = tuple(dict.fromkeys(self.carry + other.carry))
        return SetUpSteps({**self.files, **other.files}, self.run + other.run, carry)

    def __bool__(self) -> bool:
        return bool(self.files or self.run or self.carry)


def read_set_up(path: Path, tables: Any, settings: Container[str]) -> dict[str, SetUpSteps]:
    """Return the steps by target, in lower case. `settings` are the names that go above a table."""
    if not isinstance(tables, dict):
        raise UserError(f'{path}: setup must be tables, such as [setup."*"] in single brackets.')
    # A plain [setup] can only mean every target.
    own = {key: it for key, it in tables.items() if key in _FORMS or not isinstance(it, dict)}
    named = [(EVERY_TARGET, own), *(each for each in tables.items() if each[0] not in own)]
    found: dict[str, SetUpSteps] = {}
    for target, table in named:
        where = f'{path}: in [setup."{printable(target)}"],'
        for key in (key for key in table if key not in _FORMS):
            raise UserError(f"{where} {_why_unknown(key, settings)}")
        name = target.strip().lower()
        found[name] = found.get(name, SetUpSteps()) + _steps(table, where, path.parent)
    return found


def _why_unknown(key: str, settings: Container[str]) -> str:
    if key in settings:
        return f"{key} is out of place. Put it above the first table."
    likely = difflib.get_close_matches(key.lower(), _FORMS, n=1)
    hint = f" Did you mean {likely[0]}?" if likely else ""
    return f"there is no step '{printable(key)}'.{hint} The steps are {', '.join(_FORMS)}."


def _steps(table: dict[str, Any], where: str, folder: Path) -> SetUpSteps:
    def texts(key: str, value: Any) -> list[str]:
        values = [value] if isinstance(value, str) else value
        is_text = isinstance(values, list) and all(isinstance(each, str) for each in values)
        if not is_text or any("\0" in it or len(it.encode()) > _LONGEST_RUN for it in values):
            raise UserError(f"{where} {key} must be {_FORMS[key]}.")
        if key == "run":
            return [each.strip() for each in values]
        return [_HOME.sub("~", each.strip()) for each in values]

    files = table.get("files", {})
    if isinstance(files, dict):
        sources, targets = texts("files", list(files)), texts("files", list(files.values()))
    else:
        sources = targets = texts("files", files)
    if not all([*sources, *targets]):
        raise UserError(f"{where} files has an empty path.")
    # No caller's folder is the right one for a relative path.
    sources = [each if each.startswith("~") else os.path.join(folder, each) for each in sources]  # noqa: PTH118
    targets = [
        f"{target.rstrip('/')}/{Path(source).name}" if _is_folder(target, source) else target
        for source, target in zip(sources, targets, strict=True)
    ]
    run, carry = (tuple(filter(None, texts(key, table.get(key, [])))) for key in ("run", "carry"))
    for name in carry:
        if ".." in name.split("/") or not name.strip("/"):
            raise UserError(
                f"{where} carry has '{printable(name)}'. Name a project's folder, with no '..'."
            )
    if any("\xa0" in command for command in run):
        raise UserError(
            f"{where} run has a no-break space, as pasted text may. Retype its spaces, or if one "
            "is meant, write it for bash as $'\\xc2\\xa0'."
        )
    return SetUpSteps(dict(zip(targets, sources, strict=True)), run, carry)


def _is_folder(target: str, source: str) -> bool:
    """Whether the target is a folder for the source to go into, as in `"a" = "~/bin/"`."""
    return (target == "~" or target.endswith("/")) and not source.endswith("/")
