
// Review: decisions are kept in the browser until they are saved as a corrections file.
const storageKey = `transition-engine/review/${data.dataset}`;
const decisions = JSON.parse(localStorage.getItem(storageKey) ?? "{}");
const cases = data.strips.filter((strip) => !strip.error);
const idOf = (strip) => JSON.stringify([strip.split, strip.name, strip.proposed]);
const tally = add(nav, "span", { id: "tally" });
add(nav, "button", { textContent: "Save corrections", onclick: save });
add(nav, "p", {
  textContent:
    "↓ ↑ next and previous case · A accept · R reject · O accept the given span · ← → move the start · " +
    "Shift ← → move the end · U undo · S save",
});
let current;

function show(strip) {
  const decision = decisions[idOf(strip)];
  strip.spans.new = decision?.span ?? strip.proposed;
  strip.verdict ??= add(strip.header, "span", { className: "verdict" });
  strip.verdict.textContent = decision ? `${decision.verdict}ed` : "";
  markSpans(strip);
  tally.textContent = `${cases.filter((each) => decisions[idOf(each)]).length} of ${cases.length} decided`;
}

function focus(strip) {
  if (!strip) return;
  current?.element.classList.remove("current");
  current = strip;
  strip.element.classList.add("current");
  strip.element.scrollIntoView({ block: "nearest" });
}

function go(direction) {
  const visible = cases.filter((strip) => !strip.element.hidden);
  focus(visible.includes(current) ? visible[visible.indexOf(current) + direction] : visible[0]);
}

function decide(verdict, span = current.spans.new) {
  // Another tab may have decided other cases since this one loaded.
  Object.assign(decisions, JSON.parse(localStorage.getItem(storageKey) ?? "{}"));
  if (verdict) decisions[idOf(current)] = { split: current.split, video: current.name, fingerprint: current.fingerprint, proposed: current.proposed, verdict, span };
  else delete decisions[idOf(current)];
  localStorage.setItem(storageKey, JSON.stringify(decisions));
  show(current);
}

function moveEnd(end, direction) {
  const shifted = (frame) => current.frames[current.frames.indexOf(frame) + direction];
  const span = [...current.spans.new];
  span[end] = shifted(span[end]);
  if (span[0] === span[1]) span[1 - end] = shifted(span[1 - end]); // a cut moves as a whole
  if (!span.includes(undefined)) decide("accept", span);
}

function save() {
  const file = { format_version: 2, dataset: data.dataset, decisions: Object.values(decisions) };
  const href = URL.createObjectURL(new Blob([JSON.stringify(file, null, 1)], { type: "application/json" }));
  Object.assign(document.createElement("a"), { href, download: "corrections.json" }).click();
}

function decideAndGo(verdict, span) {
  decide(verdict, span);
  go(1);
}

const keys = {
  arrowdown: () => go(1),
  arrowup: () => go(-1),
  arrowleft: (event) => moveEnd(Number(event.shiftKey), -1),
  arrowright: (event) => moveEnd(Number(event.shiftKey), 1),
  a: () => decideAndGo("accept"),
  r: () => decideAndGo("reject"),
  o: () => current.spans.given && decideAndGo("accept", current.spans.given),
  u: () => decide(null),
  s: save,
};

document.addEventListener("keydown", (event) => {
  const action = keys[event.key.toLowerCase()];
  if (!action || !current || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select")) return;
  event.preventDefault();
  if (current.element.hidden) go(1); // never decide a case that is out of sight
  else action(event);
});
nav.addEventListener("change", (event) => {
  event.target.blur();
  go(0);
});
for (const strip of cases) {
  strip.element.onclick = () => focus(strip);
  show(strip);
}
focus(cases.find((strip) => !decisions[idOf(strip)]) ?? cases[0]);
