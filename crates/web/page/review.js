// The Review screen: one doubtful photo at a time, decided by a key.

import { address, call } from "./api.js";
import { byId, counted, element, fill, option, percent, problem, turns, waiting } from "./dom.js";
import { models } from "./models.js";
import { start } from "./progress.js";
import { zoomable } from "./zoom.js";

const LEFT_OUT = "";
const KEYS = 9;
const NOTHING = {
  mislabelled: ["No label is in doubt", "The model agrees with every label that you have not already looked at."],
  unlabelled: ["No unlabelled photos", "Put new photos in a folder named “unlabelled” beside the classes, and the most useful ones will come here first."],
};

const fit = zoomable(byId("case-stage"));
const startTurn = turns();
let queue = "mislabelled";
/** What `doubts` were read for. */
let loaded = null;
let doubts = [];
let position = 0;
/** Each has a `doubt`, and the `decision` that it had before. */
let history = [];
/** The run's other queue, as it was left, if anything there can be taken back. */
let parked = null;
/** Decisions are saved one after another, however fast they are typed. */
let saving = Promise.resolve();

export async function openReview() {
  const run = models.path;
  if (byId("review").hidden || (loaded?.run === run && loaded?.queue === queue)) return;
  const isLatest = startTurn();
  const kept = parked?.loaded.run === run && parked.loaded.queue === queue ? parked : null;
  parked = loaded && history.length > 0 ? { loaded, doubts, position, history } : null;
  ({ loaded, doubts, position, history } = kept ?? { loaded: { run, queue }, doubts: [], position: 0, history: [] });
  byId("review-bar").hidden = !run;
  for (const button of document.querySelectorAll("[data-queue]")) button.ariaPressed = button.dataset.queue === queue;
  if (!run) {
    const link = element("a.button.primary", { href: "#train" }, "Train a model");
    return state(element("h1", "Nothing to review yet"), element("p", "A trained model points out the labels that it doubts."), link);
  }
  if (kept) return draw();
  state(waiting(queue === "unlabelled" ? "Weighing the unlabelled photos…" : "Reading the doubts…"));
  try {
    await saving;
    const found = await call("GET", "review", loaded);
    if (!isLatest()) return;
    doubts = found;
    fill(byId("classes"), models.card.classes.map((name) => option(name)));
    draw();
  } catch (error) {
    if (!isLatest()) return;
    loaded = null;
    state(element("h1", "This run cannot be reviewed"), problem(error));
  }
}

function state(...children) {
  fill(byId("queue-state"), ...children);
  byId("queue-state").hidden = children.length === 0;
  byId("case").hidden = children.length > 0;
  byId("undo").disabled = history.length === 0;
}

/** The suggestions, then the other classes, while there are keys. */
function choices({ suggestions, label }) {
  const names = new Set([...suggestions.map((it) => it.label), label, ...models.card.classes].filter(Boolean));
  return [...names].slice(0, KEYS);
}

function draw() {
  const doubt = doubts[position];
  if (doubts.length === 0) return state(element("h1", NOTHING[queue][0]), element("p", NOTHING[queue][1]));
  if (!doubt) {
    const decided = doubts.filter(({ decision }) => decision != null).length;
    const text = `You decided ${decided} of ${counted(doubts.length, "photo")}. Train again to learn from them.`;
    return state(element("h1", "That was the last one"), element("p", text), element("button", { onclick: () => move(-1) }, "Go back"));
  }
  state();
  fit();
  const picture = ({ file }) => address("photo", { path: file, side: 1400 });
  byId("case-photo").src = picture(doubt);
  if (doubts[position + 1]) new Image().src = picture(doubts[position + 1]);
  const choice = (name, index) => {
    const suggested = doubt.suggestions.find(({ label }) => label === name);
    const hint = name === doubt.label ? "keep its label" : suggested && `model: ${percent(suggested.probability)}`;
    const settings = { onclick: () => decide(name), ariaPressed: name === doubt.decision };
    return element("button.choice", settings, element("kbd", `${index + 1}`), name, element("span.note", hint));
  };
  fill(
    byId("choices"),
    element("p.note", `${position + 1} of ${doubts.length} · ${doubt.file}`),
    element("h2", doubt.label ? `Labelled ${doubt.label}, but looks like ${doubt.suggestions[0].label}` : "Which rock is this?"),
    doubt.unfamiliar && element("p.caution", "It is unlike any training photo."),
    doubt.decision != null && element("p", "You chose: ", element("b", doubt.decision || "leave out")),
    choices(doubt).map(choice),
  );
}

function move(step) {
  position = Math.min(doubts.length, Math.max(0, position + step));
  draw();
}

function save(doubt, label) {
  const [before, body] = [doubt.decision, { run: loaded.run, file: doubt.file, label }];
  doubt.decision = label;
  byId("saved").textContent = "Saving…";
  const saved = saving.then(() => call("PUT", "corrections", {}, body));
  const last = (saving = saved.catch(() => {}));
  saved.then(
    ({ table }) => last === saving && (byId("saved").textContent = `Saved in ${table}`),
    (error) => {
      doubt.decision = before;
      byId("saved").textContent = "Not saved";
      position = Math.max(0, doubts.indexOf(doubt));
      draw();
      throw error;
    },
  );
}

function decide(label) {
  const doubt = doubts[position];
  if (!doubt || label === undefined) return;
  history.push({ doubt, decision: doubt.decision ?? null });
  save(doubt, label);
  move(1);
}

function undo() {
  const { doubt, decision } = history.pop() ?? {};
  if (!doubt) return;
  save(doubt, decision);
  position = doubts.indexOf(doubt);
  draw();
}

addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (byId("review").hidden || event.altKey) return;
  if (event.target.matches("input, select")) return key === "escape" && event.target.blur();
  const actions = {
    u: undo,
    x: () => decide(LEFT_OUT),
    arrowleft: () => move(-1),
    arrowright: () => move(1),
    "/": () => byId("other-label").focus(),
  };
  const numbered = /^[1-9]$/.test(key) && doubts[position] && (() => decide(choices(doubts[position])[key - 1]));
  const action = event.ctrlKey || event.metaKey ? key === "z" && undo : (actions[key] ?? numbered);
  if (!action || !loaded) return;
  event.preventDefault();
  // A key that is held down would label photos unseen.
  if (!event.repeat) action();
});
byId("other").onsubmit = (event) => {
  event.preventDefault();
  const input = byId("other-label");
  if (input.value.trim()) decide(input.value.trim());
  input.value = "";
  input.blur();
};
for (const button of document.querySelectorAll("[data-queue]")) {
  button.onclick = () => {
    // Pressed again, it reads its queue anew.
    if (queue === button.dataset.queue) loaded = null;
    queue = button.dataset.queue;
    return openReview();
  };
}
byId("undo").onclick = undo;
byId("back").onclick = () => move(-1);
byId("skip").onclick = () => move(1);
byId("leave-out").onclick = () => decide(LEFT_OUT);
byId("retrain").onclick = () => saving.then(() => start({ like: models.path }));
models.addEventListener("model", openReview);
