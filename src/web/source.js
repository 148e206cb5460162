// Where the views get their data: from the server, or from inside a report.
/* global given */
/* exported ask, pageSize */
"use strict";

const pageSize = 100;

function searchReport(query) {
  const same = (value, wanted) => !wanted || String(value) === String(wanted);
  const rows = given.data.attempts.filter((row) =>
    ["bench", "run", "parent", "outcome"].every((key) => same(row[key], query[key])) &&
    (same(row.proposer, query.proposer) || row.model === query.proposer) &&
    (same(row.shape, query.shape) || row.shapes.some((result) => result.shape === query.shape)) &&
    (row.idea + "\n" + row.detail).toLowerCase().includes((query.text || "").toLowerCase()));
  const key = query.sort || "id";
  const order = (a, b) => (a[key] > b[key]) - (a[key] < b[key]) || a.id - b.id;
  rows.sort((a, b) => (a[key] === null) - (b[key] === null) || (query.up ? order(a, b) : order(b, a)));
  const first = Number(query.offset || 0);
  return { total: rows.length, rows: rows.slice(first, first + pageSize) };
}

const fromReport = {
  state: () => given.data.state,
  overview: ({ bench }) => given.data.overviews.find(({ id }) => !bench || id === Number(bench)) || { benches: [] },
  attempts: searchReport,
  tree({ bench }) {
    const trunk = new Set(given.data.trunks[bench]);
    return given.data.attempts.filter(({ id }) => trunk.has(id));
  },
  attempt({ id }) {
    const found = given.data.attempts.find((row) => row.id === Number(id));
    if (!found) throw new Error(`This report does not hold attempt ${id}.`);
    const texts = ["source", "prompt", "reply", "log"].map((key) => [key, given.data.texts[found[key]]]);
    return { ...found, ...Object.fromEntries(texts), headers: JSON.parse(given.data.texts[found.headers]) };
  },
};

async function ask(what, query = {}) {
  if (given.data) return fromReport[what](query);
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  const body = await (await fetch(`api/${what}?${search}`)).json();
  if (body.error) throw new Error(body.error);
  return body;
}
