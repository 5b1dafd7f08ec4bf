// Draws a notebook's saved widgets with no kernel and no network. It knows VBox, HBox,
// SelectionSlider, ToggleButtons, jslink, jsdlink and anywidget; book.css lays them out.
document.addEventListener("DOMContentLoaded", () => {
  const scripts = (kind) =>
    document.querySelectorAll(`script[type="application/vnd.jupyter.widget-${kind}+json"]`);
  const models = new Map();
  const lookup = (ref) => models.get(ref.replace("IPY_MODEL_", ""));

  function element(tag, properties, ...children) {
    const el = Object.assign(document.createElement(tag), properties);
    el.append(...children);
    return el;
  }

  function makeModel({ model_name: kind, state, buffers = [] }) {
    for (const { path, data } of buffers) {
      const bytes = Uint8Array.from(atob(data), (character) => character.charCodeAt(0));
      const holder = path.slice(0, -1).reduce((inner, key) => inner[key], state);
      holder[path.at(-1)] = new DataView(bytes.buffer);
    }
    const events = new EventTarget();
    return {
      kind,
      get: (key) => state[key],
      set(key, value) {
        if (state[key] === value) return;
        state[key] = value;
        events.dispatchEvent(new Event(`change:${key}`));
        events.dispatchEvent(new Event("change"));
      },
      on: (names, call) => names.split(" ").forEach((name) => events.addEventListener(name, call)),
      off: (name, call) => events.removeEventListener(name, call),
      save_changes() {},
    };
  }

  // Calls back with a value now, and whenever it changes.
  function watch(model, key, callback) {
    model.on(`change:${key}`, () => callback(model.get(key)));
    callback(model.get(key));
  }

  function link([from, fromKey], [to, toKey]) {
    watch(lookup(from), fromKey, (value) => lookup(to).set(toKey, value));
  }

  const box = (className) => (model) =>
    element("div", { className }, ...model.get("children").map((ref) => view(lookup(ref))));

  const views = {
    VBoxModel: box("rbm-vbox"),
    HBoxModel: box("rbm-hbox"),

    SelectionSliderModel(model) {
      const [name, labels] = [model.get("description"), model.get("_options_labels")];
      const input = element("input", { type: "range", max: labels.length - 1, ariaLabel: name });
      input.autocomplete = "off"; // or Back would put the handle, and nothing else, where it was left
      const readout = element("output", { ariaHidden: "true" }); // the input speaks its own value
      input.oninput = () => model.set("index", input.valueAsNumber);
      watch(model, "index", (index) => {
        input.value = index;
        readout.value = input.ariaValueText = labels[index];
      });
      return element("label", { className: "rbm-slider" }, element("span", {}, name), input, readout);
    },

    ToggleButtonsModel(model) {
      const name = model.get("description");
      const buttons = model.get("_options_labels").map((label, index) =>
        element("button", { type: "button", onclick: () => model.set("index", index) }, label),
      );
      watch(model, "index", (chosen) =>
        buttons.forEach((button, index) => (button.ariaPressed = String(index === chosen))),
      );
      const group = { className: "rbm-toggles", role: "group", ariaLabel: name };
      return element("div", group, element("span", {}, name), ...buttons);
    },

    AnyModel(model) {
      const el = element("div", { className: "rbm-view", ariaBusy: "true" });
      if (model.get("_css")) document.head.append(element("style", {}, model.get("_css")));
      const url = URL.createObjectURL(new Blob([model.get("_esm")], { type: "text/javascript" }));
      import(url).then(async ({ default: widget }) => {
        await widget.initialize?.({ model });
        await widget.render({ model, el });
        el.ariaBusy = "false";
      });
      return el;
    },
  };

  function view(model) {
    if (!views[model.kind]) throw new Error(`static-widgets.js has no view for ${model.kind}`);
    return views[model.kind](model);
  }

  for (const tag of scripts("state"))
    for (const [id, saved] of Object.entries(JSON.parse(tag.text).state))
      models.set(id, makeModel(saved));
  for (const model of models.values()) {
    if (model.kind.endsWith("LinkModel")) link(model.get("source"), model.get("target"));
    if (model.kind === "LinkModel") link(model.get("target"), model.get("source"));
  }
  for (const tag of scripts("view")) {
    const widget = view(lookup(JSON.parse(tag.text).model_id));
    tag.before(element("div", { className: "rbm-widget" }, widget));
  }
});
