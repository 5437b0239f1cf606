"use strict";
const data = JSON.parse(document.getElementById("data").textContent);

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function drawChart(parent, { title, bars }) {
  const section = add(parent, "section");
  add(section, "h2", { textContent: title });
  const grid = add(section, "div", { className: "bars" });
  const most = Math.max(...bars.map(([, count]) => count));
  for (const [name, count] of bars) {
    add(grid, "span", { textContent: name });
    add(grid, "span", { textContent: count.toLocaleString("en") });
    add(grid, "i").style.width = `${(100 * count) / most}%`;
  }
}

function drawTable(parent, { title, note, header, rows, copies }) {
  const section = add(parent, "section", { className: "table" });
  add(section, "h2", { textContent: title });
  add(section, "p", { textContent: note });
  const table = add(section, "table");
  for (const cells of [header, ...rows]) {
    const row = add(table, "tr");
    for (const textContent of cells) add(row, cells === header ? "th" : "td", { textContent });
  }
  for (const [format, text] of Object.entries(copies)) add(section, "button", { textContent: `Copy as ${format}`, onclick: () => copy(text) });
  const source = add(section, "textarea", { hidden: true, readOnly: true });
  // The text also shows, selected, for where a browser allows no copying.
  function copy(value) {
    Object.assign(source, { value, hidden: false, rows: value.split("\n").length }).select();
    navigator.clipboard?.writeText(value).catch(() => {});
  }
}

function drawFigure(parent, { title, image }) {
  const section = add(parent, "section");
  add(section, "h2", { textContent: `${title} ` });
  add(section.firstChild, "a", { href: image, download: "figure.svg", textContent: "SVG" });
  add(section, "img", { src: image, alt: title });
}

// A true label is marked below its frames, and a detector's span above.
const FOUND_ROLES = ["predicted", "detected"];
function markSpans(strip) {
  for (const [role, [start, end]] of Object.entries(strip.spans)) {
    if (role === "whole video") continue;
    const side = FOUND_ROLES.includes(role) ? "other" : "main";
    strip.figures.forEach((figure, place) => {
      if (start <= strip.frames[place] && strip.frames[place] <= end) figure.classList.add(side);
    });
    add(strip.keys, "span", { className: `key-${side}`, textContent: `${role} ${start}–${end}` });
    strip.keys.append(" ");
  }
}

function drawStrip(parent, strip) {
  strip.element = add(parent, "article");
  const header = add(strip.element, "header");
  add(header, "b", { textContent: strip.method || strip.type });
  const seconds = strip.seconds && strip.seconds.map((time) => time.toFixed(2)).join(" to ") + " s";
  for (const text of [strip.method && strip.type, strip.family !== strip.type && strip.family, strip.status, strip.tier && `tier ${strip.tier}`, strip.name, seconds, strip.note]) {
    if (text) add(header, "span", { textContent: text });
  }
  if (strip.error) return void add(header, "span", { className: "error", textContent: strip.error });
  strip.keys = add(header, "span");
  const tiles = add(strip.element, "div", { className: "tiles" });
  tiles.style.setProperty("--sheet", `url(${strip.image})`);
  const [width, height] = strip.tile;
  strip.figures = strip.frames.map((frame, place) => {
    const figure = add(tiles, "figure", { className: frame - strip.frames[place - 1] > 1 ? "after-gap" : "" });
    add(figure, "div").style.cssText = `width:${width}px;height:${height}px;background-position:${-place * width}px 0`;
    add(figure, "figcaption", { textContent: frame });
    return figure;
  });
  markSpans(strip);
}

function drawFilters(nav) {
  const menus = [];
  for (const fact of ["method", "family", "type", "tier", "status"]) {
    const values = [...new Set(data.strips.map((strip) => strip[fact]).filter(Boolean))].sort();
    if (!values.length) continue;
    const menu = add(add(nav, "label", { textContent: `${fact} ` }), "select", { id: fact, onchange: filter });
    add(menu, "option", { value: "", textContent: "all" });
    for (const value of values) add(menu, "option", { value, textContent: value });
    menus.push(menu);
  }
  const shown = add(nav, "span", { id: "shown" });
  function filter() {
    for (const strip of data.strips) {
      strip.element.hidden = menus.some((menu) => menu.value && menu.value !== String(strip[menu.id]));
    }
    shown.textContent = `${data.strips.filter((strip) => !strip.element.hidden).length} filmstrips`;
  }
  filter();
}

document.title = data.title;
add(document.body, "h1", { textContent: data.title });
add(document.body, "p", { id: "summary", textContent: data.summary });
const charts = add(document.body, "div", { className: "charts" });
for (const chart of data.charts) if (chart.bars.length) drawChart(charts, chart);
for (const table of data.tables || []) drawTable(charts, table);
for (const figure of data.figures || []) drawFigure(charts, figure);
if (data.stripsTitle) add(document.body, "h2", { textContent: data.stripsTitle });
const nav = add(document.body, "nav", { hidden: data.stripsTitle === "" });
const list = add(document.body, "main");
for (const strip of data.strips) drawStrip(list, strip);
drawFilters(nav);
