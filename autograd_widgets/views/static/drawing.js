// Make Graphviz's SVG usable, and mark on it what is selected and how far backward has come.

const SVG = "http://www.w3.org/2000/svg";

// Ids become keys, since a page holds many graphs. A weight drawn once for each use is `key_use`.
export function prepare(svg) {
  for (const shape of svg.querySelectorAll("[id]")) {
    shape.dataset.key = shape.id.split("_")[0];
    shape.removeAttribute("id");
  }
  const top = (node) => Number(node.querySelector("text").getAttribute("y"));
  for (const node of [...svg.querySelectorAll("g.node")].sort((a, b) => top(a) - top(b))) {
    node.parentNode.append(node); // so that the Tab key goes down the graph
    const words = [...node.querySelectorAll("text")].map((text) => text.textContent.trim());
    makeButton(node, words.join(", "));
    if (node.classList.contains("is-folded")) node.setAttribute("aria-expanded", "false");
  }
  for (const title of svg.querySelectorAll("g.cluster > text")) {
    makeButton(title, `Fold ${title.textContent.slice(2)}`);
    title.setAttribute("aria-expanded", "true");
  }
}

function makeButton(shape, label) {
  shape.setAttribute("tabindex", 0);
  shape.setAttribute("role", "button");
  shape.setAttribute("aria-label", label);
}

export function find(svg, key) {
  return svg.querySelector(`[data-key="${key}"]`);
}

export function mark(svg, { key = null, edges = [], reached = null } = {}) {
  svg.classList.toggle("aw-stepping", Boolean(reached));
  for (const label of svg.querySelectorAll(".aw-gradient")) label.remove();
  for (const shape of svg.querySelectorAll("g.node, g.edge")) {
    const own = shape.dataset.key;
    shape.classList.toggle("aw-current", own === key || edges.includes(own));
    shape.classList.toggle("aw-reached", Boolean(reached && own in reached));
    if (reached?.[own]) writeGradient(shape, reached[own]);
  }
}

// A tag on the node's lower right corner, where it hides no arrowhead.
function writeGradient(node, value) {
  const { x, y, width, height } = node.getBBox();
  const label = document.createElementNS(SVG, "g");
  const plate = label.appendChild(document.createElementNS(SVG, "rect"));
  const text = label.appendChild(document.createElementNS(SVG, "text"));
  label.setAttribute("class", "aw-gradient");
  text.textContent = `∇ ${value}`;
  text.setAttribute("x", x + width + 8);
  text.setAttribute("y", y + height + 7);
  node.parentNode.append(label);
  const box = text.getBBox();
  const size = { x: box.x - 4, y: box.y, width: box.width + 8, height: box.height, rx: 5 };
  for (const [name, amount] of Object.entries(size)) plate.setAttribute(name, amount);
}

// The middle of a wide drawing's top is often empty.
export function firstOperation(svg) {
  const shapes = [...svg.querySelectorAll("g.node:is(.is-operation, .is-folded)")];
  return shapes.sort((a, b) => a.getBBox().y - b.getBBox().y)[0] ?? svg;
}
