// Words for the numbers that a page works out as it is used, whatever the browser's locale.

/** @param {number[]} numbers */
export function sum(numbers) {
  return numbers.reduce((total, each) => total + each, 0);
}

/** @param {number} value */
export function whole(value) {
  return String(Math.round(value)).replace(/\B(?=(\d{3})+$)/g, ",");
}

/**
 * @param {number} value
 * @param {string} one
 * @param {string} [many]
 */
export function counted(value, one, many = `${one}s`) {
  return `${whole(value)} ${Math.round(value) === 1 ? one : many}`;
}

/**
 * As printf, which takes an exact tie to the even digit where toFixed takes it up.
 * @param {number} value
 * @param {number} decimals
 */
export function fixed(value, decimals) {
  const below = Math.floor(value * 10 ** decimals);
  const isTie = (value * 2 ** (decimals + 1)) % 2 === 1;
  return (isTie && below % 2 === 0 ? below / 10 ** decimals : value).toFixed(decimals);
}

/**
 * Only nothing is 0%, and only all is 100%.
 * @param {number} part
 * @param {number} all
 */
export function percent(part, all, decimals = 1) {
  if (all <= 0) return "n/a";
  const step = 10 ** -decimals;
  const share = (100 * part) / all;
  // Waits are fractions of samples, whose sums differ in their last bits.
  const isAll = part >= all * (1 - 1e-12);
  if (part > 0 && share <= step / 2) return `<${fixed(step, decimals)}%`;
  if (!isAll && share >= 100 - step / 2) return `>${fixed(100 - step, decimals)}%`;
  return `${fixed(share, decimals)}%`;
}

/** @param {number} value */
export function seconds(value) {
  return `${fixed(value, value < 1 ? 3 : 1)} s`;
}

/** @param {?number} ns */
export function milliseconds(ns) {
  return ns === null ? "n/a" : `${fixed(ns / 1e6, 3)} ms`;
}

/**
 * @param {?string} mark What says that it is an estimate or a lower bound; null if it is not known.
 * @param {number} count
 */
export function marked(mark, count) {
  return mark === null ? "n/a" : mark + whole(count);
}

/** @param {number} value */
export function bytes(value) {
  return value < 2 ** 20 ? `${whole(value / 2 ** 10)} KiB` : `${fixed(value / 2 ** 20, 1)} MiB`;
}
