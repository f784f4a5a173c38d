"use strict";
// Nodes go by number, the structural ones first. Names enter the page only as text nodes.
// A relation's classes are the cells of its density, and its family has one node for each object that shows it.
const net = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const CARD = { width: 92, height: 88, gapX: 8, gapY: 40, margin: 16 };
const SHOWN = { overview: 72, found: 48, before: 24, after: 24, family: 16, users: 8 }; // cards, until "more" is clicked
const FEATURES = ["first feature", "second feature"]; // of a relation: they make its classes
const COLOURS = ["#1663c7", "#d9730d", "#19875b", "#c22f6b", "#7445c9", "#8a7400"];

const range = (low, high) => Array.from({ length: high - low }, (_, i) => low + i);
const structural = range(0, net.structures.length);
const family = (n) => range(...net.structures[n].family);
const root = (n) => (net.parent[n] < 0 ? n : root(net.parent[n]));
const isRelation = (n) => "kinds" in net.structures[root(n)];
const size = (n) => (net.structures[root(n)].kinds ?? net.structures[root(n)].elements).length;
const label = (n) => (net.object[n] < 0 ? net.name[n] : net.objects[net.object[n]].name);
const parents = structural.map((n) => [...new Set(net.structures[n].links.flatMap(([pair]) => pair))]);
const successors = structural.map(() => []);
parents.forEach((some, n) => some.forEach((parent) => successors[parent].push(n)));

const state = { node: -1, object: -1, text: "", pages: {} };
let own = new Map(); // structural node -> the chosen object's specialization of it

function make(tag, attributes = {}, ...children) {
  const html = /^(a|div|p|h2|h3|span|option)$/.test(tag);
  const element = document.createElementNS(`http://www.w3.org/${html ? "1999/xhtml" : "2000/svg"}`, tag);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element[key] = value;
    else element.setAttribute(key, value);
  }
  element.append(...children);
  return element;
}

// Drawings

const line = ([x1, y1, x2, y2], kind = "") => make("line", { x1, y1, x2, y2, class: kind });
const frame = (side, kind, parts) =>
  make("svg", { width: side, height: side, viewBox: "-9 -9 118 118", class: `figure ${kind}` }, ...parts);
const sketch = (object, side) => frame(side, "solid", net.objects[object].lines.map((ends) => line(ends)));

/** Lines and arcs, each as a centre, a half axis and a roundness. An arc is drawn as its whole ellipse. */
function shapes(elements, side, bold) {
  const parts = elements.map(([x, y, dx, dy, roundness], i) => {
    const kind = bold && !bold.includes(i) ? "dim" : "";
    if (!roundness) return line([x - dx, y - dy, x + dx, y + dy], kind);
    const [rx, degrees] = [Math.hypot(dx, dy), (Math.atan2(dy, dx) * 180) / Math.PI];
    return make("ellipse", { rx, ry: rx * roundness, transform: `translate(${x} ${y}) rotate(${degrees})`, class: kind });
  });
  return frame(side, "", parts);
}

/** A node's figure. `bold` picks out elements, `pair` joins those two as a feature, and `numbered` labels them all. */
function figure(n, side, { bold, pair, numbered } = {}) {
  if (isRelation(n)) return shapes(net.structures[root(n)].shapes, side, bold);
  const { points, elements } = net.structures[root(n)];
  const ends = elements.map(([tail, head]) => [...points[tail], ...points[head]]);
  const at = (i, t) => [0, 1].map((k) => (1 - t) * ends[i][k] + t * ends[i][k + 2]);
  const parts = ends.map((e, i) => line(e, bold && !bold.includes(i) ? "dim" : ""));
  if (pair) parts.push(line([...at(bold[0], 0.5), ...at(bold[1], 0.5)], "pair"));
  for (const i of numbered ? ends.keys() : []) {
    const [x, y] = at(i, 0.45);
    const degrees = (Math.atan2(ends[i][3] - ends[i][1], ends[i][2] - ends[i][0]) * 180) / Math.PI;
    parts.push(make("polygon", { points: "3,0 -2,2 -2,-2", transform: `translate(${at(i, 0.75)}) rotate(${degrees})` }));
    parts.push(make("circle", { cx: x, cy: y, r: 5 }), make("text", { x, y }, `${i}`));
  }
  return frame(side, "", parts);
}

