"use strict";
// Users' text enters the page only as text nodes.

const ROUND = 200; // answers, after which a new search is advised
const MATCHES = 7;
const ALL_SHOWN = 12; // so few tags are always all offered, each at its own key
const $ = (id) => document.getElementById(id);
const tab = (sessionStorage.tab ||= Math.random().toString(36).slice(2));

let state = null;
let offered = [];
let chosen = new Set();
let reasons = {};
let matches = [];
let match = 0;
let isBusy = false;

function element(tag, content = [], className = "") {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...[content].flat());
  return made;
}

async function post(name, body) {
  let response;
  try {
    const headers = { "X-Token": location.hash.slice(1) };
    response = await fetch(name, { method: "POST", headers, body: JSON.stringify({ tab, run: state?.run, ...body }) });
  } catch {
    throw new Error("The review has stopped, and this was not saved. Start it again: earlier answers are safe.");
  }
  const found = await response.json().catch(() => ({ error: "The review has failed. See its terminal." }));
  if (!response.ok) throw Object.assign(new Error(found.error), { status: response.status });
  return found;
}

// The page moves on only once the server has saved the answer.
async function call(name, body = {}) {
  if (isBusy) return;
  isBusy = true;
  try {
    show(await post(name, body));
    complain("");
  } catch (error) {
    if (error.status === 409) await post("state").then(show, () => {});
    complain(error.message);
  } finally {
    isBusy = false;
  }
}

function complain(message) {
  $("error").textContent = message;
  $("error").hidden = !message;
}

function show(next) {
  const isSameRow = state?.run === next.run && state?.card?.row === next.card?.row;
  state = next;
  const { card, search } = state;
  $("run").textContent = state.run;
  $("card").hidden = !card || !!search;
  $("finished").hidden = !!card || !!search;
  $("search").hidden = !search;
  showProgress();
  if (search) return showSearch(search);
  if (card && !isSameRow) showCard(card, next.taken_back);
}

function showCard(card, takenBack) {
  // A given tag goes only by a key of its own, never by a quick Enter.
  const kept = card.is_random || state.one_class ? [] : card.given ?? [];
  chosen = new Set(takenBack ?? [...card.suggested, ...kept]);
  offered = [...new Set([...(state.names.length <= ALL_SHOWN ? state.names : card.offered), ...chosen])];
  reasons = {};
  const noun = state.one_class ? "class" : "labels";
  $("why").textContent = card.is_random ? "Random row" : card.given ? "Doubtful" : "Unlabelled";
  $("why").classList.toggle("random", card.is_random);
  $("name").textContent = card.id ?? `row ${card.place}`;
  $("hint").textContent = card.is_random
    ? `This row measures the model, so nothing is suggested. Choose its ${noun} yourself, and do not skip it for being hard.`
    : `The ${state.one_class ? "suggested class is" : `${card.given ? "given and the " : ""}suggested labels are`} ticked. Press a number to change that.`;
  $("find").placeholder = `Type to find or add a ${state.one_class ? "class" : "label"}`;
  $("find").ariaLabel = $("find").placeholder;
  $("none").hidden = state.one_class;
  $("undo").disabled = !state.can_undo;
  find("");
  showContent();
  showTags();
  showAll();
  $("content").scrollTop = 0;
  if (card.is_random) return;
  post("reasons", { row: card.row, tags: card.offered.slice(0, Math.max(card.suggested.length, 1)) }).then((found) => {
    if (state.card?.row !== card.row) return;
    reasons = found;
    showContent();
    showTags();
  }, () => {});
}

function showContent() {
  const { texts, fields, pictures } = state.card;
  const parts = pictures.map((picture) => picture
    ? Object.assign(element("img"), { src: `data:image/jpeg;base64,${picture}`, alt: "The row's picture" })
    : element("p", "The picture cannot be read.", "soft"));
  for (const [name, text] of texts) {
    if (texts.length > 1) parts.push(element("h3", name));
    parts.push(Object.assign(element("p", marked(text), text.length > 300 ? "text long" : "text"), { dir: "auto" }));
  }
  if (fields.length) parts.push(element("dl", fields.map(([name, value]) => pair(name, value)), "fields"));
  $("content").replaceChildren(...(parts.length ? parts : [element("p", "This row is empty.", "soft")]));
}

function pair(name, value) {
  return element("div", [element("dt", name), element("dd", String(value))]);
}

