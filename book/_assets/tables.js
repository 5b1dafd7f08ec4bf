// A phone shows no scroll bar, so mark the sides on which a wide table goes on; book.css draws them.
document.addEventListener("DOMContentLoaded", () => {
  for (const box of document.querySelectorAll(".pst-scrollable-table-container, .rbm-table, .highlight-text pre")) {
    const mark = () => {
      const hidden = { left: box.scrollLeft, right: box.scrollWidth - box.clientWidth - box.scrollLeft };
      const sides = Object.keys(hidden).filter((side) => hidden[side] > 1);
      if (sides.length) box.dataset.more = sides.join(" ");
      else delete box.dataset.more;
    };
    box.addEventListener("scroll", mark);
    // Typeset maths changes the table's width. The mark changes the box's height, so it waits a frame.
    const observer = new ResizeObserver(() => requestAnimationFrame(mark));
    for (const part of [box, ...box.querySelectorAll("table")]) observer.observe(part);
  }
});
