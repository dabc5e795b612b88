// Follows the running session on every page, and keeps what the page shows of it fresh.

import { drawMirror } from "./mirror.js";
import { ask, root } from "./requests.js";

const WATCHING_MS = 200;
const IDLE_MS = 500;
const code = document.body.dataset.watch;
const title = document.title;
const byId = (id) => document.getElementById(id);
let { stamp } = document.body.dataset;
let shownProgress;

export async function follow() {
  const news = await ask(`${root}/live?${new URLSearchParams({ watch: code })}`);
  try {
    showAlarm(news);
    if (!news.error) await showNews(news);
  } finally {
    setTimeout(follow, news.progress ? WATCHING_MS : IDLE_MS);
  }
}

function showAlarm({ error, sessions = [] }) {
  const worst = sessions.find((session) => session.alarm) ?? sessions.find((session) => session.call);
  const text = error ?? (worst ? `${worst.code}: ${worst.alarm ?? worst.call}` : "");
  change(byId("alarm"), { hidden: !text, textContent: text, className: error || worst?.alarm ? "" : "call" });
  change(document, { title: text ? `⚠ ${title}` : title });
}

async function showNews(news) {
  const [first] = news.sessions;
  change(byId("running"), first ? { hidden: false, textContent: `${first.code} · ${first.place}` } : { hidden: true });
  if (first) byId("running").href = first.url;
  if (news.stamp !== stamp && !document.querySelector("[data-refresh] :is(dialog[open], [aria-busy])")) {
    await refresh();
  }
  if (!news.progress || !byId("progress")) return;
  if (news.progress !== shownProgress) byId("progress").innerHTML = shownProgress = news.progress;
  change(byId("place"), { textContent: news.sessions.find((session) => session.code === code).place });
  if (news.mirror && !document.hidden) drawMirror(byId("mirror"), news.mirror, code);
}

/** Fetches this page again, and swaps in the parts that show a status. */
async function refresh() {
  const address = new URL(location);
  address.searchParams.set("refresh", "");
  const fresh = new DOMParser().parseFromString(await (await fetch(address)).text(), "text/html");
  for (const part of fresh.querySelectorAll("[data-refresh]")) byId(part.id)?.replaceWith(part);
  stamp = fresh.body.dataset.stamp;
  shownProgress = null;
}

function change(target, values) {
  for (const [name, value] of Object.entries(values)) if (target[name] !== value) target[name] = value;
}
