// What got faster, why, what it cost, and what to do next.
/* global Chart, el, card, table, link, attemptLink, outcome, count, time, duration, dollars, cost, factor, command */
/* exported overviewView, runStatus */
"use strict";

const axes = { attempts: ["attempts", count], seconds: ["time", duration], usd: ["dollars", dollars] };

function geometricMean(shapes, value) {
  const weight = shapes.reduce((sum, row) => sum + row.weight, 0);
  return Math.exp(shapes.reduce((sum, row) => sum + row.weight * Math.log(value(row)), 0) / weight);
}

function runStatus(state, bench) {
  const runs = state.runs.filter((run) => run.bench === bench);
  const live = runs.filter((run) => run.live);
  if (live.length === 0 && runs.length > 0) {
    const [{ id, ended, doing }] = runs;
    if (ended) return [el("p", `Run ${id} ended: ${doing}.`)];
    return [el("p.notice", `Run ${id} was cut off. Go on with `, command("run --resume " + id))];
  }
  return live.map((run) => el("p",
    el("b.outcome.promoted", `Run ${run.id} is live`), ` for ${duration(run.seconds)}`,
    run.budget_seconds ? ` of ${duration(run.budget_seconds)}` : "",
    run.doing && !run.ended && ": " + run.doing.trim().replace(/\n/g, "; ")));
}

function scoreChart(view, axis) {
  const color = (name) => getComputedStyle(document.body).getPropertyValue("--" + name);
  let x = 0; // verdicts can come out of order
  const points = view.climb.map((step) => ({ x: (x = Math.max(x, step[axis])), y: step.score_us, step }));
  const data = [...points, { x: Math.max(x, view.end[axis]), y: points[points.length - 1].y }];
  const scale = (format, maxTicksLimit) => ({
    grid: { color: color("line") },
    ticks: { color: color("dim"), callback: (value) => format(value), maxTicksLimit, maxRotation: 0 },
  });
  const radius = ({ raw }) => (raw && raw.step ? Math.min(6, (points.length > 200 ? 1 : 3) + 40 * (raw.step.gain - 1)) : 0);
  const canvas = el("canvas", { ariaLabel: "The score over " + axes[axis][0] });
  requestAnimationFrame(() => canvas.isConnected && new Chart(canvas, {
    type: "line",
    data: { datasets: [{ data, stepped: true, borderWidth: 2, pointRadius: radius, borderColor: color("accent"),
      backgroundColor: color("accent") }] },
    options: {
      animation: false,
      maintainAspectRatio: false,
      interaction: { mode: "nearest", intersect: false },
      scales: {
        x: { type: "linear", min: 0, ...scale(axes[axis][1], 8) },
        y: { type: data[0].y > 10 * data[data.length - 1].y ? "logarithmic" : "linear", ...scale(time, 6) },
      },
      plugins: {
        legend: { display: false },
        tooltip: {
          displayColors: false,
          filter: ({ raw }) => raw.step,
          callbacks: {
            title: (items) => items.map(({ raw }) => `#${raw.step.id}: ${time(raw.y, view.emulated)}`),
            label: ({ raw }) => raw.step.idea.match(/.{1,60}(\s|$)|.{60}/g) || "",
          },
        },
      },
      onClick(event, [hit]) {
        if (hit && data[hit.index].step) location.hash = "#/attempt/" + data[hit.index].step.id;
      },
    },
  }));
  return el("div.chart", canvas);
}

function climbCard(view, query) {
  if (view.climb.length === 0) return card("Score", el("p.dim", "There is no champion yet."));
  const axis = Object.keys(axes).includes(query.x) ? query.x : "attempts";
  const choice = ([key, [name]]) =>
    Object.assign(link("", { ...query, x: key }, name), { className: key === axis ? "current" : "" });
  return card("", el("div.row", el("b", view.emulated ? "Emulated score over" : "Score over"),
    Object.entries(axes).map(choice)), scoreChart(view, axis));
}

function winsCard(view) {
  const wins = view.climb.filter((step) => step.gain > 1 && step.proposer !== "seed").sort((a, b) => b.gain - a.gain);
  return card("Largest gains", wins.length === 0 ? el("p.dim", "Nothing has beaten the start yet.") : table([
    ["attempt", (step) => attemptLink(step.id)],
    ["score", (step) => factor(step.gain), "number"],
    ["idea", (step) => step.idea, "wide"],
  ], wins.slice(0, 9)));
}

function worstError(rows) {
  const errors = rows.map((row) => row.error).filter((error) => typeof error === "number");
  return errors.length > 0 ? Math.max(...errors) : null;
}

