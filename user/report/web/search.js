// What a search of a flamegraph's frames finds.

/**
 * Text with no capitals ignores case. A name such as `Hash#[]` or `Integer#+` is matched as it is,
 * and text that no name holds is tried as a regular expression.
 * @param {string} query
 * @param {string[]} names
 * @returns {boolean[]} By name.
 */
export function matches(query, names) {
  const anyCase = query === query.toLowerCase();
  const found = names.map((name) => (anyCase ? name.toLowerCase() : name).includes(query));
  if (found.includes(true)) return found;
  try {
    const pattern = new RegExp(query, anyCase ? "i" : "");
    return names.map((name) => pattern.test(name));
  } catch {
    return found;
  }
}
