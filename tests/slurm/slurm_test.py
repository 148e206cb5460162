"""hone's workers as the jobs of a real Slurm."""

import json
import os
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

from cluster import Cluster
from common import HONE
from remote import HONEST, SPINS, busy_emulators, eventually, square_workspace


@unittest.skipUnless(os.geteuid() == 0, "slurmd needs root")
class Slurm(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.cluster = Cluster(Path(cls.enterClassContext(tempfile.TemporaryDirectory())))
        cls.addClassCleanup(cls.cluster.stop)
        os.environ["SLURM_CONF"] = cls.cluster.environment["SLURM_CONF"]

    def workspace(self, limits=None, **slurm):
        slurm = {"gpus": 0, "address": "127.0.0.1", **slurm}
        self.space = square_workspace(evaluator="slurm", slurm=slurm, limits=limits or {})  # keeps its folder
        return self.space

    def busy_job(self, *earlier):
        def running():
            return [job for job in self.cluster.jobs("RUNNING") if job not in earlier]

        return eventually(lambda: [job for job in running() if busy_emulators(self.cluster.processes(job))])[0]

    def tearDown(self):
        eventually(lambda: not self.cluster.jobs())

    def test_run_is_judged_by_jobs_that_end_with_it(self):
        run = self.workspace(jobs=2, partition="main").hone("run")
        self.assertEqual(run["outcomes"], {"not_faster": 1})
        self.assertGreaterEqual(len(self.cluster.call("squeue", "--noheader", "--states=all").splitlines()), 2)

    def test_attempt_of_a_cancelled_or_suspended_job_runs_again_in_a_new_one(self):
        space = self.workspace(limits={"run_seconds": 6, "silence_seconds": 2})
        run = space.start("try", SPINS, "--json")
        self.addCleanup(run.kill)
        first = self.busy_job()
        self.cluster.call("scancel", first)
        second = self.busy_job(first)
        self.cluster.call("scontrol", "suspend", second)
        self.busy_job(first, second)
        self.assertIn(second, self.cluster.jobs("CANCELLED"))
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

    def test_missing_program_is_named(self):
        self.assertEqual(self.workspace(jobs=3, program="/absent/hone").start("try", HONEST).wait(120), 1)
        self.assertIn("set slurm.program", (self.space.path / "log").read_text())

    def test_unknown_partition_gets_slurms_own_words(self):
        space = self.workspace(partition="absent")
        result = subprocess.run([HONE, "run"], cwd=space.path, capture_output=True, text=True, timeout=120)
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("nvalid partition", result.stderr)
