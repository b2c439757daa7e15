"""The exceptions. Each names its cause."""

import subprocess
from collections.abc import Mapping, Sequence

from ._schema import Event


class Error(Exception):
    """Cordon could not do what was asked. If that was to start a command, the command has not run."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(f"{message}\n{hint}" if hint else message)
        self.hint = hint


class PolicyError(Error):
    """A policy or a rule is wrong."""


class Unavailable(Error):
    """Cordon is not installed or not running, or this machine cannot enforce a policy."""


class CommandNotFound(Error, FileNotFoundError):
    """There is no such program."""


class CalledProcessError(subprocess.CalledProcessError):
    """The command failed. Its message ends with what it was refused."""

    events: Sequence[Event] = ()
    summary = ""

    def __str__(self) -> str:
        return f"{super().__str__()}\n{self.summary}".rstrip()


class TimeoutExpired(subprocess.TimeoutExpired):
    """The command was ended at its time limit, with all that it had started."""

    events: Sequence[Event] = ()
    summary = ""


def error_from(failure: Mapping[str, str]) -> Error:
    kinds = {"policy": PolicyError, "unavailable": Unavailable, "not_found": CommandNotFound}
    return kinds.get(failure["kind"], Error)(failure["message"], failure["hint"])
