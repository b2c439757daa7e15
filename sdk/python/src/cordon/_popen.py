"""Confined commands for programs that wait in threads."""

from __future__ import annotations

import contextlib
import signal
import socket
import subprocess
import threading
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, AnyStr, Literal, overload

from ._options import Command, Options, capturing, launch_for
from ._request import Rules, encode, flags_for
from ._schema import Event
from ._session import Answer, CompletedProcess, Sandbox, Session, answer_for, checked

if TYPE_CHECKING:
    from typing_extensions import Unpack

OnQuestion = Callable[[Event], Answer]


class Popen(subprocess.Popen[AnyStr], Sandbox):
    """A command in a sandbox. It is confined once this returns, and if this raises, it has not run.

    `pid` is that of its launcher. After signal n, `returncode` is 128+n.
    """

    @overload
    def __init__(
        self: Popen[str], args: Command, *, text: Literal[True], on_question: OnQuestion | None = None,
        **options: Unpack[Options],
    ) -> None: ...

    @overload
    def __init__(
        self: Popen[bytes], args: Command, *, text: Literal[False] = False, on_question: OnQuestion | None = None,
        **options: Unpack[Options],
    ) -> None: ...

    def __init__(
        self, args: Command, *, text: bool = False, on_question: OnQuestion | None = None, **options: Unpack[Options]
    ) -> None:
        self._session = Session()
        self._on_question = on_question
        self._news = threading.Condition()
        # A signal's handler may call kill().
        self._sending = threading.RLock()
        self._allowing = threading.Lock()
        self._asking = threading.Lock()
        self._socket, theirs = socket.socketpair()
        with contextlib.ExitStack() as on_failure:
            on_failure.enter_context(self._socket)
            self._socket.settimeout(None)
            with theirs:
                launch = launch_for(args, options, on_question is not None, theirs.fileno())
                # A command may print any bytes.
                errors = "replace" if text else None
                subprocess.Popen.__init__(self, launch.words, text=text, errors=errors, **launch.keywords)
            on_failure.callback(self._abandon)
            self._lines = on_failure.enter_context(self._socket.makefile("rb"))
            self._send(launch.request)
            self._session.begin(self._next_line())
            threading.Thread(target=self._read, name="cordon", daemon=True).start()
            on_failure.pop_all()
        self.args = args

    def _abandon(self) -> None:
        self._session.is_over = True
        super().send_signal(signal.SIGKILL)
        self.__exit__(None, None, None)

    def _send(self, line: bytes) -> None:
        # If the launcher has gone, its last words or its status say why.
        with self._sending, contextlib.suppress(OSError):
            self._socket.sendall(line, socket.MSG_NOSIGNAL)

    def _next_line(self) -> bytes:
        try:
            return self._lines.readline()
        except ConnectionResetError:
            return b""

    def _read(self) -> None:
        try:
            for line in iter(self._next_line, b""):
                with self._news:
                    question = self._session.take(line)
                    self._news.notify_all()
                if question and self._on_question:
                    threading.Thread(target=self._ask, args=(self._on_question, question), daemon=True).start()
        finally:
            with self._sending, contextlib.suppress(OSError):
                # A process that ours has forked may hold it too.
                self._socket.shutdown(socket.SHUT_WR)
            with self._sending:
                self._lines.close()
                self._socket.close()
            with self._news:
                self._session.is_over = True
                self._news.notify_all()

    def _ask(self, on_question: OnQuestion, question: Event) -> None:
        with self._asking:
            answer = None
            try:
                answer = None if self._session.is_over else on_question(question)
            except BaseException as error:
                self._session.callback_error = error
            self._send(answer_for(question, answer))

    def events(self) -> Iterator[Event]:
        """Gives each event once, as it happens, until the command has ended."""
        while True:
            with self._news:
                self._news.wait_for(lambda: self._session.unread or self._session.is_over)
                if not self._session.unread:
                    return
                event = self._session.unread.popleft()
            yield event

    def allow(self, **rules: Unpack[Rules]) -> list[str]:
        """Adds rules to the running sandbox in one step, and gives the warnings about them."""
        with self._allowing:
            self._send(encode({"allow": flags_for(rules)}))
            with self._news:
                self._news.wait_for(lambda: self._session.replies or self._session.is_over)
                return self._session.take_reply()

    def resize(self, rows: int, columns: int) -> None:
        """Changes the size of its pseudo-terminal."""
        self._send(encode({"resize": [rows, columns]}))

    def send_signal(self, sig: int) -> None:
        """When the command ends, so does all that it has started."""
        self._send(encode({"signal": int(sig)}))

    def wait(self, timeout: float | None = None) -> int:
        """Also raises what `on_question` has raised."""
        status = super().wait(timeout)
        with self._news:
            self._news.wait_for(lambda: self._session.is_over)
        self._session.raise_callback_error()
        return status


@overload
def run(
    args: Command, *, text: Literal[True], input: str | None = None, capture_output: bool = False, check: bool = False,
    on_question: OnQuestion | None = None, **options: Unpack[Options],
) -> CompletedProcess[str]: ...


@overload
def run(
    args: Command, *, text: Literal[False] = False, input: bytes | None = None, capture_output: bool = False,
    check: bool = False, on_question: OnQuestion | None = None, **options: Unpack[Options],
) -> CompletedProcess[bytes]: ...


def run(
    args: Command, *, text: Any = False, input: Any = None, capture_output: bool = False, check: bool = False,
    on_question: OnQuestion | None = None, **options: Unpack[Options],
) -> CompletedProcess[Any]:
    """Runs a command in a sandbox and waits for it, as subprocess.run does."""
    options = capturing(options, input is not None, capture_output)
    with Popen(args, text=text, on_question=on_question, **options) as process:
        try:
            stdout, stderr = process.communicate(input)
        except BaseException:
            process.kill()
            raise
    result = CompletedProcess(args, process.returncode, stdout, stderr, process._session)
    return checked(result, options.get("timeout") if process.timed_out else None, check)
