// Zoom and search for the SVG that flamegraph.c writes.
import { fittingCaption } from "../web/captions.js";
import { button, byId, element, svgElement } from "../web/dom.js";
import { matches } from "../web/search.js";
import { percent } from "../web/words.js";

/**
 * @typedef {object} Box
 * @property {SVGGElement} group
 * @property {number} row
 * @property {number} start In samples from the left edge.
 * @property {number} total
 * @property {string} name In full, with its path and line.
 * @property {string[]} captions From the longest to the shortest.
 */

const NARROWEST_IMAGE = 900;

const image = document.documentElement;
const frames = byId("frames");
/**
 * The lengths that flamegraph.c drew with.
 * @type {{margin: number, inset: number, characterWidth: number, fewestColumns: number,
 *   gapShare: number}}
 */
const layout = JSON.parse(frames.dataset.layout ?? "");
const pen = /** @type {CanvasRenderingContext2D} */ (element("canvas").getContext("2d"));
const boxes = readBoxes();
const all = boxes[0];
let zoomed = all;

const matched = element("output", { id: "matched" });
const search = element("input", {
  id: "search",
  type: "search",
  placeholder: "Search (Ctrl-F)",
  "aria-label": "Search frames",
});
const reset = button("Reset (Esc)", startOver, { id: "reset" });

/** @returns {Box[]} The root comes first. */
function readBoxes() {
  const lines = byId("captions").textContent.split("\n");
  const captions = lines.map((line) => line.split("\t"));
  return Array.from(frames.querySelectorAll("g"), (group) => {
    const [row, start, total, number] = (group.dataset.box ?? "").split(" ").map(Number);
    const name = group.children[0].textContent.split("\n", 1)[0];
    return { group, row, start, total, name, captions: captions[number] };
  });
}

/**
 * @param {Box} box
 * @param {number} x
 * @param {number} width
 */
function place({ group, captions }, x, width) {
  const [, rect, text] = group.children;
  const columns = Math.floor((width - 2 * layout.inset) / layout.characterWidth);
  rect.setAttribute("x", String(x));
  rect.setAttribute("width", String(width - Math.min(width * layout.gapShare, 1)));
  text.setAttribute("x", String(x + layout.inset));
  text.textContent = columns < layout.fewestColumns ? "" : fittingCaption(pen, captions, columns);
}

function draw() {
  const { margin } = layout;
  const view = window.visualViewport;
  const imageWidth = Math.max(view ? view.width * view.scale : innerWidth, NARROWEST_IMAGE);
  const scale = (imageWidth - 2 * margin) / zoomed.total;
  image.setAttribute("width", String(Math.floor(imageWidth)));
  for (const box of boxes) {
    const start = Math.max(box.start, zoomed.start);
    const end = Math.min(box.start + box.total, zoomed.start + zoomed.total);
    box.group.classList.toggle("hidden", start >= end);
    box.group.classList.toggle("caller", box.row < zoomed.row);
    if (start < end) place(box, margin + (start - zoomed.start) * scale, (end - start) * scale);
  }
  reset.disabled = zoomed === all && search.value === "";
}

/**
 * The samples under any of these boxes, each counted once.
 * @param {Box[]} found
 */
function covered(found) {
  let total = 0;
  let end = 0;
  for (const box of found.sort((a, b) => a.start - b.start || a.row - b.row)) {
    if (box.start < end) continue;
    total += box.total;
    end = box.start + box.total;
  }
  return total;
}

function highlight() {
  const named = search.value === "" ? [] : boxes.slice(1);
  const isMatch = matches(
    search.value,
    named.map(({ name }) => name),
  );
  const found = named.filter((_, i) => isMatch[i]);
  const inside = found.filter(
    ({ row, start }) =>
      row >= zoomed.row && start >= zoomed.start && start < zoomed.start + zoomed.total,
  );
  const ofZoomed = `${percent(covered(inside), zoomed.total, 2)} of the zoomed frame, `;
  const share = (zoomed === all ? "" : ofZoomed) + percent(covered(found), all.total, 2);
  const scope = frames.dataset.leftOut === "1" ? ", without frames too narrow to draw" : "";
  for (const box of boxes) box.group.classList.remove("match");
  for (const box of found) box.group.classList.add("match");
  matched.textContent = search.value === "" ? "" : `Matched: ${share} of all${scope}`;
  reset.disabled = zoomed === all && search.value === "";
}

function startOver() {
  zoomed = all;
  search.value = "";
  highlight();
  draw();
}

function addControls() {
  const bar = element("div", { class: "bar" }, matched, search, reset);
  const controls = svgElement("foreignObject", { id: "controls", width: "100%", height: 40 }, bar);
  image.append(controls);
  frames.addEventListener("click", (event) => {
    const clicked = /** @type {Element} */ (event.target).parentNode;
    zoomed = boxes.find(({ group }) => group === clicked) ?? zoomed;
    highlight();
    draw();
  });
  search.addEventListener("input", highlight);
  addEventListener("resize", draw);
  addEventListener("scroll", () => controls.setAttribute("y", String(scrollY)));
  addEventListener("keydown", (event) => {
    if (event.key === "Escape") startOver();
    if (event.key !== "f" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    search.focus();
    search.select();
  });
}

if (all) {
  const { fontSize, fontFamily } = getComputedStyle(all.group.children[2]);
  pen.font = `${fontSize} ${fontFamily}`;
  addControls();
  draw();
}
