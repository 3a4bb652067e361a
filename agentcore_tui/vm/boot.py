# Typed into the helper's shell, so it is short. It makes the terminal raw, and asks for the rest.
import base64
import json
import os
import sys
import termios
import types
import zlib


def boot(tag: str) -> None:
    modes = termios.tcgetattr(0)
    modes[0] = modes[1] = modes[3] = 0
    modes[6][termios.VMIN], modes[6][termios.VTIME] = 1, 0
    termios.tcsetattr(0, termios.TCSANOW, modes)
    held, fresh = b"", b"\n"
    while fresh:
        if b"\n" in fresh:
            os.write(0, f"\n#{tag} python ;\n".encode())
        fresh = os.read(0, 65536)
        *pieces, held = (held + fresh).split(f"\x15#{tag}#".encode())
        for piece in pieces:
            try:
                seed, sources = json.loads(zlib.decompress(base64.b64decode(piece)))
            except (ValueError, zlib.error):
                continue
            for name, source in sources:
                module = sys.modules[name] = types.ModuleType(name)
                exec(compile(source, name, "exec"), vars(module))
            module.main(seed, *sys.argv[1:])


if __name__ == "__main__":
    boot(sys.argv[1])
