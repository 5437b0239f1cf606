// The large picture, and playback.
import { byId, clock } from "./dom.js";
import { address, exact, paint, ready } from "./pictures.js";
import { goTo, lastFrame, listen, state, update } from "./state.js";

const SIDE = 960;
const SLOW_SPEED = 0.25;
const LOOP_MARGIN_SECONDS = 0.6;
const urlOf = (frame) => address(frame, SIDE, { difference: state.difference });

function show() {
  if (!state.video) return;
  const { frame } = state;
  if (paint(byId("picture"), urlOf(frame))) byId("picture").dataset.frame = frame;
  exact.want("picture", [urlOf(frame)], show);
  const steps = Array.from({ length: 12 }, (_, step) => step + 1);
  const near = state.playing ? steps : steps.flatMap((step) => [step, -step]);
  exact.want("ahead", near.map((step) => frame + step).filter((n) => n >= 0 && n <= lastFrame()).map(urlOf));
  if (document.activeElement !== byId("frame")) byId("frame").value = frame;
  byId("time").textContent = clock(state.video.times[frame]);
}

function playedFrames() {
  if (!state.looping) return [0, lastFrame()];
  const margin = Math.round(LOOP_MARGIN_SECONDS * state.video.fps);
  return [Math.max(0, state.looping.start - margin), Math.min(lastFrame(), state.looping.end + margin)];
}

// Every frame is shown, for its own time: playback waits rather than skips.
let due = 0;
let request = null;
function tick(now) {
  request = state.playing ? requestAnimationFrame(tick) : null;
  if (!state.playing || now < due) return;
  const [first, last] = playedFrames();
  if (state.frame >= last && !state.looping) return update({ playing: false });
  const next = state.frame >= last || state.frame < first ? first : state.frame + 1;
  if (!ready(urlOf(next))) return exact.want("picture", [urlOf(next)]);
  const { times, duration } = state.video;
  const seconds = Math.min(1, (times[next + 1] ?? duration) - times[next]);
  due = Math.max(due, now - 20) + (1000 * seconds) / (state.slow ? SLOW_SPEED : 1);
  goTo(next);
}

listen(["frame", "video", "difference"], show);
listen(["playing"], () => (request ??= requestAnimationFrame(tick)));
byId("frame").onchange = (event) => {
  goTo(Number(event.target.value) || 0);
  event.target.blur();
};
