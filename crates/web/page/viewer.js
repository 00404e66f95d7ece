// One photo: its answer, its heatmap and the training photos most like it.

import { call, thumbnail } from "./api.js";
import { byId, counted, element, fill, option, percent, problem, sentence, share, waiting } from "./dom.js";
import { models } from "./models.js";
import { zoomable } from "./zoom.js";

const fit = zoomable(byId("stage"));
let shown = {};
let asking = null;

export async function examine({ file, name }, question = {}, signal = undefined) {
  const most = models.card.largest_upload;
  if (file.size > most) throw new Error(`a photo may be at most ${most / 1e6} MB; shrink this one.`);
  return call("POST", "explain", { model: models.path, name, ...question }, file, signal);
}

export function answerText({ label, confidence, unfamiliar }) {
  return unfamiliar ? "Unfamiliar" : `${label} ${percent(confidence)}`;
}

export function view(photo) {
  const { answer } = photo;
  const isNew = photo !== shown.photo || answer !== shown.answer;
  shown = { photo, answer };
  fill(byId("details"), details(photo));
  byId("controls").hidden = !answer;
  byId("stage").hidden = Boolean(photo.error);
  if (!isNew) return;
  fit();
  asking?.abort();
  say(null);
  for (const id of ["photo", "heatmap"]) byId(id).removeAttribute("src");
  if (!answer) return;
  byId("photo").src = answer.picture;
  sharpen(photo);
  const ranked = Object.entries(answer.probabilities).sort(([, a], [, b]) => b - a);
  fill(byId("class"), ranked.map(([name]) => option(name)));
  drawHeatmap();
}

function details({ name, answer, error, specimen }) {
  const headline = (title, ...rest) => element("div.headline", element("h1", title), element("p.note", name), rest);
  if (error) return headline("No answer", problem(error));
  if (!answer) return headline("Looking…", waiting("The model is reading this photo."));
  const { label, unfamiliar, top, family, family_confidence, similar } = answer;
  const caution = "This is unlike any photo that the model learned from. It may be none of its classes.";
  const together = specimen && `With all ${counted(specimen.files.length, "frame")} of its specimen: `;
  return [
    headline(unfamiliar ? "Unfamiliar" : label, unfamiliar && element("p.caution", caution)),
    element(
      "div",
      element("h3", unfamiliar ? "If any of them" : "Likeliest classes"),
      top.map(({ label, probability }) => share(label, percent(probability), probability)),
      family && element("p", "Family: ", element("b", family), ` ${percent(family_confidence)}`),
      specimen && element("p", together, element("b", answerText(specimen))),
      element("h3", "Most similar training photos"),
      element("div.thumbnails", similar.map(({ file, label }) => thumbnail(file, label))),
      similar.length === 0 && element("p.note", "This model's training photos are not in the served folder."),
    ),
  ];
}

/** The file itself has more to zoom into, if it is of a kind that the browser reads. */
function sharpen(photo) {
  const original = Object.assign(new Image(), { src: URL.createObjectURL(photo.file) });
  const swap = () => shown.photo === photo && (byId("photo").src = original.src);
  original.decode().then(swap, () => {});
  setTimeout(() => URL.revokeObjectURL(original.src), 60_000);
}

async function drawHeatmap() {
  const [{ photo, answer }, method] = [shown, byId("method").value];
  const question = { method, class: byId("class").value };
  asking?.abort();
  const { signal } = (asking = new AbortController());
  let { heatmap } = answer;
  if (heatmap.method !== method || heatmap.class !== question.class) {
    byId("heatmap").removeAttribute("src");
    say(method === "score-cam" ? "Score-CAM may take a minute…" : "Drawing…", true);
    try {
      ({ heatmap } = await examine(photo, question, signal));
    } catch (error) {
      if (!signal.aborted) say(sentence(error.message));
      return;
    }
  }
  if (signal.aborted) return;
  byId("heatmap").src = heatmap.colours;
  say(heatmap.blank ? `No evidence found for ${heatmap.class}` : null);
}

function say(text, isWaiting = false) {
  Object.assign(byId("stage-note"), { textContent: text, hidden: !text });
  byId("stage-note").classList.toggle("waiting", isWaiting);
}

/** The photo fades to grey beneath, since interference colours would be taken for evidence. */
function blend() {
  const opacity = byId("opacity").value / 100;
  byId("heatmap").style.opacity = opacity;
  byId("photo").style.filter = `grayscale(${Math.min(1, 2.5 * opacity)})`;
}

byId("class").onchange = byId("method").onchange = drawHeatmap;
byId("opacity").oninput = blend;
blend();
models.addEventListener("model", () => {
  fill(byId("method"), (models.card?.methods ?? []).map(({ name, title }) => option(title, name)));
});
