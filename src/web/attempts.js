// Many attempts at once: the table and the family tree.
/* global given, ask, pageSize, el, card, table, link, attemptLink, outcome, count, time, cost, factor */
/* exported tableView, treeView */
"use strict";

function filters(view, query) {
  const select = (name, values) => el("select", { name, ariaLabel: name }, el("option", { value: "" }, "any " + name),
    values.map((value) => el("option", { selected: value === query[name] }, value)));
  const apply = (event) => {
    event.preventDefault();
    location.hash = link("attempts", { ...query, offset: 0, ...Object.fromEntries(new FormData(form)) }).hash;
  };
  const form = el("form", { onchange: apply, onsubmit: apply },
    el("input", { name: "text", type: "search", placeholder: "Search ideas and details", value: query.text || "" }),
    select("shape", view.shapes.map((row) => row.shape)),
    select("outcome", Object.keys(view.outcomes)),
    select("proposer", ["seed", "tuner", "user", "model", ...view.models.map((row) => row.model)]),
    el("input", { name: "run", type: "number", placeholder: "any run", value: query.run || "", style: "width: 7em" }),
    query.parent && link("attempts", { ...query, parent: "" }, `children of #${query.parent} ✕`),
    el("button", { hidden: true }));
  return form;
}

async function tableView(view, query) {
  const { total, rows } = await ask("attempts", { ...query, bench: view.id });
  const first = Number(query.offset || 0);
  const sorter = (name, sort) => {
    const current = (query.sort || "id") === sort;
    const up = current ? !query.up : sort === "us";
    return link("attempts", { ...query, sort, up: up && 1, offset: 0 }, name, current && (query.up ? " ▲" : " ▼"));
  };
  const partial = given.data && given.data.total > given.data.attempts.length;
  return [card("", filters(view, query), table([
    [sorter("attempt", "id"), (row) => attemptLink(row.id)],
    ["parent", (row) => attemptLink(row.parent)],
    [sorter("proposer", "proposer"), (row) => row.model || row.proposer],
    ["shape", (row) => row.shape],
    [sorter("outcome", "outcome"), (row) => outcome(row.outcome)],
    [sorter("time", "us"), (row) => time(row.us, row.emulated, row.error), "number"],
    [sorter("speed-up", "speedup"), (row) => factor(row.speedup), "number"],
    [sorter("cost", "usd"), (row) => (row.usd || row.unpriced_calls ? cost(row) : ""), "number"],
    ["idea", (row) => [row.idea, !row.us && el("span.dim", " ", row.detail)], "wide"],
  ], rows), el("div.row",
    el("span.dim", rows.length > 0 ? `${count(first + 1)} to ${count(first + rows.length)} of ${count(total)}` : "No attempt matches."),
    first > 0 && link("attempts", { ...query, offset: Math.max(0, first - pageSize) }, "previous"),
    first + pageSize < total && link("attempts", { ...query, offset: first + pageSize }, "next"),
    partial && el("span.dim", `This report holds ${count(given.data.attempts.length)} of ${count(given.data.total)} attempts.`)))];
}

// `shown` are the children that the tree has already.
function treeNode(row, shown = []) {
  const others = row.children - shown.length;
  const open = async ({ target }) => {
    target.remove();
    const { total, rows } = await ask("attempts", { parent: row.id });
    node.after(el("div.tree.opened", rows.filter(({ id }) => !shown.some((child) => child.id === id)).map((child) => treeNode(child)),
      total > rows.length && link("attempts", { bench: row.bench, parent: row.id }, `all ${count(total)}`)));
  };
  const node = el("div.node", attemptLink(row.id), outcome(row.outcome), el("span", row.shape),
    el("span", time(row.us, row.emulated, row.error)),
    el("span.idea.dim", { title: row.idea }, row.idea), others > 0 && el("button", { onclick: open }, `${count(others)} more`));
  return node;
}

async function treeView(view) {
  const rows = await ask("tree", { bench: view.id });
  const entries = new Map(rows.map((row) => [row.id, { row, id: row.id, children: [], size: 1 }]));
  const roots = [];
  for (const entry of [...entries.values()].reverse()) {
    const parent = entries.get(entry.row.parent);
    (parent ? parent.children : roots).unshift(entry);
    if (parent) parent.size += entry.size;
  }
  // The largest branch goes on below its parent, so a long climb does not run off the page.
  const line = (first) => {
    const nodes = [];
    for (let entry = first; entry;) {
      const [heir, ...branches] = [...entry.children].sort((a, b) => b.size - a.size);
      nodes.push(treeNode(entry.row, entry.children), ...branches.map(line));
      entry = heir;
    }
    return el("div.tree", nodes);
  };
  return [card("Family tree", el("p.dim", "The latest promotions and their ancestors. Each attempt comes from the one " +
    "above it on its line, and an indented line branches off."), roots.map((root) => el("p", line(root))))];
}
