// Fetches frames one at a time for each of the server's two readers, the most wanted first, and keeps recent ones.
import { say } from "./dom.js";
import { state } from "./state.js";

const KEPT_BYTES = 400e6;
const kept = new Map();
let keptBytes = 0;

export function address(frame, side, { difference = false, reach = null } = {}) {
  return `videos/${state.number}/frames/${frame}?side=${side}${difference ? "&difference" : ""}${reach === null ? "" : `&reach=${reach}`}`;
}

export function ready(url) {
  const bitmap = kept.get(url);
  if (bitmap && kept.delete(url)) kept.set(url, bitmap);
  return bitmap;
}

function keep(url, bitmap) {
  kept.set(url, bitmap);
  keptBytes += 4 * bitmap.width * bitmap.height;
  for (const [oldest, old] of kept) {
    if (keptBytes < KEPT_BYTES) break;
    keptBytes -= 4 * old.width * old.height;
    kept.delete(oldest);
  }
}

class Lane {
  // Each view says what it wants now, in place of what it wanted before. Earlier views go first.
  constructor(views) {
    this.wishes = new Map(views.map((view) => [view, { urls: [] }]));
    this.failed = new Set();
  }

  want(view, urls, onLoad) {
    this.wishes.set(view, { urls, onLoad });
    if (!this.isBusy) this.work();
  }

  async work() {
    this.isBusy = true;
    for (let url; (url = this.next()); ) {
      try {
        const response = await fetch(url);
        if (!response.ok) throw new Error((await response.json()).error);
        keep(url, await createImageBitmap(await response.blob()));
        for (const { urls, onLoad } of this.wishes.values()) if (urls.includes(url)) onLoad?.();
      } catch (error) {
        this.failed.add(url);
        say(`A frame could not be shown: ${error.message}`, true);
      }
    }
    this.isBusy = false;
  }

  next() {
    return [...this.wishes.values()].flatMap(({ urls }) => urls).find((url) => !kept.has(url) && !this.failed.has(url));
  }
}

export const exact = new Lane(["picture", "ends", "ahead"]);
export const thumbnails = new Lane(["overview", "timeline"]);

export function paint(canvas, url) {
  const bitmap = ready(url);
  if (bitmap && canvas.dataset.url !== url) {
    Object.assign(canvas, { width: bitmap.width, height: bitmap.height });
    canvas.getContext("2d").drawImage(bitmap, 0, 0);
    canvas.dataset.url = url;
  }
  return Boolean(bitmap);
}
