#!/usr/bin/env python3
"""A tool-calling loop. Each of the model's commands runs confined, and its refusals go back to the model as text.

Usage: ANTHROPIC_API_KEY=... agent.py MODEL TASK

Keep this file outside the folder that you run it in, since the commands may write there.
"""

import json
import os
import subprocess
import sys
import urllib.request
from typing import Any

import cordon

SHELL_TOOL = {
    "name": "shell",
    "description": "Runs a command with sh in the project, within a sandbox. The result says what that refused.",
    "input_schema": {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]},
}
MOST_TURNS = 50
MOST_OUTPUT = 20_000


def ask_model(model: str, messages: list[dict[str, Any]]) -> Any:
    request = urllib.request.Request(
        os.environ.get("ANTHROPIC_BASE_URL", "https://api.anthropic.com") + "/v1/messages",
        json.dumps({"model": model, "max_tokens": 4096, "tools": [SHELL_TOOL], "messages": messages}).encode(),
        {"content-type": "application/json", "anthropic-version": "2023-06-01",
         "x-api-key": os.environ["ANTHROPIC_API_KEY"]},
    )
    with urllib.request.urlopen(request) as response:
        return json.load(response)["content"]


def run_confined(command: str) -> str:
    try:
        # The default policy also takes the API key out of the command's variables.
        result = cordon.run(["sh", "-c", command], text=True, timeout=120,
                            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    except cordon.TimeoutExpired as error:
        return f"It was ended after {error.timeout} seconds.\n{error.summary}"
    return f"{result.stdout[-MOST_OUTPUT:]}\nexit status {result.returncode}\n{result.summary}"


def main(model: str, task: str) -> None:
    messages: list[dict[str, Any]] = [{"role": "user", "content": task}]
    for _ in range(MOST_TURNS):
        reply = ask_model(model, messages)
        results = [{"type": "tool_result", "tool_use_id": call["id"], "content": run_confined(call["input"]["command"])}
                   for call in reply if call["type"] == "tool_use"]
        if not results:
            text = "".join(block.get("text", "") for block in reply)
            print("".join(letter for letter in text if letter.isprintable() or letter == "\n"))
            return
        messages += [{"role": "assistant", "content": reply}, {"role": "user", "content": results}]
    raise SystemExit(f"the model had not finished after {MOST_TURNS} turns")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        raise SystemExit(__doc__)
    main(*sys.argv[1:])