function shapesCard(view) {
  const references = [...new Set(view.shapes.flatMap((row) => Object.keys(row.references)))];
  return card("Champions", table([
    ["shape", (row) => link("attempts", { bench: view.id, shape: row.shape }, row.shape)],
    ["champion", (row) => attemptLink(row.id) || "none"],
    ["time", (row) => [el("b", time(row.us, view.emulated, row.error)),
      row.slower_than ? " (slower than " + row.slower_than.join(" and ") + ")" : ""], "number"],
    ["start", (row) => time(row.start_us, view.emulated), "number"],
    ["gain", (row) => factor(row.gain), "number"],
    ...references.map((name) => [name, (row) => time(row.references[name]), "number"]),
    ["floor", (row) => time(row.floor_us), "number"],
    ["idea", (row) => (row.design === row.id ? row.idea
      : [attemptLink(row.design), " ", row.design_idea, el("span.dim", "; then " + row.idea)]),
      "wide"],
  ], view.shapes));
}

function nearMissesCard(view) {
  return view.near_misses.length > 0 && card("Near misses", table([
    ["attempt", (row) => attemptLink(row.id)],
    ["shape", (row) => row.shape],
    ["speed-up", (row) => factor(row.speedup), "number"],
    ["idea", (row) => row.idea, "wide"],
  ], view.near_misses), el("p.dim", "Ideas that gain nothing alone may gain together. Ask for that with ",
    command(`note "TEXT" --problem ${view.problem}`)));
}

function outcomesCard(view) {
  const rows = Object.entries(view.outcomes).sort((a, b) => b[1] - a[1]);
  return card("Outcomes", table([
    ["outcome", ([name]) => link("attempts", { bench: view.id, outcome: name }, outcome(name))],
    ["attempts", ([, n]) => count(n), "number"],
    ["", ([name, n]) => el("div.bar.outcome." + name, { style: `width: ${(100 * n) / rows[0][1]}%` }), "wide"],
  ], rows));
}

function spendCard(view) {
  const none = view.predecessor
    ? ["No model has been called since the conditions changed. ", link("", { bench: view.predecessor.id }, "See the calls before.")]
    : "No model has been called.";
  return card("Spend", view.models.length === 0 ? el("p.dim", none) : table([
    ["model", (row) => link("attempts", { bench: view.id, proposer: row.model }, row.model)],
    ["calls", (row) => count(row.calls), "number"],
    ...["input", "cached", "output"].map((key) => [key, (row) => count(row.tokens[key]), "number"]),
    ["cost", (row) => cost(row), "number"],
  ], view.models));
}

function submissionsCard(view) {
  const rows = view.submissions.flatMap((sent) => [
    { sent, spec: sent.detail, us: sent.score_us, local_us: sent.local_score_us }, ...sent.cases]);
  return rows.length > 0 && card("Board submissions", table([
    ["submission", ({ sent }) => sent && `${sent.submission_id || "-"} · ${sent.board} · ${sent.gpu} · ${sent.mode}`],
    ["state", ({ sent }) => sent && sent.state],
    ["board", (row) => time(row.us), "number"],
    ["hone", (row) => time(row.local_us), "number"],
    ["case", (row) => [row.spec, " ", row.failure], "wide"],
  ], rows));
}

function overviewView(view, query) {
  const timed = view.shapes.filter((row) => row.us);
  const part = timed.length < view.shapes.length ? ` of ${timed.length} in ${view.shapes.length} shapes` : "";
  const now = geometricMean(timed, (row) => row.us);
  const total = (key) => view.models.reduce((sum, row) => sum + row[key], 0);
  const figure = (name, value) => card("", el("span.dim", name), el("b", value || "-"));
  const scope = ` --problem ${view.problem} --accuracy ${view.accuracy}`;
  return [
    card("", el("h1", `${view.problem} on ${view.device}`), el("div", { id: "status" }),
      view.predecessor && el("p.dim", "These times do not compare with ", link("", { bench: view.predecessor.id }, "earlier ones"),
        `: ${view.predecessor.change}.`),
      view.emulated
        ? el("p.notice", "These times are emulated, and say nothing of a GPU's. See ", command("doctor"))
        : el("p.dim", "Next: ", command("replay" + scope), " confirms the champions, and ", command("export" + scope),
          " writes them.")),
    el("div.figures",
      figure("score" + part, time(now, view.emulated, worstError(view.shapes))),
      figure("over the start", factor(geometricMean(timed, (row) => row.gain))),
      figure("attempts", count(view.end.attempts)), figure("time", duration(view.end.seconds)),
      figure("spent", cost({ usd: total("usd"), unpriced_calls: total("unpriced_calls") }))),
    el("div.columns", climbCard(view, query), winsCard(view)),
    shapesCard(view),
    nearMissesCard(view),
    el("div.columns", outcomesCard(view), spendCard(view)),
    submissionsCard(view),
  ];
}
