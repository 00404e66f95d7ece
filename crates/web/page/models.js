// The runs in the served folder, and the model that is chosen.

import { call } from "./api.js";
import { byId, fill, option, turns } from "./dom.js";

/** Fires "runs" when the list is read, and "model" when another is chosen. */
export const models = Object.assign(new EventTarget(), { runs: [], path: null, card: null });
const startTurn = turns();

export async function refreshRuns() {
  const { given, runs } = await call("GET", "runs");
  const paths = [...new Set([given, ...runs.map(({ run }) => run)].filter(Boolean))];
  models.runs = runs;
  fill(byId("model"), paths.map((path) => option(path)));
  byId("model-choice").hidden = paths.length === 0;
  models.dispatchEvent(new Event("runs"));
  if (paths.includes(models.path)) byId("model").value = models.path;
  else await choose([sessionStorage.model, paths[0]].find((path) => paths.includes(path)));
}

export async function choose(path) {
  const isLatest = startTurn();
  try {
    const card = path && (await call("GET", "model", { model: path }));
    if (!isLatest()) return;
    Object.assign(models, { path, card });
    if (path) sessionStorage.model = path;
    models.dispatchEvent(new Event("model"));
  } finally {
    byId("model").value = models.path;
  }
}

byId("model").onchange = (event) => choose(event.target.value);
