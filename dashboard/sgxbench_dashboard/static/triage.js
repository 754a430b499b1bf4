// Keeps an unsaved ruling, with its ticks, while the tab goes to other pages.
"use strict";

const form = document.getElementById("triage");
const { state, note, seen } = form.elements;
const boxes = [...document.querySelectorAll("input[type=checkbox][name=series]")];
const choices = [...form.querySelectorAll("[name=which]")];
const byTicks = choices.at(-1);
const elsewhere = document.getElementById("ticked-elsewhere");
const key = `triage ${location.pathname}`;
const ticked = new Set(new FormData(form).getAll("series"));
// Until something is typed, the fields follow the ruling that the chosen series hold.
let typed = "returned" in form.dataset;

function show() {
  for (const box of boxes) box.checked = ticked.has(box.value);
  const here = new Set(boxes.map((box) => box.value));
  const others = [...ticked].filter((id) => !here.has(id));
  const hidden = (value) => Object.assign(document.createElement("input"), { type: "hidden", name: "series", value });
  elsewhere.replaceChildren(...others.map(hidden));
  document.getElementById("ticks").textContent = `(${ticked.size}${others.length ? `, ${others.length} on other pages` : ""})`;
}

function keep() {
  show();
  document.getElementById("unsaved").hidden = false;
  const which = choices.find((each) => each.checked).value;
  sessionStorage.setItem(key, JSON.stringify({ which, ticks: [...ticked], state: state.value, note: note.value, seen: seen.value, typed }));
}

function restore(draft) {
  const chosen = choices.find((each) => each.value === draft.which);
  (chosen ?? byTicks).checked = true;
  for (const id of chosen ? draft.ticks : draft.which.split(" ")) ticked.add(id);
  [state.value, note.value, seen.value, typed] = [draft.state, draft.note, draft.seen, draft.typed];
}

document.addEventListener("input", ({ target }) => {
  if (boxes.includes(target)) {
    ticked[target.checked ? "add" : "delete"](target.value);
    byTicks.checked = true;
  } else if (choices.includes(target)) {
    if (target === byTicks) return keep();
    ticked.clear();
    if (!typed) [state.value, note.value] = [target.dataset.state, target.dataset.note];
  } else if (target === state || target === note) {
    typed = true;
  } else {
    return;
  }
  keep();
});

document.getElementById("discard").addEventListener("click", () => sessionStorage.removeItem(key));

// The draft outlives a Save that fails, such as while the server is down.
if ("saved" in form.dataset) {
  sessionStorage.removeItem(key);
  history.replaceState(null, "", location.pathname + location.hash);
}
const draft = JSON.parse(sessionStorage.getItem(key));
if (draft && !typed) restore(draft);
if (draft || typed) keep();
else show();
