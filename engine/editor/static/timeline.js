// Thumbnails, the score curve, and a row each for labels, proposals and given labels.
import { byId, clock } from "./dom.js";
import { accept, addSpan, alter, inTurn } from "./edits.js";
import { address, ready, thumbnails } from "./pictures.js";
import { clamp, goTo, isMark, lastFrame, listen, state, update, viewAround } from "./state.js";

const canvas = byId("timeline");
const GUTTER = 68;
const GRIP_PIXELS = 6;
const ROWS = { whole: [0, 10], ruler: [14, 14], pictures: [30, 54], score: [88, 36], labels: [128, 28], proposals: [160, 20], given: [184, 20] };
let drag = null;

const width = () => canvas.clientWidth - GUTTER - 6;
const xOf = (frame) => GUTTER + ((frame - state.view[0]) / (state.view[1] - state.view[0])) * width();
const frameAt = (x) => state.view[0] + ((x - GUTTER) / width()) * (state.view[1] - state.view[0]);
const itemsOf = (row) => ({ labels: state.review.marks, proposals: state.proposals, given: state.video.given })[row] ?? [];

function pixelsOf(item) {
  const [left, right] = [xOf(item.start), xOf(item.end)];
  const spare = Math.max(0, 5 - (right - left)) / 2;
  return [left - spare, right + spare];
}

function drawRuler(pen) {
  const { times, fps } = state.video;
  const choices = [1, 2, 5, 10, ...[1, 2, 5, 10, 30, 60, 300, 600, 1800, 3600].map((seconds) => Math.ceil(seconds * fps))];
  const step = choices.find((frames) => xOf(frames) - xOf(0) > 90) ?? choices.at(-1);
  for (let frame = Math.ceil(state.view[0] / step) * step; frame <= Math.min(state.view[1], lastFrame()); frame += step) {
    pen.fillRect(xOf(frame), ROWS.ruler[0], 1, ROWS.ruler[1]);
    pen.fillText(step < fps ? String(frame) : clock(times[frame]).slice(0, -2), xOf(frame) + 4, ROWS.ruler[0] + 7);
  }
}

// They sit on a grid of powers of two, so that panning and zooming find most of them loaded.
function drawThumbnails(pen) {
  const [top, height] = ROWS.pictures;
  const tilePixels = clamp((height * state.video.size[0]) / state.video.size[1], 40, 128);
  const step = 2 ** Math.max(0, Math.ceil(Math.log2(frameAt(tilePixels) - frameAt(0))));
  const urls = [];
  for (let frame = Math.floor(state.view[0] / step) * step; frame <= Math.min(lastFrame(), state.view[1] + step); frame += step) {
    urls.push(address(frame, 128, { reach: step >> 3 }));
    const bitmap = ready(urls.at(-1));
    if (bitmap) pen.drawImage(bitmap, xOf(frame) - tilePixels / 2, top, tilePixels - 1, height);
  }
  thumbnails.want("timeline", state.playing ? [] : urls, redraw);
}

function drawCurve(pen) {
  const [top, height] = ROWS.score;
  for (let x = GUTTER; x < GUTTER + width(); x++) {
    let highest = 0;
    for (let step = Math.floor(frameAt(x)) + 1; step <= Math.floor(frameAt(x + 1)) + 1; step++) highest = Math.max(highest, state.curve[step] ?? 0);
    pen.fillRect(x, top + height * (1 - highest / 100), 1, (height * highest) / 100);
  }
}

function drawItem(pen, row, item, colours) {
  const [top, height] = ROWS[row];
  const [left, right] = pixelsOf(item);
  if (right < GUTTER || left > canvas.clientWidth) return;
  pen.fillStyle = item.is_ignored ? colours.ignore : colours[row];
  pen.globalAlpha = row === "proposals" ? 0.25 + 0.75 * item.score : row === "labels" && !item.is_checked ? 0.6 : 1;
  pen.fillRect(left, top, right - left, height);
  pen.globalAlpha = 1;
  pen.fillStyle = pen.strokeStyle = colours.text;
  if (item === state.selected) pen.strokeRect(left - 1, top - 1, right - left + 2, height + 2);
  const text = item.is_ignored ? "ignore" : [item.type, row === "proposals" && item.score.toFixed(2)].filter(Boolean).join(" ");
  if (pen.measureText(text).width + 6 < right - Math.max(left, GUTTER)) pen.fillText(text, Math.max(left, GUTTER) + 3, top + height / 2);
}

function draw() {
  const scale = devicePixelRatio;
  Object.assign(canvas, { width: canvas.clientWidth * scale, height: canvas.clientHeight * scale });
  if (!state.video) return;
  const pen = canvas.getContext("2d");
  const style = getComputedStyle(canvas);
  const [labels, proposals, given, ignore, wash] = ["label", "proposal", "given", "ignore", "wash"].map((name) => style.getPropertyValue(`--${name}`));
  const colours = { labels, proposals, given, ignore, text: style.color };
  pen.scale(scale, scale);
  Object.assign(pen, { font: "11px system-ui", textBaseline: "middle", lineWidth: 2 });
  for (const [row, [top, height]] of Object.entries(ROWS).filter(([row]) => row !== "ruler")) {
    pen.fillStyle = wash;
    pen.fillRect(GUTTER, top, width(), height);
    pen.fillStyle = colours.text;
    pen.fillText(row[0].toUpperCase() + row.slice(1), 0, top + height / 2 + 1);
  }
  const wholeX = (frame) => GUTTER + (frame / Math.max(1, lastFrame())) * width();
  pen.fillStyle = "#8888";
  pen.fillRect(wholeX(state.view[0]), 0, Math.max(3, wholeX(state.view[1]) - wholeX(state.view[0])), ROWS.whole[1]);
  pen.fillStyle = labels;
  for (const mark of state.review.marks) pen.fillRect(wholeX(mark.start), 2, 1.5, 6);
  pen.beginPath();
  pen.rect(GUTTER - 3, 0, canvas.clientWidth, canvas.clientHeight);
  pen.clip();
  pen.fillStyle = colours.text;
  drawRuler(pen);
  drawThumbnails(pen);
  if (!state.curve) pen.fillText("The detector is still looking at this video…", GUTTER + 6, ROWS.score[0] + 18);
  pen.fillStyle = proposals;
  if (state.curve) drawCurve(pen);
  for (const row of ["labels", "proposals", "given"]) for (const item of itemsOf(row)) if (item !== drag?.item || !drag.span) drawItem(pen, row, item, colours);
  const begun = state.pendingStart !== null && { start: state.pendingStart, end: Math.max(state.frame, state.pendingStart) };
  if (drag?.span || begun) drawItem(pen, "labels", drag?.span || begun, colours);
  pen.fillStyle = colours.text;
  pen.fillRect(xOf(state.frame) - 0.75, ROWS.ruler[0], 1.5, canvas.clientHeight);
}

