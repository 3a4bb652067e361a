"""Where the letters of other scripts are on the keyboard, as the US layout names those keys."""

import unicodedata

_SHIFTED = dict(zip("`1234567890-=[]\\;',./", '~!@#$%^&*()_+{}|:"<>?', strict=True))
# Most terminals send only the letter, so the usual layout of each script is assumed.
_LAYOUTS = (
    ("ёйцукенгшщзхъфывапролджэячсмитьбю", "`qwertyuiop[]asdfghjkl;'zxcvbnm,."),  # Russian
    ("їієґ", "]s'\\"),  # Where Ukrainian differs
    ("ςερτυθιοπασδφγηξκλζχψωβνμ", "wertyuiopasdfghjklzxcvbnm"),  # Greek
    ("קראטוןםפשדגכעיחלךףזסבהנמצתץ", "ertyuiopasdfghjkl;zxcvbnm,."),  # Hebrew
    ("ضصثقفغعهخحجدشسيبلاتنمكطئءؤرىةوزظ", "qwertyuiop[]asdfghjkl;'zxcvnm,./"),  # Arabic
)
_POSITIONS = {
    letter: key for letters, keys in _LAYOUTS for letter, key in zip(letters, keys, strict=True)
}


def on_us_layout(character: str, reported: str = "", *, is_shifted: bool = False) -> str:
    """Return what the key that gave `character` gives on the US layout.

    `reported` is the key as the terminal names it, if it does. Latin letters and ASCII stand for
    themselves, since people who use Dvorak or AZERTY go by the letter.
    """
    if character.isascii() or unicodedata.name(character, "").startswith("LATIN"):
        return character
    if not (key := reported or _POSITIONS.get(character.lower())):
        return character
    return _SHIFTED.get(key, key.upper()) if is_shifted or character.isupper() else key
