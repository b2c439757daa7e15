"""Confined commands for asyncio. Cancelling `run` ends the command and all that it has started."""

from __future__ import annotations

import asyncio
import contextlib
import inspect
import locale
import signal
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TYPE_CHECKING, Any, Literal, overload

from . import _queries
from ._options import Command, Options, capturing, launch_for
from ._request import Path, Rules, encode, flags_for
from ._schema import Event
from ._session import Answer, CompletedProcess, Sandbox, Session, answer_for, checked

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["Process", "run", "search", "spawn", "why"]

OnQuestion = Callable[[Event], Answer | Awaitable[Answer]]

_LONGEST_LINE = 16 << 20


async def _next_line(lines: asyncio.StreamReader) -> bytes:
    try:
        return await lines.readline()
    except ConnectionError:
        return b""


class Process(Sandbox):
    """As asyncio's, for a command that `spawn` has started. Leaving an `async with` ends it."""

    def __init__(
        self, launcher: asyncio.subprocess.Process, lines: asyncio.StreamReader, writer: asyncio.StreamWriter,
        session: Session, on_question: OnQuestion | None,
    ) -> None:
        self.stdin, self.stdout, self.stderr, self.pid = launcher.stdin, launcher.stdout, launcher.stderr, launcher.pid
        self._launcher = launcher
        self._writer = writer
        self._session = session
        self._news = asyncio.Condition()
        self._allowing = asyncio.Lock()
        self._reading = asyncio.create_task(self._read(lines, on_question))

    @property
    def returncode(self) -> int | None:
        """After signal n, it is 128+n."""
        return self._launcher.returncode

    def _send(self, line: bytes) -> None:
        if not self._writer.is_closing():
            self._writer.write(line)

    async def _read(self, lines: asyncio.StreamReader, on_question: OnQuestion | None) -> None:
        questions: asyncio.Queue[Event] = asyncio.Queue()
        asking = asyncio.create_task(self._ask(on_question, questions)) if on_question else None
        try:
            while line := await _next_line(lines):
                if question := self._session.take(line):
                    questions.put_nowait(question)
                async with self._news:
                    self._news.notify_all()
        finally:
            if asking:
                asking.cancel()
            self._writer.close()
            self._session.is_over = True
            async with self._news:
                self._news.notify_all()

    async def _ask(self, on_question: OnQuestion, questions: asyncio.Queue[Event]) -> None:
        while question := await questions.get():
            answer: object = None
            try:
                answer = on_question(question)
                answer = await answer if inspect.isawaitable(answer) else answer
            except Exception as error:
                self._session.callback_error = error
            self._send(answer_for(question, answer))

    async def events(self) -> AsyncIterator[Event]:
        """Gives each event once, as it happens, until the command has ended."""
        while True:
            async with self._news:
                await self._news.wait_for(lambda: self._session.unread or self._session.is_over)
            if self._session.unread:
                yield self._session.unread.popleft()
            elif self._session.is_over:
                return

    async def _allow(self, line: bytes) -> list[str]:
        async with self._allowing, self._news:
            self._send(line)
            await self._news.wait_for(lambda: self._session.replies or self._session.is_over)
            return self._session.take_reply()

    async def allow(self, **rules: Unpack[Rules]) -> list[str]:
        """Adds rules to the running sandbox in one step, and gives the warnings about them."""
        # Or its reply would be taken for the next one's.
        return await asyncio.shield(self._allow(encode({"allow": flags_for(rules)})))

    def resize(self, rows: int, columns: int) -> None:
        """Changes the size of its pseudo-terminal."""
        self._send(encode({"resize": [rows, columns]}))

    def send_signal(self, number: int) -> None:
        """When the command ends, so does all that it has started."""
        self._send(encode({"signal": int(number)}))

    def terminate(self) -> None:
        self.send_signal(signal.SIGTERM)

    def kill(self) -> None:
        self.send_signal(signal.SIGKILL)

    async def wait(self) -> int:
        """Also raises what `on_question` has raised."""
        status = await self._launcher.wait()
        await asyncio.shield(self._reading)
        self._session.raise_callback_error()
        return status

    async def communicate(self, input: bytes | None = None) -> tuple[bytes, bytes]:
        if self.stdin and not input:
            self.stdin.close()
        output = await self._launcher.communicate(input or None)
        await self.wait()
        return output

    async def __aenter__(self) -> Process:
        return self

    async def __aexit__(self, *failure: object) -> None:
        if self.returncode is None:
            self.kill()
            # asyncio waits for the pipes too.
            await self.communicate()


async def spawn(args: Command, *, on_question: OnQuestion | None = None, **options: Unpack[Options]) -> Process:
    """Starts a command in a sandbox. It is confined once this returns, and if this raises Error, it has not run."""
    ours, theirs = socket.socketpair()
    async with contextlib.AsyncExitStack() as on_failure:
        on_failure.enter_context(ours)
        with theirs:
            launch = launch_for(args, options, on_question is not None, theirs.fileno())
            launcher = await asyncio.create_subprocess_exec(*launch.words, **launch.keywords)
        on_failure.push_async_callback(_abandon, launcher)
        lines, writer = await asyncio.open_unix_connection(sock=ours, limit=_LONGEST_LINE)
        on_failure.callback(writer.close)
        writer.write(launch.request)
        session = Session()
        session.begin(await _next_line(lines))
        on_failure.pop_all()
    return Process(launcher, lines, writer, session, on_question)


async def _abandon(launcher: asyncio.subprocess.Process) -> None:
    if launcher.stdin:
        launcher.stdin.close()
    # With its socket closed it ends by itself, unless it waits for a secret's command.
    with contextlib.suppress(asyncio.TimeoutError):
        await asyncio.wait_for(launcher.communicate(), 1)
        return
    with contextlib.suppress(ProcessLookupError):
        launcher.kill()
    await launcher.communicate()


@overload
async def run(
    args: Command, *, text: Literal[True], input: str | None = None, capture_output: bool = False, check: bool = False,
    on_question: OnQuestion | None = None, **options: Unpack[Options],
) -> CompletedProcess[str]: ...


@overload
async def run(
    args: Command, *, text: Literal[False] = False, input: bytes | None = None, capture_output: bool = False,
    check: bool = False, on_question: OnQuestion | None = None, **options: Unpack[Options],
) -> CompletedProcess[bytes]: ...


async def run(
    args: Command, *, text: bool = False, input: Any = None, capture_output: bool = False, check: bool = False,
    on_question: OnQuestion | None = None, **options: Unpack[Options],
) -> CompletedProcess[Any]:
    """As cordon.run."""
    options = capturing(options, input is not None, capture_output)
    encoding = locale.getpreferredencoding(False)
    given = input.encode(encoding) if text and input else input
    async with await spawn(args, on_question=on_question, **options) as process:
        output: Any = await process.communicate(given)
        status = await process.wait()
    stdout, stderr = (each.decode(encoding, "replace") if text and each is not None else each for each in output)
    result = CompletedProcess(args, status, stdout, stderr, process._session)
    return checked(result, options.get("timeout") if process.timed_out else None, check)


async def why(operation: _queries.Operation, target: Path, **options: Unpack[_queries.WhyOptions]) -> _queries.Verdict:
    """As cordon.why."""
    return await asyncio.to_thread(lambda: _queries.why(operation, target, **options))


async def search(**filters: Unpack[_queries.Filters]) -> list[Event]:
    """As cordon.search."""
    return await asyncio.to_thread(lambda: _queries.search(**filters))
