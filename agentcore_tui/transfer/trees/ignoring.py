"""What of a tree is left out."""

import contextlib
import re
from collections.abc import Container, Iterable, Sequence

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from agentcore_tui.errors import UserError
from agentcore_tui.text import printable
from agentcore_tui.transfer.trees.git_files import is_gits_own, is_lock

_CACHES = {
    *("node_modules", ".venv", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"),
    *(".tox", ".nox", ".gradle", ".next", ".turbo", ".cache"),
}
_IN_A_CACHE = "CACHEDIR.TAG", "pyvenv.cfg"
# The library takes `a/**` to match the folder itself, which would hide what `!a/b` lets back in.
_ALL_BELOW = re.compile(r"(?<=/\*\*)(?=/? *$)")
# By this group a pattern that matches a folder matches all in it too. git never looks into an
# ignored folder, and so judges each path by itself: `!lib/` says nothing of `lib/.env`.
_END_OF_FOLDER = "(?P<ps_d>/)"

Rules = list[tuple[re.Pattern[str], bool]]
"""Each pattern, the last first, and whether it leaves out what it matches."""


class Filter:
    """Leaves nothing out. A folder's path ends in a slash."""

    def learn(self, folder: str, rules: str) -> None:
        """Take the text of the ignore file that a folder of the source has now."""

    def leaves_out(self, path: str) -> bool:
        return False

    def hides(self, path: str) -> bool:
        """Whether it leaves out this path, or a folder on the way to it."""
        folders = (path[: slash.end()] for slash in re.finditer("/", path))
        return any(map(self.leaves_out, folders)) or self.leaves_out(path)

    def leaves_out_by_contents(self, folder: str, names: Container[str]) -> bool:
        return False


class Ignored(Filter):
    """Leaves out what the source's .gitignore files or the user's own patterns name."""

    def __init__(self, excludes: Sequence[str]) -> None:
        for pattern in excludes:
            if not _compile([pattern]):
                raise UserError(
                    f"'{printable(pattern)}' is no pattern to exclude. Write one as in .gitignore, "
                    "such as '*.log' or build/."
                )
        self._excludes = _compile(re.sub(r"^\./", "/", each) for each in excludes)
        self._rules: dict[str, tuple[str, Rules]] = {}
        self._verdicts: dict[str, bool] = {}

    def learn(self, folder: str, rules: str) -> None:
        if rules != self._rules.get(folder, ("",))[0]:
            self._rules[folder] = rules, _compile(rules.replace("\r\n", "\n").split("\n"))
            self._verdicts.clear()

    def leaves_out(self, path: str) -> bool:
        if (verdict := self._verdicts.get(path)) is None:
            verdict = self._verdicts[path] = self._judge(path)
        return verdict

    def _judge(self, path: str) -> bool:
        if is_lock(path) or _verdict(self._excludes, path):
            return True
        at = 0 if is_gits_own(path) or not self._rules else len(path)
        while at:  # The nearest file that says anything of it decides.
            at = path.rfind("/", 0, at - 1) + 1
            found = self._rules.get(path[:at])
            if found and (is_ignored := _verdict(found[1], path[at:])) is not None:
                return is_ignored
        return False


class Caches(Filter):
    """Leaves out folders that a tool can make again."""

    def leaves_out(self, path: str) -> bool:
        is_named = path.endswith("/") and path[:-1].rpartition("/")[2] in _CACHES
        return is_named and not is_gits_own(path)

    def leaves_out_by_contents(self, folder: str, names: Container[str]) -> bool:
        return bool(folder) and any(name in names for name in _IN_A_CACHE)


def _verdict(rules: Rules, path: str) -> bool | None:
    for pattern, leaves_out in rules:
        if pattern.search(path):
            return leaves_out
    return None


def _compile(lines: Iterable[str]) -> Rules:
    """Compile patterns. As in git, a line that is none is passed over."""
    rules: Rules = []
    for line in lines:
        with contextlib.suppress(ValueError, re.error):
            regex, leaves_out = GitIgnoreSpecPattern.pattern_to_regex(_ALL_BELOW.sub("/*", line))
            if regex is not None and leaves_out is not None:
                rules.append((re.compile(regex.replace(_END_OF_FOLDER, "/$")), leaves_out))
    return rules[::-1]
