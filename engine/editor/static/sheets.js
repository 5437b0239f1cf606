// The overview of the stretches between labels, and the history.
import { add, byId, clock, plural } from "./dom.js";
import { finish, inTurn, revert } from "./edits.js";
import { address, paint, thumbnails } from "./pictures.js";
import { clamp, goTo, lastFrame, listen, openProposals, overlap, state } from "./state.js";

const LEAST_TILES = 3;
const MOST_TILES = 8;
const TILES_PER_SECOND = 1.5;
const TILE_PIXELS = 96 * 54;
const ROW_SECONDS = 8;
const overview = byId("overview");
const visible = new Set();
const unseen = new Set();
const watcher = new IntersectionObserver((entries) => {
  for (const { target, intersectionRatio } of entries) visible[intersectionRatio >= 0.8 ? "add" : "delete"](target);
  paintVisible();
}, { root: overview, threshold: 0.8 });

function paintVisible() {
  const rows = [...visible].sort((a, b) => a.offsetTop - b.offsetTop);
  for (const row of rows) if (row.tiles.map(([canvas, url]) => paint(canvas, url)).every(Boolean)) unseen.delete(row);
  thumbnails.want("overview", rows.flatMap((row) => row.tiles.map(([, url]) => url)), paintVisible);
  if (!byId("finish")) return;
  byId("finish").disabled = !state.review.finished && unseen.size > 0;
  byId("unseen").textContent = state.review.finished || !unseen.size ? "" : ` ${plural(unseen.size, "strip")} not seen yet; F goes on to them.`;
}

// Each shot in rows of at most a few seconds, which share their end frames so that no step goes unseen.
function* rowsBetweenLabels() {
  let start = 0;
  for (const mark of [...state.review.marks, { start: lastFrame(), end: 0 }]) {
    const count = Math.max(1, Math.ceil((mark.start - start) / (ROW_SECONDS * state.video.fps)));
    const edge = (row) => Math.round(start + ((mark.start - start) * row) / count);
    for (let row = 0; mark.start > start && row < count; row++) yield { start: edge(row), end: edge(row + 1), isFirst: !row };
    start = Math.max(start, mark.end);
  }
}

// A row that an edit leaves as it was need not be seen again.
let seenBefore = { number: null, rows: [] };

function drawOverview() {
  const seen = new Set(seenBefore.number === state.number ? seenBefore.rows.filter((row) => !unseen.has(row)).map((row) => row.key) : []);
  const scrolled = seenBefore.number === state.number ? overview.scrollTop : 0;
  seenBefore = { number: state.number, rows: [] };
  watcher.disconnect();
  visible.clear();
  unseen.clear();
  overview.replaceChildren();
  const shape = clamp(state.video.size[0] / state.video.size[1], 0.5, 2);
  overview.style.setProperty("--tile-width", `${Math.sqrt(TILE_PIXELS * shape)}px`);
  overview.style.setProperty("--tile-height", `${Math.sqrt(TILE_PIXELS / shape)}px`);
  add(overview, "p", { textContent: "Each strip should show one unbroken shot. If it does not, click where it changes and label that." });
  const doubts = openProposals();
  for (const stretch of rowsBetweenLabels()) {
    const row = add(overview, "div", { className: "strip", key: `${stretch.start}-${stretch.end}` });
    const heading = add(row, "span", { className: "quiet", textContent: clock(state.video.times[stretch.start]) + (stretch.isFirst ? "" : ", the same shot") });
    const [doubt] = doubts.filter((each) => overlap(each, stretch)).sort((a, b) => b.score - a.score);
    const show = (frame, selected = null) => goTo(frame, { sheet: null, selected });
    if (doubt) add(heading, "button", { className: "warning", textContent: `Proposal ${doubt.score.toFixed(2)}`, onclick: () => show(doubt.end, doubt) });
    const tiles = clamp(Math.ceil((TILES_PER_SECOND * (stretch.end - stretch.start)) / state.video.fps) + 1, LEAST_TILES, MOST_TILES);
    const frames = new Set(Array.from({ length: tiles }, (_, tile) => Math.round(stretch.start + ((stretch.end - stretch.start) * tile) / (tiles - 1))));
    row.tiles = [...frames].map((frame) => [add(row, "canvas", { title: `Frame ${frame}`, onclick: () => show(frame) }), address(frame, 128, { reach: 0 })]);
    if (!seen.has(row.key)) unseen.add(row);
    seenBefore.rows.push(row);
    watcher.observe(row);
  }
  const { finished } = state.review;
  const textContent = finished ? "Open it again" : "Finish: every transition in this video is labelled";
  const foot = add(overview, "div");
  add(foot, "button", { id: "finish", textContent, onclick: () => inTurn(() => finish(!finished)) });
  add(foot, "span", { id: "unseen", className: "quiet" });
  overview.scrollTop = scrolled;
  paintVisible();
}

// For the keyboard: on to what has not been seen, then to the button, and then press it.
export function advanceOverview() {
  const [row] = unseen;
  const button = byId("finish");
  if (state.review.finished) return;
  if (row) return row.scrollIntoView();
  if (button.getBoundingClientRect().top > overview.getBoundingClientRect().bottom) return button.scrollIntoView();
  return finish(true);
}

function drawHistory() {
  const sheet = byId("history");
  sheet.replaceChildren();
  add(sheet, "p", { textContent: state.review.history.length ? "Every edit to this video, the latest first." : "Nobody has edited this video yet." });
  for (const step of state.review.history.toReversed()) {
    const line = add(sheet, "div", { className: "step" });
    const [touched] = [...step.add, ...step.remove];
    add(line, "span", { textContent: step.action });
    add(line, "span", { className: "quiet", textContent: step.at && `${step.by}, ${new Date(step.at).toLocaleString()}` });
    add(line, "button", { textContent: "Show", disabled: !touched, onclick: () => goTo(touched.end, { sheet: null }) });
    add(line, "button", { textContent: "Revert", onclick: () => inTurn(() => revert(step)) });
  }
}

listen(["sheet", "review", "proposals"], () => {
  for (const name of ["overview", "history", "help"]) byId(name).hidden = state.sheet !== name;
  if (state.sheet === "overview") drawOverview();
  if (state.sheet === "history") drawHistory();
});
