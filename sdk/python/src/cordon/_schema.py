"""Written by scripts/generate-types. Do not edit it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypedDict

# In this form, since one key is a word of Python's.
# ruff: noqa: UP013
ReasonedRule = TypedDict("ReasonedRule", {
    "rule": str,
    "reason": str,
}, total=False)
SecretOrigin = TypedDict("SecretOrigin", {
    "env": str,
    "file": str,
    "command": Sequence[str],
}, total=False)
Secret = TypedDict("Secret", {
    "env": str,
    "file": str,
    "extract": str,
    "git_user": str,
    "aws_key_id": str,
    "aws_session_token": str,
    "hosts": Sequence[str],
    "headers": Sequence[str],
    "claims": Sequence[str],
    "optional": bool,
    "exclusive": bool,
    "whole": bool,
    "from": SecretOrigin | Sequence[SecretOrigin],
}, total=False)
FilesSection = TypedDict("FilesSection", {
    "read": Sequence[str | ReasonedRule],
    "write": Sequence[str | ReasonedRule],
    "scratch": Sequence[str | ReasonedRule],
    "deny": Sequence[str | ReasonedRule],
    "read_only": Sequence[str | ReasonedRule],
    "protect": Sequence[str | ReasonedRule],
    "protect_own": bool,
    "follow_links": bool,
    "mkdir": Sequence[str | ReasonedRule],
    "protect_except": Sequence[str | ReasonedRule],
    "list": Sequence[str | ReasonedRule],
    "absent": Sequence[str | ReasonedRule],
    "secret": Sequence[str | ReasonedRule],
    "screen": Sequence[str | ReasonedRule],
    "secret_except": Sequence[str | ReasonedRule],
    "tools": bool,
    "protect_hard_links": bool,
}, total=False)
ExecSection = TypedDict("ExecSection", {
    "deny": Sequence[str | ReasonedRule],
}, total=False)
UnixSection = TypedDict("UnixSection", {
    "connect": Sequence[str | ReasonedRule],
}, total=False)
NetworkSection = TypedDict("NetworkSection", {
    "allow": Sequence[str | ReasonedRule],
    "deny": Sequence[str | ReasonedRule],
    "listen": Sequence[str | ReasonedRule],
    "proxy": str,
    "no_proxy": Sequence[str | ReasonedRule],
    "socket_proxy": Sequence[str | ReasonedRule],
}, total=False)
EnvSection = TypedDict("EnvSection", {
    "deny": Sequence[str | ReasonedRule],
    "keep": Sequence[str | ReasonedRule],
    "set": Sequence[str | ReasonedRule],
    "deny_secrets": bool,
}, total=False)
AuditSection = TypedDict("AuditSection", {
    "quiet": Sequence[str | ReasonedRule],
    "record": Sequence[str | ReasonedRule],
    "only": bool,
}, total=False)
LimitsSection = TypedDict("LimitsSection", {
    "memory": str | float,
    "pids": str | float,
    "cpus": str | float,
    "time": str | float,
}, total=False)
AttachSection = TypedDict("AttachSection", {
    "cgroup": str,
}, total=False)
StateSection = TypedDict("StateSection", {
    "agents": Sequence[str | ReasonedRule],
}, total=False)
HttpSection = TypedDict("HttpSection", {
    "allow": Sequence[str | ReasonedRule],
    "deny": Sequence[str | ReasonedRule],
    "ask": Sequence[str | ReasonedRule],
    "opaque": Sequence[str | ReasonedRule],
    "extra_roots": Sequence[str | ReasonedRule],
}, total=False)
ContainerSection = TypedDict("ContainerSection", {
    "namespaces": Sequence[str | ReasonedRule],
}, total=False)
Policy = TypedDict("Policy", {
    "version": Literal[1],
    "extends": Sequence[str],
    "secrets": Sequence[Secret],
    "files": FilesSection,
    "exec": ExecSection,
    "unix": UnixSection,
    "network": NetworkSection,
    "env": EnvSection,
    "audit": AuditSection,
    "limits": LimitsSection,
    "attach": AttachSection,
    "state": StateSection,
    "http": HttpSection,
    "container": ContainerSection,
}, total=False)


@dataclass(frozen=True, kw_only=True)
class Container:
    id: str | None = None
    name: str | None = None
    image: str | None = None
    pod: str | None = None
    namespace: str | None = None
    policy: str | None = None


@dataclass(frozen=True, kw_only=True)
class Event:
    version: int
    """1. Ignore the fields and operations that you do not know."""
    time: str
    """When it happened, in UTC."""
    host: str
    """The machine's name."""
    sandbox: str
    """The sandbox's name, which a later run may reuse."""
    sandbox_id: str
    """The sandbox's random id."""
    seq: int
    """Its number among the sandbox's events, from 1."""
    container: Container | None = None
    """What the engine says of the container."""
    decision: Literal["deny", "audit", "allow", "ask"] | None = None
    """What was decided. A notice and a count of lost events have none."""
    id: str | None = None
    """The id of a question."""
    op: str
    """The operation, such as file.read or net.connect."""
    method: str | None = None
    """The method of a request."""
    target: str | None = None
    """What it acted on. The command chose it, so escape it before you show it."""
    target_hex: str | None = None
    """The exact bytes, where target is not UTF-8."""
    destination: str | None = None
    """The new name, for a rename or a link."""
    destination_hex: str | None = None
    """The exact bytes, where destination is not UTF-8."""
    name: str | None = None
    """The host name of a connection."""
    name_hex: str | None = None
    """The exact bytes, where name is not UTF-8."""
    argv: Sequence[str] | None = None
    """A command's arguments, with secrets masked."""
    difference: Sequence[str] | None = None
    """The settings of git's that would go or come."""
    layer: str | None = None
    """Which policy decided: run, guardrail:NAME, attachment:NAME or an enclosing sandbox."""
    rule: str | None = None
    """The rule or the reason. For a question, the rule that allowing it would add."""
    policy: str | None = None
    """In a notice, the SHA-256 of the policy's rules."""
    message: str | None = None
    """A notice's text."""
    pid: int | None = None
    """The process, as the host sees it."""
    ppid: int | None = None
    """Its parent."""
    uid: int | None = None
    """Its user."""
    exe: str | None = None
    """Its program."""
    exe_hex: str | None = None
    """The exact bytes, where exe is not UTF-8."""
    parent_exe: str | None = None
    """The parent's program, for a recorded exec."""
    parent_exe_hex: str | None = None
    """The exact bytes, where parent_exe is not UTF-8."""
    confined: bool | None = None
    """In an attachment's event, whether the process is in a sandbox too."""
    total: int | None = None
    """At a sandbox's end, the sum of its events' counts."""
    proven: bool | None = None
    """A heartbeat's finding."""
    count: int
    """How many times it happened."""
    quiet: bool | None = None
    """Whether programs meet this refusal in passing, so that it is not displayed."""
    truncated: bool | None = None
    """Whether a path or the arguments were cut short."""
