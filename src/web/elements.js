// The pieces that views are made of. Strings only ever become text nodes, so nothing in the ledger can be markup.
/* exported given, el, card, table, link, attemptLink, outcome, count, time, duration, dollars, cost, factor, command */
"use strict";

const given = JSON.parse(document.getElementById("given").textContent);

// el("a.dim", {href}, ...children). The properties are optional, and empty children are left out.
function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  if (children[0] && children[0].constructor === Object) Object.assign(node, children.shift());
  for (const child of children.flat(2)) if (child || child === 0) node.append(child);
  return node;
}

const card = (title, ...children) => el("section", title && el("h2", title), ...children);

// A column is [heading, row => content, class].
function table(columns, rows) {
  const kind = (column) => (column[2] ? "." + column[2] : "");
  const cell = (column, row) => {
    const node = el("td" + kind(column), column[1](row));
    return Object.assign(node, { title: column[2] === "wide" ? node.textContent : "" });
  };
  return el("table",
    el("thead", el("tr", columns.map((column) => el("th" + kind(column), column[0])))),
    el("tbody", rows.map((row) => el("tr", columns.map((column) => cell(column, row))))));
}

function link(path, query, ...children) {
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value)).toString();
  return el("a", { href: "#/" + path + (search && "?" + search) }, ...children);
}

const attemptLink = (id) => id && link("attempt/" + id, {}, "#" + id);
const outcome = (name) => el("span.outcome." + name, name);
const count = (n) => Math.round(n).toLocaleString("en-US");
const dollars = (usd) => "$" + usd.toFixed(2);
const cost = ({ usd, unpriced_calls }) => (!unpriced_calls ? dollars(usd) : usd ? dollars(usd) + " + unknown" : "unknown");
const factor = (x) => (x ? (x < 2 ? x.toFixed(3) : x < 100 ? x.toFixed(1) : count(x)) + "×" : "");
const command = (words) => el("code", given.command.replace("{}", words));

function time(us, emulated, error) {
  const loss = typeof error === "number" ? ` at ${(100 * error).toFixed(2)}% error` : "";
  return us ? (us < 100 ? us.toFixed(1) : count(us)) + " µs" + (emulated ? " (emulated)" : "") + loss : "";
}

function duration(seconds) {
  const minutes = Math.floor(seconds / 60);
  if (minutes < 1) return Math.round(seconds) + " s";
  return minutes < 60 ? minutes + " min" : Math.floor(minutes / 60) + " h " + (minutes % 60) + " min";
}
