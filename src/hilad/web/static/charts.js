// A value against its column, and the discovery curve.

import { h, number, percent, svg } from "./dom.js";
import { cell } from "./parts.js";

const along = (share) => `${share * 100}%`;

const FLOOR = 44;
const BREAK = 0.16; // of the width, for a value that lies beyond the histogram

function histogram({ counts, low, high, place, beyond, expected, log }) {
  const [start, end] = [beyond < 0 ? BREAK : 0, beyond > 0 ? 1 - BREAK : 1];
  const x = (share) => along(start + share * (end - start));
  const [tallest, step] = [Math.max(1, ...counts), 1 / counts.length];
  const bar = (count, index) => {
    const height = count && Math.max(1.5, (count / tallest) * 36);
    const width = along(step * 0.82 * (end - start));
    return svg("rect", { x: x((index + 0.09) * step), y: FLOOR - height, width, height, rx: 1 });
  };
  const axis = (name, x1, x2) => svg(name, { x1, x2, y1: FLOOR + 0.5, y2: FLOOR + 0.5 });
  const pin = beyond ? along(beyond > 0 ? 0.985 : 0.015) : x(place);
  const drawing = svg("svg.histogram", { role: "img", "aria-label": `The column's values, from ${low} to ${high}` },
    expected && svg("rect.expected", {
      x: x(expected[0]), width: along(Math.max(expected[1] - expected[0], 0.01) * (end - start)), y: 2, height: FLOOR - 2,
    }),
    counts.map(bar),
    axis("line.axis.broken", 0, "100%"),
    axis("line.axis", x(0), x(1)),
    place !== null && [
      svg("line.pin", { x1: pin, x2: pin, y1: 5, y2: FLOOR + 1 }),
      svg("circle.pin", { cx: pin, cy: 4, r: 3 }),
    ]);
  const margins = { "--before": along(start), "--after": along(1 - end), "--bar": along(step), "aria-hidden": true };
  return [drawing, h("p.ticks", margins, h("span", low), log && h("span", "log scale"), h("span", high))];
}

function shares(entries) {
  const largest = Math.max(...entries.map((entry) => entry.share));
  return h("ul.levels", entries.map(({ level, share, own }) =>
    h(own ? "li.own" : "li", cell(level), h("i", { "--share": share / largest }), h("span", percent(share)))));
}

const LEVELS_SHOWN = 3;

export function distribution({ value, distribution: drawn }) {
  const gap = value === null || drawn.place === null;
  const gaps = gap ? [{ level: null, share: drawn.gaps, own: true }] : [];
  if (drawn.levels) return shares([...drawn.levels.filter(({ own }, rank) => own || rank < LEVELS_SHOWN), ...gaps]);
  return gap ? shares([{ level: "has a value", share: 1 - drawn.gaps }, ...gaps]) : histogram(drawn);
}

/** The least of 10, 20, 30, 40, 60, 80, 100, 200... that holds `count`. */
function roundedUp(count) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(count, 10)));
  return unit * [1, 2, 3, 4, 6, 8, 10].find((factor) => factor * unit >= count);
}

export function discoveryCurve(points) {
  const [answered, found] = points.at(-1);
  const [across, up] = [roundedUp(answered), roundedUp(found)];
  const [left, right, top, bottom] = [8 + 6 * number(up).length, 308, 6, 126];
  const x = (count) => left + (count / across) * (right - left);
  const y = (count) => bottom - (count / up) * (bottom - top);
  const path = points.map(([answers, hits]) => `${x(answers)},${y(hits)}`).join(" ");
  const label = `Discovery curve: ${number(found)} anomalies after ${number(answered)} answers`;
  return svg("svg.curve", { viewBox: "0 0 310 144", role: "img", "aria-label": label },
    [0, up / 2, up].map((count) => [
      svg("line", { x1: left, x2: right, y1: y(count), y2: y(count) }),
      svg("text", { x: left - 7, y: y(count) + 3.5, "text-anchor": "end" }, number(count)),
    ]),
    svg("text", { x: x(across / 2), y: 142, "text-anchor": "middle" }, number(across / 2)),
    svg("text", { x: right, y: 142, "text-anchor": "end" }, `${number(across)} answers`),
    svg("line.ideal", { x1: left, y1: bottom, x2: x(Math.min(up, across)), y2: y(Math.min(up, across)) }, svg("title", "If every row were an anomaly")),
    svg("polygon", { points: `${path} ${x(answered)},${bottom}` }),
    svg("polyline", { points: path }),
    svg("circle", { cx: x(answered), cy: y(found), r: 4.5 }));
}
