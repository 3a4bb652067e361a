"""Reading the clipboard's image as a PNG, with no file in between.

Pillow reads it in a child process, since it would wait for ever on a clipboard whose owner hangs.
"""

import io
import os
import signal
import subprocess
import sys

from agentcore_tui.errors import UserError

_READ_SECONDS = 10
_LARGEST_MEGABYTES = 32
_NO_IMAGE = "The clipboard holds no image."


def read() -> bytes:
    """Return the image, or raise a `UserError` that says why there is none. It blocks."""
    if not _has_desktop():
        raise UserError("This window has no desktop whose clipboard it could read, as over SSH.")
    with subprocess.Popen(
        [sys.executable, "-P", "-W", "ignore", "-m", __name__],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as child:
        try:
            image, complaint = child.communicate(timeout=_READ_SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(child.pid, signal.SIGKILL)
            raise UserError("The clipboard did not answer. Copy the image again.") from None
    if child.returncode:
        last_line = complaint.decode(errors="replace").strip().rpartition("\n")[2]
        raise UserError(last_line or "The clipboard could not be read.")
    if len(image) > _LARGEST_MEGABYTES << 20:
        raise UserError(f"The clipboard's image is over the limit of {_LARGEST_MEGABYTES} MB.")
    return image


def _has_desktop() -> bool:
    if sys.platform == "darwin":
        return not os.environ.get("SSH_CONNECTION")
    return bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def _write_image() -> str | None:
    """Write the PNG to standard output, or return what went wrong."""
    from PIL import Image, ImageGrab, UnidentifiedImageError

    png = io.BytesIO()
    try:
        if not isinstance(image := ImageGrab.grabclipboard(), Image.Image):
            return _NO_IMAGE
        image.save(png, "PNG")
    except UnidentifiedImageError:  # Some programs give their text, whatever is asked for.
        return _NO_IMAGE
    except NotImplementedError:
        return "To read the clipboard, install xclip, or wl-clipboard for Wayland."
    except (OSError, Image.DecompressionBombError) as error:
        return f"The clipboard could not be read: {' '.join(str(error).split()).rstrip('.')}."
    sys.stdout.buffer.write(png.getvalue())
    return None


if __name__ == "__main__":
    sys.exit(_write_image())
