// Draws the participant's screen: the game from its art, anything else from shapes, with the gaze on top.

import { root } from "./requests.js";

const GAZE = "#e0249a";
const pictures = new Map();

export function drawMirror(canvas, mirror, code) {
  const pen = canvas.getContext("2d");
  pen.reset();
  if (mirror.game) drawGame(pen, mirror, `${root}/live/${encodeURIComponent(code)}/${mirror.game}`);
  else drawScreen(pen, mirror);
}

function fit(pen, width, height) {
  const scale = Math.min(pen.canvas.width / width, pen.canvas.height / height);
  pen.setTransform(scale, 0, 0, scale, (pen.canvas.width - scale * width) / 2, (pen.canvas.height - scale * height) / 2);
}

function picture(url) {
  if (!pictures.has(url)) pictures.set(url, Object.assign(new Image(), { src: url }));
  return pictures.get(url);
}

function drawGame(pen, { figures }, folder) {
  const background = picture(`${folder}/background.png`);
  const sprites = picture(`${folder}/sprites.png`);
  const side = sprites.naturalWidth;
  if (!side || !background.naturalWidth) return;
  fit(pen, background.naturalWidth, background.naturalHeight);
  pen.imageSmoothingEnabled = false;
  pen.drawImage(background, 0, 0);
  for (const [sprite, left, top] of figures) pen.drawImage(sprites, 0, sprite * side, side, side, left, top, side, side);
}

function drawScreen(pen, { view, background, shapes, gaze }) {
  const [left, top, width, height] = view;
  const within = (value, start, length) => Math.min(Math.max(value, start), start + length);
  fit(pen, width, height);
  pen.translate(-left, -top);
  pen.fillStyle = background;
  pen.fillRect(...view);
  for (const shape of shapes) ("text" in shape ? drawLabel : drawPanel)(pen, shape);
  const trail = gaze.map(([x, y]) => [within(x, left, width), within(y, top, height)]);
  if (trail.length) drawGaze(pen, trail, height / 50);
}

function drawPanel(pen, { box, fill, border, radius, border_width }) {
  pen.beginPath();
  pen.roundRect(...box, radius);
  Object.assign(pen, { fillStyle: fill ?? "transparent", strokeStyle: border ?? "transparent", lineWidth: border_width });
  pen.fill();
  pen.stroke();
}

function drawLabel(pen, { box: [left, top, width, height], text, size, colour, align, bold }) {
  const [textAlign, share] = { left: ["left", 0], centre: ["center", 0.5], right: ["right", 1] }[align];
  const font = `${bold ? "bold " : ""}${size}px sans-serif`;
  Object.assign(pen, { font, fillStyle: colour, textAlign, textBaseline: "middle" });
  const lines = text.split("\n");
  lines.forEach((line, row) => {
    pen.fillText(line, left + share * width, top + height / 2 + (row - (lines.length - 1) / 2) * size * 1.2, width);
  });
}

function drawGaze(pen, trail, radius) {
  Object.assign(pen, { strokeStyle: GAZE, fillStyle: GAZE, lineWidth: radius / 5, lineJoin: "round", globalAlpha: 0.55 });
  pen.beginPath();
  for (const point of trail) pen.lineTo(...point);
  pen.stroke();
  pen.beginPath();
  pen.arc(...trail.at(-1), radius, 0, 2 * Math.PI);
  pen.fill();
}
