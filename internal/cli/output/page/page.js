"use strict";
// Without this script the page shows both views in full, as it does in print.
const filter = document.getElementById("filter");
const views = [...document.querySelectorAll(".view")];
let current = views[0];

// narrow keeps the rows that have every word, counting their card's heading as part of each.
function narrow() {
  const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const card of document.querySelectorAll("article")) {
    const title = card.querySelector("h3").textContent;
    const rows = [...card.querySelectorAll("tbody tr")];
    for (const row of rows) {
      const everywhere = row.textContent.includes("every namespace") ? card.querySelector("header").textContent : title;
      const text = `${everywhere} ${row.textContent}`.toLowerCase();
      row.hidden = !words.every((word) => text.includes(word));
    }
    card.hidden = rows.every((row) => row.hidden);
  }
  const shown = current.querySelectorAll("article:not([hidden])").length;
  document.getElementById("summary").textContent = words.length ? `${shown} of ${current.querySelectorAll("article").length}` : "";
}

function follow() {
  const target = document.getElementById(location.hash.slice(1));
  current = target?.closest(".view") ?? views[0];
  for (const view of views) {
    view.classList.toggle("other", view !== current);
    document.querySelector(`nav a[href="#${view.id}"]`).setAttribute("aria-current", view === current);
  }
  if (target?.hidden) filter.value = "";
  narrow();
  if (target && target !== current) target.scrollIntoView();
  else scrollTo(0, 0);
}

filter.addEventListener("input", narrow);
addEventListener("hashchange", follow);
follow();