// The graph

const allowed = (n) => state.object < 0 || (net.parent[n] < 0 ? own.has(n) : net.object[n] === state.object);
const common = (a, b) => net.prior[own.get(b) ?? b] - net.prior[own.get(a) ?? a];

function ancestors(n) {
  const found = new Set(parents[n]);
  for (const parent of found) parents[parent].forEach((older) => found.add(older));
  return [...found];
}

/** The lists of nodes to draw, each of which is cut to its limit, and what to call them. */
function selection() {
  const text = state.text.trim().toLowerCase();
  if (text) {
    const holds = (n) => allowed(n) && (net.name[n].toLowerCase().includes(text) || net.id[n].toLowerCase().includes(text));
    const found = range(0, net.id.length).filter(holds);
    return [{ found: found.sort((a, b) => (net.parent[a] >= 0) - (net.parent[b] >= 0) || common(a, b)) }, "found"];
  }
  if (state.node < 0) {
    const all = structural.filter(allowed).sort(common);
    const first = new Set(all.filter((n, i) => all.findIndex((m) => net.name[m] === net.name[n]) === i)); // one a name
    const solidless = net.objects.length ? [] : all.flatMap(family);
    return [{ overview: [...new Set([...first, ...all, ...solidless])] }, "in the overview"];
  }
  const n = root(state.node);
  const lists = {
    chosen: [...new Set([n, state.node])],
    before: ancestors(n),
    after: successors[n].filter(allowed).sort(common),
    family: family(n).filter((m) => m !== state.node && allowed(m)).sort(common),
  };
  return [lists, `around ${net.name[n]}`];
}

/** Rows of cards: the figures by size, and the specializations under them all, or under the chosen node. */
function rowsOf(lists) {
  const rows = new Map();
  const level = (n) => (net.parent[n] < 0 ? size(n) : lists.chosen ? size(n) + 0.5 : 99);
  const add = (at, item) => rows.set(at, [...(rows.get(at) ?? []), item]);
  for (const [list, nodes] of Object.entries(lists)) {
    const shown = nodes.slice(0, (SHOWN[list] ?? 2) * (state.pages[list] ?? 1));
    shown.forEach((n) => add(level(n), n));
    if (shown.length < nodes.length) add(Math.max(...shown.map(level)), { list, left: nodes.length - shown.length });
  }
  return [...rows].sort(([a], [b]) => a - b);
}

function card(item, [x, y]) {
  const more = typeof item === "object";
  const act = () => (more ? show({ pages: { ...state.pages, [item.list]: 2 * (state.pages[item.list] ?? 1) } }) : go(item));
  const light = (on) => () =>
    document.querySelectorAll(`.link[data-a="${item}"], .link[data-b="${item}"]`).forEach((l) => l.classList.toggle("lit", on));
  const group = make(
    "g",
    { transform: `translate(${x} ${y})`, tabindex: 0, role: "button", onclick: act, onkeydown: (e) => e.key === "Enter" && act() },
    make("rect", { width: CARD.width, height: CARD.height, rx: 6 }),
  );
  if (more) {
    group.setAttribute("class", "card more");
    group.append(make("text", { x: CARD.width / 2, y: CARD.height / 2 + 4 }, `${item.left} more`));
    return group;
  }
  group.setAttribute("class", `card${net.parent[item] >= 0 ? " special" : isRelation(item) ? " relation" : ""}${item === state.node ? " selected" : ""}`);
  Object.assign(group, { onmouseenter: light(true), onmouseleave: light(false) }).dataset.id = net.id[item];
  const drawing = net.object[item] < 0 ? figure(item, 64) : sketch(net.object[item], 64);
  drawing.setAttribute("x", CARD.width / 2 - 32);
  drawing.setAttribute("y", 4);
  const name = label(item).length > 15 ? `${label(item).slice(0, 7)}…${label(item).slice(-6)}` : label(item);
  const squeezed = name.length > 12 ? { textLength: CARD.width - 8, lengthAdjust: "spacingAndGlyphs" } : {};
  group.append(drawing, make("text", { x: CARD.width / 2, y: CARD.height - 7, ...squeezed }, name), make("title", {}, net.name[item]));
  return group;
}

