"""Grapheme clusters: several characters that share a cell."""

JOINER = "\u200d"
MAX_CLUSTER_LENGTH = 16

# Planes 4 to 13 have no characters, and unlike the private-use planes no icon font fills them.
CLUSTER_CODES = range(0x40000, 0xE0000)


def drawable(cluster: str) -> str:
    """Return the cluster in a form that Rich draws safely.

    Rich lets a final joiner swallow the next cell, which would shift the rest of the row.
    """
    return cluster.rstrip(JOINER)
