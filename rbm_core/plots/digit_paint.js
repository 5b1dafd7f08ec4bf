const SIDE = 28;

// Fills a canvas of 28 × 28 with levels from 0 to 255, in one of _widgets.py's palettes.
function paintLevels(canvas, levels, colours) {
  const image = new ImageData(SIDE, SIDE);
  levels.forEach((level, i) => image.data.set(colours.slice(4 * level, 4 * level + 4), 4 * i));
  canvas.getContext("2d").putImageData(image, 0, 0);
}

