"""The plainest possible client, as a yardstick: bytes in, bytes out, nothing else."""

import asyncio
import os
import sys
import tty

from botocore.session import Session
from websockets.asyncio.client import connect

from agentcore_tui.aws.auth import signing
from agentcore_tui.model import SessionKey, ShellKey, new_shell_id, parse_arn
from agentcore_tui.protocol import frames


async def main(arn, session_id):
    shell = ShellKey(SessionKey(parse_arn(arn)[0], session_id), new_shell_id())
    url = signing.shell_url(os.environ["AWS_ENDPOINT_URL_BEDROCK_AGENTCORE"], shell, None)
    url, headers = signing.signed(url, shell, Session().get_credentials().get_frozen_credentials())
    async with connect(url, additional_headers=headers, compression=None) as socket:
        typed = asyncio.Queue()
        typed.put_nowait(frames.encode_resize(*os.get_terminal_size()))

        async def send():
            while True:
                await socket.send(await typed.get())

        tty.setraw(0)
        asyncio.get_running_loop().add_reader(
            0, lambda: typed.put_nowait(frames.encode_input(os.read(0, 4096)))
        )
        sending = asyncio.create_task(send())
        async for message in socket:
            if message[0] == frames.Channel.OUTPUT:
                os.write(1, message[1:])
        sending.cancel()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
