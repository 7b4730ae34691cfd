"use strict";
// Names reach the page only as text nodes.

/**
 * @typedef {{kind: string, declaration: string}} Source
 * @typedef {{subject: number, tenant: number, role?: string, unknown?: boolean, grant?: string, sources: Source[]}} Holding
 * @type {{tenants: string[], subjects: {kind: string, name: string}[], holdings: Holding[]}}
 */
const data = JSON.parse(document.getElementById("data").textContent);

const COLUMNS = 6;
const ROWS = 50;
const NO_TENANT = -1;
const FILTERS = ["subject", "tenant", "access", "kind", "source"];

const find = (selector) => document.querySelector(selector);
const number = (n) => n.toLocaleString("en");
const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const tenantName = (tenant) => data.tenants[tenant] ?? "Global grants";
const accessOf = (held) => held.grant ?? held.role + (held.unknown ? " (unknown role)" : "");
const describe = (held) => (held.grant ? "Grant: " : "Role: ") + accessOf(held);
const sourcesOf = (held) => held.sources.map((source) => `${source.kind}: ${source.declaration}`);
const distinct = (values) => [...new Set(values)];

/** The holdings that pass the filters, the Tenants to draw, and the page of each axis. */
const view = { holdings: [], tenants: [], columns: 0, rows: 0 };

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

function applyFilters() {
  const wanted = Object.fromEntries(FILTERS.map((name) => [name, find("#" + name).value.trim()]));
  const has = (text, part) => text.toLowerCase().includes(part.toLowerCase());
  view.holdings = data.holdings.filter((held) => {
    const subject = data.subjects[held.subject];
    return has(subject.name, wanted.subject) && has(tenantName(held.tenant), wanted.tenant) && has(accessOf(held), wanted.access) &&
      (!wanted.kind || subject.kind === wanted.kind) && (!wanted.source || held.sources.some((source) => source.kind === wanted.source));
  });

  // A Tenant in which nobody holds anything is a finding too, unless the filters are about holders.
  const aboutHolders = FILTERS.some((name) => name !== "tenant" && wanted[name]);
  const named = aboutHolders ? [] : [...data.tenants.keys()].filter((tenant) => has(tenantName(tenant), wanted.tenant));
  view.tenants = distinct([...view.holdings.map((held) => held.tenant), ...named]).sort((a, b) => a - b);
  view.columns = view.rows = 0;

  const subjects = distinct(view.holdings.map((held) => held.subject)).length;
  const tenants = view.tenants.filter((tenant) => tenant !== NO_TENANT).length;
  const grants = view.holdings.filter((held) => held.grant).length;
  const active = FILTERS.filter((name) => wanted[name]).map((name) => `${name} “${wanted[name]}”`);
  const totals = `${count(subjects, "subject")}, ${count(tenants, "Tenant")}, ${count(view.holdings.length - grants, "role")} held and ${count(grants, "grant")}`;
  find("#summary").textContent = active.length ? `Filtered by ${active.join(", ")}: ${view.tenants.length ? totals : "nothing matches"}.` : totals + ".";
  draw();
}

/** Returns one axis's page of the items, and brings its pager up to date. */
function pageOf(axis, items, size, noun) {
  const first = view[axis] * size;
  const page = items.slice(first, first + size);
  const [previous, label, next] = find("#" + axis).children;
  find("#" + axis).hidden = items.length <= size;
  label.textContent = `${noun} ${number(first + 1)}–${number(first + page.length)} of ${number(items.length)}`;
  previous.ariaDisabled = String(first === 0);
  next.ariaDisabled = String(first + size >= items.length);
  return page;
}

function draw() {
  const tenants = pageOf("columns", view.tenants, COLUMNS, "Columns");
  const bySubject = groupBy(view.holdings.filter((held) => tenants.includes(held.tenant)), (held) => held.subject);
  // Holdings come sorted by Tenant, so the subjects of one Tenant stay together.
  const subjects = pageOf("rows", [...bySubject.keys()], ROWS, "Rows");

  const headings = ["Subject", ...tenants.map(tenantName)].map((text) => element("th", { scope: "col" }, text));
  find("#matrix thead").replaceChildren(element("tr", {}, ...headings));
  find("#matrix tbody").replaceChildren(...subjects.map((subject) => {
    const byTenant = groupBy(bySubject.get(subject), (held) => held.tenant);
    return element("tr", {}, element("th", { scope: "row" }, ...nameOf(subject)), ...tenants.map((tenant) => cellOf(byTenant.get(tenant))));
  }));
  find("#window").hidden = tenants.length === 0;
}

function nameOf(subject) {
  const { kind, name } = data.subjects[subject];
  // Long names of accounts break after a colon.
  const parts = name.split(/(?<=:)/).flatMap((part) => [part, element("wbr", {})]);
  return [element("bdi", {}, ...parts), element("small", {}, kind)];
}

function cellOf(holdings) {
  if (!holdings) return element("td", {});
  const chips = holdings.filter((held) => !held.grant).map((held) => element("span", { className: held.unknown ? "unknown" : "role" }, accessOf(held)));
  const grants = holdings.length - chips.length;
  if (grants) chips.push(element("span", { className: "grant" }, count(grants, "grant")));
  const sources = element("small", {}, distinct(holdings.flatMap((held) => held.sources.map((source) => source.kind))).join(", "));
  return element("td", {}, element("button", { type: "button", ariaHasPopup: "dialog", onclick: () => showDetails(holdings) }, ...chips, sources));
}

function showDetails(holdings) {
  const { kind, name } = data.subjects[holdings[0].subject];
  const tenant = holdings[0].tenant;
  find("#title").replaceChildren(kind + " ", element("bdi", {}, name), tenant === NO_TENANT ? ", in no Tenant" : " in " + tenantName(tenant));
  find("#details dl").replaceChildren(...holdings.flatMap((held) => [
    element("dt", {}, describe(held)), ...sourcesOf(held).map((text) => element("dd", {}, text)),
  ]));
  find("#details").showModal();
}

/** Paper cannot page sideways, so it gets every holding that passes the filters as a list. */
function listForPrint() {
  const rows = document.createDocumentFragment();
  for (const held of view.holdings) {
    const { kind, name } = data.subjects[held.subject];
    const cells = [tenantName(held.tenant), `${kind} ${name}`, describe(held), sourcesOf(held).join("; ")];
    rows.append(element("tr", {}, ...cells.map((text) => element("td", {}, text))));
  }
  find("#listing tbody").replaceChildren(rows);
}

function offer(select, values) {
  find(select).append(...distinct(values).sort().map((value) => element("option", {}, value)));
}

for (const axis of ["columns", "rows"]) {
  const [previous, , next] = find("#" + axis).children;
  for (const [button, step] of [[previous, -1], [next, 1]]) {
    button.onclick = () => {
      if (button.ariaDisabled === "true") return;
      view[axis] += step;
      if (axis === "columns") view.rows = 0;
      draw();
      find("#window").scrollTo(0, 0);
    };
  }
}
offer("#kind", data.subjects.map((subject) => subject.kind));
offer("#source", data.holdings.flatMap((held) => held.sources.map((source) => source.kind)));
find("#filters").oninput = applyFilters;
find("#clear").onclick = () => {
  find("#filters").reset();
  applyFilters();
};
find("#details button").onclick = () => find("#details").close();
addEventListener("beforeprint", listForPrint);
addEventListener("afterprint", () => find("#listing tbody").replaceChildren());
applyFilters();
