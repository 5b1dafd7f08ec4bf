// An RBM of ReLU hidden units and binary visible ones: model.py and layers/relu.py, for a browser.

// E[h | x] = x + φ(x)/Φ(x). The series for Φ/φ cancels far below 0, where a continued fraction is good.
function reluMean(x) {
  if (x > 6) return x;
  if (x < -2.5) {
    let tail = 0;
    for (let k = 40; k > 0; k--) tail = k / (tail - x);
    return tail;
  }
  let ratio = Math.sqrt(Math.PI / 2) * Math.exp((x * x) / 2);
  for (let k = 3, term = x; Math.abs(term) > 1e-12; k += 2) {
    ratio += term;
    term *= (x * x) / k;
  }
  return x + 1 / ratio;
}

// A Gaussian of variance 1 at x, cut off below 0, by rejection: from an exponential if x < 0 (Robert 1995).
function reluDraw(x, random) {
  const exponential = () => -Math.log(1 - random());
  const rate = (Math.sqrt(x * x + 4) - x) / 2;
  for (;;) {
    const h = x < 0 ? exponential() / rate : x + Math.sqrt(2 * exponential()) * Math.cos(2 * Math.PI * random());
    if (x < 0 ? (h - x - rate) ** 2 < 2 * exponential() : h >= 0) return h;
  }
}

class Machine {
  // `weights` holds one hidden unit's after another.
  constructor(weights, fields, thresholds, random = Math.random) {
    const n = fields.length;
    this.features = thresholds.map((_, unit) => weights.subarray(unit * n, (unit + 1) * n));
    Object.assign(this, { fields, thresholds, random });
  }

  netInput(v) {
    const on = [...v.keys()].filter((i) => v[i]);
    return this.features.map((w, unit) => on.reduce((sum, i) => sum + w[i], -this.thresholds[unit]));
  }

  hiddenMean(v) {
    return this.netInput(v).map(reluMean);
  }

  visibleMean(h) {
    const input = Float64Array.from(this.fields);
    this.features.forEach((w, unit) => {
      const activity = h[unit];
      for (let i = 0; i < input.length; i++) input[i] += activity * w[i];
    });
    return input.map((x) => 1 / (1 + Math.exp(-x)));
  }

  sampleVisible(h) {
    return this.visibleMean(h).map((chance) => this.random() < chance);
  }

  gibbsStep(v) {
    return this.sampleVisible(this.netInput(v).map((x) => reluDraw(x, this.random)));
  }
}

