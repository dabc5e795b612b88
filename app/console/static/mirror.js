// Shows the participant's screen as the server paints it, with the gaze on top.
const GAZE = "#e0249a";

const mirrors = new Map(); // by the canvas's id, which outlasts a refresh of the page
let loading = false;

export function drawMirror(canvas, wanted) {
  const mirror = Object.assign(mirrors.get(canvas.id) ?? {}, { canvas, wanted });
  mirrors.set(canvas.id, mirror);
  paint(mirror);
  loadNext();
}

/** One picture at a time and each mirror in turn, so that a room full of them cannot swamp the console. */
function loadNext() {
  const stale = ({ canvas, wanted, asked }) => canvas.isConnected && asked !== wanted.url;
  const mirror = !loading && [...mirrors.values()].find(stale);
  if (!mirror) return;
  mirrors.delete(mirror.canvas.id);
  mirrors.set(mirror.canvas.id, mirror);
  loading = true;
  mirror.asked = mirror.wanted.url;
  // The server paints whatever is on the screen by then, so the browser must not reuse an earlier answer.
  const image = Object.assign(new Image(), { src: `${mirror.asked}&at=${Date.now()}` });
  image.onerror = () => ([loading, mirror.asked] = [false, null]);
  image.onload = () => {
    [loading, mirror.image] = [false, image];
    paint(mirror);
    loadNext();
  };
}

function paint({ canvas, image, wanted: { size, gaze } }) {
  if (!image) return;
  const pen = canvas.getContext("2d");
  const { naturalWidth, naturalHeight } = image;
  const scale = Math.min(canvas.width / naturalWidth, canvas.height / naturalHeight);
  const [width, height] = [scale * naturalWidth, scale * naturalHeight];
  pen.reset();
  pen.translate((canvas.width - width) / 2, (canvas.height - height) / 2);
  pen.imageSmoothingEnabled = scale < 1.5; // a game's pixels stay sharp
  pen.drawImage(image, 0, 0, width, height);
  const within = (share) => Math.min(Math.max(share, 0), 1);
  const trail = gaze.map(([x, y]) => [within(x / size[0]) * width, within(y / size[1]) * height]);
  if (trail.length) drawGaze(pen, trail, height / 60);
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
