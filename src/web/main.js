// Shows the view that the URL names, and follows the ledger.
/* global Chart, given, ask, el, card, link, command, overviewView, runStatus, tableView, treeView, attemptView, compareView */
"use strict";

let shown = { path: null, bench: null };
let state = { revision: null, runs: [] };
let renders = 0;

function navigation(view, path) {
  const tab = (to, name) =>
    Object.assign(link(to, { bench: view.benches.length > 1 && view.id }, name), { className: to === path ? "current" : "" });
  const name = (bench) => `${bench.problem} · ${bench.accuracy} · ${bench.device} · ${bench.problem_version.slice(0, 6)}`;
  const onchange = ({ target }) => (location.hash = link("", { bench: target.value }).hash);
  return [el("b", "hone"), tab("", "Overview"), tab("attempts", "Attempts"), tab("tree", "Tree"),
    view.benches.length > 1 && el("select", { onchange, ariaLabel: "bench" },
      view.benches.map((bench) => el("option", { value: bench.id, selected: bench.id === view.id }, name(bench))))];
}

// The overview is the dearest answer, so views that only need its names reuse the last one.
let lastOverview = null;
async function overview(bench, fresh) {
  const stale = !lastOverview || !lastOverview.id || (bench && lastOverview.id !== Number(bench));
  return fresh || stale ? ask("overview", { bench }).then((view) => (lastOverview = view)) : lastOverview;
}

async function content([path, ...ids], query) {
  const attempt = path === "attempt" && (await ask("attempt", { id: ids[0] }));
  const view = await overview(attempt ? attempt.bench : query.bench, path === "");
  if (!view.id) return [view, card("Nothing has been tried yet", el("p", "Start with ", command("run")))];
  if (attempt) return [view, await attemptView(attempt)];
  if (path === "compare") return [view, await compareView(...ids)];
  if (path === "attempts") return [view, await tableView(view, query)];
  if (path === "tree") return [view, await treeView(view)];
  if (path === "") return [view, overviewView(view, query)];
  throw new Error("There is no such page.");
}

function showStatus(lost) {
  const status = document.getElementById("status");
  if (status) status.replaceChildren(...(lost ? [el("p.notice", "The server does not answer.")] : runStatus(state, shown.bench)));
}

async function render() {
  const turn = ++renders;
  const [route, search] = location.hash.replace(/^#\/?/, "").split("?");
  const parts = route.split("/");
  const [view, nodes] = await content(parts, Object.fromEntries(new URLSearchParams(search)))
    .catch((error) => [lastOverview || { benches: [] }, card("", el("p.notice", error.message))]);
  if (turn !== renders) return;
  Object.values(Chart.instances).forEach((chart) => chart.destroy());
  document.querySelector("header").replaceWith(el("header", navigation(view, parts[0])));
  document.querySelector("main").replaceWith(el("main", [nodes].flat(3)));
  document.title = ["hone", view.problem, parts.join(" ")].filter(Boolean).join(" · ");
  if (route !== shown.path) scrollTo(0, 0);
  shown = { path: route, bench: view.id };
  showStatus();
}

// A view that the user is typing in, or has unfolded, is left as it is.
function mayRedraw() {
  if (document.activeElement.matches("input, select") || !getSelection().isCollapsed) return false;
  return shown.path === "" || shown.path === "attempts" || (shown.path === "tree" && !document.querySelector(".opened"));
}

async function follow() {
  let drawn = null;
  for (;;) {
    try {
      state = await ask("state");
      if (drawn !== state.revision && (drawn === null || mayRedraw())) {
        drawn = state.revision;
        await render();
      }
      showStatus();
    } catch (error) {
      showStatus(error);
    }
    if (given.data) return;
    await new Promise((resolve) => setTimeout(resolve, 2000));
  }
}

addEventListener("hashchange", render);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", render);
follow();
