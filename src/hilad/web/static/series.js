// The series around an episode, with the two ends that the analyst can move.

import { fields } from "./desk.js";
import { announce, counted, h, svg } from "./dom.js";
import { command } from "./keys.js";
import { cell } from "./parts.js";
import { redraft, state, watch } from "./state.js";

const [WIDTH, HEIGHT, PAD] = [1000, 100, 6];
const PAUSE = 1.5; // in usual steps; the line is dotted across a longer one
const PAGE = 10; // readings that an end moves with Shift or the page keys

let drawEnds = null; // of the plot on show

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** The episode's ends, as places in the card's plot. */
const ends = () => fields().ends.map((id) => state.card.series.ids.indexOf(id));

/** Neither end passes the card's row or another verdict. */
function place(start, end) {
  const { ids, least, own, most } = state.card.series;
  redraft(state.card.id, { ends: [ids[clamp(start, least, own)], ids[clamp(end, own, most)]] });
}

/** `end` is 0 for the start and 1 for the end. */
const move = (end, at) => place(...ends().with(end, at));

const nudge = (end, by) => state.card?.series && move(end, ends()[end] + by);

/** Cover the card's row alone, or else the episode as it was found. */
function toggleAlone() {
  if (!state.card?.series) return;
  const [{ own, first, last }, [start, end]] = [state.card.series, ends()];
  place(...(start === end ? [first, last] : [own, own]));
}

for (const [key, text, end, by] of [
  ["[", "Start the episode a reading earlier", 0, -1], ["]", "Start it later", 0, 1],
  [",", "End it earlier", 1, -1], [".", "End it later", 1, 1],
]) command({ key, text, view: "card", adjusts: true, repeats: true, run: () => nudge(end, by) });
command({ key: "O", text: "Answer for this reading only, or for its episode again", view: "card", adjusts: true, run: toggleAlone });

export function series(plot) {
  drawEnds = null;
  if (!plot) return null;
  const { name, times, moments, verdicts, lines, own } = plot;
  const steps = times.slice(1).map((time, at) => time - times[at]).sort((a, b) => a - b);
  const step = steps[steps.length >> 1] || 1;
  const share = (time) => (time - times[0] + step / 2) / (times.at(-1) - times[0] + step);
  const edge = (at, end) => share(times[at] + (end - 0.5) * step);
  const percent = (part) => `${100 * part}%`;

  const handle = (end) => h("div.end", {
    role: "slider", tabindex: 0, "aria-label": `${end ? "End" : "Start"} of the episode`,
    "aria-valuemin": end ? own : plot.least, "aria-valuemax": end ? plot.most : own,
    onkeydown(event) {
      const by = { ArrowLeft: -1, ArrowRight: 1, PageDown: -PAGE, PageUp: PAGE, Home: -Infinity, End: Infinity }[event.key];
      if (!by) return;
      event.preventDefault();
      nudge(end, by * (event.shiftKey ? PAGE : 1));
    },
  });
  const [handles, band, caption] = [[0, 1].map(handle), h("div.band"), h("p.quiet.small.extent", { role: "status" })];

  let dragged = null;
  const pointed = (event) => {
    const { left, width } = frame.getBoundingClientRect();
    return (event.clientX - left) / width;
  };
  const drag = (event) => {
    if (dragged === null) return;
    const to = pointed(event);
    const misses = times.map((_, at) => Math.abs(edge(at, dragged) - to));
    move(dragged, misses.indexOf(Math.min(...misses)));
  };
  const frame = h("div.frame", {
    onpointerdown(event) {
      if (event.button) return;
      const grabbed = handles.indexOf(event.target);
      dragged = grabbed >= 0 ? grabbed : Number(pointed(event) > share(times[own]));
      frame.setPointerCapture(event.pointerId);
      if (grabbed < 0) drag(event);
    },
    onpointermove: drag,
    onlostpointercapture: () => (dragged = null),
  },
  band,
  lines.map((line) => chart(line, times, own, step, share)),
  verdicts.map((verdict, at) => verdict &&
    h(`i.judged.${verdict}`, { "--from": percent(edge(at, 0)), "--to": percent(edge(at, 1)) })),
  handles);

  drawEnds = () => {
    if (state.card?.series !== plot) return;
    const [from, to] = ends();
    frame.style.setProperty("--from", percent(edge(from, 0)));
    frame.style.setProperty("--to", percent(edge(to, 1)));
    [from, to].forEach((at, end) => Object.assign(handles[end], { ariaValueNow: at, ariaValueText: moments[at] }));
    announce(caption, `Your verdict covers ${counted(to - from + 1, "reading")}: ${moments[from]}`, to > from && ` to ${moments[to]}`);
  };
  drawEnds();
  return h("section.series",
    h("div.titled", h("h3.cut", "Episode", name && h("bdi.quiet", name)), caption),
    frame,
    h("p.ticks", cell(moments[0]),
      h("span", "Drag an end, or press ", ["[", "]", ",", "."].map((key) => h("kbd", key))),
      cell(moments.at(-1))));
}

watch(["drafts"], () => drawEnds?.());

function chart({ name, values, low, high }, times, own, step, share) {
  const known = values.flatMap((value, at) => (value === null ? [] : [at]));
  const [least, most] = [Math.min, Math.max].map((pick) => pick(...known.map((at) => values[at] / 2)));
  const y = (at) => HEIGHT - PAD - (most > least ? (values[at] / 2 - least) / (most - least) : 0.5) * (HEIGHT - 2 * PAD);
  const point = (at) => `${share(times[at]) * WIDTH},${y(at)}`;
  const paused = (index) => index > 0 && times[known[index]] - times[known[index - 1]] > PAUSE * step;
  const solid = known.map((at, index) => `${!index || paused(index) ? "M" : "L"}${point(at)}h0`);
  const dotted = known.map((at, index) => (paused(index) ? `M${point(known[index - 1])}L${point(at)}` : ""));
  const label = low === null ? `${name}, with no readings` : `${name}, from ${low} to ${high}`;
  return h("div.line",
    h("p.quiet.small.cut", h("bdi", name), low !== null && ` ${low} to ${high}`),
    svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", role: "img", "aria-label": label },
      svg("path.pause", { d: dotted.join("") }),
      svg("path", { d: solid.join("") }),
      values[own] !== null && svg("path.own", { d: `M${point(own)}h0` })));
}
