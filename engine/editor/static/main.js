// Every command, with its key and its button.
import { add, byId, say } from "./dom.js";
import * as edits from "./edits.js";
import "./judge.js";
import "./player.js";
import { advanceOverview } from "./sheets.js";
import { goTo, isMark, lastFrame, listen, openProposals, state, update, viewAround } from "./state.js";
import { zoom } from "./timeline.js";
import { openNext, openPrevious, start } from "./videos.js";

const SURE_SCORE = 0.9;
const step = (frames) => () => goTo(state.frame + frames, { playing: false, looping: false });
const toggle = (name) => () => update({ [name]: !state[name] });
const sheet = (name) => () => update({ sheet: state.sheet === name ? null : name, playing: false });

const isUndecided = (item) => !item.is_checked;

// The large picture shows a gradual transition's middle, since its ends are beside that anyway.
function select(direction, isWanted = () => true) {
  const items = [...state.review.marks, ...openProposals()].sort((a, b) => a.end - b.end || a.start - b.start);
  const place = items.findIndex((item) => item === state.selected);
  const isNear = place >= 0 && Math.abs(state.selected.end - state.frame) <= state.selected.end - state.selected.start + 2;
  const isBeyond = (item, number) => direction * (isNear ? number - place : item.end - state.frame) > 0;
  const selected = items.filter(isBeyond).filter(isWanted).at(direction > 0 ? 0 : -1);
  if (!selected) return say(direction > 0 ? "That was the last. F shows the overview, to finish the video." : "That was the first.");
  const middle = Math.ceil((selected.start + selected.end) / 2);
  goTo(middle, { selected, sheet: null, ...(state.looping ? { looping: selected } : { playing: false }) });
}

const nextUndecided = () => select(1, isUndecided);
const reject = (item) => (isMark(item) ? edits.remove(item) : nextUndecided());

async function acceptSure() {
  await edits.acceptAll(openProposals().filter((item) => item.score >= SURE_SCORE));
  goTo(0, { selected: null });
  nextUndecided();
}

// A command never acts on something that is out of sight.
const onSelected = (act, needsLabel = true) => () => {
  const item = state.selected;
  if (!item || (needsLabel && !isMark(item))) return say(item ? "Accept it first: this is not a label yet." : "Select a label first, with ↓ or a click.");
  if (state.sheet || item.end < state.view[0] || item.start > state.view[1]) {
    goTo(item.end, { sheet: null });
    return say("This is the one that is selected. Do it again to go ahead.");
  }
  return act(item);
};

// With a label near the current frame selected, these move its ends. Otherwise they make a new one.
function setEnd(end) {
  const item = state.selected;
  const reach = 2 * state.video.fps;
  const isNear = item && state.pendingStart === null && state.frame > item.start - reach && state.frame < item.end + reach;
  const fits = isNear && (end === "start" ? state.frame < item.end : state.frame > item.start);
  if (fits) return isMark(item) ? edits.alter(item, { [end]: state.frame }) : edits.accept({ ...item, [end]: state.frame });
  if (end === "end") return state.pendingStart === null ? say("Mark its start first, with I.") : edits.addSpan(state.pendingStart, state.frame);
  update({ pendingStart: state.frame, selected: null });
  say("Now go to the first frame that is purely the new shot, and press O.");
}

function loop() {
  const looping = !state.looping && (state.selected ?? { start: state.frame, end: state.frame });
  update({ looping, playing: Boolean(looping) });
}

