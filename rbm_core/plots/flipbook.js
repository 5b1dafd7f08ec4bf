// Shows one frame of a tall picture that holds them all, with a line of text for each.
const FRAME_MS = 80;

async function render({ model, el }) {
  const picture = await createImageBitmap(new Blob([model.get("picture")], { type: "image/png" }));
  const [notes, rows] = [model.get("notes"), model.get("row_labels")];
  const height = picture.height / notes.length;
  el.innerHTML = `<div style="display:flex;gap:.5em;max-width:30em">
      <div style="display:grid;align-items:center;text-align:right"></div>
      <canvas role="img" style="flex:1;min-width:0"></canvas></div>
    <p style="margin:.4em 0;min-height:2em"><button type="button" style="font:inherit;color:inherit;
      background:none;border:1px solid;border-radius:4px;width:4.5em;margin-right:.6em">Play</button>
      <span class="note"></span></p>`;
  const [canvas, button, note] = ["canvas", "button", ".note"].map((name) => el.querySelector(name));
  Object.assign(canvas, { width: picture.width, height, ariaLabel: model.get("alt") });
  if (picture.width < 300) canvas.style.imageRendering = "pixelated"; // it is being enlarged
  for (const textContent of rows)
    canvas.previousElementSibling.append(Object.assign(document.createElement("span"), { textContent }));

  const draw = () => {
    const [frame, context] = [model.get("frame"), canvas.getContext("2d")];
    context.clearRect(0, 0, canvas.width, height);
    context.drawImage(picture, 0, -frame * height);
    note.textContent = notes[frame];
  };
  model.on("change:frame", draw);
  draw();

  let timer = null;
  const advance = () => model.set("frame", (model.get("frame") + 1) % notes.length);
  button.onclick = () => {
    // A short film is slowed down, so that it lasts at least eight seconds.
    timer = timer ? clearInterval(timer) : setInterval(advance, Math.max(FRAME_MS, 8000 / notes.length));
    button.textContent = timer ? "Pause" : "Play";
  };
  return () => clearInterval(timer);
}

export default { render };
