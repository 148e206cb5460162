"""Runs that are killed, starved and doubled. KILLS=200 makes the long form, and SEED picks other moments."""

import os
import random
import signal
import sqlite3
import subprocess
import time
import unittest
from contextlib import closing, suppress
from pathlib import Path

from common import HONE, ROOT, Workspace
from scripted import ScriptedModel

KILLS, SEED = int(os.environ.get("KILLS", "12")), int(os.environ.get("SEED", "1"))
NO_FAULT = {"promoted", "not_faster", "duplicate", "no_code", "interrupted", "inconclusive"}


def processes_in(folder):
    """Whatever hone starts keeps its working folder."""
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (entry / "cwd").readlink() == folder:
                found.append(int(entry.name))
    return found


class Faults(unittest.TestCase):
    budget = 0

    def setUp(self):
        self.model, self.space = ScriptedModel(SEED, new=0.6, slowest=0.5), Workspace()
        self.addCleanup(self.model.server_close)
        self.addCleanup(self.model.shutdown)
        problem = str(ROOT / "tests/problems/square")
        self.space.configure(problem=problem, evaluator="emulator", models=[self.model.settings], search={"calls": 2})

    def query(self, sql):
        with closing(sqlite3.connect(self.space.path / "runs/hone.db")) as db:
            return db.execute(sql).fetchall()

    def verdicts(self):
        return dict(self.query("SELECT attempt, outcome || detail FROM verdicts"))

    def charged(self):
        return self.query("SELECT total(input_tokens + output_tokens) FROM charges")[0][0]

    def resume(self):
        """With room for only a few more calls, so that the budget is always near."""
        self.expect_no_children_and_no_overdraft()
        self.budget = int(self.charged()) + 40_000
        return self.space.start("run", "--resume", "--attempts", "100000", "--tokens", str(self.budget))

    def expect_no_children_and_no_overdraft(self):
        deadline = time.monotonic() + 30
        while processes_in(self.space.path) and time.monotonic() < deadline:
            time.sleep(0.05)
        self.assertEqual(processes_in(self.space.path), [])
        self.assertLessEqual(self.model.tokens, self.charged())
        self.assertLessEqual(self.charged(), self.budget)

    def expect_whole_ledger(self):
        self.assertEqual(self.query("PRAGMA integrity_check"), [("ok",)])
        self.assertEqual(self.query("PRAGMA foreign_key_check"), [])
        self.assertEqual(self.query("SELECT count(*) FROM attempts"), self.query("SELECT count(*) FROM verdicts"))
        history = self.space.hone("history")
        self.assertEqual([attempt for attempt in history if attempt["outcome"] not in NO_FAULT], [])
        ideas = [attempt["idea"] for attempt in history if attempt["proposer"] == "model" and attempt["idea"]]
        self.assertEqual(len(ideas), len(set(ideas)))
        self.assertLessEqual(self.model.calls, self.query("SELECT count(*) FROM calls")[0][0])

    def test_kills_at_random_moments_lose_and_overspend_nothing(self):
        draw = random.Random(SEED)
        self.space.hone("run", "--attempts", "0")
        run, recorded = self.resume(), {}
        for _ in range(KILLS):
            time.sleep(draw.uniform(0, 2))
            if run.poll() is not None:
                run = self.resume()
                time.sleep(draw.uniform(0, 1))
            victims = [pid for pid in processes_in(self.space.path) if pid != run.pid]
            if victims and draw.random() < 0.5:
                with suppress(ProcessLookupError):
                    os.kill(draw.choice(victims), signal.SIGKILL)
                continue
            recorded |= self.verdicts()
            run.kill()
            run.wait()
            run = self.resume()
        run.wait()
        self.assertEqual(self.resume().wait(), 0)

        self.expect_no_children_and_no_overdraft()
        self.expect_whole_ledger()
        self.assertEqual(self.verdicts() | recorded, self.verdicts())
        print(self.query("SELECT outcome, count(*) FROM verdicts GROUP BY outcome"))

    def test_two_runs_share_a_ledger(self):
        runs = [
            subprocess.Popen([HONE, "run", "--attempts", "8"], cwd=self.space.path, stdout=subprocess.DEVNULL)
            for _ in range(2)
        ]
        self.assertEqual([run.wait() for run in runs], [0, 0])
        self.expect_whole_ledger()
        self.assertEqual(
            self.query("SELECT count(*) FROM attempts WHERE proposer = 'model' GROUP BY run"), [(8,), (8,)]
        )

    def test_full_disk_pauses_or_ends_the_run_with_its_cause_and_blames_no_candidate(self):
        runs = self.space.path / "runs"
        runs.mkdir()
        if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "none", runs], check=False).returncode != 0:
            self.skipTest("needs the right to mount a small disk")
        self.addCleanup(subprocess.run, ["umount", "--lazy", runs], check=True)
        run = self.space.start("run", "--attempts", "25")
        while self.model.calls < 4 and run.poll() is None:
            time.sleep(0.05)
        with suppress(OSError), (runs / "ballast").open("wb", buffering=0) as ballast:
            while True:
                ballast.write(bytes(4096))
        while run.poll() is None and "disk is full" not in (self.space.path / "log").read_text():
            time.sleep(0.05)
        self.assertRegex((self.space.path / "log").read_text(), "disk is full|No space left")
        (runs / "ballast").unlink()
        run.wait()
        self.assertEqual(self.space.hone("run", "--resume")["attempts"], 25)
        self.expect_whole_ledger()