const nudge = (end, frames) => onSelected((mark) => edits.alter(mark, { [end]: mark[end] + frames }));
const COMMANDS = [
  { key: "ArrowUp", shown: "↑", bar: "transport", text: "", help: "Previous label or proposal; with Shift, undecided one", run: () => select(-1) },
  { key: "ArrowDown", shown: "↓", bar: "transport", text: "", help: "Next label or proposal; with Shift, undecided one", run: () => select(1) },
  { key: "ArrowLeft", shown: "←", bar: "transport", text: "", help: "A frame back; ten with Shift", run: step(-1) },
  { key: "ArrowRight", shown: "→", bar: "transport", text: "", help: "A frame on; ten with Shift", run: step(1) },
  { key: "Shift+ArrowLeft", run: step(-10) },
  { key: "Shift+ArrowRight", run: step(10) },
  { key: "Shift+ArrowUp", run: () => select(-1, isUndecided) },
  { key: "Shift+ArrowDown", run: nextUndecided },
  { key: "Home", run: () => goTo(0) },
  { key: "End", run: () => goTo(lastFrame()) },
  { key: " ", shown: "Space", bar: "transport", text: "Play", help: "Play or pause", run: () => update({ playing: !state.playing, looping: false }), isOn: () => state.playing },
  { key: "s", bar: "transport", text: "Slow", help: "Play at a quarter of the speed", run: toggle("slow"), isOn: () => state.slow },
  { key: "l", bar: "transport", text: "Loop", help: "Loop around the selection", run: loop, isOn: () => state.looping },
  { key: "d", bar: "transport", text: "Difference", help: "Show what changes from frame to frame", run: toggle("difference"), isOn: () => state.difference },
  { key: "+", bar: "transport", text: "", help: "Zoom in", run: () => zoom(0.5) },
  { key: "=", run: () => zoom(0.5) },
  { key: "-", bar: "transport", text: "", help: "Zoom out; 0 shows the whole video", run: () => zoom(2) },
  { key: "0", run: () => update({ view: viewAround(0, lastFrame()) }) },
  { key: "a", bar: "label-buttons", text: "Accept", help: "Accept the selection, and go to the next undecided", run: onSelected((item) => edits.accept(item).then(nextUndecided), false), isPossible: () => state.selected },
  { key: "x", bar: "label-buttons", text: "Delete", help: "Delete the label, or pass over the proposal", run: onSelected(reject, false), isPossible: () => state.selected },
  { key: "Delete", run: onSelected(edits.remove) },
  { key: "Backspace", run: onSelected(edits.remove) },
  { key: "g", bar: "label-buttons", text: "Ignore", help: "Neither a transition nor clean, or back", run: onSelected((item) => (isMark(item) ? edits.alter(item, { is_ignored: !item.is_ignored }) : edits.accept({ ...item, is_ignored: true })), false), isPossible: () => state.selected },
  { key: "c", bar: "label-buttons", text: "Cut here", help: "Add a cut into this frame", run: () => edits.addSpan(state.frame - 1, state.frame) },
  { key: "i", bar: "label-buttons", text: "Start", help: "Start the selection, or a new label, here", run: () => setEnd("start") },
  { key: "o", bar: "label-buttons", text: "End", help: "End it here", run: () => setEnd("end") },
  { key: "r", bar: "label-buttons", text: "Restore", help: "Restore the given labels at the selection", run: onSelected(edits.restoreGiven, false), isPossible: () => state.selected && state.video.given.length },
  { key: "Shift+a", bar: "label-buttons", text: "Accept all sure", help: "Accept every open proposal of 0.9 or more, and go to the first undecided", run: acceptSure },
  { key: "q", shown: "Q W", help: "Move the label's start by a frame", run: nudge("start", -1) },
  { key: "w", run: nudge("start", 1) },
  { key: ",", shown: ", .", help: "Move its end by a frame", run: nudge("end", -1) },
  { key: ".", run: nudge("end", 1) },
  ...edits.TYPES.map((type, place) => ({ key: String(place + 1), shown: "1 to 8", help: !place && edits.TYPES.join(", "), run: onSelected((mark) => edits.alter(mark, { type })) })),
  { key: "z", bar: "top-buttons", text: "Undo", help: "Undo; also Ctrl Z", run: edits.undo, isPossible: () => edits.stacksOf().undo.length },
  { key: "y", bar: "top-buttons", text: "Redo", help: "Redo", run: edits.redo, isPossible: () => edits.stacksOf().redo.length },
  { key: "Ctrl+z", run: edits.undo },
  { key: "Ctrl+y", run: edits.redo },
  { key: "Ctrl+Shift+z", run: edits.redo },
  { key: "h", bar: "top-buttons", text: "History", help: "See and revert earlier edits", run: sheet("history"), isOn: () => state.sheet === "history" },
  { key: "f", bar: "top-buttons", text: "Overview and finish", help: "Overview; again to page on, and to finish", run: () => (state.sheet === "overview" ? advanceOverview() : sheet("overview")()), click: sheet("overview"), isOn: () => state.sheet === "overview" },
  { key: "n", bar: "top-buttons", text: "Next video", help: "Next video; P goes back", run: openNext },
  { key: "p", run: openPrevious },
  { key: "?", bar: "top-buttons", text: "Help", help: "This help", run: sheet("help"), isOn: () => state.sheet === "help" },
  { key: "Escape", shown: "Esc", help: "Close this, or select nothing", run: () => update(state.sheet ? { sheet: null } : { selected: null, pendingStart: null }) },
];

const perform = (run) => edits.inTurn(() => state.video && run());

for (const command of COMMANDS) {
  const shown = command.shown ?? command.key.replace("Shift+", "⇧").toUpperCase();
  if (command.help) {
    add(byId("keys"), "dt", { textContent: shown });
    add(byId("keys"), "dd", { textContent: command.help });
  }
  if (!command.bar) continue;
  command.button = add(byId(command.bar), "button", { textContent: command.text || shown, title: command.help, ariaLabel: command.text || command.help });
  if (command.text) add(command.button, "kbd", { textContent: shown });
  command.button.onclick = () => perform(command.click ?? command.run);
}

listen(["selected", "review", "sheet", "playing", "slow", "looping", "difference"], () => {
  for (const { button, isOn, isPossible } of COMMANDS.filter((command) => command.button)) {
    if (isOn) button.ariaPressed = String(Boolean(isOn()));
    if (isPossible) button.disabled = !(state.video && isPossible());
  }
});

// A click leaves the focus on its button, where Space would press it again.
addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());

addEventListener("keydown", (event) => {
  if (event.target.matches("input, select")) return event.key === "Escape" && event.target.blur();
  if (event.altKey || (event.target.matches("button") && event.key === " ")) return;
  const isShifted = event.shiftKey && /^([a-z]|Arrow.*)$/i.test(event.key);
  const key = (event.ctrlKey || event.metaKey ? "Ctrl+" : "") + (isShifted ? "Shift+" : "") + (event.key.length === 1 ? event.key.toLowerCase() : event.key);
  const command = COMMANDS.find((each) => each.key === key);
  // Holding a key down repeats moves, never decisions.
  if (!command || (event.repeat && !key.includes("Arrow"))) return;
  event.preventDefault();
  perform(command.run);
});

edits.inTurn(start);
