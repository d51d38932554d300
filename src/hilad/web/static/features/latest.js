// The last few answers.

import { counted, h } from "../dom.js";
import { WORDS, mark, openRow } from "../parts.js";
import { panel } from "../slots.js";

const entry = ({ id, verdict, tag, note, rows }) =>
  h("li", h("button.entry", { onclick: () => openRow(id), "data-key": id },
    mark(verdict), h("span", `Row ${id}`),
    h("bdi.cut.quiet.small", [rows > 1 && counted(rows, "row"), tag, note].filter(Boolean).join(" · ")),
    h("span.quiet.small", WORDS[verdict])));

panel("latest", ["progress"], ({ progress: { latest } }) => latest.length > 0 && [h("h2", "Latest"), h("ol", latest.map(entry))]);
