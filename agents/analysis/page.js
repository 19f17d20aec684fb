// Steps through the games in #data. page.py describes them:
//
// game:  title, details, summary, values (for Black), pictures, line
// line:  comment, moves
// move:  number, text, mark, comment, pictures, variations (lines in its place)
//
// `pictures` holds the position from each side, as lists of indices into `fragments`.

const byId = (id) => document.getElementById(id);
const { games, fragments } = JSON.parse(byId("data").textContent);
const GRADES = { "?!": "inaccuracy", "?": "mistake", "??": "blunder" };
const HEIGHT = 150; // of the graph, in pixels
const MARGIN = 8;

let game, mainLine, current;
let flipped = false;

function add(parent, tag, className, text) {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent: text }));
}

function draw(tag, attributes, text = "") {
  const shape = document.createElementNS(byId("graph").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
  shape.textContent = text;
  byId("graph").append(shape);
}

// Writes a line into `parent`, and links its moves. `origin` is the move that it stands in for.
function writeLine(parent, line, previous, origin) {
  let numbered = true;
  if (line.comment) add(parent, "span", "comment", line.comment);
  line.moves.forEach((move, index) => {
    const grade = GRADES[move.mark.split(" ").findLast((mark) => Object.hasOwn(GRADES, mark))];
    const number = numbered || !move.number.endsWith("...") ? `${move.number} ` : "";
    const written = move.text + move.mark.replace(/^\$/, " $");
    const button = add(parent, "button", `move ${grade ?? ""}`, number + written);
    button.tabIndex = -1; // the arrow keys reach it
    button.addEventListener("click", () => show(move));
    const ply = origin?.ply ?? index + 1;
    Object.assign(move, { previous, origin, ply, grade, button, name: `${move.number} ${written}` });
    if (index > 0 || !origin) previous.next = move;
    if (move.comment) add(parent, "span", "comment", move.comment);
    for (const each of move.variations) writeLine(add(parent, "div", "variation"), each, previous, move);
    numbered = move.comment || move.variations.length;
    previous = move;
  });
}

const graphWidth = () => byId("graph").clientWidth - 2 * MARGIN;

function drawGraph() {
  byId("graph").replaceChildren();
  if (byId("chart").hidden) return;
  const x = (ply) => MARGIN + (graphWidth() * ply) / (game.values.length - 1);
  const y = (value) => HEIGHT / 2 - value * (HEIGHT / 2 - MARGIN);
  const points = game.values.map((value, ply) => `${x(ply)},${y(value)}`).join(" ");
  const end = x(game.values.length - 1);
  draw("polygon", { class: "area", points: `${x(0)},${y(0)} ${points} ${end},${y(0)}` });
  draw("line", { class: "axis", x1: x(0), x2: end, y1: y(0), y2: y(0) });
  draw("polyline", { class: "course", points });
  draw("text", { x: MARGIN + 6, y: 18 }, "Black is winning");
  draw("text", { x: MARGIN + 6, y: HEIGHT - 10 }, "White is winning");
  draw("line", { class: "cursor", x1: x(current.ply), x2: x(current.ply), y1: 0, y2: HEIGHT });
  for (const { grade, ply } of mainLine.filter((move) => move.grade)) {
    draw("circle", { class: grade, cx: x(ply), cy: y(game.values[ply]), r: 4.5 });
  }
}

function valueText(value) {
  if (Math.abs(value) === 1) return `${value < 0 ? "White" : "Black"} wins`;
  const size = Math.abs(value).toFixed(2);
  return size === "0.00" ? "level" : `+${size} for ${value < 0 ? "White" : "Black"}`;
}

function show(move) {
  if (!move) return;
  current?.button?.removeAttribute("aria-current");
  current = move;
  // The fragments come from the renderer, and hold none of a game's text.
  byId("board").innerHTML = move.pictures[+flipped].map((index) => fragments[index]).join("");
  const value = game.values[move.ply];
  const note = move.origin ? "in a variation" : value === undefined ? "" : valueText(value);
  byId("status").textContent = [move.name, note].filter(Boolean).join(", ");
  move.button?.setAttribute("aria-current", "true");
  const moves = byId("moves"); // scrollIntoView would also move the page, and hide the board
  moves.scrollTop = (move.button?.offsetTop ?? 0) - moves.clientHeight / 2;
  drawGraph();
}

function openGame(index) {
  game = games[index];
  const start = { name: "Start", ply: 0, pictures: game.pictures };
  mainLine = [start, ...game.line.moves];
  document.title = game.title;
  for (const name of ["title", "details", "summary"]) byId(name).textContent = game[name];
  byId("chart").hidden = game.values.length < 2;
  byId("moves").replaceChildren();
  writeLine(byId("moves"), game.line, start);
  byId("mistake").disabled = !mainLine.some((move) => move.grade);
  show(start);
}

const actions = {
  first: () => show(mainLine[0]),
  back: () => show(current.previous),
  next: () => show(current.next),
  last: () => show(mainLine.at(-1)),
  mistake() {
    const mistakes = mainLine.filter((move) => move.grade);
    show(mistakes.find((move) => move.ply > current.ply) ?? mistakes[0]);
  },
  flip() {
    flipped = !flipped;
    show(current);
  },
};
const keys = {
  Home: actions.first,
  ArrowLeft: actions.back,
  ArrowRight: actions.next,
  End: actions.last,
  m: actions.mistake,
  f: actions.flip,
  ArrowUp: () => show(current.origin),
  ArrowDown() {
    // This move's own first variation, or else the next one in place of the same move.
    const firsts = (move) => (move?.variations ?? []).map((line) => line.moves[0]);
    const siblings = firsts(current.origin);
    const place = siblings.indexOf(current);
    show(firsts(current)[0] ?? (place < 0 ? undefined : siblings[place + 1]));
  },
};

for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
document.addEventListener("keydown", (event) => {
  const action = keys[event.key.length === 1 ? event.key.toLowerCase() : event.key];
  const choosing = event.target === byId("games") && ["ArrowUp", "ArrowDown"].includes(event.key);
  if (!action || choosing || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
});
byId("graph").addEventListener("click", (event) => {
  const share = (event.clientX - byId("graph").getBoundingClientRect().left - MARGIN) / graphWidth();
  show(mainLine[Math.round(Math.max(0, Math.min(share, 1)) * (mainLine.length - 1))]);
});
window.addEventListener("resize", drawGraph);

games.forEach((each, index) => {
  add(byId("games"), "option", "", `${index + 1}. ${[each.title, each.details].filter(Boolean).join(", ")}`);
});
byId("games").hidden = games.length < 2;
byId("games").addEventListener("change", (event) => openGame(event.target.selectedIndex));
openGame(0);
