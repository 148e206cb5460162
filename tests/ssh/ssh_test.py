"""hone's workers on another machine, which is a real sshd on loopback."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from contextlib import suppress
from pathlib import Path
from unittest import mock

from common import HONE
from remote import HONEST, SPINS, busy_emulators, eventually, square_workspace
from ssh_server import Server, unused_port, write_script

KEY = "sk-0123456789abcdef"
MID_REQUEST = 40_000  # bytes: past the login, and within the first programs

# What users keep in their configuration for their own sessions.
HABITS = """\
  SendEnv *
  ForwardAgent yes
  RequestTTY force
  RemoteCommand tmux
  LocalForward 127.0.0.1:{port} 127.0.0.1:{port}
  LogLevel QUIET
"""


def processes_with(part, text):
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if text.encode() in (entry / part).read_bytes():
                found.append(int(entry.name))
    return found


@unittest.skipUnless(os.path.exists("/usr/sbin/sshd"), "needs openssh-server")
class Ssh(unittest.TestCase):
    def setUp(self):
        self.forwarded = unused_port()
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.server = Server(folder, HONE, HABITS.format(port=self.forwarded))
        self.addCleanup(self.server.stop)
        path = f"{self.server.bin}:{os.environ['PATH']}"
        self.enterContext(mock.patch.dict(os.environ, PATH=path, OPENAI_API_KEY=KEY, HONE_PYTHON="/absent/python"))

    def tearDown(self):
        eventually(lambda: not self.on_host() and not processes_with("cmdline", f"{self.server.folder}/ssh_config"), 60)

    def on_host(self):
        return processes_with("environ", f"PATH={self.server.home}")

    def workspace(self, **settings):
        self.space = square_workspace(**{"evaluator": "emulator", "workers": ["ssh://host"], **settings})
        return self.space

    def log(self):
        return (self.space.path / "log").read_text()

    def doctor(self, *hosts, **settings):
        flags = [word for host in hosts for word in ("--worker", host)]
        status = self.workspace(**settings).start("doctor", "--json", *flags).wait(240)
        rows = json.loads((self.space.path / "out").read_text())
        return status, {row["check"]: f"{row['status']}: {row['detail']}" for row in rows}

    def spin(self, **limits):
        run = self.workspace(limits={"run_seconds": 600, **limits}).start("try", SPINS, "--alone")
        self.addCleanup(run.kill)
        eventually(lambda: busy_emulators(self.on_host()))
        return run

    def test_host_that_is_up_judges_and_gets_no_key(self):
        odd = "-my 'tools' \"$(touch x)\" \\n!;/hone"
        write_script(self.server.home / odd, (self.server.home / "bin/hone").read_text())
        (self.server.home / "bin/hone").unlink()
        hosts = ["--worker", f"ssh://down:{unused_port()}", "--worker", f"ssh://host/~/{odd}"]
        self.assertEqual(self.workspace(workers=[]).hone("try", HONEST, *hosts)["outcome"], "promoted")
        self.assertRegex(self.log(), r"ssh://down:\d+ is set aside: .*refused")
        self.assertGreater(self.server.connections[0].sent, MID_REQUEST)
        self.assertNotRegex((self.server.home / "environment").read_text(), KEY + "|SSH_TTY|HONE_PYTHON")

    def test_attempt_outlasts_a_drop_and_a_stall(self):
        self.server.faults = [("drop", MID_REQUEST), ("drop", 100), ("stall", MID_REQUEST)]
        space = self.workspace(limits={"silence_seconds": 2})
        self.assertEqual(space.hone("try", HONEST)["outcome"], "promoted")
        self.assertRegex(self.log(), "(?s)has closed; reconnecting.*cannot connect.*silent for 2 s")
        self.assertEqual([attempt["outcome"] for attempt in space.hone("history")], ["promoted"])

    def test_busy_worker_ends_when_hone_is_killed_and_no_port_was_open(self):
        run = self.spin()
        listening = [line.split()[1] for line in Path("/proc/net/tcp").read_text().splitlines() if " 0A " in line]
        self.assertNotIn(f"0100007F:{self.forwarded:04X}", listening)
        run.kill()

    def test_busy_worker_ends_when_the_host_hears_nothing(self):
        run = self.spin(silence_seconds=2)
        for connection in self.server.connections:
            connection.stalled = True
        run.kill()

    def test_host_without_a_gpu_is_an_error_and_no_reason_to_emulate(self):
        script = (self.server.home / "bin/hone").read_text()
        write_script(self.server.home / "bin/hone", script.replace("exec", "CUDA_VISIBLE_DEVICES= exec"))
        self.assertEqual(self.workspace(evaluator="auto").start("try", HONEST).wait(240), 1)
        self.assertRegex(self.log(), "ssh://host: it has no GPU.*ssh host nvidia-smi")
        status, rows = self.doctor(evaluator="auto")
        self.assertEqual(status, 1)
        self.assertRegex(rows["ssh://host"], "error: it has no GPU.*ssh host nvidia-smi")

    def test_doctor_names_each_cause_and_its_remedy(self):
        home = self.server.home
        write_script(home / "newer", "#!/bin/sh\necho; echo 'hone relay, version 9.0.0 (00000000)'; exec cat\n")
        write_script(home / "older", "#!/bin/sh\necho 'hone: unknown command \"internal\"' >&2; exit 2\n")
        write_script(home / "bin/python3", f'#!/bin/sh\nexec {shutil.which("python3", path="/usr/bin")} -S "$@"\n')
        paths = [f"ssh://{name}{home}/{name}" for name in ("absent", "newer", "older")]
        status, rows = self.doctor("ssh://host", "ssh://locked", "ssh://stranger", *paths)
        self.assertEqual(status, 1)
        self.assertEqual(rows["ssh://host"], "ok: the emulator")
        self.assertRegex(rows["ssh://host pytorch"], "missing: .*cannot import PyTorch.*ssh host python3 -m pip")
        self.assertRegex(rows["ssh://locked"], "error: .*asks for a password.*ssh-copy-id locked")
        self.assertRegex(rows["ssh://stranger"], "error: .*host key.*`ssh stranger`")
        self.assertRegex(rows["ssh://absent"], "error: hone is missing.*scripts/build")
        self.assertRegex(rows["ssh://newer"], r"error: .*another version of hone, 9\.0\.0.*scripts/build")
        self.assertRegex(rows["ssh://older"], "error: .*another version of hone.*scripts/build")

    def test_name_that_looks_like_an_option_never_reaches_ssh(self):
        result = subprocess.run(
            [HONE, "doctor", "--worker=ssh://-oProxyCommand=true"], cwd=self.server.home, capture_output=True, text=True
        )
        self.assertEqual(result.returncode, 2)
        self.assertIn("no plain host name", result.stderr)
