// Follows the running session on every page, and keeps what the page shows of it fresh.

import { drawMirror } from "./mirror.js";
import { ask, root } from "./requests.js";
import { showSeats } from "./room.js";

const WATCHING_MS = 200;
const IDLE_MS = 500;
const code = document.body.dataset.watch;
const title = document.title;
const byId = (id) => document.getElementById(id);
let { stamp } = document.body.dataset;
let shownProgress;

export async function follow() {
  const state = await ask(`${root}/live?${new URLSearchParams({ watch: code, tiles: byId("room") ? 1 : "" })}`);
  try {
    showAlarm(state);
    if (!state.error) await showState(state);
  } finally {
    setTimeout(follow, state.progress ? WATCHING_MS : IDLE_MS);
  }
}

function showAlarm({ error, sessions = [], crashed = [] }) {
  const worst = [...crashed, ...sessions].find((session) => session.alarm) ?? sessions.find((session) => session.call);
  const text = error ?? (worst ? `${worst.code}: ${worst.alarm ?? worst.call}` : "");
  change(byId("alarm"), { hidden: !text, textContent: text, className: error || worst?.alarm ? "" : "call" });
  if (worst) byId("alarm").href = worst.url;
  change(document, { title: text ? `⚠ ${title}` : title });
}

async function showState(state) {
  const [first] = state.sessions;
  const summary = state.room ?? (first && { text: `${first.code} · ${first.place}`, url: first.url });
  change(byId("running"), summary ? { hidden: false, textContent: summary.text } : { hidden: true });
  if (summary) byId("running").href = summary.url;
  if (state.stamp !== stamp && !inUse()) await refresh("quietly");
  for (const [id, progress] of Object.entries(state.jobs)) if (progress) showJob(byId(`job-${id}`), ...progress);
  showSeats(state.sessions);
  if (!state.progress || !byId("progress")) return;
  if (state.progress !== shownProgress) byId("progress").innerHTML = shownProgress = state.progress;
  change(byId("place"), { textContent: state.sessions.find((session) => session.code === code).place });
  if (state.mirror && !document.hidden) drawMirror(byId("mirror"), state.mirror);
}

function showJob(job, step, done, total) {
  if (!job?.querySelector("progress")) return;
  if (total) change(job.querySelector("progress"), { max: total, value: done });
  change(job.querySelector(".step"), { textContent: step });
}

/** Fetches this page again, and swaps in the parts that show a status. Unless done quietly, the messages too. */
export async function refresh(how = "") {
  const address = new URL(location);
  address.searchParams.set("refresh", how);
  const fresh = new DOMParser().parseFromString(await (await fetch(address)).text(), "text/html");
  if (how && inUse()) return; // a dialog was opened meanwhile
  if (Boolean(fresh.getElementById("room")) !== Boolean(byId("room"))) return location.reload(); // opened or closed
  for (const part of fresh.querySelectorAll(how ? "[data-refresh]" : "[data-refresh], #messages")) byId(part.id)?.replaceWith(part);
  stamp = fresh.body.dataset.stamp;
  shownProgress = null;
}

function inUse() {
  return document.querySelector("[data-refresh] :is(dialog[open], [aria-busy])");
}

function change(target, values) {
  for (const [name, value] of Object.entries(values)) if (target[name] !== value) target[name] = value;
}