let isDue = false;
function redraw() {
  if (!isDue) requestAnimationFrame(() => ((isDue = false), draw()));
  isDue = true;
}

function hit({ offsetX: x, offsetY: y }) {
  const row = Object.keys(ROWS).find((name) => y < ROWS[name][0] + ROWS[name][1] + 2) ?? "given";
  const distance = (item) => Math.max(pixelsOf(item)[0] - x, x - pixelsOf(item)[1], 0);
  const [item] = itemsOf(row).filter((each) => distance(each) < GRIP_PIXELS).sort((a, b) => distance(a) - distance(b));
  const [left, right] = item ? pixelsOf(item) : [];
  const grip = Math.min(GRIP_PIXELS, (right - left) / 4);
  return { row, item, part: x < left + grip ? "start" : x > right - grip ? "end" : "both" };
}

// A drag stops at the neighbouring labels, so that it can never make an overlap.
function dragged(frame) {
  const { item, part, from } = drag;
  const others = state.review.marks.filter((mark) => mark !== item);
  const low = Math.max(0, ...others.map((mark) => mark.end).filter((end) => end <= (item?.start ?? from)));
  const high = Math.min(lastFrame(), ...others.map((mark) => mark.start).filter((start) => start >= (item?.end ?? from)));
  if (!item) return { start: clamp(Math.min(from, frame), low, high), end: clamp(Math.max(from, frame), low, high) };
  if (part === "start") return { ...item, start: clamp(frame, low, item.end - 1) };
  if (part === "end") return { ...item, end: clamp(frame, item.start + 1, high) };
  const shift = clamp(frame - from, low - item.start, high - item.end);
  return { ...item, start: item.start + shift, end: item.end + shift };
}

function follow(event) {
  const frame = Math.round(frameAt(clamp(event.offsetX, GUTTER, GUTTER + width())));
  if (drag.row === "whole") return update({ view: viewAround(((event.offsetX - GUTTER) / width()) * lastFrame(), state.view[1] - state.view[0]) });
  if (drag.row === "labels" && (drag.span || Math.abs(event.offsetX - drag.x) > 3)) drag.span = dragged(frame);
  if (drag.span && drag.item) return goTo(drag.part === "end" ? drag.span.end : drag.span.start);
  goTo(drag.item && Math.abs(event.offsetX - drag.x) <= 3 ? clamp(frame, drag.item.start, drag.item.end) : frame);
}

canvas.onpointerdown = (event) => {
  if (!state.video || event.button) return;
  canvas.setPointerCapture(event.pointerId);
  drag = { ...hit(event), x: event.offsetX, from: clamp(Math.round(frameAt(event.offsetX)), 0, lastFrame()) };
  update({ playing: false, looping: false, sheet: null, ...(itemsOf(drag.row).length || drag.row === "labels" ? { selected: drag.item ?? null } : {}) });
  follow(event);
};

canvas.onpointermove = (event) => {
  if (drag) return follow(event);
  const { row, item, part } = state.video ? hit(event) : {};
  canvas.style.cursor = row !== "labels" ? "pointer" : !item ? "crosshair" : part === "both" ? "grab" : "ew-resize";
};

canvas.onpointerup = canvas.onpointercancel = (event) => {
  const { item, span } = drag ?? {};
  drag = null;
  redraw();
  if (event.type !== "pointerup" || !span || span.start === span.end || (span.start === item?.start && span.end === item.end)) return;
  inTurn(() => (item ? alter(item, { start: span.start, end: span.end }) : addSpan(span.start, span.end)));
};

canvas.ondblclick = (event) => {
  const { item } = hit(event);
  if (item && !isMark(item)) inTurn(() => accept(item));
};

export function zoom(factor, frame = state.frame) {
  const [first, last] = state.view;
  update({ view: viewAround(frame, (last - first) * factor, clamp((frame - first) / (last - first), 0, 1)) });
}

canvas.addEventListener("wheel", (event) => {
  if (!state.video) return;
  event.preventDefault();
  const sideways = event.shiftKey ? event.deltaY || event.deltaX : Math.abs(event.deltaX) > Math.abs(event.deltaY) && event.deltaX;
  if (sideways) update({ view: viewAround(frameAt(GUTTER + sideways), state.view[1] - state.view[0], 0) });
  else zoom(2 ** (event.deltaY / 300), frameAt(event.offsetX));
}, { passive: false });

listen(["video", "review", "proposals", "frame", "selected", "view", "pendingStart", "playing"], redraw);
new ResizeObserver(redraw).observe(canvas);
matchMedia("(prefers-color-scheme: dark)").onchange = redraw;
