// Draws the records that explorer.py solved: e_ℓ, the phase map, and the order parameters.
const BOX = { left: 62, right: 350, top: 26, bottom: 226 };
const GLASS = "spin glass";
const MEANINGS = {
  empty: "<b>Empty:</b> the field is so negative that no feature can hold itself on, and every unit is off.",
  ferromagnetic: "<b>Ferromagnetic:</b> the curve rises from the start, so one feature alone beats several together.",
  compositional: "<b>Compositional:</b> the curve has a dip, so the machine settles with many features on at once.",
  [GLASS]: "<b>Spin glass:</b> the curve ends before it can turn, as noise from the other hidden units drowns the features.",
};
const minus = (text) => text.replaceAll("-", "−");
const short = (value) => minus(String(Number(value.toPrecision(6))));
const figure = (value) => {
  if (Number.isNaN(value)) return "none";
  if (value === 0) return "0";
  return minus(Math.abs(value) < 1e-4 ? value.toExponential(2) : value.toPrecision(3));
};
const scale = ([low, high], from, to) => (value) => from + ((value - low) / (high - low)) * (to - from);

function ticks([low, high]) {
  const rough = (high - low) / 6;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / step - 1e-9);
  return Array.from({ length: Math.floor(high / step + 1e-9) - first + 1 }, (_, i) => (first + i) * step);
}

// One panel with its axes. `inside` gets the two scales and returns the marks.
function panel(name, title, xLabel, yLabel, xRange, yRange, inside) {
  const { left, right, top, bottom } = BOX;
  const [x, y] = [scale(xRange, left, right), scale(yRange, bottom, top)];
  const xTicks = ticks(xRange).map(
    (v) => `<path d="M${x(v)},${bottom}v4" stroke="currentColor"/>
      <text class="x-tick" x="${x(v)}" y="${bottom + 18}" text-anchor="middle">${short(v)}</text>`,
  );
  const yTicks = ticks(yRange).map(
    (v) => `<path d="M${left},${y(v)}h-4" stroke="currentColor"/>
      <text class="y-tick" x="${left - 7}" y="${y(v)}" dy="4" text-anchor="end">${short(v)}</text>`,
  );
  return `<svg class="${name}" viewBox="0 0 360 268" role="img" aria-label="${title}" font-size="13"
      fill="currentColor" style="flex:1 1 280px;max-width:440px;min-width:0">
    <text x="${(left + right) / 2}" y="15" text-anchor="middle" font-size="14">${title}</text>
    ${inside(x, y)}${xTicks.join("")}${yTicks.join("")}
    <path d="M${left},${top}V${bottom}H${right}" fill="none" stroke="currentColor"/>
    <text x="${(left + right) / 2}" y="263" text-anchor="middle">${xLabel}</text>
    <text transform="translate(13,${(top + bottom) / 2})rotate(-90)" text-anchor="middle">${yLabel}</text>
  </svg>`;
}

function energyPanel(grid, here) {
  const curve = grid.fractions
    .map((fraction, i) => [fraction * here.span, 1e3 * here.curve[i]])
    .filter(([, e]) => !Number.isNaN(e));
  const levels = [0, ...curve.map(([, e]) => e)];
  const [glass, extent] = [1e3 * here.glass, Math.max(...levels) - Math.min(...levels)];
  // A glass far from the curve would flatten it, so it is then only named.
  const glassFits = Math.abs(glass) < 4 * extent || (!extent && !Number.isNaN(glass));
  if (glassFits) levels.push(glass);
  const [low, high] = [Math.min(...levels), Math.max(...levels)];
  const pad = 0.14 * (high - low) || 1;
  const label = `energy 1000 e<tspan dy="3" font-size="10">ℓ</tspan>`;
  const ranges = [[0, here.span], [low - pad, high + pad]];
  return panel("energies", "Energy of ℓ/p active features", "index ℓ = Lp", label, ...ranges, (x, y) => {
    const note = (height, text, colour) =>
      `<text x="${BOX.right}" y="${height}" text-anchor="end" fill="${colour}">${text}</text>`;
    const points = [[0, 0], ...curve].map(([ell, e]) => `${x(ell).toFixed(4)},${y(e).toFixed(3)}`);
    const colour = grid.colours[grid.phases.indexOf(GLASS)];
    let marks = `<path d="M${BOX.left},${y(0)}H${BOX.right}" stroke="currentColor" opacity="0.2"/>
      <polyline class="energy" points="${points.join(" ")}" fill="none" stroke="${grid.curve}" stroke-width="2.5"/>`;
    if (!curve.length) marks += note(BOX.top + 12, "no magnetised state", grid.curve);
    if (glassFits)
      marks += `<line class="glass" x1="${BOX.left}" x2="${BOX.right}" y1="${y(glass)}" y2="${y(glass)}"
        stroke="${colour}" stroke-width="2" stroke-dasharray="6 4"/>${note(y(glass) + 15, "spin glass", colour)}`;
    else if (glass)
      marks += note(glass < 0 ? BOX.bottom - 5 : BOX.top + 12, `spin glass ${glass < 0 ? "↓" : "↑"} ${figure(glass)}`, colour);
    if (!Number.isNaN(here.ell)) {
      const [cx, cy] = [x(here.ell), y(1e3 * here.energy)];
      marks += `<circle class="minimum" cx="${cx}" cy="${cy}" r="4.5"/><text x="${cx + 4}" y="${cy + 17}">ℓ*</text>`;
    }
    return marks;
  });
}