function drawGraph() {
  const [lists, what] = selection();
  const width = Math.max(document.querySelector("main").clientWidth, 2 * CARD.margin + CARD.width);
  const step = CARD.width + CARD.gapX;
  const across = Math.max(Math.floor((width - 2 * CARD.margin + CARD.gapX) / step), 1);
  const places = new Map();
  const above = (n) => (net.parent[n] < 0 ? parents[n] : [net.parent[n]]).filter((parent) => places.has(parent));
  const middle = (n) => above(n).reduce((sum, p, _, all) => sum + places.get(p)[0] / all.length, 0);
  const rank = (item) => (typeof item === "object" ? 1e9 : net.parent[item] < 0 ? middle(item) : 0);
  const weight = (item) => (typeof item === "object" ? 1e9 : (successors[item]?.length ?? 0));
  let y = CARD.margin;
  for (const [, row] of rowsOf(lists)) {
    row.sort((a, b) => weight(a) - weight(b)); // where a row wraps, links leave from its last line
    for (let start = 0; start < row.length; start += across, y += CARD.height + CARD.gapX) {
      const items = row.slice(start, start + across).sort((a, b) => rank(a) - rank(b));
      items.forEach((item, i) => places.set(item, [(width - items.length * step + CARD.gapX) / 2 + i * step, y]));
    }
    y += CARD.gapY;
  }

  // Around a node, links that pass it by would bury its own.
  const nodes = [...places.keys()].filter((item) => typeof item === "number");
  const wanted = (a, b) => !lists.chosen || size(b) <= size(state.node) || a === root(state.node);
  const links = nodes.flatMap((b) =>
    above(b).filter((a) => wanted(a, b)).map((a) => {
      const [x1, y1] = [places.get(a)[0] + CARD.width / 2, places.get(a)[1] + CARD.height];
      const [x2, y2] = [places.get(b)[0] + CARD.width / 2, places.get(b)[1]];
      const bow = y2 - y1 > 2 * CARD.height - CARD.gapY && Math.abs(x2 - x1) < CARD.width ? 1.6 * (x1 < x2 ? -step : step) : 0;
      const bend = bow ? CARD.gapY / 2 : (y2 - y1) / 2; // a link that skips a row goes round the card between
      const d = `M${x1} ${y1}C${x1 + bow} ${y1 + bend} ${x2 + bow} ${y2 - bend} ${x2} ${y2}`;
      return make("path", { d, class: net.parent[b] < 0 ? "link" : "link special", "data-a": a, "data-b": b });
    }),
  );
  byId("graph").setAttribute("width", width);
  byId("graph").setAttribute("height", y);
  byId("graph").replaceChildren(...links, ...[...places].map(([item, place]) => card(item, place)));
  byId("status").textContent = `${nodes.length} of ${Object.values(lists).flat().length} nodes ${what}`;
}

// A node's details

function density(n, feature) {
  const row = net.featureSets[net.features[n]].findIndex((f) => `${f}` === `${feature}`);
  if (row < 0) return null;
  const masses = [...net.densities[n].slice(row * net.bins, (row + 1) * net.bins)].map((digit) => net.digits.indexOf(digit) ** 2);
  const total = masses.reduce((a, b) => a + b);
  return masses.map((mass) => mass / total);
}

function plot(general, compared, feature) {
  const [kind, first, second] = feature;
  const [left, width, base] = [10, 264, 66];
  const curves = [general, ...compared].map((n) => density(n, feature));
  const top = Math.max(...curves.filter(Boolean).flat());
  const trace = (masses) => masses.map((m, i) => `${left + ((i + 0.5) / net.bins) * width} ${base - (48 * m) / top}`).join("L");
  const paths = curves.flatMap((masses, i) => {
    if (!masses) return [];
    const filled = { d: `M${left} ${base}L${trace(masses)}L${left + width} ${base}`, class: "own" };
    return make("path", i ? { d: `M${trace(masses)}`, stroke: COLOURS[i - 1] } : filled);
  });
  const ticks =
    kind === "angle"
      ? [0, 45, 90, 135, 180].map((degrees) => [degrees / 180, `${degrees}°`])
      : [1 / 8, 1 / 4, 1 / 2, 1, 2, 4, 8].map((s) => [Math.log(s) / net.logRatio / 2 + 0.5, s < 1 ? `1/${1 / s}` : `${s}`]);
  const axis = ticks.flatMap(([at, text]) => [
    line([left + at * width, base, left + at * width, base + 3]),
    make("text", { x: left + at * width, y: base + 14 }, text),
  ]);
  const title = kind === "angle" ? `angle α between ${first} and ${second}` : `length ratio s, ${second} over ${first}`;
  const heading = make("text", { x: left, y: 11, class: "row" }, title);
  const chart = make("svg", { width: 288, height: 84, class: "plot" }, heading, ...paths, line([left, base, left + width, base]), ...axis);
  return make("div", { class: "strip" }, figure(general, 56, { bold: [first, second], pair: true }), chart);
}