function marked(text) {
  const words = Object.values(reasons).flat().filter(Boolean).sort((a, b) => b.length - a.length);
  if (!words.length) return [text];
  const escaped = words.map((word) => word.replace(/[.*+?^${}()|[\]\\/]/g, "\\$&"));
  const pattern = new RegExp(`(?<![\\p{L}\\p{N}])(${escaped.join("|")})(?![\\p{L}\\p{N}])`, "giu");
  return text.split(pattern).map((piece, place) => (place % 2 ? element("mark", piece) : piece));
}

function showTags() {
  const { given, suggested } = state.card;
  $("tags").replaceChildren(...offered.map((name, place) => {
    const words = Object.hasOwn(reasons, name) && reasons[name].length ? ` for “${reasons[name].join("”, “")}”` : "";
    const isDoubted = !state.card.is_random && given?.includes(name) && !suggested.includes(name);
    const notes = [given?.includes(name) && "given", isDoubted && "but doubted", suggested.includes(name) && `suggested${words}`,
      !state.names.includes(name) && "new"].filter(Boolean).join(", ");
    const label = element("span", [...breakable(name), element("small", notes, isDoubted ? "doubted" : "")]);
    const button = element("button", place < 9 ? [element("kbd", String(place + 1)), label] : label, "tag");
    button.title = notes;
    button.ariaPressed = chosen.has(name);
    button.onclick = () => toggle(name);
    return button;
  }));
  $("accept").disabled = !chosen.size;
  $("accept-words").textContent = state.one_class || !chosen.size ? "Accept" : `Accept ${counted(chosen.size, "label")}`;
}

// A random row offers no tags of its own, so the whole list opens for it.
function showAll() {
  const [summary, list] = $("all").children;
  $("all").hidden = state.names.length <= ALL_SHOWN;
  $("all").open = state.card.is_random;
  summary.textContent = `All ${state.names.length.toLocaleString("en")} ${state.one_class ? "classes" : "labels"}`;
  if (list.children.length === state.names.length) return;
  const names = state.names.toSorted((a, b) => a.localeCompare(b, "en", { numeric: true }));
  list.replaceChildren(...names.map((name) => Object.assign(element("button", name), { tabIndex: -1, onclick: () => toggle(name) })));
}

function breakable(name) {
  return name.split(/(?<=[_/.])/).flatMap((piece) => [piece, element("wbr")]);
}

function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

function toggle(name) {
  if (!offered.includes(name)) offered.push(name);
  if (state.one_class) chosen = new Set([name]);
  else if (!chosen.delete(name)) chosen.add(name);
  find("");
  showTags();
}

function find(typed) {
  const plain = (text) => text.toLowerCase().normalize("NFKD").replace(/\p{M}/gu, "").replace(/[\s_-]+/g, " ").trim();
  const sought = plain(typed);
  const names = [...new Set([...state.names, ...offered])];
  const found = names.map((name) => [plain(name).indexOf(sought), name]).filter(([at]) => sought && at >= 0);
  found.sort((a, b) => Math.min(a[0], 1) - Math.min(b[0], 1) || a[1].length - b[1].length);
  matches = found.slice(0, MATCHES).map(([, name]) => ({ name }));
  if (sought && !names.some((name) => plain(name) === sought)) matches.push({ name: typed.trim(), isNew: true });
  match = matches[0]?.isNew ? -1 : 0; // a slip of the finger is not to add a tag
  $("find").value = typed;
  if (!typed) $("find").blur();
  showMatches();
}

function showMatches() {
  $("matches").hidden = !matches.length;
  $("find").ariaExpanded = matches.length > 0;
  $("matches").replaceChildren(...matches.map(({ name, isNew }, place) => {
    const key = isNew && place !== match ? [element("kbd", "↓")] : [];
    const item = element("li", isNew ? [`Add “${name}” as new`, ...key] : name, isNew ? "new" : "");
    item.role = "option";
    item.ariaSelected = place === match;
    item.onmousedown = (event) => (event.preventDefault(), toggle(name));
    return item;
  }));
  if (matches.length) $("matches").scrollIntoView({ block: "nearest" });
}

