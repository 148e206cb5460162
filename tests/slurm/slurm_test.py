"""hone's workers as the jobs of a real Slurm."""

import json
import os
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

from cluster import Cluster, eventually
from common import HONE, ROOT, Workspace


def busy_emulators(processes):
    """The emulator's runners among these that have computed for over a second."""
    found = []
    for pid in processes:
        try:
            ticks = int(Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[11])
            if b"emulate" in Path(f"/proc/{pid}/cmdline").read_bytes() and ticks > os.sysconf("SC_CLK_TCK"):
                found.append(pid)
        except OSError:
            continue
    return found


@unittest.skipUnless(os.geteuid() == 0, "slurmd needs root")
class Slurm(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.cluster = Cluster(Path(cls.enterClassContext(tempfile.TemporaryDirectory())))
        cls.addClassCleanup(cls.cluster.stop)
        os.environ["SLURM_CONF"] = cls.cluster.environment["SLURM_CONF"]

    def workspace(self, **slurm):
        space = self.space = Workspace()  # its folder lasts as long as it does
        slurm = {"gpus": 0, "address": "127.0.0.1", **slurm}
        space.configure(
            problem=str(ROOT / "tests/problems/square"), evaluator="slurm", slurm=slurm, limits={"run_seconds": 12}
        )
        return space

    def tearDown(self):
        eventually(lambda: not self.cluster.jobs())

    def test_run_is_judged_by_jobs_that_end_with_it(self):
        run = self.workspace(jobs=2, partition="main").hone("run")
        self.assertEqual(run["outcomes"], {"not_faster": 1})
        self.assertGreaterEqual(len(self.cluster.call("squeue", "--noheader", "--states=all").splitlines()), 2)

    def test_attempt_of_a_cancelled_job_runs_again_in_a_new_one(self):
        space = self.workspace()
        run = space.start("try", str(ROOT / "tests/candidates/spins.cu"), "--json")
        self.addCleanup(run.kill)
        (first,) = eventually(lambda: self.cluster.jobs("RUNNING"))
        eventually(lambda: busy_emulators(self.cluster.processes(first)))
        self.cluster.call("scancel", first)
        eventually(lambda: set(self.cluster.jobs("RUNNING")) - {first})
        run.wait(240)
        self.assertEqual(json.loads((space.path / "out").read_text())["outcome"], "timeout")
        self.assertEqual([attempt["outcome"] for attempt in space.hone("history")], ["promoted", "timeout"])

    def test_jobs_end_when_the_orchestrator_is_killed(self):
        run = self.workspace().start("run", "--model", "command/sleep 600")
        self.addCleanup(run.kill)
        eventually(lambda: any(self.cluster.processes(job) for job in self.cluster.jobs("RUNNING")))
        run.kill()
        self.assertEqual(run.wait(), -signal.SIGKILL)

    def test_interrupt_cancels_a_job_that_is_still_queued(self):
        run = self.workspace(partition="closed").start("run")
        self.addCleanup(run.kill)
        eventually(lambda: self.cluster.jobs("PENDING"))
        run.send_signal(signal.SIGINT)
        self.assertEqual(run.wait(60), 1)

    def test_unknown_partition_gets_slurms_own_words(self):
        space = self.workspace(partition="absent")
        result = subprocess.run([HONE, "run"], cwd=space.path, capture_output=True, text=True, timeout=120)
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("nvalid partition", result.stderr)
