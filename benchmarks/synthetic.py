"""Fills a ledger with made-up attempts, to try the views at sizes that no test could run."""

import random
import sqlite3
from contextlib import closing

from common import ROOT, Workspace

SHAPES = ["20x32", "40x176", "640x512", "60x1024"]
OUTCOMES = ["not_faster"] * 6 + ["compile_error", "compile_error", "wrong", "duplicate"]


def insert(db: sqlite3.Connection, table: str, **row: object) -> None:
    db.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", list(row.values()))


def fill(space: Workspace, count: int) -> None:
    """Attempt 1 is real, and a second bench holds the rest. One in four is a model's, and one in 50 is promoted."""
    space.configure(problem=str(ROOT / "tests/problems/square"), evaluator="emulator")
    space.hone("run", "--attempts", "0")
    draw = random.Random(1)
    with closing(sqlite3.connect(space.path / "runs/hone.db")) as db, db:
        db.execute("INSERT INTO benches VALUES (2, 'made up', 'v', 'board', 'no real card', 'none', 0)")
        db.executemany("INSERT INTO bench_shapes VALUES (2, ?, 1, 5)", [[shape] for shape in SHAPES])
        db.execute("CREATE TEMP TABLE run AS SELECT * FROM runs")
        db.execute("CREATE TEMP TABLE sitting AS SELECT * FROM sittings")
        db.executescript("""UPDATE run SET id = 2, bench = 2; INSERT INTO runs SELECT * FROM run;
                            UPDATE sitting SET id = 2, run = 2; INSERT INTO sittings SELECT * FROM sitting;""")
        best: dict[str, tuple[int, float]] = {}
        for n in range(2, count + 1):
            shape = SHAPES[n % len(SHAPES)] if len(best) < len(SHAPES) else draw.choice(SHAPES)
            parent, to_beat = best.get(shape, (None, 9000.0))
            wins = parent is None or draw.random() < 0.02
            outcome = "promoted" if wins else draw.choice(OUTCOMES)
            call = n if parent and draw.random() < 0.25 else None
            if call:
                insert(
                    db,
                    "calls",
                    id=n,
                    run=2,
                    model=draw.choice(["large", "small"]),
                    effort="",
                    move="refine",
                    shape=shape,
                    parent=parent,
                    repairs=0,
                    to_beat_us=to_beat,
                    system=1,
                    prompt=1,
                    reserved_tokens=0,
                    reserved_usd=0,
                )
                insert(
                    db,
                    "answers",
                    call=n,
                    reply=1,
                    input_tokens=9000,
                    cached_tokens=4000,
                    output_tokens=2000,
                    reasoning_tokens=0,
                    usd=0.1 * draw.random(),
                    estimated=0,
                )
            insert(
                db,
                "attempts",
                id=n,
                bench=2,
                run=2,
                parent=parent,
                family=2,
                call=call,
                shape=shape,
                source=1,
                knobs="{}",
                proposer="model" if call else "tuner" if parent else "seed",
                fingerprint=f"{draw.getrandbits(128):032x}",
                idea=f"made-up idea {n}, in about as many words as a model would use for one",
            )
            insert(
                db,
                "verdicts",
                attempt=n,
                run_seconds=3 * n,
                outcome=outcome,
                compile_seconds=1,
                total_seconds=2,
                detail=f"{shape}: a detail as long as the judge's own",
            )
            if outcome not in ("promoted", "not_faster"):
                continue
            speedup = 1 + draw.random() * 100 / (n + 300) if wins else draw.uniform(0.7, 1)
            insert(
                db,
                "shape_results",
                attempt=n,
                bench=2,
                shape=shape,
                time_us=to_beat / speedup,
                promoted=wins,
                rival=parent,
                speedup=speedup,
                speedup_low=speedup,
                speedup_high=speedup,
                pairs=8,
                binary=32 * "0",
                clock_mhz=0,
                steps="[]",
            )
            if wins:
                best[shape] = n, to_beat / speedup
