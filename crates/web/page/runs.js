// The list of earlier runs, and some of them side by side.

import { address } from "./api.js";
import { byId, duration, element, fill, percent, table } from "./dom.js";
import { choose, models } from "./models.js";

const compared = new Set();

export function accuracyText({ scores }) {
  if (!scores) return "not tested";
  return `${percent(scores.accuracy)} (${scores.accuracy_interval.map(percent).join(" to ")})`;
}

export function reportLink(run) {
  return element("a.button", { href: address("report", { run }), target: "_blank" }, "Report");
}

export function useButton(run, kind = "button") {
  const onclick = () => choose(run).then(() => (location.hash = "identify"));
  return element(kind, { onclick }, "Identify");
}

function row(summary) {
  const { run, architecture, finished } = summary;
  const onchange = ({ target }) => {
    compared[target.checked ? "add" : "delete"](run);
    compare();
  };
  const box = element("input", { type: "checkbox", checked: compared.has(run), onchange });
  const when = new Date(1000 * finished).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  return element(
    "tr",
    element("th", element("label", box, " ", run)),
    [accuracyText(summary), architecture, when].map((text) => element("td", text)),
    element("td", element("div.row", reportLink(run), useButton(run))),
  );
}

function compare() {
  const runs = models.runs.filter(({ run }) => compared.has(run));
  if (runs.length < 2) {
    fill(byId("comparison"), models.runs.length > 1 && element("p.note", "Tick two or more to compare them."));
    return;
  }
  const line = (name, text, value = () => undefined) => {
    const best = Math.max(...runs.map((run) => value(run) ?? -1));
    const isBest = (run) => value(run) === best && runs.some((other) => value(other) !== best);
    return element("tr", element("th", name), runs.map((run) => element(isBest(run) ? "td.best" : "td", text(run))));
  };
  const shares = (name, value) => line(name, (run) => (value(run) == null ? "–" : percent(value(run))), value);
  const recall = (name) => ({ scores }) => (scores?.classes[name]?.count ? scores.classes[name].recall : null);
  const classes = new Set(runs.flatMap(({ scores }) => Object.keys(scores?.classes ?? {})));
  const lines = [
    line("Photos", ({ photos }) => photos.join(", ")),
    line("Network", ({ architecture }) => architecture),
    line("Training time", ({ seconds }) => duration(seconds)),
    line("Photos tested", ({ scores }) => `${scores?.count ?? 0}`),
    line("Accuracy (95% interval)", accuracyText, ({ scores }) => scores?.accuracy),
    shares("Macro F1", ({ scores }) => scores?.macro_f1),
    ...[...classes].map((name) => shares(`Recall of ${name}`, recall(name))),
  ];
  fill(
    byId("comparison"),
    element("h3", "Side by side"),
    table(["", ...runs.map(({ run }) => run)], lines),
    element("p.note", "Where intervals overlap, the difference may be chance. Corrected labels also change the test."),
  );
}

models.addEventListener("runs", () => {
  const headings = ["Run", "Accuracy (95% interval)", "Network", "Finished", ""];
  const none = element("p.note", "None yet. Each training leaves a model and a report here.");
  fill(byId("runs"), models.runs.length ? table(headings, models.runs.map(row)) : none);
  compare();
});
