// The training that is under way, or has just ended.

import { call } from "./api.js";
import { byId, duration, element, fill, percent, problem } from "./dom.js";
import { choose, models, refreshRuns } from "./models.js";
import { accuracyText, reportLink, useButton } from "./runs.js";

const POLL_MILLISECONDS = 500;
const SERIES = [
  { part: "train", title: "training", colour: "#8a847a" },
  { part: "validation", title: "validation", colour: "#0b5f94" },
];
const CORRECTED = "Corrected labels also change the test. If you took the model's suggestions unchecked, this figure flatters it.";

let timer = null;
let wasRunning = false;
// These stay on the page while the rest is drawn again, so that no click is lost.
const cancel = element("button", { onclick: async () => draw(await call("DELETE", "training")) }, "Cancel");
const [title, actions, body, notes] = ["h2", "div.row", "div", "ul.note"].map((it) => element(it));
const log = element("details", element("summary", "What it has found so far"), notes);
fill(byId("progress"), element("div.row.spread", title, element("div.row", actions, cancel)), body, log);

export async function start(order) {
  await call("POST", "training", {}, order);
  wasRunning = true;
  location.hash = "train";
  scrollTo(0, 0);
  await watch();
}

/** Follows the server's training until it ends. */
export async function watch() {
  const status = await call("GET", "training").catch((error) => {
    fill(body, problem(error));
    throw error;
  });
  const isRunning = ["running", "cancelling"].includes(status?.state);
  clearTimeout(timer);
  if (isRunning) timer = setTimeout(watch, POLL_MILLISECONDS);
  if (status?.state === "done") {
    await refreshRuns();
    if (wasRunning && models.path !== status.run) await choose(status.run);
  }
  wasRunning = isRunning;
  byId("training-dot").hidden = !isRunning;
  byId("setup").hidden = isRunning;
  if (status) draw(status);
}

function draw(status) {
  const { run, state, stage, done, total, seconds_left, epochs, error } = status;
  const verbs = { running: "Training", cancelling: "Stopping", cancelled: "Cancelled", failed: "Could not train", done: "Finished" };
  const summary = state === "done" && models.runs.find((each) => each.run === run);
  const left = seconds_left == null ? "" : `, about ${duration(seconds_left)} left`;
  byId("progress").hidden = false;
  title.textContent = `${verbs[state]} ${run}`;
  cancel.hidden = state !== "running";
  fill(actions, summary && [reportLink(run), useButton(run, "button.primary")]);
  fill(
    body,
    ["running", "cancelling"].includes(state) && [
      element("progress", done < total ? { value: done / total } : {}),
      element("p.waiting", total ? (done < total ? `${stage}: ${percent(done / total)}${left}` : "Working…") : "Starting…"),
      element("p.note", "You may close this tab. The training goes on."),
    ],
    state === "cancelled" && element("p.note", "What it had computed is kept. Start it again to go on."),
    error && problem({ message: error }),
    summary?.scores && element("p", "Photos of specimens that it had not met: ", element("b", accuracyText(summary)), " right."),
    summary?.scores && summary.corrected > 0 && element("p.caution", CORRECTED),
    epochs.length > 0 && element("div.charts", chart(status, "accuracy"), chart(status, "loss")),
  );
  fill(notes, status.notes.map((note) => element("li", note)));
}

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return fill(node, ...children);
}

function chart({ epochs, of_epochs }, measure) {
  const [left, right, top, bottom] = [36, 410, 28, 190];
  const values = (part) => epochs.filter((epoch) => epoch[`${part}_${measure}`] != null);
  const all = SERIES.flatMap(({ part }) => values(part).map((epoch) => epoch[`${part}_${measure}`]));
  const most = Math.ceil(Math.max(1, ...all));
  const x = (epoch) => left + ((right - left) * (epoch - 1)) / Math.max(1, of_epochs - 1);
  const y = (value) => bottom - ((bottom - top) * value) / most;
  const grid = [0, most / 2, most].flatMap((value) => [
    shape("line", { x1: left, x2: right, y1: y(value), y2: y(value) }),
    shape("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, `${value}`),
  ]);
  const lines = SERIES.flatMap(({ part, title, colour }, index) => {
    const points = values(part).map((epoch) => `${x(epoch.epoch)},${y(epoch[`${part}_${measure}`])}`);
    // The first point comes twice, so that one epoch shows as a dot.
    const line = shape("polyline", { points: [points[0], ...points].join(" "), stroke: colour });
    return points.length ? [line, shape("text", { x: 260 + 75 * index, y: 14, fill: colour }, `● ${title}`)] : [];
  });
  const name = shape("text", { x: left, y: 14, "font-weight": 600 }, `${measure} by epoch`);
  const ends = [[1, "start"], [of_epochs, "end"]].map(([epoch, anchor]) =>
    shape("text", { x: x(epoch), y: bottom + 16, "text-anchor": anchor }, `${epoch}`),
  );
  return shape("svg", { viewBox: "0 0 420 212", role: "img", "aria-label": `${measure} by epoch` }, grid, lines, name, ends);
}
