// Draws a FlameTree, and moves through it by pointer and keyboard. The canvas is only as tall as
// its scrolling frame, since a browser refuses one as tall as the deepest stacks.
import { fittingCaption } from "../../web/captions.js";
import { element } from "../../web/dom.js";
import { report } from "../model/data.js";
import { div } from "./cards.js";
/** @import { FlameNode, FlameTree } from "../model/flame_tree.js" */

const ROW_PX = 21;
const STRIP_PX = 3;
const INSET_PX = 5;
const NARROWEST_PX = 0.5;
const FEWEST_COLUMNS = 3;
const ROWS_ABOVE_ZOOM = 3;

export class FlameCanvas {
  /**
   * @param {FlameTree} tree
   * @param {(node: FlameNode) => void} describe Called with the frame under the pointer or cursor.
   * @param {(node: FlameNode) => void} choose Called with a frame that the user wants to zoom to.
   */
  constructor(tree, describe, choose) {
    this.tree = tree;
    this.describe = describe;
    this.choose = choose;
    // The cursor goes back to the pinned frame when the pointer leaves.
    this.zoomed = this.cursor = this.pinned = tree.root;
    /** @type {?boolean[]} By key, during a search. */
    this.matches = null;
    /** @type {FlameNode[][]} */
    this.rows = [];
    this.canvas = element("canvas");
    this.sheet = div("sheet", this.canvas);
    const label = "Flamegraph. Arrow keys move, Enter zooms, and Escape resets.";
    const attributes = { class: "flame", tabindex: "0", role: "application", "aria-label": label };
    this.frame = element("div", attributes, this.sheet);

    this.frame.addEventListener("scroll", () => this.paint());
    this.frame.addEventListener("keydown", (event) => this.onKey(event));
    this.canvas.addEventListener("pointermove", (event) => this.point(this.nodeAt(event)));
    this.canvas.addEventListener("pointerleave", () => this.point(this.pinned));
    this.canvas.addEventListener("click", (event) => choose(this.nodeAt(event) ?? this.zoomed));
    new ResizeObserver(() => this.layOut()).observe(this.frame);
  }

  /** @param {FlameNode} node */
  zoom(node) {
    this.zoomed = this.cursor = this.pinned = node;
    this.layOut();
    this.describe(node);
  }

  /** @param {FlameNode | undefined} node */
  point(node) {
    if (!node || node === this.cursor) return;
    this.cursor = node;
    this.paint();
    this.describe(node);
  }

  /** @param {FlameNode} node It gets the cursor, and is scrolled to. */
  reveal(node) {
    const above = node === this.zoomed ? ROWS_ABOVE_ZOOM * ROW_PX : this.frame.clientHeight / 2;
    this.frame.scrollTop = node.depth * ROW_PX - above;
    this.pinned = node;
    this.point(node);
  }

  /** Of those that are drawn, in the zoomed frame. */
  widestMatch() {
    const found = this.rows
      .slice(this.zoomed.depth)
      .flat()
      .filter(({ key }) => this.matches?.[key]);
    return found.length ? found.reduce((a, b) => (b.total > a.total ? b : a)) : null;
  }

  /** Goes to the widest match, which can be far below. It zooms out if all of them are outside. */
  seekMatch() {
    const { tree, matches } = this;
    if (!matches) return;
    if (!tree.matched(matches, this.zoomed) && tree.matched(matches, tree.root))
      this.choose(tree.root);
    this.reveal(this.widestMatch() ?? this.zoomed);
  }

  layOut() {
    const least = (this.zoomed.total * NARROWEST_PX) / this.frame.clientWidth;
    this.rows = [];
    for (let node = this.zoomed.parent; node; node = node.parent) this.rows[node.depth] = [node];
    for (let row = this.zoomed.total > 0 ? [this.zoomed] : []; row.length;) {
      this.rows.push(row);
      row = row.flatMap((node) => this.tree.children(node).filter(({ total }) => total >= least));
    }
    this.sheet.style.height = `${this.rows.length * ROW_PX}px`;
    this.paint();
  }

  /** @param {FlameNode} node */
  extent(node) {
    const width = this.frame.clientWidth;
    if (node.depth <= this.zoomed.depth) return { x: 0, width };
    const scale = width / this.zoomed.total;
    return { x: (node.start - this.zoomed.start) * scale, width: node.total * scale };
  }

