// The list of keys.

import { h } from "../dom.js";
import { commands } from "../keys.js";
import { barCommand, openSheet } from "../slots.js";

const VIEWS = [["card", "On the card"], ["list", "In the list"], [undefined, "Anywhere"]];

const openKeys = () => openSheet("Keys", "narrow", VIEWS.map(([view, title]) => [
  h("h3", title),
  h("dl.keys", commands.filter((each) => each.view === view).map(({ key, text }) => [h("dt", h("kbd", key)), h("dd", text)])),
]));

barCommand("Keys", { key: "?", text: "These keys", run: openKeys });
