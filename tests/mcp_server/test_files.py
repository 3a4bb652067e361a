"""Moving files, within the one shared folder."""

import asyncio
import os

from tests.mcp_server.agent import coding_agent

LINKS = (
    "mkdir -p out/sub && echo result > out/file && cd out && ln -s ../file sub/inside && "
    "ln -s {secret} absolute && ln -s ../../secret climbing && ln -s .. sub/up && "
    "ln -s up/.. sub/through && cd"
)


def names_in(folder):
    return sorted(
        os.path.relpath(f"{top}/{name}", folder)
        for top, folders, files in os.walk(folder)
        for name in folders + files
    )


async def test_files_move_only_within_the_folder(owner, tmp_path):
    project, secret = tmp_path / "project", tmp_path / "secret"
    (project / "src").mkdir(parents=True)
    (project / ".git").mkdir()
    (project / "src/main.py").write_text("code\n")
    (project / "src/key").symlink_to(secret)
    (project / "outside").symlink_to(tmp_path)
    secret.write_text("secret\n")
    before = names_in(project)
    async with coding_agent(cwd=project) as agent:
        await agent.start("dev")

        def download(remote, local):
            return agent.attempt("download", session="dev", remote_path=remote, local_path=local)

        for _ in range(2):
            assert "Copied 2 files" in await agent.call("upload", session="dev", local_path="src")
        said = await agent.run("dev", "cat src/main.py; test -L src/key")
        assert said == "Exit status 0.\ncode\n"
        for path in "../secret", str(secret), "src/key", "outside/secret", "outside/new", "~/a":
            assert "leads out" in await agent.refusal("upload", session="dev", local_path=path)
            assert "leads out" in (await download("src/main.py", path))[1]
        for path, why in {
            "src/main.py": "replaces nothing",
            ".": "replaces nothing",
            ".git/config": "hidden",
            "no/such": "no folder",
            "": "empty",
        }.items():
            assert why in (await download("src/main.py", path))[1]
        assert "No such file" in (await download("missing", "new"))[1]
        assert names_in(project) == before

        await agent.run("dev", LINKS.format(secret=secret))
        is_error, said = await download("out", "results")
        assert (is_error, "absolute, climbing, sub/through" in said) == (False, True)
        assert names_in(project / "results") == ["file", "sub", "sub/inside", "sub/up"]
        assert (project / "results/sub/inside").read_text() == "result\n"

        await download("src/*.py", "matches")
        assert names_in(project / "matches") == ["main.py"]
        both = await asyncio.gather(download("out/file", "one"), download("src/main.py", "one"))
        assert sorted(is_error for is_error, _ in both) == [False, True]
    assert [path.name for path in project.glob(".*")] == [".git"]
