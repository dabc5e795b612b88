// Keeps the Room page's tiles fresh between two changes of its buttons.

import { drawMirror } from "./mirror.js";

export function showSeats(sessions) {
  for (const session of sessions) {
    const tile = document.querySelector(`.seat[data-code="${CSS.escape(session.code)}"]`);
    if (!tile || !session.tile) continue;
    const { done, total, points, awaited, mirror } = session.tile;
    const part = (selector) => tile.querySelector(selector);
    Object.assign(part("progress"), { max: total, value: done });
    part(".where").textContent = session.place;
    part(".awaited").hidden = !awaited;
    part(".points").textContent = `${points} points`;
    Object.assign(part(".trouble"), { hidden: !session.alarm, textContent: session.alarm ?? "" });
    tile.classList.toggle("alarmed", Boolean(session.alarm));
    if (mirror && !document.hidden) drawMirror(part("canvas"), mirror);
  }
}
