// The panel beside the figure: a variable's edges, or the evidence for a pair.

const pValues = content.tests?.p.split(" ");

function variablePanel(at, shown) {
  const own = shown.filter((line) => line.ends.includes(at));
  const share = (line) => (line.stability === null ? "" : `, ${percent(line.stability)}`);
  return [
    html("h3", {}, nodes[at].name),
    html("p", { class: "quiet" }, own.length ? "Choose an edge for its evidence." : "It has no edge."),
    ...own.map((line) =>
      html("button", { "data-ends": line.ends.join(" ") }, lineText(line) + share(line))),
  ];
}

function pairPanel(a, b) {
  const text = content.texts[pairKey(a, b)] ?? briefText(Math.min(a, b), Math.max(a, b));
  const resampled = content.resampled.filter(({ ends }) => pairKey(...ends) === pairKey(a, b));
  return [text, ...resampled.map((pair) => pair.text)].join("\n").split("\n").map((line) =>
    (line.startsWith("  ") ? html("p", { class: "detail" }, line.trim()) : html("h3", {}, line)));
}

// A large graph carries a p-value for each pair that is apart, in place of a sentence.
function briefText(a, b) {
  const line = lines.find(({ ends }) => pairKey(...ends) === pairKey(a, b));
  const heading = line ? lineText(line) : `${nodes[a].name} and ${nodes[b].name} are not adjacent.`;
  const p = Number(pValues?.[a * (2 * nodes.length - a - 1) / 2 + b - a - 1]);
  if (Number.isNaN(p)) return `${heading}\n  The page holds no more; explain() in Python does.`;
  const given = content.tests.given[pairKey(a, b)]?.map((at) => nodes[at].name).join(", ");
  return `${heading}\n  Test of independence given ${given ? `{${given}}` : "nothing"}: p = ${p}.`;
}

function evidencePanel(chosen, shown) {
  if (chosen.length === 2) return pairPanel(...chosen);
  if (chosen.length === 1) return variablePanel(chosen[0], shown);
  return [html("p", { class: "quiet" },
    "Click an edge, or any two variables, to see why they are joined or apart.")];
}
