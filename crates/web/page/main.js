// Shows the screen that the address names, and any failure that no screen shows itself.

import { byId, sentence } from "./dom.js";
import "./identify.js";
import { refreshRuns } from "./models.js";
import { watch } from "./progress.js";
import { openReview } from "./review.js";
import { openTrain } from "./train.js";

const screens = { identify: () => {}, train: openTrain, review: openReview };

function route() {
  const named = location.hash.slice(1);
  const shown = Object.hasOwn(screens, named) ? named : "identify";
  for (const link of document.querySelectorAll("nav a")) {
    const isShown = link.hash === `#${shown}`;
    link.ariaCurrent = isShown ? "page" : null;
    byId(link.hash.slice(1)).hidden = !isShown;
  }
  byId("alert").hidden = true;
  scrollTo(0, 0);
  return screens[shown]();
}

addEventListener("unhandledrejection", ({ reason }) => {
  Object.assign(byId("alert"), { textContent: sentence(reason.message), hidden: false });
});
byId("alert").onclick = () => (byId("alert").hidden = true);
addEventListener("hashchange", route);
route();
refreshRuns();
watch();
