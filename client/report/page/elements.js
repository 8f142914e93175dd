// Building the page. Text only ever enters it as a text node, never as markup.

/** An element such as "p.note.wide". Children may be nested lists; null and false are left out. */
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  fill(element, children);
  return element;
}

function fill(element, ...children) {
  element.replaceChildren(
    ...children.flat(Infinity).filter((child) => child != null && child !== false),
  );
}

function withAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function card(selector, title, caption, ...children) {
  return el(selector, el("h2", title), caption && el("p.caption", caption), children);
}

function button(text, onClick) {
  return Object.assign(el("button", text), { type: "button", onclick: onClick });
}

/** `onChange` gets the index of the chosen text. */
function menu(label, texts, chosen, onChange) {
  const select = el("select");
  for (const text of texts) select.append(el("option", text));
  select.selectedIndex = chosen;
  select.onchange = () => onChange(select.selectedIndex);
  return withAttributes(select, { "aria-label": label });
}

/** A cell is an element made by the caller, or the contents of one. */
function plainTable(headings, rows) {
  const cell = (tag) => (content) => (content?.matches?.(tag) ? content : el(tag, content));
  return el(
    "div.scroll",
    el(
      "table",
      el("thead", el("tr", headings.map(cell("th")))),
      el(
        "tbody",
        rows.map((cells) => el("tr", cells.map(cell("td")))),
      ),
    ),
  );
}

function range(count) {
  return Array.from({ length: count }, (_, index) => index);
}

/** At most `most` of the items, evenly spaced. */
function thinned(items, most) {
  if (items.length <= most) return items;
  return range(most).map((index) => items[Math.floor((index * items.length) / most)]);
}