  /** @param {MouseEvent} event */
  nodeAt({ offsetX, offsetY }) {
    return this.rows[Math.floor((offsetY + this.frame.scrollTop) / ROW_PX)]?.find((node) => {
      const { x, width } = this.extent(node);
      return offsetX >= x && offsetX < x + width;
    });
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const { cursor } = this;
    const row = this.rows[cursor.depth] ?? [];
    /** @type {Record<string, ?FlameNode | undefined>} */
    const targets = {
      ArrowUp: cursor.parent,
      ArrowDown: this.rows[cursor.depth + 1]?.find(({ parent }) => parent === cursor),
      ArrowLeft: row[row.indexOf(cursor) - 1],
      ArrowRight: row[row.indexOf(cursor) + 1],
      Enter: cursor,
    };
    if (!(event.key in targets) || event.altKey || event.metaKey) return;
    event.preventDefault();
    if (event.key === "Enter") this.choose(cursor);
    else this.point(targets[event.key] ?? undefined);
    this.pinned = this.cursor;
    const top = this.cursor.depth * ROW_PX;
    const lowest = top + ROW_PX - this.frame.clientHeight;
    this.frame.scrollTop = Math.min(top, Math.max(lowest, this.frame.scrollTop));
  }

  /** @param {string} value One that depends on the style sheet, and so on the theme. */
  colour(value) {
    this.canvas.style.color = value;
    return getComputedStyle(this.canvas).color;
  }

  paint() {
    const { clientWidth, clientHeight, scrollTop } = this.frame;
    const height = Math.min(clientHeight, this.rows.length * ROW_PX);
    this.canvas.width = Math.round(clientWidth * devicePixelRatio);
    this.canvas.height = Math.round(height * devicePixelRatio);
    this.canvas.style.height = `${height}px`;
    const pen = this.canvas.getContext("2d");
    if (!pen) return;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `11.5px ${getComputedStyle(this.canvas).fontFamily}`;
    pen.textBaseline = "middle";
    const palette = {
      columnWidth: pen.measureText("m").width,
      colours: report.shares.map(({ key }) => this.colour(`var(--${key})`)),
      tints: report.shares.map(({ key }) =>
        this.colour(`color-mix(in srgb, var(--${key}) 42%, var(--tint))`),
      ),
      ink: this.colour("var(--ink)"),
      boxInk: this.colour("var(--box-ink)"),
      match: this.colour("var(--match)"),
    };
    const visible = this.rows.slice(
      Math.floor(scrollTop / ROW_PX),
      Math.ceil((scrollTop + height) / ROW_PX),
    );
    for (const node of visible.flat()) {
      this.paintBox(pen, node, node.depth * ROW_PX - scrollTop, palette);
    }
  }

  /**
   * The box is tinted with its largest share, and the strip along its foot has all of them.
   * @param {CanvasRenderingContext2D} pen
   * @param {FlameNode} node
   * @param {number} y
   * @param {{colours: string[], tints: string[], ink: string, boxInk: string, match: string,
   *   columnWidth: number}} palette
   */
  paintBox(pen, node, y, { colours, tints, ink, boxInk, match, columnWidth }) {
    const { x, width: full } = this.extent(node);
    const width = full - Math.min(full * 0.15, 1);
    const height = ROW_PX - 1;
    const isMatch = this.matches?.[node.key];
    const isFaint = !isMatch && (node.depth < this.zoomed.depth || this.matches !== null);

    pen.globalAlpha = isFaint ? 0.3 : 1;
    pen.fillStyle = isMatch ? match : tints[node.shares.indexOf(Math.max(...node.shares))];
    pen.fillRect(x, y, width, height);
    let left = x;
    node.shares.forEach((amount, share) => {
      if (amount <= 0) return;
      pen.fillStyle = colours[share];
      pen.fillRect(left, y + height - STRIP_PX, (width * amount) / node.total, STRIP_PX);
      left += (width * amount) / node.total;
    });
    pen.globalAlpha = 1;
    pen.fillStyle = isFaint ? ink : boxInk;
    pen.strokeStyle = ink;
    pen.lineWidth = 2;
    const columns = Math.floor((width - 2 * INSET_PX) / columnWidth);
    if (columns >= FEWEST_COLUMNS) {
      const caption = fittingCaption(pen, this.tree.captions(node), columns);
      pen.fillText(caption, x + INSET_PX, y + (height - STRIP_PX) / 2 + 1);
    }
    if (node === this.cursor && node.parent) pen.strokeRect(x, y, width, height);
  }
}
