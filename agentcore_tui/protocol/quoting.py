"""Any bytes but NUL as one word for bash."""

import re

# A line editor acts on controls, and bash on `!`, even inside these quotes.
_NEEDS_ESCAPE = re.compile(rb"[^ -~]|[!'\\]")


def quoted(word: bytes) -> bytes:
    """Quote for bash in printable ASCII, so that the result can be typed as well."""
    return b"$'%s'" % _NEEDS_ESCAPE.sub(lambda found: b"\\x%02x" % found[0][0], word)
