// Changes to the labels. Each is sent at once, in order, and the page shows what the server then has.
import { ask, say } from "./dom.js";
import { describe, goTo, isMark, lastFrame, overlap, state, update } from "./state.js";

export const TYPES = ["cut", "jump_cut", "dissolve", "fade", "wipe", "slide", "zoom", "distort"];
const stacks = new Map();
let queue = Promise.resolve();

export function stacksOf(number = state.number) {
  if (!stacks.has(number)) stacks.set(number, { undo: [], redo: [] });
  return stacks.get(number);
}

// Runs `step` once earlier ones are done, so that a quick second key acts on the result of the first.
export const inTurn = (step) => (queue = queue.then(step).catch((error) => say(error.message, true)));

async function send({ action, remove = [], add = [], restore = [], finished = null }, stack = "undo") {
  const path = `videos/${state.number}/review`;
  const stored = (marks) => marks.map((mark) => mark.stored);
  let review;
  try {
    review = await ask(path, { action, remove: stored(remove), add, restore: stored(restore), finished });
  } catch (error) {
    update({ review: await ask(path), selected: null });
    throw error;
  }
  const step = review.history.at(-1);
  stacksOf()[stack].push(step);
  const selected = step.add.length === 1 ? review.marks.find((mark) => overlap(mark, step.add[0])) : null;
  update({ review, selected, pendingStart: null });
  say(`Saved: ${action}`);
}

function change(edit) {
  stacksOf().redo = [];
  return send(edit);
}

function reverse(step, action, stack) {
  const finished = step.finished === null ? null : !step.finished;
  return send({ action, remove: step.add, restore: step.remove, finished }, stack);
}

async function travel(from, to) {
  const step = stacksOf()[from].pop();
  if (!step) return say(`Nothing to ${from} in this tab. The history has all earlier edits.`);
  await reverse(step, `${from} ${step.action.replace(/^(undo|redo) /, "")}`, to);
  const [touched] = [...step.remove, ...step.add];
  if (touched) goTo(touched.end);
}

export const undo = () => travel("undo", "redo");
export const redo = () => travel("redo", "undo");
export const revert = (step) => reverse(step, `revert ${step.action}`.slice(0, 200), "undo");

// A cut that grows is no longer a cut, and the other way round.
function spec({ start, end, type = null, is_ignored = false }) {
  const isCut = end - start === 1;
  const isCutType = ["cut", "jump_cut", "jump"].includes(type);
  const fits = type && (isCut ? isCutType || !TYPES.includes(type) : !isCutType);
  return { start, end, is_ignored, type: fits ? type : isCut ? "cut" : "dissolve" };
}

const under = (item) => state.review.marks.filter((mark) => overlap(mark, item));

export function addSpan(start, end) {
  if (start < 0 || end > lastFrame() || start >= end) return say("A label must end after it starts, and inside the video.", true);
  const label = spec({ start, end });
  return change({ action: `add ${describe(label)}`, add: [label] });
}

export function alter(mark, changes) {
  const label = spec({ ...mark, ...changes });
  if (label.start < 0 || label.start >= label.end) return say("A label must end after it starts, and inside the video.", true);
  if (changes.type && label.type !== changes.type) return say("A cut is two neighbouring frames, and any other type is longer.", true);
  return change({ action: `${describe(mark)} to ${describe(label)}`, remove: [mark], add: [label] });
}

export const remove = (mark) => change({ action: `delete ${describe(mark)}`, remove: [mark] });

export function accept(item) {
  const replaced = under(item);
  const more = isMark(item) || !replaced.length ? "" : `, in place of ${replaced.length} there`;
  const label = isMark(item) ? { start: item.start, end: item.end, type: item.type, is_ignored: item.is_ignored } : spec(item);
  return change({ action: `accept ${describe(label)}${more}`, remove: isMark(item) ? [item] : replaced, add: [label] });
}

export function acceptAll(items) {
  if (!items.length) return say("No proposal of 0.9 or more is open.");
  return change({ action: `accept ${items.length} sure proposals`, add: items.map(spec) });
}

// All the given labels that the item lies over or beside, since one repair may have merged or moved several.
export function restoreGiven(item) {
  const reach = Math.max(6, Math.round(state.video.fps / 4));
  const lying = (span) => state.video.given.filter((label) => overlap(label, span));
  const free = (label) => under(label).every((mark) => mark === item);
  const given = lying(item).length ? lying(item) : lying({ start: item.start - reach, end: item.end + reach }).filter(free);
  if (!given.length) return say("No given label lies here.");
  const apart = given.filter((label, place) => !given.slice(0, place).some((earlier) => overlap(earlier, label)));
  const removed = [...new Set([...(isMark(item) ? [item] : []), ...apart.flatMap(under)])];
  return change({ action: `restore ${apart.length} given near ${item.start}`, remove: removed, add: apart.map(spec) });
}

export const finish = (finished) => change({ action: finished ? "finish the video" : "open the video again", finished });
