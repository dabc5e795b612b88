// Forms are sent by script, so that a mistake is shown in place and nothing typed is lost.

import { refresh } from "./live.js";
import { ask, element } from "./requests.js";

export async function send(event) {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (form.ariaBusy) return;
  const url = event.submitter?.getAttribute("formaction") ?? form.getAttribute("action");
  const body = new URLSearchParams(new FormData(form, event.submitter));
  const began = Date.now();
  const ticker = setInterval(() => show(form, "", `Working… ${Math.round((Date.now() - began) / 1000)} s`), 1000);
  setBusy(form, true);
  show(form);
  const reply = await ask(url, { method: "POST", body });
  clearInterval(ticker);
  if (reply.go) return location.assign(reply.go);
  if (reply.refresh) await refresh();
  setBusy(form, false);
  if (reply.error) show(form, "problem", reply.error);
  else show(form, "ok", reply.note);
}

function setBusy(form, busy) {
  form.ariaBusy = busy ? "true" : null;
  for (const button of [...form.elements].filter((each) => each.tagName === "BUTTON")) button.disabled = busy;
}

function show(form, tone, text) {
  form.querySelector(".reply")?.remove();
  if (text) form.append(Object.assign(element("p", `reply ${tone}`, text), { role: "status" }));
}
