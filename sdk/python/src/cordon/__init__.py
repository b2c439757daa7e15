"""Run commands under a Cordon policy, in the manner of subprocess. `cordon.aio` has the same for asyncio."""

from . import aio
from ._errors import CalledProcessError, CommandNotFound, Error, PolicyError, TimeoutExpired, Unavailable
from ._popen import Popen, run
from ._queries import Verdict, search, why
from ._request import Rules, literal
from ._schema import Container, Event, Policy
from ._session import Answer, CompletedProcess

__all__ = [
    "Answer",
    "CalledProcessError",
    "CommandNotFound",
    "CompletedProcess",
    "Container",
    "Error",
    "Event",
    "Policy",
    "PolicyError",
    "Popen",
    "Rules",
    "TimeoutExpired",
    "Unavailable",
    "Verdict",
    "aio",
    "literal",
    "run",
    "search",
    "why",
]