function showProgress() {
  const count = (name) => state.progress[name] ?? 0;
  const answered = count("answered");
  const goal = Math.min(ROUND, answered + count("open"));
  $("side").hidden = false;
  $("saved").textContent = answered ? `${counted(answered, "answer")} saved in checked.csv` : "";
  $("answered").textContent = answered.toLocaleString("en");
  $("of").textContent = answered < goal ? `of ${goal} in this round` : "answers";
  Object.assign($("bar"), { max: goal || 1, value: answered });
  const lines = {
    "Labelled for the first time": count("labelled"),
    "Checked": count("checked"),
    "Found wrong": count("changed"),
    "False labels": !state.one_class && count("false"),
    "Forgotten labels": !state.one_class && count("forgotten"),
    [state.one_class ? "New classes" : "New labels"]: count("new"),
    "Drawn at random": count("random"),
    "Skipped": count("skipped"),
    "Still open": count("open"),
  };
  const shown = Object.entries(lines).filter(([, value]) => value);
  $("found").replaceChildren(...shown.map(([name, value]) => pair(name, value.toLocaleString("en"))));
  $("again").disabled = !answered || !!state.search;
  $("again").classList.toggle("main", answered >= goal && !state.search);
  $("again-hint").textContent = count("random") < 20 ? "To compare the two models, answer 20 of the randomly drawn rows first." : "";
}

function showSearch(search) {
  const titles = { running: "Searching with your answers…", failed: "The search has failed", done: "Before and after" };
  $("search-title").textContent = titles[search.status];
  $("onward").hidden = search.status !== "done";
  $("back").hidden = search.status === "done";
  $("back").textContent = search.status === "running" ? "Stop, and go back" : "Go back";
  const parts = search.status === "done" ? outcome(search) : [element("pre", search.lines.join("\n"))];
  $("outcome").replaceChildren(...parts, element("p", `The new run is in ${search.folder}.`, "soft"));
  clearTimeout(showSearch.timer);
  if (search.status === "running") showSearch.timer = setTimeout(() => call("state"), 1000);
}

function outcome({ rows, needed, scores, findings, verdict }) {
  const paragraphs = (lines) => lines.map((line) => element("p", line));
  const words = [...paragraphs(findings), element("details", [element("summary", "The new model in full"), ...paragraphs(verdict)])];
  if (!scores) return [element("p", `A comparison takes ${needed ?? 20} random rows, and there are ${rows}.`), ...words];
  const fixed = (value) => value?.toFixed(3) ?? "–";
  const signed = (value) => (value === null ? "–" : `${value < 0 ? "−" : "+"}${fixed(Math.abs(value))}`);
  const line = (tag, cells) => element("tr", cells.map((cell) => element(tag, cell)));
  const table = element("table", [
    line("th", ["", "Before", "After", "Change", "95% interval"]),
    ...scores.map(({ name, before, after, change }) => line("td",
      [name, fixed(before), fixed(after), signed(change.value), `${signed(change.low)} to ${signed(change.high)}`])),
  ]);
  const basis = `Both are scored on the same ${rows} random rows, by fits that did not see them. The fits behind ` +
    "“after” lacked a part of the rows, so the new model is likely a little better still.";
  return [table, element("p", basis, "soft"), ...words];
}

const answer = (tags) => call("answer", { row: state.card.row, tags });
$("accept").onclick = () => answer([...chosen]);
$("none").onclick = () => answer([]);
$("skip").onclick = () => answer(null);
$("undo").onclick = () => call("undo");
$("again").onclick = () => call("search");
$("onward").onclick = () => call("onward");
$("back").onclick = () => call("back");
$("find").oninput = () => find($("find").value);
// After a click, Enter is to accept the row, and not to click again.
document.addEventListener("click", (event) => event.detail && event.target.closest("button, summary")?.blur());

function whileFinding(key) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  if (step) {
    match = Math.max(0, Math.min(match + step, matches.length - 1));
    showMatches();
  } else if (key === "Enter") {
    if (matches[match]) toggle(matches[match].name);
  } else if (key === "Escape") find("");
  else return false;
  return true;
}

function onRow(event) {
  const { key } = event;
  const button = { Enter: "accept", 0: "none", ArrowRight: "skip", ArrowLeft: "undo" }[key];
  if ((key === "Enter" || key === " ") && document.activeElement.matches("button, summary")) return false;
  if (button) {
    if (!event.repeat && !$(button).hidden) $(button).click();
  } else if (/^[1-9]$/.test(key)) {
    if (offered[key - 1] !== undefined) toggle(offered[key - 1]);
  } else {
    if (key.length === 1 && key !== " ") $("find").focus();
    return key === "/";
  }
  return true;
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || !state) return;
  if (!$("finished").hidden && event.key === "ArrowLeft") call("undo");
  if ($("card").hidden) return;
  if (document.activeElement === $("find") ? whileFinding(event.key) : onRow(event)) event.preventDefault();
});
addEventListener("hashchange", () => location.reload());
call("state");