// The boundaries of cells centred on the values.
const edges = (values) => [
  1.5 * values[0] - 0.5 * values[1],
  ...values.slice(1).map((value, i) => (value + values[i]) / 2),
  1.5 * values.at(-1) - 0.5 * values.at(-2),
];

function mapPanel(grid, at) {
  const [across, up] = [edges(grid.g), edges(grid.theta)];
  const ranges = [across, up].map((all) => [all[0], all.at(-1)]);
  return panel("phases", `Phases at α = ${grid.alpha[at.alpha]}`, "field g̃", "threshold θ̃", ...ranges, (x, y) => {
    const regions = Object.entries(grid.bands[at.law][at.alpha]).flatMap(([name, rows]) => {
      const line = (height) => rows.map((row) => `${x(row[0]).toFixed(2)},${y(height(row)).toFixed(2)}`);
      const [floor, shape, ground, ceiling] = [() => 0, (row) => row[1], (row) => row[2], () => up.at(-1)].map(line);
      const region = (low, high, phase, lowest) =>
        `<polygon data-phase="${phase}" data-lowest="${lowest}" points="${[...low, ...high.toReversed()].join(" ")}"
          fill="${grid.colours[grid.phases.indexOf(phase)]}" opacity="${phase === lowest ? 0.85 : 0.35}"/>`;
      return [region(floor, shape, GLASS, GLASS), region(shape, ground, name, GLASS), region(ground, ceiling, name, name)];
    });
    // Unseen cells, one a stop of the sliders, take the clicks.
    const cells = grid.g.flatMap((_, g) =>
      grid.theta.map(
        (_, theta) => `<rect data-g="${g}" data-theta="${theta}" x="${x(across[g])}" y="${y(up[theta + 1])}"
          width="${x(across[g + 1]) - x(across[g])}" height="${y(up[theta]) - y(up[theta + 1])}"/>`,
      ),
    );
    const [width, height] = [BOX.right - BOX.left, BOX.bottom - BOX.top];
    return `<svg x="${BOX.left}" y="${BOX.top}" width="${width}" height="${height}" style="overflow:hidden"
        viewBox="${BOX.left} ${BOX.top} ${width} ${height}">${regions.join("")}</svg>
      <g fill="transparent" cursor="pointer">${cells.join("")}</g>
      <circle class="here" cx="${x(grid.g[at.g])}" cy="${y(grid.theta[at.theta])}" r="5.5"
        fill="#fff" stroke="#111" stroke-width="2"/>`;
  });
}

// The phase is named by the shape of the curve; the ground state is whatever has the lowest energy.
function explanation(phase, ground) {
  const lowest =
    phase === ground
      ? "This is also the <i>ground state</i>: no state has a lower energy."
      : `Yet the <i>ground state</i>, the state of lowest energy, is the spin glass, which follows no feature.
        The ${phase} state survives only behind a barrier.`;
  return `${MEANINGS[phase]} ${lowest}`;
}

function render({ model, el }) {
  const [grid, bytes] = [model.get("grid"), model.get("records")];
  const width = grid.columns.length + grid.fractions.length;
  const controls = ["law", "alpha", "g", "theta"];

  function record({ law, alpha, g, theta }) {
    const row = ((law * grid.alpha.length + alpha) * grid.g.length + g) * grid.theta.length + theta;
    const values = Array.from({ length: width }, (_, i) => bytes.getFloat32(4 * (row * width + i), true));
    const named = Object.fromEntries(grid.columns.map((name, i) => [name, values[i]]));
    return { ...named, curve: values.slice(grid.columns.length) };
  }

  const row = (items, look = "") =>
    `<div style="display:flex;flex-wrap:wrap;gap:0.1em 1.1em;${look}">${items.join("")}</div>`;
  const key = (colour, text) =>
    `<span><span style="display:inline-block;width:0.8em;height:0.8em;background:${colour}"></span> ${text}</span>`;
  const legend = grid.phases.map((name, i) => key(grid.colours[i], name));
  el.innerHTML = `<div class="readout" role="status" style="margin:0.5em 0"></div><div></div>
    ${row([...legend, "<span>faint: the ground state is the spin glass</span>"], "font-size:0.85em;justify-content:center")}
    <p class="meaning" role="status" style="margin:0.7em 0;min-height:4.5em"></p>`;
  const [readout, panels, , meaning] = el.children;

  function draw() {
    const at = Object.fromEntries(controls.map((name) => [name, model.get(name)]));
    const here = record(at);
    const values = Object.entries({ ell: "ℓ*", m: "m̃", q: "q", r: "r/p" }).map(
      ([name, symbol]) => `<span>${symbol} = <span data-value="${name}">${figure(here[name])}</span></span>`,
    );
    readout.innerHTML =
      row([
        `<span>Phase: <b data-value="shape">${grid.phases[here.shape]}</b></span>`,
        `<span>Ground state: <span data-value="ground">${grid.phases[here.ground]}</span></span>`,
      ]) + row(values, "font-variant-numeric:tabular-nums");
    panels.innerHTML = row([energyPanel(grid, here), mapPanel(grid, at)], "justify-content:center");
    meaning.innerHTML = explanation(grid.phases[here.shape], grid.phases[here.ground]);
  }

  panels.onclick = ({ target }) => {
    if (!target.dataset.g) return;
    for (const [name, index] of Object.entries(target.dataset)) model.set(name, Number(index));
    model.save_changes();
  };
  for (const name of controls) model.on(`change:${name}`, draw);
  draw();
}

export default { render };
