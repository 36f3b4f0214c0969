// Filters, sorting, the theme and copying. The page is complete without any of them.
"use strict";

const ROWS_AT_FIRST = 6;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function announce(text) {
  document.getElementById("announcer").textContent = text;
}

function newButton(text, onClick) {
  const button = Object.assign(document.createElement("button"), { type: "button" });
  button.textContent = text;
  button.addEventListener("click", onClick);
  return button;
}

function offerCopying(command) {
  const code = command.firstElementChild;
  const button = newButton("Copy", async () => {
    try {
      await navigator.clipboard.writeText(code.textContent);
      button.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(code);
      button.textContent = "Selected";
    }
    announce(button.textContent);
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
  button.setAttribute("aria-label", `Copy ${code.textContent}`);
  command.append(button);
}

// By pattern, so that a row of the matrix is found by its command and its fix too.
function searchableTexts() {
  const texts = new Map();
  for (const row of all("[data-id]")) {
    const parts = all("h3, bdi", row).map((part) => part.textContent);
    const known = texts.get(row.dataset.id) ?? row.dataset.id;
    texts.set(row.dataset.id, [known, ...parts].join(" ").toLowerCase());
  }
  return texts;
}

// Gives the function that shows the section's rows that pass a test, the greatest first by a key.
function arranger(section, refresh) {
  const rows = all("[data-id]", section);
  const [panel, tally, unmatched] = [".panel", ".tally", ".unmatched"].map((selector) =>
    section.querySelector(selector),
  );
  const total = tally.textContent;
  const missing = Number(section.dataset.missing);
  let limit = rows.length > ROWS_AT_FIRST + 2 && panel.matches(".rows") ? ROWS_AT_FIRST : Infinity;
  let found = rows;
  const more = newButton("", () => {
    const next = found[limit];
    limit = Infinity;
    refresh();
    next.querySelector("summary").focus({ preventScroll: true });
  });
  more.className = "more";
  panel.after(more);
  return (passes, key, isFiltered) => {
    const sorted = key ? [...rows].sort((a, b) => b.dataset[key] - a.dataset[key]) : rows;
    found = sorted.filter(passes);
    const places = new Map(found.map((row, place) => [row, place]));
    for (const row of sorted) {
      row.hidden = !places.has(row);
      row.classList.toggle("folded", places.get(row) >= limit);
    }
    const list = rows[0].parentNode;
    if (sorted.some((row, place) => row !== list.children[place])) list.append(...sorted);
    const unsearched = `${rows.length} on this page; ${missing.toLocaleString("en")} more not searched`;
    tally.textContent = isFiltered ? `${found.length} of ${missing ? unsearched : total}` : total;
    panel.hidden = !found.length;
    unmatched.hidden = !panel.hidden;
    more.hidden = found.length <= limit;
    more.textContent = `Show ${found.length - limit} more`;
    return found;
  };
}

function offerFilters(form) {
  const texts = searchableTexts();
  const sections = all(".filtered").filter((section) => section.querySelector("[data-id]"));
  const arrangers = sections.map((section) => arranger(section, refresh));

  function refresh() {
    const { text, sort, ...chosen } = Object.fromEntries(new FormData(form));
    const words = text.toLowerCase().replaceAll("`", "").split(/\s+/);
    const passes = ({ dataset }) =>
      words.every((word) => texts.get(dataset.id).includes(word)) &&
      Object.entries(chosen).every(([name, one]) => !one || dataset[name].split(" ").includes(one));
    const isFiltered = [...words, ...Object.values(chosen)].some(Boolean);
    const rows = arrangers.flatMap((arrange) => arrange(passes, sort, isFiltered));
    return new Set(rows.map((row) => row.dataset.id)).size;
  }

  const update = () => announce(`Rows that match: ${refresh()}`);
  form.addEventListener("input", update);
  // The fields are cleared only after this event.
  form.addEventListener("reset", () => setTimeout(update));
  form.addEventListener("submit", (event) => event.preventDefault());
  refresh();
}

document.documentElement.classList.add("scripted");
document.getElementById("theme").addEventListener("input", (event) => {
  document.documentElement.dataset.theme = event.target.value;
});
all("#filters").forEach(offerFilters);
all(".copyable").forEach(offerCopying);