/** A relation's density, or one object's: a cell for each class. Pointing at a cell shows that class below. */
function classMap(n) {
  const { cells, bounds, examples, kinds } = net.structures[root(n)];
  const shade = (m, i) => net.digits.indexOf(net.densities[m][i]) / (net.digits.length - 1);
  const shown = [...cells.keys()].filter((i) => shade(n, i) > 0);
  if (!shown.length) return [];
  const [low, high] = [Math.min, Math.max].map((end) => [0, 1].map((k) => end(...cells.map((cell) => cell[k]))));
  const [left, top, width, height] = [50, 6, 300, kinds.length > 1 ? 220 : 36];
  const [across, down] = [width / (high[0] - low[0] + 1), height / (high[1] - low[1] + 1)];
  const chosen = make("div", { class: "strip chosen" });
  const choose = (i) => {
    rects.forEach((rect, j) => rect.classList.toggle("chosen", shown[j] === i));
    const users = family(root(n)).filter((m) => shade(m, i) > 0);
    const named = users.slice(0, SHOWN.users).flatMap((m) => [make("a", { href: address(m) }, label(m)), " "]);
    const more = users.length > SHOWN.users ? `and ${users.length - SHOWN.users} more` : "";
    const ranges = bounds[i].map(([from, to], k) => `${FEATURES[k]} ${from} to ${to}`).join(", ");
    chosen.replaceChildren(shapes(examples[i], 90), make("div", {}, make("p", {}, ranges), make("p", {}, "Shown by ", ...named, more)));
  };
  const rects = shown.map((i) => {
    const [x, y] = [left + (cells[i][0] - low[0]) * across, top + (high[1] - cells[i][1]) * down];
    const act = () => choose(i);
    return make("rect", { x, y, width: across, height: down, "fill-opacity": 0.06 + 0.94 * shade(n, i), onmouseenter: act, onclick: act });
  });
  choose(shown.reduce((a, b) => (shade(n, b) > shade(n, a) ? b : a)));
  const ends = (k) => [Math.min(...bounds.map((b) => b[k][0])), Math.max(...bounds.map((b) => b[k][1]))];
  const text = (x, y, words, more = {}) => make("text", { x, y, ...more }, `${words}`);
  const base = top + height;
  const axes = [line([left, base, left + width, base]), text(left + width / 2, base + 14, FEATURES[0])];
  axes.push(text(left, base + 14, ends(0)[0]), text(left + width, base + 14, ends(0)[1]));
  if (kinds.length > 1) {
    axes.push(line([left, top, left, base]), text(0, 0, FEATURES[1], { transform: `translate(${left - 16} ${top + height / 2}) rotate(-90)` }));
    axes.push(text(left - 20, base, ends(1)[0]), text(left - 20, top + 8, ends(1)[1]));
  }
  return [
    make("h3", {}, `Density over ${shown.length} classes${n === root(n) ? "" : `, for ${label(n)}`}`),
    make("svg", { width: left + width + 16, height: base + 20, class: "plot classes" }, ...rects, ...axes),
    chosen,
  ];
}

function welcome() {
  const links = net.structures.reduce((sum, s) => sum + s.links.length, 0);
  const counts = `${net.objects.length} objects, ${net.nodes} nodes, ${structural.length} structures and ${links} combination links.`;
  return [
    make("h2", {}, state.object < 0 ? "View description network" : net.objects[state.object].name),
    state.object < 0 ? "" : make("div", { class: "portrait" }, sketch(state.object, 200)),
    make("p", {}, state.object < 0 ? counts : `Its views show ${own.size} of the ${structural.length} structures.`),
    make("p", {}, "Each card is a 2D model, drawn as one figure that satisfies it. Smaller figures combine into the larger ones below."),
    structural.some(isRelation) ? make("p", {}, "Blue cards are relations, of lines and arcs that need not meet.") : "",
    make("p", {}, "Click a card for its neighbours, its densities and its specializations, which hang from dashed links."),
  ];
}

