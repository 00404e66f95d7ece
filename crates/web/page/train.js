// The Train screen: choosing a folder, and what is in it.

import { call, thumbnail } from "./api.js";
import { baseName, byId, counted, element, fill, problem, sentence, share, turns, waiting } from "./dom.js";
import { refreshRuns } from "./models.js";
import { start } from "./progress.js";
import "./runs.js";

const FINDINGS_SHOWN = 20;
const FILES_SHOWN = 6;

/** The folders from the served one down. */
let trail = [];
let inspected = null;
const [startBrowsing, startInspecting] = [turns(), turns()];
const path = (names) => names.join("/") || ".";

export const openTrain = () => Promise.all([browse(trail), refreshRuns()]);

async function browse(names) {
  const isLatest = startBrowsing();
  const { name, folders } = await call("GET", "folders", { path: path(names) });
  if (!isLatest()) return;
  trail = names;
  const crumb = (text, depth) => element("button.quiet", { onclick: () => browse(names.slice(0, depth)) }, text);
  fill(byId("crumbs"), [name || "/", ...names].flatMap((text, depth) => [depth > 0 && "/", crumb(text, depth)]));
  const entry = (folder) => element("button", { onclick: () => browse([...names, folder]) }, folder);
  fill(byId("folders"), folders.map(entry), folders.length === 0 && element("p.note", "No folders inside."));
}

async function inspect() {
  const isLatest = startInspecting();
  const typed = (id) => byId(id).value.trim() || null;
  const order = { photos: path(trail), collection: { level: typed("level"), specimen: typed("specimen") } };
  byId("start").hidden = true;
  fill(byId("findings"));
  fill(byId("collection"), waiting(`Reading every photo in ${order.photos}…`));
  try {
    const audit = await call("POST", "audit", {}, order);
    if (!isLatest()) return;
    inspected = order;
    const canLearn = audit.class_sizes.length > 1;
    const advice = "This folder has only one class. Choose the folder that holds one folder per rock.";
    fill(byId("collection"), ...summary(order.photos, audit), !canLearn && problem({ message: advice }));
    fill(byId("findings"), canLearn && findings(audit));
    byId("start").hidden = !canLearn;
    byId("start-training").textContent = `Start training on ${order.photos === "." ? "the whole folder" : baseName(order.photos)}`;
  } catch (error) {
    if (isLatest()) fill(byId("collection"), problem(error));
  }
}

function summary(folder, { photos, specimens, classes, class_sizes }) {
  const figure = (count, noun) => {
    const [number, word] = counted(count, noun).split(" ");
    return element("span", element("b", number), word);
  };
  const most = Math.max(...Object.values(classes));
  const row = ({ name, photos, specimens }) =>
    share(name, `${counted(photos, "photo")}, ${counted(specimens, "specimen")}`, photos / most);
  return [
    element("p.note", folder),
    element("div.figures", figure(photos, "photo"), figure(specimens, "specimen"), figure(class_sizes.length, "class")),
    element("div.classes", class_sizes.map(row)),
  ];
}

function findings({ basis, findings }) {
  const one = ({ message, files, kind }) => {
    if (kind === "unreadable") return element("p", element("b", files.join(", ")), " ", message);
    const pictures = files.slice(0, FILES_SHOWN).map((file) => thumbnail(file, baseName(file)));
    return element("div", element("p", message), element("div.thumbnails", pictures));
  };
  const group = ([kind, some]) =>
    element(
      "details",
      element("summary", `${sentence(kind.replaceAll("-", " "))}: ${some.length}`),
      some.slice(0, FINDINGS_SHOWN).map(one),
      some.length > FINDINGS_SHOWN && element("p.note", `And ${some.length - FINDINGS_SHOWN} more.`),
    );
  return [
    element("h3", "How it was read"),
    element("ul.note", basis.map((text) => element("li", text))),
    element("h3", "Checks on the photos"),
    ...[...Map.groupBy(findings, ({ kind }) => kind)].map(group),
    findings.length === 0 && element("p", "Nothing wrong was found."),
  ];
}

const hasEpochs = () => ["fine-tune", "demo"].includes(byId("recipe").value);

byId("inspect").onclick = inspect;
byId("recipe").onchange = () => (byId("epochs-choice").hidden = !hasEpochs());
byId("start").onsubmit = (event) => {
  event.preventDefault();
  const epochs = hasEpochs() ? byId("epochs").valueAsNumber : null;
  return start({ ...inspected, recipe: byId("recipe").value, epochs });
};
