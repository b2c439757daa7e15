"""The keyword arguments of the functions that start a command."""

import base64
import math
import os
import subprocess
from collections.abc import Mapping, Sequence
from typing import IO, Any, NamedTuple, cast

from ._request import Path, Policies, Rules, encode, program, request_for

Word = str | bytes | os.PathLike[str]
Command = Word | Sequence[Word]
Stream = int | IO[Any] | None

PROCESS_OPTIONS = ("cwd", "stdin", "stdout", "stderr")


class Options(Rules, total=False):
    policy: Policies | None
    name: str | None
    within: str | None
    audit: bool
    pty: bool | tuple[int, int]
    timeout: float | None
    shell: bool
    env: Mapping[str, str] | None
    cwd: Path | None
    stdin: Stream
    stdout: Stream
    stderr: Stream


class Launch(NamedTuple):
    words: list[Word]
    keywords: dict[str, Any]  # of subprocess
    request: bytes


def capturing(options: Options, has_input: bool, capture_output: bool) -> Options:
    piped = ["stdin"] * has_input + ["stdout", "stderr"] * capture_output
    if any(options.get(stream) is not None for stream in piped):
        raise ValueError("input cannot be used with stdin, nor capture_output with stdout or stderr")
    return cast(Options, {**options, **dict.fromkeys(piped, subprocess.PIPE)})


def _variables(env: Mapping[str, str]) -> str:
    if any("=" in name or "\0" in name + value for name, value in env.items()):
        raise ValueError("a variable's name holds =, or a variable holds a NUL")
    return base64.b64encode(os.fsencode("\0".join(f"{name}={value}" for name, value in env.items()))).decode()


def launch_for(args: Command, options: Options, asks: bool, socket: int) -> Launch:
    command = [args] if isinstance(args, str | bytes | os.PathLike) else list(args)
    # An unknown key is among these, and is refused.
    others = Options.__optional_keys__ - Rules.__optional_keys__
    rules = cast(Rules, {key: value for key, value in options.items() if key not in others})
    policy, within, env = options.get("policy"), options.get("within"), options.get("env")
    name, audit = options.get("name"), bool(options.get("audit"))
    if within is not None and (not within or policy is not None or env is not None or rules or name or audit or asks):
        raise TypeError("within names a sandbox, whose policy, name, variables and questions the command gets")
    request = request_for(policy, rules, within or name) | {"audit": audit, "asks": asks}
    if env is not None:
        request["variables"] = _variables(env)
    if pty := options.get("pty"):
        request["terminal"] = (24, 80) if pty is True else pty
    if (timeout := options.get("timeout")) is not None:
        request["timeout_ms"] = math.ceil(min(max(timeout, 0), 1e9) * 1000)
    shell = ["/bin/sh", "-c"] if options.get("shell") else []
    keywords = {key: options.get(key) for key in PROCESS_OPTIONS} | {"pass_fds": [socket]}
    words: list[Word] = [program(), "--bridge", str(socket), "exec" if within else "run", *shell, *command]
    return Launch(words, keywords, encode(request))
