// What both digit widgets share. digit_widgets.py puts this file before each of them.

// Lays out captioned images beside a chart, and calls `draw` whenever a control moves.
function digitView({ model, el }, names, chartLabel, draw) {
  const figures = names.map(
    (name) => `<div style="flex:1;min-width:0;text-align:center;font-size:.85em">
      <canvas width="${SIDE}" height="${SIDE}" role="img" aria-label="${name}"
        style="width:100%;max-width:12em;image-rendering:pixelated"></canvas><div>${name}</div></div>`,
  );
  el.innerHTML = `<div class="readout" role="status" style="margin:.5em 0"></div>
    <div style="display:flex;flex-wrap:wrap;gap:1em;align-items:center;justify-content:center">
      <div style="display:flex;gap:.4em;flex:1 1 280px">${figures.join("")}</div>
      <svg viewBox="0 0 360 210" role="img" aria-label="${chartLabel}" font-size="13"
        fill="currentColor" style="flex:1 1 280px;max-width:420px;min-width:0"></svg></div>`;
  const [canvases, bytes] = [el.querySelectorAll("canvas"), model.get("tiles")];

  const paint = (place, levels, palette = "plain") => paintLevels(canvases[place], levels, model.get("palettes")[palette]);

  function update() {
    const [cases, index, step] = ["cases", "case", "step"].map((name) => model.get(name));
    // Each step of each case has two tiles.
    const start = bytes.byteOffset + (index * bytes.byteLength) / cases.length + 2 * step * SIDE ** 2;
    const tile = (which) => new Uint8Array(bytes.buffer, start + which * SIDE ** 2, SIDE ** 2);
    const { readout, chart } = draw({ cases, here: cases[index], step, tile, paint });
    el.querySelector(".readout").innerHTML = readout;
    el.querySelector("svg").innerHTML = chart;
  }
  model.on("change:case", update);
  model.on("change:step", update);
  update();
}

// Axes with the given ticks, whose ends are the limits. `marks` gets the two scales.
function chart(xLabel, xTicks, yLabel, yTicks, marks) {
  const scale = (ticks, from, to) => (v) => from + ((v - ticks[0]) / (ticks.at(-1) - ticks[0])) * (to - from);
  const [x, y] = [scale(xTicks, 50, 345), scale(yTicks, 170, 12)];
  const text = (v) => String(v).replace("-", "−");
  return `${marks(x, y)}<path d="M50,12V170H345" fill="none" stroke="currentColor"/>
    ${xTicks.map((v) => `<text class="x-tick" x="${x(v)}" y="186" text-anchor="middle">${text(v)}</text>`).join("")}
    ${yTicks.map((v) => `<text class="y-tick" x="44" y="${y(v)}" dy="4" text-anchor="end">${text(v)}</text>`).join("")}
    <text x="198" y="205" text-anchor="middle">${xLabel}</text>
    <text transform="translate(12,91)rotate(-90)" text-anchor="middle">${yLabel}</text>`;
}

// Multiples of `step` that enclose zero and the values.
function enclosing(values, step) {
  const [low, high] = [Math.floor(Math.min(0, ...values) / step), Math.ceil(Math.max(step, ...values) / step)];
  return Array.from({ length: high - low + 1 }, (_, i) => (low + i) * step);
}

