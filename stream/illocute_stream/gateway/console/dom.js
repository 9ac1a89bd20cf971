// People's words reach the page only as text nodes. The content security policy refuses every other way.

export const $ = (selector, within = document) => within.querySelector(selector);
export const spoken = (label) => label.replace("yes_no", "yes/no").replaceAll("_", " ");
export const plural = (noun, count) => (count === 1 ? noun : `${noun}s`);
export const percent = (share) => `${Math.round(100 * share)}%`;

export function element(name, className, ...children) {
  const made = Object.assign(document.createElement(name), { className });
  made.append(...children);
  return made;
}

/** Set the text of the descendants named by class, leaving alone any that has it, so that a selection survives. */
export function fill(parent, texts) {
  for (const [name, text] of Object.entries(texts)) {
    const child = $(`.${name}`, parent);
    if (child.textContent !== String(text)) child.textContent = text;
  }
}

/** Text with its redactions set apart. */
export function redacted(text) {
  return text
    .split(/\[redacted:(\w+)\]/)
    .map((part, position) => (position % 2 ? element("mark", "", `${spoken(part)} redacted`) : part));
}

const rowsOf = new WeakMap();

/** Make a list show `items`, keeping the row that each key had, and with it its focus and its transitions. */
export function showList(list, template, items, keyOf, update) {
  const before = rowsOf.get(list) ?? new Map();
  const keys = items.map(keyOf);
  const blank = $(template).content.firstElementChild;
  const rows = new Map(keys.map((key) => [key, before.get(key) ?? blank.cloneNode(true)]));
  rowsOf.set(list, rows);
  for (const [key, row] of before) if (!rows.has(key)) row.remove();
  items.forEach((item, position) => {
    const row = rows.get(keys[position]);
    update(row, item, !before.has(keys[position]), position);
    if (list.children[position] !== row) list.insertBefore(row, list.children[position] ?? null);
  });
}

/** Bars of `{key, name, share, value, act}`, where a share of 1 fills the track. */
export function showBars(list, bars) {
  showList(list, "#bar", bars, (bar) => bar.key, (row, { name, share, value, act }) => {
    fill(row, { name, value });
    row.title = name;
    row.classList.toggle("rest", !share);
    row.style.setProperty("--share", share);
    if (act) paint(row, act);
  });
}

/** The style sheet colours the bundled model's acts. Another model's get a hue from their names. */
export function paint(target, act) {
  target.dataset.act = act;
  target.style.setProperty("--any-hue", hueOf(act));
  return target;
}

function hueOf(name) {
  return [...name].reduce((hue, letter) => (hue * 31 + letter.codePointAt(0) * 47) % 360, 0);
}
