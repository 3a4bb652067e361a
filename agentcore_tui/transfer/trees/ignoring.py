"""What of a tree is left out."""

import contextlib
import re
from collections.abc import Container, Iterable, Sequence
from typing import Any

from pathspec import GitIgnoreSpec

from agentcore_tui.errors import UserError
from agentcore_tui.text import printable

_CACHES = {
    *("node_modules", ".venv", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"),
    *(".tox", ".nox", ".gradle", ".next", ".turbo", ".cache"),
}
_IN_A_CACHE = "CACHEDIR.TAG", "pyvenv.cfg"
# The library takes `a/**` to match the folder itself, which would hide what `!a/b` lets back in.
_ALL_BELOW = re.compile(r"(?<=/\*\*)(?= *$)")


class Filter:
    """Leaves nothing out. A folder's path ends in a slash."""

    def learn(self, folder: str, rules: str) -> None:
        """Take the text of the ignore file that a folder of the source has now."""

    def leaves_out(self, path: str) -> bool:
        return False

    def leaves_out_by_contents(self, folder: str, names: Container[str]) -> bool:
        return False


class Ignored(Filter):
    """Leaves out what the source's .gitignore files or the user's own patterns name."""

    def __init__(self, excludes: Sequence[str]) -> None:
        for pattern in excludes:
            if not _spec([pattern]).patterns:
                raise UserError(
                    f"'{printable(pattern)}' is no pattern to exclude. Write one as in .gitignore, "
                    "such as '*.log' or build/."
                )
        self._excludes = _spec(re.sub(r"^\./", "/", each) for each in excludes)
        self._specs: dict[str, tuple[str, GitIgnoreSpec]] = {}
        self._verdicts: dict[str, bool] = {}

    def learn(self, folder: str, rules: str) -> None:
        if rules != self._specs.get(folder, ("",))[0]:
            self._specs[folder] = rules, _spec(rules.replace("\r\n", "\n").split("\n"))
            self._verdicts.clear()

    def leaves_out(self, path: str) -> bool:
        if (verdict := self._verdicts.get(path)) is None:
            verdict = self._verdicts[path] = self._judge(path)
        return verdict

    def _judge(self, path: str) -> bool:
        if self._excludes.patterns and self._excludes.match_file(path):
            return True
        at = 0 if _is_gits_own(path) or not self._specs else len(path)
        while at:  # The nearest file that says anything of it decides.
            at = path.rfind("/", 0, at - 1) + 1
            if found := self._specs.get(path[:at]):
                is_ignored = found[1].check_file(path[at:]).include
                if is_ignored is not None:
                    return is_ignored
        return False


class Caches(Filter):
    """Leaves out folders that a tool can make again."""

    def leaves_out(self, path: str) -> bool:
        is_named = path.endswith("/") and path[:-1].rpartition("/")[2] in _CACHES
        return is_named and not _is_gits_own(path)

    def leaves_out_by_contents(self, folder: str, names: Container[str]) -> bool:
        return bool(folder) and any(name in names for name in _IN_A_CACHE)


def _is_gits_own(path: str) -> bool:
    return "/.git/" in f"/{path}"


def _spec(lines: Iterable[str]) -> GitIgnoreSpec:
    """Compile patterns. As in git, a line that is none is passed over."""
    patterns: list[Any] = []
    for line in lines:
        with contextlib.suppress(ValueError, re.error):
            patterns += GitIgnoreSpec.from_lines([_ALL_BELOW.sub("/*", line)]).patterns
    return GitIgnoreSpec([each for each in patterns if each.include is not None])
