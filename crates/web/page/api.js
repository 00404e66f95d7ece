// The JSON API that docs/workbench.md describes.

import { element } from "./dom.js";

const BUSY = 503;
const TRIES = 5;

export function address(route, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  return `api/${route}?${new URLSearchParams(given)}`;
}

/** `body` is a file, or a value to send as JSON. */
export async function request(method, route, query, body, signal) {
  const isJson = body !== undefined && !(body instanceof Blob);
  const options = {
    method,
    signal,
    body: isJson ? JSON.stringify(body) : body,
    headers: isJson ? { "Content-Type": "application/json" } : {},
  };
  for (let tries = 1; ; tries++) {
    const response = await fetch(address(route, query), options).catch(() => {
      throw new Error("the workbench does not answer. Is `lithoscope serve` still running?");
    });
    if (response.ok) return response;
    if (response.status !== BUSY || tries === TRIES) {
      const isOurs = response.headers.get("Content-Type") === "application/json";
      throw new Error(isOurs ? (await response.json()).error : await response.text());
    }
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}

export const call = async (...parts) => (await request(...parts)).json();

/** A photo of the served folder, which opens larger. */
export function thumbnail(path, caption) {
  const image = element("img", { src: address("photo", { path }), alt: path, loading: "lazy" });
  const link = { href: address("photo", { path, side: 1600 }), target: "_blank", title: path };
  return element("figure", element("a", link, image), element("figcaption", caption));
}
