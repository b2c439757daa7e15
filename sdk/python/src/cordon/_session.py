"""What one launcher has said so far. It does no input or output, so threads and asyncio share it."""

import dataclasses
import json
import subprocess
from collections import deque
from collections.abc import Mapping
from typing import Any, AnyStr, Literal

from ._errors import CalledProcessError, Error, TimeoutExpired, error_from
from ._request import encode
from ._schema import Container, Event

Answer = bool | Literal["allow", "allow_once", "deny", "deny_once"]

MOST_UNREAD = 10_000
EVENT_FIELDS = {field.name for field in dataclasses.fields(Event)}
CONTAINER_FIELDS = {field.name for field in dataclasses.fields(Container)}


def event_from(given: Mapping[str, Any]) -> Event:
    known = {key: value for key, value in given.items() if key in EVENT_FIELDS}
    if "container" in known:
        known["container"] = Container(**{key: given["container"].get(key) for key in CONTAINER_FIELDS})
    return Event(**known)


def answer_for(question: Event, answer: object) -> bytes:
    """Whatever is not plainly a yes is a no."""
    allows = answer is True or answer in ("allow", "allow_once")
    lasts = isinstance(answer, bool) or answer in ("allow", "deny")
    return encode({"answer": question.id, "allows": allows, "once": not lasts})


class Session:
    def __init__(self) -> None:
        self.id = ""
        self.name = ""
        self.warnings: list[str] = []
        self.summary = ""
        self.timed_out = False
        self.has_all_events = False
        self.is_over = False
        self.unread: deque[Event] = deque()
        self.replies: deque[dict[str, Any]] = deque()
        self.callback_error: BaseException | None = None

    def begin(self, line: bytes) -> None:
        if not line:
            raise Error("cordon ended before the command could start", "Check that it is as new as this package.")
        message = json.loads(line)
        if "error" in message:
            raise error_from(message["error"])
        self.id, self.name, self.warnings = (message["started"][key] for key in ("id", "name", "warnings"))

    def take(self, line: bytes) -> Event | None:
        """Gives the question, if the line is one."""
        message = json.loads(line) if line.endswith(b"\n") else {}
        if "allowed" in message:
            self.replies.append(message["allowed"])
        elif "exited" in message:
            end = message["exited"]
            self.summary, self.timed_out, self.has_all_events = end["summary"], end["timed_out"], end["has_all_events"]
        elif "event" in message:
            event = event_from(message["event"])
            self._keep(event)
            return event if event.decision == "ask" else None
        return None

    def _keep(self, event: Event) -> None:
        if len(self.unread) < MOST_UNREAD:
            self.unread.append(event)
            return
        count = event.count + (self.unread.pop().count if self.unread[-1].op == "lost" else 0)
        origin: dict[str, Any] = {key: getattr(event, key) for key in ("time", "host", "sandbox", "sandbox_id", "seq")}
        self.unread.append(Event(version=event.version, op="lost", count=count, **origin))

    def take_reply(self) -> list[str]:
        if not self.replies:
            raise Error("the sandbox has ended")
        reply = self.replies.popleft()
        if "error" in reply:
            raise error_from(reply["error"])
        return list(reply["warnings"])

    def raise_callback_error(self) -> None:
        error, self.callback_error = self.callback_error, None
        if error is not None:
            raise error


class Sandbox:
    """What a running command tells about its sandbox."""

    _session: Session

    @property
    def id(self) -> str:
        """The sandbox's id, for `within=`, `why` and `search`."""
        return self._session.id

    @property
    def name(self) -> str:
        return self._session.name

    @property
    def warnings(self) -> list[str]:
        """About the policy's doubtful rules."""
        return self._session.warnings

    @property
    def summary(self) -> str:
        """Once it has ended: its refusals, and the flags that would allow them, as `cordon run` prints them."""
        return self._session.summary

    @property
    def timed_out(self) -> bool:
        return self._session.timed_out


class CompletedProcess(subprocess.CompletedProcess[AnyStr]):
    def __init__(self, args: Any, returncode: int, stdout: Any, stderr: Any, session: Session) -> None:
        super().__init__(args, returncode, stdout, stderr)
        self.events = list(session.unread)
        self.has_all_events = session.has_all_events
        self.sandbox_id = session.id
        self.summary = session.summary
        self.warnings = session.warnings

    @property
    def refusals(self) -> list[Event]:
        """Those that are not quiet."""
        return [event for event in self.events if event.decision == "deny" and not event.quiet]

    def check_returncode(self) -> None:
        if self.returncode:
            error = CalledProcessError(self.returncode, self.args, self.stdout, self.stderr)
            error.events, error.summary = self.events, self.summary
            raise error


def checked(result: CompletedProcess[AnyStr], exceeded: float | None, check: bool) -> CompletedProcess[AnyStr]:
    if exceeded is not None:
        error = TimeoutExpired(result.args, exceeded, result.stdout, result.stderr)
        error.events, error.summary = result.events, result.summary
        raise error
    if check:
        result.check_returncode()
    return result
