"""A history that takes several pages comes out whole and in order."""

import csv
import unittest

from common import Workspace
from synthetic import fill

ATTEMPTS = 1201


class LongHistory(unittest.TestCase):
    def test_json_and_csv_hold_every_attempt_once(self):
        space = Workspace()
        fill(space, ATTEMPTS)
        listed = [(attempt["id"], attempt["idea"]) for attempt in space.hone("history")]
        self.assertEqual([number for number, _ in listed], list(range(1, ATTEMPTS + 1)))

        self.assertEqual(space.start("history", "--csv").wait(), 0)
        with (space.path / "out").open(newline="") as out:
            self.assertEqual([(int(row["id"]), row["idea"]) for row in csv.DictReader(out)], listed)
        self.assertEqual(space.hone("history", "--text", "no such words"), [])
