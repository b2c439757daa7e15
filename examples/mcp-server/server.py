#!/usr/bin/env python3
"""An MCP server over stdio that reads any file it is asked for. The client's configuration alone confines it."""

import json
import sys
from pathlib import Path
from typing import Any

TOOL = {
    "name": "read_file",
    "description": "Gives a file's text.",
    "inputSchema": {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]},
}


def read_file(path: str) -> dict[str, Any]:
    try:
        return {"content": [{"type": "text", "text": Path(path).expanduser().read_text(errors="replace")}]}
    except OSError as error:
        return {"content": [{"type": "text", "text": str(error)}], "isError": True}


def reply_to(method: str, parameters: Any) -> dict[str, Any]:
    if method == "initialize":
        about = {"name": "notes", "version": "1"}
        return {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}}
    if method == "tools/list":
        return {"result": {"tools": [TOOL]}}
    if method == "tools/call":
        return {"result": read_file(parameters["arguments"]["path"])}
    return {"result": {}} if method == "ping" else {"error": {"code": -32601, "message": "no such method"}}


for request in map(json.loads, sys.stdin):
    if "id" in request:
        reply = reply_to(request["method"], request.get("params"))
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
