// Building the page. Strings only ever become text nodes, so no name can be markup.

export const byId = (id) => document.getElementById(id);

/** `element("p.note", {onclick}, "text", child)`. Children that are false or null are left out. */
export function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  if (children[0]?.constructor === Object) Object.assign(node, children.shift());
  return fill(node, ...children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat().filter((child) => child || child === 0));
  return node;
}

export const option = (text, value = text) => element("option", { value }, text);
export const waiting = (text) => element("p.note.waiting", text);
export const sentence = (text) => text[0].toUpperCase() + text.slice(1);
export const problem = (error) => element("p.problem", { role: "alert" }, sentence(error.message));
export const baseName = (path) => path.split(/[\\/]/).pop();

/** No share is rounded to certainty. */
export function percent(share) {
  const rounded = Math.round(100 * share);
  if (rounded === 100 && share < 1) return ">99%";
  return rounded === 0 && share > 0 ? "<1%" : `${rounded}%`;
}

export function counted(count, noun) {
  const ending = count === 1 ? "" : noun.endsWith("s") ? "es" : "s";
  return `${count.toLocaleString("en")} ${noun}${ending}`;
}

export function duration(seconds) {
  return seconds < 90 ? `${Math.ceil(seconds)} s` : `${Math.round(seconds / 60)} min`;
}

/** A name, a figure, and a bar from 0 to 1. */
export function share(name, figure, value) {
  const bar = element("progress", { value, ariaHidden: "true" });
  return element("div.share", element("span", name), element("span.note", figure), bar);
}

export function table(headings, rows) {
  const head = element("tr", headings.map((heading) => element("th", heading)));
  return element("table", element("thead", head), element("tbody", rows));
}

/** Returns a function that starts a turn, and gives a test of whether that is still the latest. */
export function turns() {
  let latest = 0;
  return () => {
    const mine = ++latest;
    return () => mine === latest;
  };
}
