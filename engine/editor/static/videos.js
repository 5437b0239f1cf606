// The list of videos, and opening one.
import { add, ask, byId, plural, say } from "./dom.js";
import { inTurn } from "./edits.js";
import { listen, overlap, state, update } from "./state.js";

const PAGE = 100;
const REFRESH_MILLISECONDS = 3000;
const FIRST_VIEW_SECONDS = 30;
const passed = [];
let count = PAGE;
let listed = [];
let drawn = "";

function summary({ state: standing, labels, disputed, doubt }) {
  const unsure = doubt >= 0.5 && plural(Math.round(doubt), "doubt");
  return [standing, standing !== "new" && plural(labels, "label"), disputed && `${disputed} disputed`, unsure].filter(Boolean).join(" · ");
}

export async function refreshList() {
  const page = await ask(`videos?count=${count}&text=${encodeURIComponent(byId("search").value)}`);
  listed = page.videos;
  if (drawn === (drawn = JSON.stringify([page, state.number]))) return;
  document.title = byId("title").textContent = page.title;
  byId("progress").textContent = `${page.finished.toLocaleString("en")} of ${plural(page.total, "video")} finished`;
  byId("more").hidden = page.matching <= count;
  byId("videos").replaceChildren();
  for (const video of listed) {
    const className = `${video.state}${video.disputed ? " disputed" : ""}${video.number === state.number ? " current" : ""}`;
    const button = add(add(byId("videos"), "li"), "button", { className, title: video.id, onclick: () => inTurn(() => open(video.number)) });
    add(button, "span", { textContent: video.id });
    add(button, "span", { className: "quiet", textContent: summary(video) });
  }
}

async function awaitProposals(video) {
  while (state.video === video) {
    const answer = await ask(`videos/${state.number}/proposals`);
    if (answer.error) return say(`The detector could not read this video: ${answer.error}`, true);
    if (!answer.waiting) return state.video === video && update(answer);
    await new Promise((done) => setTimeout(done, 300));
  }
}

export async function open(number) {
  say("Opening…");
  if (!passed.includes(number)) passed.push(number);
  const { review, ...video } = await ask(`videos/${number}`);
  history.replaceState(null, "", `#${number}`);
  const view = [0, Math.max(1, Math.min(video.times.length - 1, FIRST_VIEW_SECONDS * video.fps))];
  const fresh = { proposals: [], curve: null, frame: 0, selected: null, pendingStart: null, playing: false, looping: false, sheet: null };
  update({ ...fresh, number, video, review, view });
  byId("name").textContent = byId("name").title = video.id;
  say("↓ goes to the next label or proposal. Press ? for help.");
  awaitProposals(video).catch((error) => say(error.message, true));
}

// The list keeps changing its order, so "next" is the most useful that has not been opened yet.
export function openNext() {
  const place = passed.indexOf(state.number);
  const next = passed[place + 1] ?? listed.find(({ number }) => !passed.includes(number))?.number;
  return next === undefined ? say("That was the last video in the list.") : open(next);
}

export function openPrevious() {
  const previous = passed[passed.indexOf(state.number) - 1];
  return previous === undefined ? undefined : open(previous);
}

// Brings in what another tab or person has done.
async function refreshReview() {
  const review = await ask(`videos/${state.number}/review`);
  if (review.history.length === state.review.history.length) return;
  update({ review, selected: state.selected?.stored ? (review.marks.find((mark) => overlap(mark, state.selected)) ?? null) : state.selected });
}

export async function start() {
  await refreshList();
  const wanted = /^#\d+$/.test(location.hash) ? Number(location.hash.slice(1)) : listed[0].number;
  setInterval(() => {
    if (document.hidden) return;
    if (!byId("videos").matches(":hover")) refreshList().catch((error) => say(error.message, true));
    if (state.video) inTurn(refreshReview);
  }, REFRESH_MILLISECONDS);
  await open(wanted);
}

byId("search").oninput = () => ((count = PAGE), refreshList());
byId("more").onclick = () => ((count += PAGE), refreshList());
listen(["review"], () => {
  const labels = state.review.marks.filter((mark) => !mark.is_ignored).length;
  byId("state").textContent = `${plural(labels, "label")}, ${state.review.finished ? "finished" : "not finished"}`;
  refreshList().catch(() => {});
});
