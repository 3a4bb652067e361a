"""Short names for new sessions, which are easier to say and to type than an id."""

import itertools
from collections.abc import Container
from random import Random

_FIRST = (
    "amber bold brave brisk calm clear cool coral crisp deep eager early fair fond glad gold "
    "green happy jolly keen kind light lucky merry mild neat noble plain proud quick rapid red "
    "royal sharp shy sleek snowy sunny swift tall tidy vivid warm wise witty young"
)
_SECOND = (
    "ant bee birch bison cedar crane crow deer dove eagle elk elm fern finch fox frog gecko goat "
    "hare hawk heron ibis koala lark lemur lily llama lynx maple moose moth newt oak otter owl "
    "panda pine quail raven robin seal swan tiger trout whale wolf wren yak zebra"
)


def nickname(session_id: str, taken: Container[str]) -> str:
    """Make a name from the id, so that a session has the same one on every machine."""
    random = Random(session_id)
    name = f"{random.choice(_FIRST.split())}-{random.choice(_SECOND.split())}"
    numbered = (f"{name}{number}" for number in itertools.count(2))
    return next(each for each in itertools.chain([name], numbered) if each not in taken)
