"""Questions about a policy, and about what has happened."""

from __future__ import annotations

import json
import os
import socket
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import TYPE_CHECKING, Literal, TypedDict

from ._errors import Error, error_from
from ._request import Path, Policies, Rules, encode, program, request_for
from ._schema import Event
from ._session import event_from

if TYPE_CHECKING:
    from typing_extensions import Unpack

Operation = Literal["read", "write", "exec", "connect", "request", "listen", "unix", "env"]


@dataclass(frozen=True)
class Verdict:
    """It is true if the operation is allowed."""

    allowed: bool
    target: str
    reasons: list[str]

    def __bool__(self) -> bool:
        return self.allowed


class WhyOptions(Rules, total=False):
    policy: Policies | None
    within: str | None
    cwd: Path | None


class Filters(TypedDict, total=False):
    """Those of `cordon log`. Of several values for one, any may match."""

    since: str | datetime
    until: str | datetime
    sandbox: str | Iterable[str]
    user: str | Iterable[str]
    op: str | Iterable[str]
    decision: str | Iterable[str]
    target: str | Iterable[str]
    container: str | Iterable[str]
    image: str | Iterable[str]
    pod: str | Iterable[str]
    namespace: str | Iterable[str]
    last: int


def why(operation: Operation, target: Path, **options: Unpack[WhyOptions]) -> Verdict:
    """Whether a policy, or the running sandbox `within`, allows something. A request's target is "METHOD URL"."""
    policy, within, cwd = options.pop("policy", None), options.pop("within", None), options.pop("cwd", None)
    request = encode(request_for(policy, options, within))
    ours, theirs = socket.socketpair()
    with ours, theirs, ours.makefile("rb") as lines:
        words = [program(), "--bridge", str(theirs.fileno()), "why", operation, os.fspath(target)]
        with subprocess.Popen(words, cwd=cwd, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()]):
            theirs.close()
            ours.sendall(request, socket.MSG_NOSIGNAL)
            reply = json.loads(lines.readline() or "{}")
    if "verdict" not in reply:
        raise error_from(reply["error"]) if reply else Error("cordon gave no answer")
    return Verdict(**reply["verdict"])


def _filter_words(key: str, given: object) -> list[str]:
    if isinstance(given, datetime):
        given = given.astimezone(timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    values = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    words = [word for value in values for word in (f"--{key}", str(value))]
    if key not in Filters.__annotations__ or not words:
        raise TypeError(f"{key!r} is not a filter, or has no value")
    return words


def search(**filters: Unpack[Filters]) -> list[Event]:
    """The stored events that match, oldest first."""
    words = [word for key, given in filters.items() for word in _filter_words(key, given)]
    found = subprocess.run([program(), "log", "--json", *words], stdin=subprocess.DEVNULL, capture_output=True)
    if found.returncode:
        raise Error(found.stderr.decode(errors="replace").removeprefix("cordon: ").rstrip())
    return [event_from(json.loads(line)) for line in found.stdout.splitlines()]
