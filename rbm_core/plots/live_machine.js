// The drawing pad, the strokes of what is on it, the picture that they add up to, and Play.
const FRAME_MS = 100;
const STEPS_A_FRAME = 20;
const SLOWEST_FRAME_MS = 40; // a slow phone takes fewer steps, and stays responsive

function layOut(el, nPicks, nStrokes) {
  const canvas = (attributes = 'aria-hidden="true"') => `<canvas width="${SIDE}" height="${SIDE}" ${attributes}></canvas>`;
  const button = (name, inside, attributes = "") => `<button type="button" class="${name}" ${attributes}>${inside}</button>`;
  el.innerHTML = `<div class="rbm-live">
    <div class="picks" role="group" aria-label="Pick a digit"><span>Pick a digit</span>
      ${button("pick", canvas()).repeat(nPicks)}</div>
    <div class="yours"><span class="title"></span>
      <div class="pad" tabindex="0" role="application" data-lm-suppress-shortcuts="true"
        aria-label="Drawing pad. The arrow keys move the pen, and Space lowers or lifts it.">
        ${canvas()}<i class="frame"></i><i class="cursor"></i></div>
      <div class="actions">${button("play", "")}${button("clear", "Clear")}</div></div>
    <div class="strokes" role="group" aria-label="Strokes"><span>Its strokes: switch them off and on</span>
      ${button("stroke", `${canvas()}<i></i>`).repeat(nStrokes)}${button("rest", "weak ones")}</div>
    <div class="sum"><span>The strokes’ sum</span>${canvas('role="img" aria-label="What the strokes add up to"')}
      <div class="actions">${button("all", "")}</div></div>
    <p class="note" role="status"></p><p class="keys">The arrow keys move the pen. Space lowers and lifts it.</p></div>`;
}

function render({ model, el }) {
  const { fields, thresholds, unit, n_strokes: nStrokes } = model.get("machine");
  const [bytes, examples, palettes] = ["weights", "examples", "palettes"].map((name) => model.get(name));
  const weights = new Float32Array(bytes.byteLength / 2).map((_, i) => unit * bytes.getInt16(2 * i, true));
  const machine = new Machine(weights, fields, thresholds);
  const units = [...thresholds.keys()];

  layOut(el, examples.length, nStrokes);
  const one = (selector) => el.querySelector(selector);
  const [picks, tiles] = [".pick", ".stroke"].map((name) => [...el.querySelectorAll(name)]);
  const switches = [...tiles, one(".rest")];
  const paint = (holder, shades, palette = "plain") =>
    paintLevels(holder.querySelector("canvas"), shades.map((shade) => Math.round(255 * shade)), palettes[palette]);
  const picture = (pixels, onto = new Float64Array(SIDE ** 2)) => onto.map((pixel, i) => pixel || pixels.includes(i));

  let v, h;
  let strokes = []; // the hidden unit on each tile
  let on; // for each of the switches
  let source = "picked"; // or "drawn", or "chain"
  let [timer, steps] = [null, 0];
  const activities = () => h.map((value, mu) => value * on.at(strokes.indexOf(mu))); // at(−1): the weak ones

  function show() {
    const [sum, blank] = [machine.visibleMean(activities()), !v.includes(1)];
    paint(one(".pad"), v);
    paint(one(".sum"), blank ? v : sum);
    switches.forEach((button, k) => Object.assign(button, { ariaPressed: String(on[k]), disabled: blank }));
    one(".all").textContent = on.includes(false) ? "All on" : "All off";
    one(".all").disabled = blank;
    one(".play").textContent = timer ? "Pause" : "Play";
    one(".title").textContent = source === "chain" ? "The machine’s digit" : "Or draw one here";
    const wrong = v.filter((pixel, i) => pixel !== Number(sum[i] > 0.5)).length;
    const count = on.slice(0, -1).filter(Boolean).length;
    const match = `With ${count} strong ${count === 1 ? "stroke" : "strokes"}${on.at(-1) ? " and the weak ones" : ""},
      the sum is wrong in ${wrong} of ${v.length} pixels.`;
    const chain = `Step ${steps.toLocaleString("en")} of the chain.`;
    one(".note").ariaLive = timer ? "off" : "polite";
    one(".note").textContent = timer ? chain : blank ? "Draw a digit that fills the dotted frame." : match;
  }

  // Takes a new image, and finds its strokes.
  function see(image, from) {
    [v, h, source] = [image, machine.hiddenMean(image), from];
    const strongest = units.toSorted((a, b) => h[b] - h[a]).slice(0, nStrokes);
    // In a running chain a stroke keeps its tile for as long as it stays strong, so the eye can follow.
    const newcomers = strongest.filter((mu) => !strokes.includes(mu));
    strokes = timer ? strokes.map((mu) => (strongest.includes(mu) ? mu : newcomers.shift())) : strongest;
    strokes.forEach((mu, k) => {
      const limit = Math.max(...machine.features[mu].map(Math.abs)) || 1;
      paint(tiles[k], machine.features[mu].map((w) => 0.5 + w / (2 * limit)), "signed");
      tiles[k].lastChild.style.width = `${(100 * h[mu]) / h[strongest[0]]}%`;
      tiles[k].title = tiles[k].ariaLabel = `Hidden unit ${mu}, activity ${h[mu].toFixed(2)}`;
    });
    on = switches.map(() => true);
    show();
  }

  function advance() {
    const deadline = performance.now() + SLOWEST_FRAME_MS;
    for (let k = 0; k < STEPS_A_FRAME && performance.now() < deadline; k++, steps++) v = machine.gibbsStep(v);
    see(v, "chain");
  }

  // Anything that the reader does stops the chain first.
  const act = (action) => (argument) => {
    timer = clearInterval(timer);
    action(argument);
  };
  const toggle = (change) =>
    act(() => {
      on = on.map(change);
      show();
    });

  picks.forEach((button, k) => {
    const [label, images] = examples[k];
    let next = 0;
    button.title = button.ariaLabel = `Pick a ${label}`;
    button.onclick = act(() => see(picture(images[next++ % images.length]), "picked"));
    paint(button, picture(images[0]));
  });
  switches.forEach((button, k) => (button.onclick = toggle((isOn, other) => isOn !== (other === k))));
  one(".all").onclick = toggle(() => on.includes(false));
  one(".clear").onclick = act(() => see(picture([]), "drawn"));
  // The first line wipes a digit that is not the reader's own.
  const ink = act((pixels) => see(picture(pixels, source === "drawn" ? v : undefined), "drawn"));
  attachPen(one(".pad"), one(".cursor"), ink);
  one(".play").onclick = () => {
    if (!timer && source !== "chain") steps = 0;
    if (on.includes(false)) v = machine.sampleVisible(activities()); // start from what is left
    timer = timer ? clearInterval(timer) : setInterval(advance, FRAME_MS);
    see(v, "chain");
  };

  picks[Math.min(2, picks.length - 1)].click();
  return () => clearInterval(timer);
}

export default { render };
