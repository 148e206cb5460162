// One attempt, and two side by side.
/* global hljs, Diff, ask, el, card, table, link, attemptLink, outcome, count, time, cost, factor, command, episodeCard */
/* exported attemptView, compareView */
"use strict";

const fold = (title, content, open = false) => el("details", { open }, el("summary", title), content);
const filesOf = (attempt) => ({ "candidate.cu": attempt.source, ...attempt.headers });
const knobText = (knobs) => Object.entries(knobs).map(([name, value]) => `${name}=${value}`).join(" ");

function highlighted(source) {
  // highlight.js escapes the text that it marks up.
  return source.length > 200000 ? el("pre", source) : el("pre", { innerHTML: hljs.highlight("cpp", source, true).value });
}

function difference(before, after) {
  const knobs = Object.keys({ ...before.knobs, ...after.knobs })
    .filter((name) => before.knobs[name] !== after.knobs[name])
    .map((name) => [name, before.knobs[name], "→", after.knobs[name]].map((x) => (x === undefined ? "none" : x)).join(" "));
  const kinds = { "+": "div.added", "-": "div.removed" };
  const [old, now] = [before, after].map(filesOf);
  const lines = Object.keys({ ...old, ...now }).filter((name) => old[name] !== now[name]).flatMap((name) =>
    Diff.structuredPatch("", "", old[name] || "", now[name] || "", "", "", { context: 3 }).hunks.flatMap((hunk) =>
      [el("div.hunk", `@@ ${name}, line ${hunk.newStart} @@`), ...hunk.lines.map((line) => el(kinds[line[0]] || "div", line))]));
  return [knobs.length > 0 && el("p", el("code", knobs.join(", "))),
    lines.length > 0 ? el("pre", lines) : el("p.dim", "The source is the same.")];
}

function stepsCard(attempt, result) {
  const color = (step) => `background: hsl(${215 + 137 * step} 55% 55%)`;
  const kernel = (step, key) => (attempt.kernels.find(({ name }) => name === step.name) || {})[key];
  return result.steps.length > 0 && card("Steps at " + result.shape,
    el("div.timeline", result.timeline.map(([step, us]) => el("span", {
      title: `${result.steps[step].name}: ${time(us, attempt.emulated)}`, style: `flex-grow: ${1e3 * us}; ${color(step)}` }))),
    table([
      ["step", (step) => [el("span.swatch", { style: color(result.steps.indexOf(step)) }), step.name], "wide"],
      ["calls", (step) => count(step.calls), "number"],
      ["time", (step) => time(step.us, attempt.emulated), "number"],
      ["registers", (step) => kernel(step, "registers"), "number"],
      ["spilled bytes", (step) => kernel(step, "spill_bytes"), "number"],
    ], result.steps));
}

function resultCards(attempt) {
  const timed = attempt.cases.filter((row) => row.timing);
  const gate = ["gate use", (row) => (row.gate_use === null ? "∞" : row.gate_use.toPrecision(2)), "number"];
  const worst = [...attempt.cases].sort((a, b) => b.gate_use - a.gate_use);
  return [
    timed.length > 0 && el("div.columns",
      card("Races", table([
        ["shape", (row) => [row.shape, " ", row.promoted && outcome("promoted")]],
        ["against", (row) => attemptLink(row.rival)],
        ["speed-up", ({ speedup }) => speedup && factor(speedup.estimate), "number"],
        ["interval", ({ speedup }) => speedup && `${factor(speedup.low)} to ${factor(speedup.high)}`, "number"],
      ], attempt.shapes)),
      card("Timed cases", table([
        ["case", (row) => row.case],
        ["median", ({ timing }) => time(timing.us, attempt.emulated, timing.error), "number"],
        ["quartiles", ({ timing }) => `${time(timing.low_us)} to ${time(timing.high_us)}`, "number"], gate,
      ], timed))),
    attempt.shapes.map((result) => stepsCard(attempt, result)),
    worst.length > 0 && fold(`Gate use: at most ${gate[1](worst[0])} in ${worst.length} cases`,
      table([["case", (row) => row.case], gate], worst)),
  ];
}

function compareForm(id) {
  const input = el("input", { type: "number", min: 1, required: true, placeholder: "attempt", style: "width: 7em" });
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = `#/compare/${input.value}/${id}`;
  };
  return el("form", { onsubmit }, input, el("button", "Compare"));
}

async function attemptView(attempt) {
  const { id, tokens } = attempt;
  const parent = attempt.parent && (await ask("attempt", { id: attempt.parent }).catch(() => null));
  const prose = (title, key, open) => attempt[key] && fold(title, el("pre.prose", attempt[key]), open);
  return [
    card("", el("h1", `#${id} `, outcome(attempt.outcome)), el("p", el("b", attempt.idea)), el("p", attempt.detail),
      attempt.dethroned && el("p.notice", "It has lost its shapes: " + attempt.dethroned),
      el("p.dim", [attempt.model || attempt.proposer, "run " + attempt.run, attempt.created_at, attempt.device,
        tokens.input > 0 && `${count(tokens.input)} tokens in, ${count(tokens.output)} out, ${cost(attempt)}`,
        knobText(attempt.knobs)].filter(Boolean).join(" · ")),
      attempt.source && el("p", command("replay " + id)),
      el("div.row", compareForm(id), parent && [el("span", "parent ", attemptLink(parent.id)),
        link(`compare/${parent.id}/${id}`, {}, "compare with the parent")],
      attempt.children > 0 && link("attempts", { bench: attempt.bench, parent: id }, `children (${count(attempt.children)})`))),
    prose("Compiler and run log", "log", attempt.shapes.length === 0),
    resultCards(attempt),
    attempt.episode && episodeCard(attempt.episode),
    parent && attempt.source && fold(`Changes from #${parent.id}`, difference(parent, attempt), true),
    attempt.source && fold("Source", highlighted(attempt.source), !parent),
    Object.entries(attempt.headers).map(([name, text]) => fold(name, highlighted(text))),
    prose("Prompt", "prompt"),
    prose("Reply", "reply", !attempt.source),
  ];
}

async function compareView(first, second) {
  const pair = await Promise.all([first, second].map((id) => ask("attempt", { id })));
  const timing = (attempt, name) => (attempt.cases.find((row) => row.case === name) || {}).timing || {};
  const us = (attempt, name) => timing(attempt, name).us;
  const cases = [...new Set(pair.flatMap((attempt) => attempt.cases.filter((row) => row.timing).map((row) => row.case)))];
  const alike = pair[0].bench === pair[1].bench;
  return [
    el("div.columns", pair.map((attempt) => card("", el("h1", attemptLink(attempt.id), " ", outcome(attempt.outcome)),
      el("p", attempt.idea), el("p.dim", attempt.detail)))),
    cases.length > 0 && card("Times", !alike && el("p.notice", "These were timed under different conditions."), table([
      ["case", (name) => name],
      ...pair.map((attempt) => ["#" + attempt.id, (name) => time(us(attempt, name), attempt.emulated, timing(attempt, name).error),
        "number"]),
      ["ratio", (name) => alike && factor(us(pair[0], name) / us(pair[1], name)), "number"],
    ], cases)),
    card("Changes", link(`compare/${second}/${first}`, {}, "swap"), difference(...pair)),
  ];
}
