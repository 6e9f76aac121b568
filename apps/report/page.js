"use strict";
// Posts reach the document only as text nodes and as checked links, never as markup.
const STANCE_NAMES = { deny: "deny", query: "question", support: "support", comment: "comment" };
const REPLIES_AT_FIRST = 5;
const REPLIES_A_STEP = 100;

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const table = document.querySelector("table");
const rumours = [...table.tBodies].map((body) => ({
  body,
  figures: body.dataset,
  words: [...body.querySelectorAll(".summary .words, .summary .author")].map((part) => part.textContent).join(" ").toLowerCase(),
  replies: [],
  found: [], // the replies that match the search
}));
for (const reply of JSON.parse(byId("replies").textContent)) {
  reply.words = `${reply.text ?? ""} ${reply.author ?? ""}`.toLowerCase();
  rumours[reply.row].replies.push(reply);
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

const count = (number) => Math.round(number).toLocaleString("en");
const plural = (number, one, many = `${one}s`) => `${count(number)} ${number === 1 ? one : many}`;
const sum = (some, value) => some.reduce((total, rumour) => total + (Number(value(rumour.figures)) || 0), 0);

function download(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  element("a", { href, download: name }).click();
}

// Sorting

for (const button of table.tHead.querySelectorAll("button")) {
  const heading = button.parentElement;
  heading.addEventListener("click", () => {
    const sign = heading.getAttribute("aria-sort") === "descending" ? 1 : -1;
    for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const value = (rumour) => rumour.figures[button.dataset.key];
    const known = rumours.filter((rumour) => value(rumour) !== undefined);
    const unknown = rumours.filter((rumour) => value(rumour) === undefined);
    known.sort((a, b) => sign * (value(a) - value(b)));
    table.append(...[...known, ...unknown].map((rumour) => rumour.body));
  });
}

// Correcting stances

const corrections = new Map();
let unsaved = false;

function stanceChooser(id, given) {
  const options = Object.entries(STANCE_NAMES).map(([value, name]) => element("option", { value }, name));
  const chooser = element("select", { ariaLabel: "Correct the stance" }, element("option", { value: "" }, "Set stance…"), ...options);
  chooser.dataset.id = id;
  chooser.value = corrections.get(id) ?? given ?? "";
  chooser.classList.toggle("corrected", corrections.has(id));
  chooser.addEventListener("change", () => correct(id, chooser.value, given));
  return chooser;
}

function correct(id, stance, given) {
  if (stance && stance !== given) corrections.set(id, stance);
  else corrections.delete(id);
  for (const chooser of document.querySelectorAll("select")) {
    if (chooser.dataset.id !== id) continue;
    chooser.value = corrections.get(id) ?? given ?? "";
    chooser.classList.toggle("corrected", corrections.has(id));
  }
  showCorrections(corrections.size > 0);
}

function showCorrections(areUnsaved) {
  unsaved = areUnsaved;
  byId("corrections").hidden = corrections.size === 0;
  byId("corrections").firstChild.textContent = `${plural(corrections.size, "correction")}, ${unsaved ? "not yet saved" : "saved"}.`;
}

// A spreadsheet would run some ids as formulas. pointproc takes the apostrophe off again.
function csvCell(text) {
  const inert = new RegExp(`^${data.formulaStart}`).test(text) ? `'${text}` : text;
  return /[",;\s]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

byId("corrections").querySelector("button").addEventListener("click", () => {
  const labels = new Map([...(data.labels ?? []), ...corrections]);
  const lines = [["post_id", "stance"], ...labels].map((cells) => `${cells.map(csvCell).join(",")}\n`);
  download("labels.csv", lines.join(""));
  showCorrections(false);
});

addEventListener("beforeunload", (event) => {
  if (unsaved) event.preventDefault();
});

// Opening a rumour

function stanceOf(reply) {
  if (reply.kind !== "reply") return reply.kind === "source" ? "source of another thread" : "quotes the post";
  if (!reply.label) return "no stance";
  const name = STANCE_NAMES[reply.label];
  if (reply.percent === null) return `${name}, in your file`;
  return `guess: ${name}, ${reply.percent < 50 ? "but only " : ""}${reply.percent}% likely`;
}

function replyItem(reply) {
  const isLink = /^https?:\/\//i.test(reply.url ?? "");
  const given = reply.percent === null ? reply.label : null;
  const about = element(
    "small",
    { className: "about" },
    reply.author && element("bdi", { className: "author" }, reply.author),
    isLink && element("a", { href: reply.url, target: "_blank", rel: "noopener noreferrer" }, "Open post"),
    reply.time && element("span", {}, reply.time),
    element("span", {}, stanceOf(reply)),
    reply.id && reply.kind === "reply" && stanceChooser(reply.id, given),
  );
  return element("li", {}, element("p", { dir: "auto" }, reply.text || "(no text)"), about);
}

function repliesHeading({ replies, found, figures }) {
  const all = Number(figures.listable);
  if (found.length) return `Replies that match: ${count(found.length)} of ${count(replies.length)}`;
  if (replies.length < all) return `The ${count(replies.length)} of ${count(all)} replies that are likeliest to dispute`;
  return replies.every((reply) => reply.kind === "reply") ? "All replies" : "Replies and related posts";
}

function listReplies(rumour) {
  const section = rumour.body.querySelector(".replies");
  const replies = rumour.found.length ? rumour.found : rumour.replies;
  if (!replies.length) return section.replaceChildren();
  const list = element("ol", {});
  const more = element("button", { type: "button", className: "action" });
  const show = (number) => {
    list.append(...replies.slice(list.children.length, list.children.length + number).map(replyItem));
    const left = replies.length - list.children.length;
    more.textContent = `Show more (${count(left)} left)`;
    more.hidden = left === 0;
  };
  more.addEventListener("click", () => show(REPLIES_A_STEP));
  show(REPLIES_AT_FIRST);
  section.replaceChildren(element("h3", {}, repliesHeading(rumour)), list, more);
}

for (const rumour of rumours) {
  const [summary, detail] = rumour.body.rows;
  summary.addEventListener("click", (event) => {
    if (event.target.closest("a")) return;
    detail.hidden = !detail.hidden;
    summary.querySelector("button").setAttribute("aria-expanded", !detail.hidden);
    if (detail.hidden) return;
    listReplies(rumour);
    for (const quote of detail.querySelectorAll("blockquote[data-id]:not(:has(select))")) {
      quote.lastChild.append(stanceChooser(quote.dataset.id, quote.dataset.given));
    }
  });
}
if (rumours.length === 1) rumours[0].body.rows[0].click();

// Searching

function sumUp(matching) {
  const noun = document.body.dataset.noun;
  if (!matching.length) return `No ${noun} on this page matches.`;
  const reposts = sum(matching, (row) => row.reposts);
  const withShare = matching.filter((rumour) => rumour.figures.share !== undefined);
  const read = sum(withShare, (row) => row.read);
  const disputing = sum(withShare, (row) => row.share * row.read);
  const parts = [
    plural(sum(matching, (row) => row.size) - reposts, "post"),
    reposts && plural(reposts, "repost"),
    matching.some((rumour) => rumour.figures.growth) && `${count(sum(matching, (row) => row.growth))} more expected`,
    read && `${count((100 * disputing) / read)}% of ${plural(read, "reply", "replies")} disputing`,
  ];
  return `${count(matching.length)} of ${plural(rumours.length, noun)} on this page: ${parts.filter(Boolean).join(", ")}.`;
}

function search() {
  const words = byId("filter").value.toLowerCase().split(/\s+/).filter(Boolean);
  const onlyChanged = byId("changed")?.checked;
  const matches = (post) => words.every((word) => post.words.includes(word));
  for (const rumour of rumours) {
    rumour.found = words.length ? rumour.replies.filter(matches) : [];
    const isFound = matches(rumour) || rumour.found.length > 0;
    rumour.body.hidden = !isFound || (onlyChanged && rumour.figures.changed === undefined);
    const mark = rumour.body.querySelector(".found");
    mark.hidden = !rumour.found.length;
    mark.textContent = plural(rumour.found.length, "reply matches", "replies match");
    if (!rumour.body.rows[1].hidden) listReplies(rumour);
  }
  const isPartial = words.length && rumours.some((rumour) => rumour.replies.length < rumour.figures.listable);
  const total = sumUp(rumours.filter((rumour) => !rumour.body.hidden));
  const caveat = isPartial ? " Not all replies fit on this page, and the others were not searched." : "";
  byId("matches").textContent = words.length || onlyChanged ? total + caveat : "";
}

byId("filter").addEventListener("input", search);
byId("changed")?.addEventListener("change", search);
byId("download").addEventListener("click", () => download("rumours.csv", data.table));
