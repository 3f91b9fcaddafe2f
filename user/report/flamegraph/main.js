// Zoom and search for the SVG that flamegraph.c writes. It is embedded in a CDATA section.
"use strict";

/**
 * @typedef {object} Box
 * @property {SVGGElement} group
 * @property {number} row
 * @property {number} start In samples from the left edge.
 * @property {number} total
 * @property {string} name In full, with its path and line.
 * @property {string[]} captions From the longest to the shortest.
 */

(() => {
  const XHTML = "http://www.w3.org/1999/xhtml";
  const FEWEST_COLUMNS = 3;
  const GAP_SHARE = 0.15;
  const NARROWEST_IMAGE = 900;
  const WIDE = /[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\uff01-\uff60]/g;

  const image = /** @type {SVGSVGElement} */ (document.querySelector("svg"));
  const frames = /** @type {SVGGElement} */ (document.querySelector("#frames"));
  const margin = Number(frames.dataset.margin);
  const inset = Number(frames.dataset.inset);
  const characterWidth = Number(frames.dataset.character);
  const boxes = readBoxes();
  if (boxes.length === 0) return;

  const all = boxes[0];
  let zoomed = all;

  /** @returns {Box[]} The root comes first. */
  function readBoxes() {
    const lines = (document.querySelector("#captions")?.textContent ?? "").split("\n");
    const captions = lines.map((line) => line.split("\t"));
    return Array.from(frames.querySelectorAll("g"), (group) => {
      const [row, start, total, number] = (group.dataset.box ?? "").split(" ").map(Number);
      const name = (group.children[0].textContent ?? "").split("\n", 1)[0];
      return { group, row, start, total, name, captions: captions[number] };
    });
  }

  /** @param {string} text */
  function columns(text) {
    return text.replace(WIDE, "xx").length;
  }

  /**
   * @param {Box} box
   * @param {number} width
   */
  function caption(box, width) {
    const room = Math.floor((width - 2 * inset) / characterWidth);
    if (room < FEWEST_COLUMNS) return "";
    const fitting = box.captions.find((text) => columns(text) <= room);
    if (fitting !== undefined) return fitting;
    const start = Array.from(box.captions[box.captions.length - 1]).slice(0, room - 1);
    while (columns(start.join("")) >= room) start.pop();
    return `${start.join("")}\u2026`;
  }

  /**
   * @param {Box} box
   * @param {number} x
   * @param {number} width
   */
  function place(box, x, width) {
    const [, rect, text] = Array.from(box.group.children);
    rect.setAttribute("x", String(x));
    rect.setAttribute("width", String(width - Math.min(width * GAP_SHARE, 1)));
    text.setAttribute("x", String(x + inset));
    text.textContent = caption(box, width);
  }

  function draw() {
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
   * Text with no capitals ignores case. A name such as `Hash#[]` or `Integer#+` is matched as it
   * is, and text that no frame holds is tried as a regular expression.
   * @param {string} query
   * @returns {Box[]}
   */
  function find(query) {
    if (query === "") return [];
    const anyCase = query === query.toLowerCase();
    const named = boxes.slice(1);
    const found = named.filter((box) => (anyCase ? box.name.toLowerCase() : box.name).includes(query));
    if (found.length > 0) return found;
    try {
      const pattern = new RegExp(query, anyCase ? "i" : "");
      return named.filter((box) => pattern.test(box.name));
    } catch {
      return [];
    }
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
    const found = find(search.value);
    const share = ((100 * covered(found)) / all.total).toFixed(2);
    const scope = frames.dataset.leftOut === "1" ? ", without frames too narrow to draw" : "";
    for (const box of boxes) box.group.classList.remove("match");
    for (const box of found) box.group.classList.add("match");
    matched.textContent = search.value === "" ? "" : `Matched: ${share}% of all${scope}`;
    reset.disabled = zoomed === all && search.value === "";
  }

  function startOver() {
    zoomed = all;
    search.value = "";
    highlight();
    draw();
  }

  /**
   * @template {keyof HTMLElementTagNameMap} Name
   * @param {Element} parent
   * @param {Name} name
   * @param {Record<string, string>} attributes
   */
  function add(parent, name, attributes) {
    const element = document.createElementNS(XHTML, name);
    for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
    return /** @type {HTMLElementTagNameMap[Name]} */ (parent.appendChild(element));
  }

  const controls = document.createElementNS("http://www.w3.org/2000/svg", "foreignObject");
  controls.id = "controls";
  controls.setAttribute("width", "100%");
  controls.setAttribute("height", "40");
  image.append(controls);

  const bar = add(controls, "div", { class: "bar" });
  const matched = add(bar, "output", { id: "matched" });
  const search = add(bar, "input", {
    id: "search",
    type: "search",
    placeholder: "Search (Ctrl-F)",
    "aria-label": "Search frames",
  });
  const reset = add(bar, "button", { id: "reset" });
  reset.textContent = "Reset (Esc)";

  const byGroup = new Map(boxes.map((box) => [/** @type {Node | null} */ (box.group), box]));
  frames.addEventListener("click", (event) => {
    zoomed = byGroup.get(/** @type {Element} */ (event.target).parentNode) ?? zoomed;
    draw();
  });
  search.addEventListener("input", highlight);
  reset.addEventListener("click", startOver);
  addEventListener("resize", draw);
  addEventListener("scroll", () => controls.setAttribute("y", String(scrollY)));
  addEventListener("keydown", (event) => {
    if (event.key === "Escape") startOver();
    if (event.key !== "f" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    search.focus();
    search.select();
  });
  draw();
})();