function details(n) {
  const general = root(n);
  const { links, parallels = [] } = net.structures[general];
  const kinds = family(general);
  const first = [n, own.get(general)].filter((m) => m !== undefined && m !== general);
  const compared = [...new Set([...first, ...(first.length && kinds.length > 6 ? [] : kinds.sort(common))])].slice(0, COLOURS.length);
  const features = new Map([general, ...compared].flatMap((m) => net.featureSets[net.features[m]].map((f) => [`${f}`, f])));
  const sets = [...new Set(parallels)].map((p) => [...parallels.keys()].filter((i) => parallels[i] === p)).filter((set) => set.length > 1);
  const part = (parent, map) =>
    make("a", { href: address(parent) }, figure(general, 48, { bold: map.map((d) => d >> 1) }), net.name[parent]);
  const shownBy = n === general ? `Objects that show it: ${kinds.length}.` : `${Math.round(100 * net.prior[n])}% of its views show it.`;
  const key = (m, i) => make("span", { style: `color: ${i ? COLOURS[i - 1] : "var(--faint)"}` }, i ? `— ${label(m)}` : `■ any ${label(m)}`);
  return [
    make("h2", {}, net.name[n]),
    net.id[n] === net.name[n] ? "" : make("p", { class: "note" }, net.id[n]),
    make("div", { class: "portrait" }, figure(n, 190, { numbered: true }), net.object[n] < 0 ? "" : sketch(net.object[n], 160)),
    make("p", {}, isRelation(n) ? shownBy : `Prior ${net.prior[n]}. Specializations: ${kinds.length}.`),
    sets.length ? make("p", {}, `Parallel: ${sets.map((set) => set.join(" ∥ ")).join(", ")}.`) : "",
    ...(links.length ? [make("h3", {}, "Combined from")] : []),
    ...links.map(([pair, maps]) => make("div", { class: "strip" }, part(pair[0], maps[0]), "+", part(pair[1], maps[1]))),
    ...(isRelation(n) ? classMap(first[0] ?? n) : []),
    ...(features.size ? [make("h3", {}, "Densities"), make("p", { class: "legend" }, ...[general, ...compared].map(key))] : []),
    ...[...features.values()].map((feature) => plot(general, compared, feature)),
  ];
}

// State. The node and the object live in the address, so that Back works and a place can be bookmarked.

function address(node, object = state.object) {
  const entries = [["node", net.id[node]], ["object", net.objects[object]?.name]];
  return `#${new URLSearchParams(entries.filter(([, value]) => value !== undefined))}`;
}

function go(node, object = state.object) {
  location.hash = address(node, object);
  arrive();
}

function arrive() {
  const given = new URLSearchParams(location.hash.slice(1));
  const [node, object] = [net.id.indexOf(given.get("node")), net.objects.findIndex((o) => o.name === given.get("object"))];
  own = new Map(object < 0 ? [] : range(0, net.id.length).filter((n) => net.object[n] === object).map((n) => [root(n), n]));
  byId("search").value = "";
  byId("filter").value = object;
  show({ node, object, text: "", pages: {} });
  byId("details").replaceChildren(...(node < 0 ? welcome() : details(node)));
  byId("details").scrollTop = document.querySelector("main").scrollTop = 0;
  document.querySelector(".selected")?.scrollIntoView({ block: "nearest" });
}

function show(changes) {
  Object.assign(state, changes);
  drawGraph();
}

document.title = byId("title").textContent = net.title;
byId("filter").append(make("option", { value: -1 }, "All objects"), ...net.objects.map((o, i) => make("option", { value: i }, o.name)));
byId("filter").onchange = (event) => go(-1, Number(event.target.value));
byId("search").oninput = (event) => show({ text: event.target.value, pages: {} });
byId("overview").onclick = () => go(-1);
window.onhashchange = () => address(state.node) !== (location.hash || "#") && arrive();
window.onresize = drawGraph;
arrive();
