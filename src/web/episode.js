// An episode, played back: each message, each call with its result, and what they cost.
/* global el, card, count */
/* exported episodeCard */
"use strict";

// Code is shown as code, and not as a string of JSON.
function argumentsText(text) {
  try {
    return Object.entries(JSON.parse(text)).map(([name, value]) =>
      `${name}:${String(value).includes("\n") ? "\n" : " "}${typeof value === "string" ? value : JSON.stringify(value)}`).join("\n");
  } catch (error) {
    return text;
  }
}

function callView(call) {
  const given = argumentsText(call.arguments);
  const took = `${call.seconds.toFixed(1)} s` + (call.gpu_seconds > 0 ? `, ${call.gpu_seconds.toFixed(1)} s on the device` : "");
  return el("details.call",
    el("summary", el("b", `${call.number}. ${call.tool} `), el("span.effect." + call.effect, call.result.split("\n")[0].slice(0, 140)),
      el("span.dim", " · " + took)),
    given && el("pre.prose.dim", given), el("pre.prose", call.result));
}

function roundView(round) {
  const { tokens } = round;
  const used = `${count(tokens.input)} tokens in (${count(tokens.cached)} cached), ${count(tokens.output)} out`;
  const price = round.unpriced_calls ? "unknown cost" : "$" + round.usd.toFixed(4);
  return el("div.round",
    tokens.input > 0 && el("p.dim", `${used}, ${price}`),
    round.failure && el("p.notice", "The message never came: " + round.failure),
    round.text.trim() && el("pre.prose", round.text.trim()),
    round.calls.map(callView),
    round.remark && el("p.notice", round.remark));
}

function episodeCard(episode) {
  if (typeof episode === "string") return card("Episode", el("p.dim", episode));  // a report has left it out
  const calls = episode.rounds.flatMap((round) => round.calls).length;
  return card("Episode " + episode.id,
    el("p.dim", `${count(calls)} calls · ${episode.gpu_seconds.toFixed(1)} GPU seconds · ${episode.ending}`),
    episode.rounds.map(roundView));
}
