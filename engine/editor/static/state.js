// What is on the screen. Views listen, and draw again when it changes.
export const state = {
  number: null, // of the video
  video: null,
  review: null,
  proposals: [],
  curve: null,
  frame: 0,
  selected: null, // a label, a proposal or a given label
  pendingStart: null,
  view: [0, 1], // the frames on the timeline
  sheet: null,
  playing: false,
  slow: false,
  looping: false,
  difference: false,
};

const listeners = [];

export const listen = (keys, listener) => listeners.push([keys, listener]);

export function update(changes) {
  Object.assign(state, changes);
  for (const [keys, listener] of listeners) if (keys.some((key) => key in changes)) listener();
}

export const lastFrame = () => state.video.times.length - 1;
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const overlap = (a, b) => Math.max(a.start, b.start) < Math.min(a.end, b.end);
export const isMark = (item) => Boolean(item?.stored);
export const describe = (item) => `${item.is_ignored ? "ignore" : (item.type ?? "untyped")} ${item.start}–${item.end}`;

const WORTH_A_LOOK = 0.1;

// The proposals that no label covers.
export function openProposals() {
  const near = ({ start, end }) => ({ start: start - 1, end: end + 1 });
  const isCovered = (item) => state.review.marks.some((mark) => overlap(mark, item.end - item.start > 1 ? near(item) : item));
  return state.proposals.filter((item) => item.score >= WORTH_A_LOOK && !isCovered(item));
}

// Keeps the frame in view.
export function goTo(frame, changes = {}) {
  frame = clamp(Math.round(frame), 0, lastFrame());
  const [first, last] = state.view;
  if (frame < first || frame > last) changes.view = viewAround(frame, last - first, state.playing ? 0.1 : 0.5);
  update({ frame, ...changes });
}

export function viewAround(frame, width, share = 0.5) {
  width = clamp(width, Math.min(12, lastFrame()), Math.max(1, lastFrame()));
  const first = clamp(frame - share * width, 0, Math.max(0, lastFrame() - width));
  return [first, first + width];
}
