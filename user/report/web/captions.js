// Picks the caption for a flamegraph's box, among those that flamegraph/captions.c has made.

/**
 * The longest caption that fits, else the start of the shortest.
 * @param {CanvasText} pen It has the boxes' fixed-width font.
 * @param {string[]} captions From the longest to the shortest.
 * @param {number} columns
 */
export function fittingCaption(pen, captions, columns) {
  // The tenth of a column allows for rounding.
  const room = (columns + 0.1) * pen.measureText("m").width;
  const fits = (/** @type {string} */ text) => pen.measureText(text).width <= room;
  const fitting = captions.find(fits);
  if (fitting !== undefined) return fitting;
  const start = Array.from(captions[captions.length - 1]).slice(0, columns - 1);
  while (start.length && !fits(`${start.join("")}\u2026`)) start.pop();
  return `${start.join("")}\u2026`;
}
