"""The shapes of what a terminal sends, whole and in part."""

import re

_CHARACTER = rb"(?:[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3})"
_PART_OF_A_CHARACTER = rb"(?:[\xc2-\xdf]|[\xe0-\xef][\x80-\xbf]?|[\xf0-\xf4][\x80-\xbf]{0,2})"
_PARAMETERS = rb"[0-?]{0,256}"
_STRING = rb"[^\x00-\x1f]*+"
# One byte in the X10 encoding; from 96 up, two in the UTF-8 one.
_MOUSE_VALUE = rb"[\xc2-\xdf][\x80-\xbf]|[\x00\x20-\xff]"

_MOUSE = (
    rb"\x1b\[(?P<sgr><)?(?P<code>\d{1,4});(?P<x>-?\d{1,5});(?P<y>-?\d{1,5})(?P<end>[Mm])"
    rb"|\x1b\[M(?P<code_byte>%b)(?P<x_byte>%b)(?P<y_byte>%b)" % ((_MOUSE_VALUE,) * 3)
)
_REPORT = b"|".join(
    (
        # No key has a private marker or an intermediate, or ends in one of these letters.
        rb"\x1b\[[<-?]%b[ -/]{0,2}[@-~]" % _PARAMETERS,
        rb"\x1b\[\d%b(?:\$[uwy]|[ -#%%-/][ -/]?[@-~]|[ntx])" % _PARAMETERS,
        # The cursor's position, unless it is spelt as F3 with a modifier.
        rb"\x1b\[(?!1;(?:[2-9]|1[0-6])R)\d+;\d+R",
        rb"\x1b\]%b\x07|\x1b[\]P_^X]%b\x1b\\" % (_STRING, _STRING),
    )
)
_NOT_A_KEY = rb"(?P<mouse>%b)|(?P<focus>\x1b\[[IO])|(?P<report>%b)" % (_MOUSE, _REPORT)
# The first two are the Linux console's function keys and rxvt's shifted ones.
_KEY_SEQUENCE = rb"\x1b(?:\[\[[A-E]|\[\d+\$|\[%b[ -/]{0,2}[@-~]|O[ -~])" % _PARAMETERS
# Alt sends Esc before the key, and some terminals do that for the keys that are sequences too.
_ALT_KEY = rb"\x1b(?:\x1b(?:\[[\d;]{0,9}[A-HZ]|\[(?!20[01])[\d;]{1,9}~|O[A-S])|%b|[^\x1b])" % (
    _CHARACTER
)

TOKEN = re.compile(
    rb"%b|%b|%b|(?P<text>[^\x00-\x1f\x7f]+)|." % (_NOT_A_KEY, _KEY_SEQUENCE, _ALT_KEY), re.DOTALL
)

# How a report starts, from the point where nobody would have typed it.
_STARTED_REPORT = (
    rb"\x1b(?:\[[<-?][0-?-]{0,256}[ -/]{0,2}|\[M(?>%b){0,2}[\xc2-\xdf]?"
    rb"|(?:\]\d+;|P(?:[>!]\||[01][$+]r|\d+![~u])|_G[a-zA-Z]=)%b\x1b?)" % (_MOUSE_VALUE, _STRING)
)
STARTED_REPORT = re.compile(_STARTED_REPORT + rb"\Z")
UNFINISHED = re.compile(
    rb"(?:%b|\x1b\[(?:%b[ -/]{0,2}|\[)|\x1b?\x1b(?:\[[\d;]{0,9}|O)?|\x1b?%b"
    rb"|\x1b(?:\]\d*|P|_|(?:\][lL]|P[\d>!=$+]|_G)%b\x1b?))\Z"
    % (_STARTED_REPORT, _PARAMETERS, _PART_OF_A_CHARACTER, _STRING)
)
CUT_CHARACTER = re.compile(_PART_OF_A_CHARACTER + rb"\Z")
