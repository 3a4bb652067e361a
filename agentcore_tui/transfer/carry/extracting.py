"""`carry --to`: writing carried copies into a folder on this computer, with no VM."""

from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from agentcore_tui.environment import Environment
from agentcore_tui.errors import CopyError, NotFoundError
from agentcore_tui.text import printable
from agentcore_tui.transfer.carry import restoring
from agentcore_tui.transfer.carry.carrier import Carrier
from agentcore_tui.transfer.files.disk_side import LocalSide
from agentcore_tui.transfer.trees.tree import Tree


@dataclass
class Extracted:
    files: int = 0
    size: int = 0
    places: list[str] = field(default_factory=list)


async def extract(
    carrier: Carrier, names: list[str], older: int, destination: str, environment: Environment
) -> Extracted:
    """Write out the folders as they were `older` copies ago. Several each get a folder inside."""
    done, problems = Extracted(), list[str]()
    async with carrier.turn:
        stored = {name: carrier.store.folders[name].copies for name in names}
        copies = {name: each[older] for name, each in stored.items() if 0 <= older < len(each)}
        if not copies:
            raise NotFoundError("There is no such copy. `agentcore-tui carry` lists them.")
        for name, copy in copies.items():
            below = PurePosixPath(name.removeprefix("~").lstrip("/") if len(names) > 1 else "")
            place = PurePosixPath(environment.path(destination), below)
            tree = Tree(LocalSide(environment), place, {}, is_exact=True)
            steps = [place, *place.parents][: len(below.parts)]
            if any(Path(step).is_symlink() for step in steps):  # An earlier copy may have made it.
                problems.append(f"{tree.name()} is behind a link. Write that folder by itself.")
                continue
            if str(place) in done.places:
                problems.append(f"{tree.name()} is taken. Write {printable(name)} by itself.")
                continue
            matched = await restoring.write_out(carrier.store, name, copy, tree)
            done.files += len(matched.copied)
            done.size += matched.report.done_bytes
            done.places.append(str(place))
            problems += matched.report.problems
            problems += (
                f"{tree.name(it)} differs, and was left alone." for it in matched.conflicts
            )
    if problems:
        raise CopyError(
            "\n".join([*problems, "The rest was written. Use an empty folder for all."])
        )
    return done
