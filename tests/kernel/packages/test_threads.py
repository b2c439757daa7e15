"""The Python package against the real cordond. It runs in ~/work, as tests/kernel/machine.h describes."""

import datetime
import json
import os
import pathlib
import subprocess
import sys
import unittest
from unittest import mock

import cordon

HOME = pathlib.Path.home()
KEY = HOME / ".ssh/id"
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}


def output(args, **options):
    return cordon.run(args, capture_output=True, text=True, **options)


def is_running(marker):
    return subprocess.run(["pgrep", "-f", f"^sleep {marker}"], capture_output=True).returncode == 0


def folder_with_file(name):
    (HOME / name).mkdir()
    (HOME / name / "file").write_text("inside\n")
    return HOME / name / "file"


class Running(unittest.TestCase):
    def test_a_refusal_is_an_event_and_a_grant_lifts_it(self):
        refused = output(["cat", KEY])
        self.assertEqual((refused.returncode, refused.stdout), (1, ""))
        self.assertEqual([(each.op, each.target) for each in refused.refusals], [("file.read", str(KEY))])
        self.assertIn(f"allow with --read {KEY}", refused.summary)
        self.assertNotIn("cordon:", refused.stderr)
        self.assertTrue(refused.has_all_events)
        with self.assertRaisesRegex(subprocess.CalledProcessError, "file.read"):
            refused.check_returncode()
        self.assertEqual(output(["cat", KEY], read=KEY, check=True).stdout, "secret\n")

    def test_words_and_paths_stay_as_they_are(self):
        words = ["$(touch made)", "a b", "--audit", "", b"\xff'"]
        result = cordon.run(["printf", "%s|", *words], capture_output=True)
        self.assertEqual(result.stdout, b"$(touch made)|a b|--audit||\xff'|")
        odd, other = folder_with_file("[ab] $x*"), folder_with_file("a $x1")
        self.assertEqual(output(["cat", odd, other], read=odd.parent).stdout, "inside\n")
        self.assertEqual(output("tr a b; exit 3", shell=True, input="a" * 200_000).stdout, "b" * 200_000)

    def test_a_policy_may_be_an_object_and_a_file_is_the_callers(self):
        pathlib.Path("clone").mkdir()
        pathlib.Path("clone/p.toml").write_text("extends = ['open']")
        pathlib.Path("p.toml").write_text("extends = ['workspace']")
        self.assertEqual(output(["cat", folder_with_file("far")], cwd="clone", policy="p.toml").stdout, "")
        policy = ["workspace", {"files": {"read": ["~/far"], "deny": [{"rule": "p.toml", "reason": "Not that"}]}}]
        result = output(["cat", HOME / "far/file", "p.toml"], policy=policy)
        self.assertEqual(result.stdout, "inside\n")
        self.assertEqual(result.refusals[0].rule, "policy files.deny p.toml: Not that")

    def test_the_commands_variables_do_not_act_outside(self):
        pathlib.Path("home/.config/cordon").mkdir(parents=True)
        pathlib.Path("home/.config/cordon/policy.toml").write_text("extends = ['open']")
        env = {"PATH": "/usr/bin", "HOME": os.path.abspath("home"), "LD_PRELOAD": "/nothing.so", "ODD": "\udcff"}
        script = f"printf %s $ODD$TOKEN; read word <{folder_with_file('hidden')} && echo $word"
        result = cordon.run(script, shell=True, env=env, capture_output=True)
        self.assertEqual(result.stdout, b"\xff")
        self.assertEqual(result.stderr.count(b"nothing.so"), 1, "only the shell tries to load it")

    def test_each_failure_names_its_cause_and_runs_nothing(self):
        for kind, text, options in [
            (cordon.PolicyError, 'policy: unknown key "raed"', {"policy": {"files": {"raed": ["/"]}}}),
            (cordon.PolicyError, "workspace", {"policy": "workspac"}),
            (cordon.PolicyError, "has no value", {"policy": {"files": {"deny": None}}}),
            (cordon.PolicyError, "port", {"net": "example.com:0"}),
            (cordon.Error, "MISSING", {"secrets": {"MISSING": "example.com"}}),
            (cordon.Error, "nobody", {"within": "nobody"}),
            (TypeError, "denny", {"denny": "/"}),
            (TypeError, "within", {"within": "nobody", "deny": "/"}),
        ]:
            with self.subTest(text), self.assertRaisesRegex(kind, text):
                cordon.run(["touch", "ran"], **options)
        with self.assertRaisesRegex(FileNotFoundError, "no-such-program"):
            cordon.run(["no-such-program"])
        with mock.patch.dict(os.environ, CORDON_PROGRAM="cordon"), self.assertRaises(cordon.Unavailable):
            cordon.run(["touch", "ran"])
        self.assertFalse(os.path.exists("ran"))

    def test_a_time_limit_ends_all_that_it_started(self):
        with self.assertRaises(subprocess.TimeoutExpired) as caught:
            output("setsid sleep 7001 & sleep 7001", shell=True, timeout=1)
        self.assertEqual(caught.exception.timeout, 1)
        self.assertFalse(is_running(7001))
        self.assertEqual(output("exit 124", shell=True, timeout=1000).returncode, 124)

    def test_it_ends_with_its_caller(self):
        script = "import cordon, os; cordon.Popen(['sh', '-c', 'sleep 7002']); os._exit(0)"
        # That waits until nothing holds the pipe.
        subprocess.run([sys.executable, "-c", script], stdout=subprocess.PIPE, check=True)
        self.assertFalse(is_running(7002))

    def test_a_pseudo_terminal(self):
        script = "stty size; read line; stty size </dev/tty; echo got $line; exec sleep 1000"
        with cordon.Popen(script, shell=True, pty=(30, 100), **PIPES) as process:
            self.assertEqual(process.stdout.readline(), "30 100\n")
            process.resize(40, 90)
            process.allow(read="/opt")  # Its reply follows the change of size.
            print("word", file=process.stdin, flush=True)
            self.assertEqual([process.stdout.readline() for _ in range(3)], ["word\n", "40 90\n", "got word\n"])
            print("\x03", end="", file=process.stdin, flush=True)
            self.assertEqual(process.wait(), 130)
        self.assertEqual(output(["wc", "-c"], pty=True, input="abc").stdout, "abc3\n")

    def test_with_pipes_it_cannot_reach_its_callers_terminal(self):
        script = "import cordon; print(cordon.run('echo forged >/dev/tty', shell=True, {}).returncode)"
        for streams, shown in ("input=b'', capture_output=True", "2\n"), ("", "forged\n0\n"):
            command = ["script", "-qec", f'{sys.executable} -c "{script.format(streams)}"', "/dev/null"]
            self.assertEqual(subprocess.check_output(command, text=True, stdin=subprocess.DEVNULL), shown)


