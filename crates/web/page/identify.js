// The Identify screen: taking photos in, and the list of their answers.

import { call, request } from "./api.js";
import { baseName, byId, counted, element, fill } from "./dom.js";
import { models } from "./models.js";
import { answerText, examine, view } from "./viewer.js";

/** Fewer than a browser's six connections, so that thumbnails and the viewer never queue. */
const AT_ONCE = 3;
const MOST_PHOTOS = 5000;
/** What lies among photos, and is none. */
const LITTER = /(^|\/)(\.|__macosx|thumbs\.db$)|\.(csv|tsv|xlsx?|txt|md|json|xml|ini|pdf|docx?)$/i;

/** Each has `file`, `name` and `row`, and in time an `answer` or an `error`. */
let photos = [];
let queue = [];
let working = 0;
let chosen = null;

function add(files) {
  if (!models.card) return;
  const names = new Set(photos.map(({ name }) => name));
  const taken = files.filter(({ name }) => files.length === 1 || !LITTER.test(name));
  if (taken.length === 0 && files.length > 0) throw new Error("none of those files is a photo.");
  if (photos.length + taken.length > MOST_PHOTOS) {
    throw new Error(`this page holds ${counted(MOST_PHOTOS, "photo")}; for more, use \`lithoscope predict\`.`);
  }
  const added = taken.map(({ file, name: given }) => {
    let name = given;
    for (let copy = 2; names.has(name); copy++) name = `${given} (${copy})`;
    names.add(name);
    const photo = { file, name, row: element("button.answer", { onclick: () => choose(photo) }) };
    return photo;
  });
  photos.push(...added);
  ask(added);
  if (added.length) choose(added[0]);
}

function ask(some) {
  for (const photo of some) {
    photo.answer = photo.error = photo.specimen = null;
    drawRow(photo);
  }
  queue.push(...some);
  drawList(photos.map(({ row }) => row));
  while (working < AT_ONCE && queue.length) work();
}

async function work() {
  working++;
  for (let photo; (photo = queue.shift()); ) {
    const { path } = models;
    const outcome = await examine(photo).then((answer) => ({ answer }), (error) => ({ error }));
    if (path !== models.path || !photos.includes(photo)) continue;
    Object.assign(photo, outcome);
    drawRow(photo);
    drawCount();
    if (photo === chosen) view(photo);
  }
  if (--working === 0) await join();
}

function answers() {
  const brief = ({ answer: { file, probabilities, unfamiliar } }) => ({ file, probabilities, unfamiliar });
  return photos.filter(({ answer }) => answer).map(brief);
}

/** Puts each specimen's frames under its one answer. */
async function join() {
  const [before, body] = [photos, { answers: answers(), together: byId("together").checked }];
  if (body.answers.length === 0) return;
  const specimens = await call("POST", "specimens", { model: models.path }, body);
  if (working > 0 || before !== photos) return;
  const named = new Map(photos.map((photo) => [photo.name, photo]));
  const group = (specimen) => {
    const frames = specimen.files.map((name) => named.get(name));
    for (const frame of frames) frame.specimen = frames.length > 1 ? specimen : null;
    if (frames.length === 1) return frames[0].row;
    const whose = element("span.note", `${specimen.specimen}, from ${counted(frames.length, "frame")}`);
    const title = element("p", element("b", answerText(specimen)), element("br"), whose);
    return element("div.specimen", title, frames.map(({ row }) => row));
  };
  drawList([...specimens.map(group), ...photos.filter(({ error }) => error).map(({ row }) => row)]);
  if (chosen) view(chosen);
}

function choose(photo) {
  if (chosen) chosen.row.ariaCurrent = "false";
  chosen = photo;
  photo.row.ariaCurrent = "true";
  view(photo);
}

function drawRow({ row, name, answer, error }) {
  const title = answer ? answerText(answer) : error ? "Could not be read" : "Looking…";
  const kind = error || answer?.unfamiliar ? ".odd" : answer ? "" : ".waiting";
  const picture = answer ? element("img", { src: answer.picture, alt: "", loading: "lazy" }) : element("i");
  fill(row, picture, element(`span${kind}`, title), element("span.note", { title: name }, baseName(name)));
}

function drawCount() {
  const [done, all] = [photos.filter(({ answer, error }) => answer || error).length, photos.length];
  byId("count").textContent = done < all ? `${done} of ${counted(all, "photo")}…` : counted(all, "photo");
  for (const format of ["csv", "xlsx"]) byId(`download-${format}`).disabled = done < all || answers().length === 0;
}

function drawList(rows) {
  fill(byId("answers"), rows);
  byId("no-model").hidden = Boolean(models.card);
  byId("drop").hidden = !models.card || photos.length > 0;
  byId("results").hidden = photos.length === 0;
  drawCount();
}

async function download(format) {
  const body = { answers: answers(), together: byId("together").checked, format };
  const response = await request("POST", "table", { model: models.path }, body);
  const href = URL.createObjectURL(await response.blob());
  element("a", { href, download: `answers.${format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** The files in and below a dropped entry. */
async function filesOf(entry) {
  const promised = (start) => new Promise(start);
  if (entry.isFile) return [{ file: await promised(entry.file.bind(entry)), name: entry.fullPath.slice(1) }];
  const [reader, files] = [entry.createReader(), []];
  for (let some; (some = await promised(reader.readEntries.bind(reader))).length; ) {
    for (const child of some) files.push(...(await filesOf(child)));
  }
  return files.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
}

const listed = (files) => [...files].map((file) => ({ file, name: file.webkitRelativePath || file.name }));

for (const [id, openers] of [["photo-input", ["choose-photos", "add-photos"]], ["folder-input", ["choose-folder"]]]) {
  const input = byId(id);
  for (const opener of openers) byId(opener).onclick = () => input.click();
  input.onchange = async () => {
    const files = listed(input.files);
    input.value = "";
    add(files);
  };
}
addEventListener("paste", async ({ clipboardData }) => {
  if (!byId("identify").hidden) add(listed(clipboardData.files));
});
addEventListener("dragover", (event) => {
  event.preventDefault();
  document.body.classList.add("dragging");
});
addEventListener("dragleave", () => document.body.classList.remove("dragging"));
addEventListener("drop", async (event) => {
  event.preventDefault();
  document.body.classList.remove("dragging");
  location.hash = "identify";
  const { items, files } = event.dataTransfer;
  const entries = [...items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  add(entries.length ? (await Promise.all(entries.map(filesOf))).flat() : listed(files));
});
byId("together").onchange = join;
byId("download-csv").onclick = () => download("csv");
byId("download-xlsx").onclick = () => download("xlsx");
byId("clear").onclick = () => {
  [photos, queue, chosen] = [[], [], null];
  byId("together").checked = false;
  drawList([]);
};

models.addEventListener("model", () => {
  const { card } = models;
  const origin = card?.synthetic ? " It learned from synthetic thin sections, not from real rocks." : "";
  const summary = card && `This model knows ${counted(card.classes.length, "class")}: ${card.classes.slice(0, 8).join(", ")}`;
  byId("model-summary").textContent = summary ? `${summary}${card.classes.length > 8 ? "…" : "."}${origin}` : "";
  queue = [];
  if (!card) [photos, chosen] = [[], null];
  ask(photos);
  if (chosen) view(chosen);
});
