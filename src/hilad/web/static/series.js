// The series around an episode, with the two ends that the analyst can move.

import { counted, fill, h, svg } from "./dom.js";
import { cell } from "./parts.js";

const [WIDTH, HEIGHT, PAD] = [1000, 100, 6];
const PAUSE = 1.5; // in usual steps; the line is dotted across a longer one
const PAGE = 10; // readings that an end moves with Shift or the page keys

let shown = null; // the plot on show, its ends as places in it, and how to draw those

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** The ids of the episode's first and last reading, or null outside a series. */
export const ends = () => shown && shown.ends.map((at) => shown.plot.ids[at]);

export function setEnds(ids) {
  const places = shown && ids?.map((id) => shown.plot.ids.indexOf(id));
  if (places?.every((at) => at >= 0)) places.forEach((at, end) => place(end, at));
}

/** `end` is 0 for the start and 1 for the end. Neither passes the card's row. */
function place(end, at) {
  const { least, own, most } = shown.plot;
  shown.ends[end] = end ? clamp(at, own, most) : clamp(at, least, own);
  shown.draw();
}

export const nudge = (end, by) => shown && place(end, shown.ends[end] + by);

/** Cover the card's row alone, or else the episode as it was found. */
export function toggleAlone() {
  if (!shown) return;
  const { own, first, last } = shown.plot;
  (shown.ends[0] === shown.ends[1] ? [first, last] : [own, own]).forEach((at, end) => place(end, at));
}

export function series(plot) {
  shown = null;
  if (!plot) return null;
  const { name, times, moments, verdicts, lines, own, first, last } = plot;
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
    place(dragged, misses.indexOf(Math.min(...misses)));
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

  shown = {
    plot,
    ends: [first, last],
    draw() {
      const [from, to] = this.ends;
      frame.style.setProperty("--from", percent(edge(from, 0)));
      frame.style.setProperty("--to", percent(edge(to, 1)));
      this.ends.forEach((at, end) => Object.assign(handles[end], { ariaValueNow: at, ariaValueText: moments[at] }));
      fill(caption, `Your verdict covers ${counted(to - from + 1, "reading")}: ${moments[from]}`, to > from && ` to ${moments[to]}`);
    },
  };
  shown.draw();
  return h("section.series",
    h("div.titled", h("h3.cut", "Episode", name && h("bdi.quiet", name)), caption),
    frame,
    h("p.ticks", cell(moments[0]),
      h("span", "Drag an end, or press ", ["[", "]", ",", "."].map((key) => h("kbd", key))),
      cell(moments.at(-1))));
}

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