class Steering(unittest.TestCase):
    def test_events_come_live_and_allow_why_and_exec_act_on_it(self):
        file = folder_with_file("later")
        with cordon.Popen(f"cat {file} 2>&-; read go; cat {file}; read go", shell=True, name="job", **PIPES) as job:
            self.assertEqual(next(each for each in job.events() if not each.quiet).target, str(file))
            self.assertFalse(cordon.why("read", file, within=job.id))
            self.assertEqual(output(["cat", file], within="job").stdout, "")
            with self.assertRaisesRegex(cordon.PolicyError, "port"):
                job.allow(net="example.com:0")
            job.allow(read=file)
            self.assertTrue(cordon.why("read", file, within=job.id))
            self.assertEqual(output(f"tty -s && cat {file}", shell=True, within=job.id, pty=True).stdout, "inside\n")
            print(file=job.stdin, flush=True)
            self.assertEqual(job.stdout.readline(), "inside\n")
            job.terminate()
            self.assertEqual(job.wait(), 143)
        with self.assertRaisesRegex(cordon.Error, "has ended"):
            job.allow(read="/opt")

    def test_a_callback_answers_questions(self):
        files = {name: folder_with_file(name) for name in ("yes", "once", "no", "vague")}
        answers = {"yes": True, "once": "allow_once", "no": False, "vague": "sure"}
        asked = []

        def decide(question):
            asked.append(pathlib.Path(question.target).parent.name)
            return answers[asked[-1]]

        result = output(["cat", *(file for file in files.values() for _ in range(2))], on_question=decide)
        self.assertEqual(asked, ["yes", "once", "once", "no", "vague", "vague"])
        self.assertEqual(result.stdout, "inside\n" * 4)
        with self.assertRaises(ZeroDivisionError):
            output(f"cat {files['no']} >copy", shell=True, on_question=lambda question: 1 / 0)
        self.assertEqual(pathlib.Path("copy").read_text(), "")

    def test_a_secret_is_used_and_not_read(self):
        script = 'echo $TOKEN; curl -sS -H "Authorization: Bearer $TOKEN" https://api.example.net/whoami'
        result = output(script, shell=True, net="api.example.net:443", secrets={"TOKEN": ["api.example.net"]})
        self.assertRegex(result.stdout, r"^ghp_\w{36}\nthe user\n$")
        self.assertNotIn(os.environ["TOKEN"], result.stdout)
        # One value comes from the command's variables, and another from a program that must not get them.
        secrets = [{"env": "MINE", "hosts": ["api.example.net"]},
                   {"env": "OTHER", "hosts": ["h2.example.net"], "from": {"command": ["bash", "-c", "echo 12345678"]}}]
        env = {"MINE": os.environ["TOKEN"], "BASH_ENV": "$(touch $HOME/escaped)", "HOME": str(HOME)}
        result = output(script.replace("TOKEN", "MINE"), shell=True, env=env, net="api.example.net:443",
                        policy={"extends": ["workspace"], "secrets": secrets})
        self.assertRegex(result.stdout, r"^ghp_(?!Real)\w{36}\nthe user\n$")
        self.assertFalse((HOME / "escaped").exists())

    def test_why_and_the_audit_store(self):
        policy = {"http": {"allow": ["GET example.com/a/**"]}}
        self.assertTrue(cordon.why("request", "GET https://example.com/a/b", policy=policy))
        self.assertFalse(cordon.why("request", "PUT https://example.com/a/b", policy=policy))
        self.assertIn("credentials", cordon.why("read", KEY).reasons[0])
        start = datetime.datetime.now()
        result = output(["cat", KEY])
        found = cordon.search(sandbox=result.sandbox_id, op=["file.read"], target=".ssh", since=start)
        self.assertEqual(found, result.refusals)
        self.assertEqual(cordon.search(sandbox=result.sandbox_id, until=start), [])
        with self.assertRaisesRegex(cordon.Error, "file.raed"):
            cordon.search(op="file.raed")

    def test_real_events_fit_the_schema(self):
        output(["cat", KEY])
        lines = subprocess.check_output(["cordon", "log", "--json"], text=True).splitlines()
        schema = json.loads(subprocess.check_output(["cordon", "schema", "event"]))
        kinds = {"string": str, "integer": int, "boolean": bool, "array": list}
        self.assertGreater(len(lines), 2)
        for event in map(json.loads, lines):
            self.assertLessEqual(set(schema["required"]), set(event))
            for key, value in event.items():
                self.assertIsInstance(value, kinds[schema["properties"][key].get("type", "string")])
