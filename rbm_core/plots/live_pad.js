// A pen for the mouse, a finger or the keyboard. It calls `ink` with the pixels that it covers.
const NIB = 1.35; // a radius, in pixels, that gives lines as wide as MNIST's
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

function pixelsAlong([x0, y0], [x1, y1]) {
  const [dx, dy] = [x1 - x0, y1 - y0];
  return [...Array(SIDE ** 2).keys()].filter((i) => {
    const [x, y] = [(i % SIDE) + 0.5 - x0, Math.floor(i / SIDE) + 0.5 - y0];
    const share = Math.min(1, Math.max(0, (x * dx + y * dy) / (dx * dx + dy * dy || 1)));
    return Math.hypot(x - share * dx, y - share * dy) < NIB;
  });
}

function attachPen(pad, cursor, ink) {
  let [place, down] = [[SIDE / 2, SIDE / 4], false];
  function moveTo(next) {
    if (down) ink(pixelsAlong(place, next));
    place = next;
    [cursor.style.left, cursor.style.top] = place.map((z) => `${(100 * z) / SIDE}%`);
    cursor.classList.toggle("down", down);
  }
  function setPen(isDown, at = place) {
    [down, place] = [isDown, at];
    moveTo(at);
  }
  const inside = (point) => point.map((z) => Math.min(SIDE - 1, Math.max(1, z)));
  function under({ clientX, clientY }) {
    const { left, top, width, height } = pad.getBoundingClientRect();
    return [(SIDE * (clientX - left)) / width, (SIDE * (clientY - top)) / height];
  }

  pad.onpointerdown = (event) => {
    if (event.button || !event.isPrimary) return;
    pad.setPointerCapture(event.pointerId);
    setPen(true, under(event));
  };
  pad.onpointermove = (event) => pad.hasPointerCapture(event.pointerId) && event.isPrimary && moveTo(under(event));
  pad.onlostpointercapture = pad.onblur = () => setPen(false, inside(place));
  pad.onkeydown = (event) => {
    const arrow = ARROWS[event.key];
    if (event.altKey || event.ctrlKey || event.metaKey || !(arrow || event.key === " ")) return;
    if (arrow) moveTo(inside(place.map((z, axis) => z + arrow[axis])));
    else if (!event.repeat) setPen(!down);
    event.preventDefault();
    event.stopPropagation(); // the book turns its pages with the same arrows
  };
  setPen(false);
}

