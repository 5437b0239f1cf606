// The selected transition's first and last frames, each between its neighbours.
import { add, byId } from "./dom.js";
import { TYPES, alter, inTurn } from "./edits.js";
import { address, exact, paint } from "./pictures.js";
import { describe, goTo, isMark, lastFrame, listen, overlap, state } from "./state.js";

const CAPTIONS = ["before", "last pure old frame", "after", "before", "first pure new frame", "after"];
const tiles = CAPTIONS.map((_, place) => {
  const figure = add(byId("ends"), "figure", { className: place % 3 === 1 ? "end" : "" });
  return { figure, canvas: add(figure, "canvas"), caption: add(figure, "figcaption") };
});

function showEnds() {
  if (!state.video) return;
  const item = state.selected ?? { start: state.frame - 1, end: state.frame };
  const frames = [item.start, item.end].flatMap((frame) => [frame - 1, frame, frame + 1]);
  const urls = frames.map((frame) => frame >= 0 && frame <= lastFrame() && address(frame, 256, { difference: state.difference }));
  tiles.forEach(({ figure, canvas, caption }, place) => {
    figure.style.visibility = urls[place] ? "" : "hidden";
    figure.onclick = () => goTo(frames[place]);
    caption.textContent = `${frames[place]} ${state.selected ? CAPTIONS[place] : ""}`;
    canvas.style.opacity = urls[place] && paint(canvas, urls[place]) ? 1 : 0.3;
  });
  exact.want("ends", state.playing && !state.selected ? [] : urls.filter(Boolean), showEnds);
}

function adviceFor(item) {
  if (state.difference) return "Each frame's change from the one before, times 8. Grey is none; a ghost of the other shot means that a dissolve goes on.";
  if (!item) return "Nothing is selected, so these are the frames that a cut here would have. ↓ selects the next label or proposal.";
  const note = state.video.notes.find((each) => overlap(each, item));
  const isGiven = isMark(item) && state.video.given.some((label) => overlap(label, item));
  return [note?.text, isGiven && "Deleting it drops a given label too; Restore brings that back."].filter(Boolean).join(". ");
}

function show() {
  const item = state.selected;
  const kind = isMark(item) ? "Label" : item?.score ? `Proposal (${item.score.toFixed(2)})` : "Given label";
  byId("selected").textContent = item ? `${kind}: ${describe(item)}` : "Around this frame";
  byId("note").textContent = state.video ? adviceFor(item) : "";
  const menu = byId("type");
  menu.replaceChildren();
  for (const type of new Set([item?.type ?? "", ...TYPES])) add(menu, "option", { value: type, textContent: type || "type" });
  menu.disabled = !isMark(item) || item.is_ignored;
  showEnds();
}

byId("type").onchange = ({ target }) => {
  const type = target.value;
  target.blur();
  inTurn(() => alter(state.selected, { type })).then(show);
};
listen(["selected", "video", "difference"], show);
listen(["frame", "playing"], showEnds);
