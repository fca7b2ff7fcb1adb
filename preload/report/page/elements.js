// Builds the document. A string only ever becomes a text node or the value of an attribute.

const SVG_NAMESPACE = document.getElementById("drawing").content.firstChild.namespaceURI;

// Children may be nested in lists, and those that are false, null, 0 or empty are left out.
function fill(node, ...children) {
    node.replaceChildren();
    for (const child of children.flat(Infinity).filter(Boolean))
        node.append(child instanceof Node ? child : printable(String(child)));
    return node;
}

function furnish(node, attributes, children) {
    for (const [name, value] of Object.entries(attributes)) {
        if (typeof value === "function") node.addEventListener(name, value);
        else if (value !== undefined) node.setAttribute(name, value);
    }
    return fill(node, children);
}

// An attribute whose value is a function is a listener for the event of that name.
const element = (tag, attributes, ...children) => furnish(document.createElement(tag), attributes, children);
const shape = (tag, attributes, ...children) =>
    furnish(document.createElementNS(SVG_NAMESPACE, tag), attributes, children);

const box = (classes, ...children) => element("div", { class: classes }, children);
const faint = (...children) => element("p", { class: "faint" }, children);
const empty = (text) => element("p", { class: "empty" }, text);
const badge = (tone, text) => element("span", { class: `badge ${tone}` }, text);
const button = (text, click) => element("button", { class: "control", click }, text);
const titled = (title, ...children) => box("stack", element("h3", {}, title), children);
const bullets = (lines) => lines?.length && element("ul", {}, lines.map((line) => element("li", {}, line)));

// Each entry is [name, value, optional remark], or false.
function definitions(style, entries) {
    const define = ([name, value, remark]) =>
        element("div", {}, element("dt", {}, name), element("dd", {}, value), remark && element("dd", { class: "faint" }, remark));
    return entries.some(Boolean) && element("dl", { class: style }, entries.filter(Boolean).map(define));
}

const tiles = (...entries) => definitions("tiles", entries);
const facts = (...entries) => definitions("facts", entries);

// The columns from `firstNumber` on hold numbers.
function table(headings, rows, firstNumber = 1) {
    const line = (tag, cells) =>
        element("tr", {}, cells.map((cell, at) => element(tag, { class: at >= firstNumber ? "number" : "" }, cell)));
    return element("table", {}, element("thead", {}, line("th", headings)), element("tbody", {}, rows.map((row) => line("td", row))));
}

// A bar for each [name, bytes, tone], as a share of `whole`.
function shares(whole, entries) {
    return box("shares", entries.map(([name, bytes, tone]) => {
        const bar = box(tone);
        bar.style.width = `${(100 * bytes) / whole}%`;
        return [box("", name), box("track", bar), box("", shareText(bytes, whole))];
    }));
}

// Takes {key: action}. Keys that are pressed with a modifier stay the browser's.
const onKeys = (actions) => (event) => {
    if (!Object.hasOwn(actions, event.key) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    actions[event.key](event);
};
