"""The examples, each against a stand-in for the program that would call it."""

import http.server
import json
import os
import pathlib
import shutil
import subprocess
import sys
import threading
import unittest

from test_threads import HOME, KEY, folder_with_file

EXAMPLES = pathlib.Path(__file__).parent / "examples"


class Model(http.server.BaseHTTPRequestHandler):
    """Asks for one command, and then repeats its result."""

    def do_POST(self):
        messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
        if len(messages) == 1:
            block = {"type": "tool_use", "id": "1", "name": "shell", "input": {"command": messages[0]["content"]}}
        else:
            block = {"type": "text", "text": messages[-1]["content"][0]["content"]}
        self.send_response_only(200)
        self.end_headers()
        self.wfile.write(json.dumps({"content": [block]}).encode())


class Examples(unittest.TestCase):
    def test_the_loop_hands_refusals_to_the_model(self):
        with http.server.HTTPServer(("127.0.0.1", 0), Model) as server:
            threading.Thread(target=server.serve_forever).start()
            env = {"ANTHROPIC_BASE_URL": f"http://127.0.0.1:{server.server_port}", "ANTHROPIC_API_KEY": "a-real-key"}
            task = f"echo key=$ANTHROPIC_API_KEY; cat {KEY}"
            command = [sys.executable, EXAMPLES / "tool-loop/agent.py", "any", task]
            said = subprocess.run(command, env=os.environ | env, stdout=subprocess.PIPE, text=True).stdout
            server.shutdown()
        self.assertRegex(said, rf"^key=\n.*Permission denied\n\nexit status 1\ncordon: refused.*\n  file.read {KEY}")

    def test_the_server_reads_only_the_notes(self):
        entry = json.loads((EXAMPLES / "mcp-server/mcp.json").read_text())["mcpServers"]["notes"]
        command = [entry["command"], *entry["args"][:-1], EXAMPLES / "mcp-server/server.py"]
        calls = [{"id": 0, "method": "initialize"}, {"method": "notifications/initialized"}] + [
            {"id": 1, "method": "tools/call", "params": {"name": "read_file", "arguments": {"path": str(path)}}}
            for path in (folder_with_file("notes"), KEY)]
        said = subprocess.run(command, input="\n".join(map(json.dumps, calls)), capture_output=True, text=True)
        _, note, key = (json.loads(line)["result"] for line in said.stdout.splitlines())
        self.assertEqual(note["content"][0]["text"], "inside\n")
        self.assertIn("Permission denied", key["content"][0]["text"])

    def test_the_hook_confines_a_command_or_blocks_it(self):
        settings = json.loads((EXAMPLES / "claude-code-hook/settings.json").read_text())
        hook = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
        call = json.dumps({"tool_name": "Bash", "tool_input": {"command": f"echo \"it's\"; cat {KEY}", "timeout": 5}})
        self.assertEqual(subprocess.run(hook, shell=True, input=call, capture_output=True, text=True).returncode, 2)
        (HOME / ".claude/hooks").mkdir(parents=True)
        shutil.copy(EXAMPLES / "claude-code-hook/confine-bash", HOME / ".claude/hooks")
        reply = json.loads(subprocess.check_output(hook, shell=True, input=call, text=True))
        changed = reply["hookSpecificOutput"]["updatedInput"]
        result = subprocess.run(["bash", "-c", changed["command"]], capture_output=True, text=True)
        self.assertEqual((result.stdout, changed["timeout"]), ("it's\n", 5))
        self.assertIn(f"allow with --read {KEY}", result.stderr)
