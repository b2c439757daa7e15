"""Puts a caller's arguments into the form that `cordon --bridge` reads."""

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TypedDict

from ._errors import Unavailable
from ._schema import Policy

Path = str | os.PathLike[str]
Entries = Path | Iterable[Path]


class Rules(TypedDict, total=False):
    """The flags of `cordon run`. A string is a rule, which may be a glob. A Path is that very path."""

    read: Entries
    write: Entries
    deny: Entries
    net: Entries
    http: Entries
    listen: Entries
    unix: Entries
    keep_env: Entries
    secrets: Mapping[str, str | Iterable[str]]


Policies = Path | Policy | Sequence[Path | Policy]


def program() -> str:
    # PATH often leads into the project, where a sandbox could put a program of this name.
    chosen = os.environ.get("CORDON_PROGRAM")
    places = [chosen] if chosen else ["/usr/local/bin/cordon", "/usr/bin/cordon"]
    for path in places:
        if os.path.isabs(path) and os.access(path, os.X_OK):
            return path
    raise Unavailable(f"cordon is not at {' or '.join(places)}", "Install it, or set CORDON_PROGRAM to its full path.")


def literal(path: Path) -> str:
    """The rule for exactly this path, whatever characters it holds."""
    text = os.fspath(path)
    if not text:
        raise ValueError("a path cannot be empty")
    escaped = re.sub(r"[*?[{$\\]", r"\\\g<0>", text)
    return os.path.join(".", escaped) + ("/" if text[-1].isspace() else "")


def _listed(entries: Entries) -> list[Path]:
    return [entries] if isinstance(entries, str | os.PathLike) else list(entries)


def flags_for(rules: Rules) -> list[str]:
    flags = []
    for key, entries in rules.items():
        if key == "secrets":
            for variable, hosts in rules["secrets"].items():
                flags += ["--secret", f"{variable}@{hosts if isinstance(hosts, str) else ','.join(hosts)}"]
        elif key in Rules.__annotations__ and isinstance(entries, Iterable | os.PathLike):
            for entry in _listed(entries):
                flags += ["--" + key.replace("_", "-"), entry if isinstance(entry, str) else literal(entry)]
        else:
            raise TypeError(f"{key!r} is not an argument, or holds no rules")
    return flags


def encode(message: Mapping[str, object]) -> bytes:
    return json.dumps(message, allow_nan=False, default=os.fspath).encode() + b"\n"


def request_for(policy: Policies | None, rules: Rules, name: str | None) -> dict[str, object]:
    policies = [] if policy is None else [policy] if isinstance(policy, str | os.PathLike | Mapping) else list(policy)
    return {"version": 1, "folder": os.getcwd(), "policies": policies, "rules": flags_for(rules), "name": name or ""}
