// Shows the participant's screen as the server paints it, with the gaze on top.
const GAZE = "#e0249a";

let shown; // the last picture that has loaded
let loading;

export function drawMirror(canvas, { url, size, gaze }) {
  if (shown?.url !== url && !loading) {
    const image = (loading = Object.assign(new Image(), { src: url }));
    image.onerror = () => (loading = null);
    image.onload = () => {
      [shown, loading] = [{ url, image }, null];
      drawMirror(canvas, { url, size, gaze });
    };
  }
  if (!shown) return;
  const pen = canvas.getContext("2d");
  const { naturalWidth, naturalHeight } = shown.image;
  const scale = Math.min(canvas.width / naturalWidth, canvas.height / naturalHeight);
  const [width, height] = [scale * naturalWidth, scale * naturalHeight];
  pen.reset();
  pen.translate((canvas.width - width) / 2, (canvas.height - height) / 2);
  pen.imageSmoothingEnabled = scale < 1.5; // a game's pixels stay sharp
  pen.drawImage(shown.image, 0, 0, width, height);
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
