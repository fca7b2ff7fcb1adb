// A flame graph that hangs from the top. Its tree is built only as far as it is drawn.

const FLAME = { narrowest: 0.004, mostBoxes: 1500, mostRows: 20, narrowestLabel: 0.03 };

class FlameNode {
    // `depth` frames of each site's stack lead here. A group stands for siblings too narrow to draw.
    constructor(name, parent, depth, members) {
        Object.assign(this, { name, parent, depth, members });
        this.sites = members?.flatMap((member) => member.sites) ?? [];
        this.bytes = sum(this.sites, "bytes");
    }

    add(site) {
        this.sites.push(site);
        this.bytes += site.bytes;
        return this;
    }

    children(innermostFirst) {
        if (this.members) return this.members;
        const named = new Map();
        for (const site of this.sites) {
            const frame = site.stack.at(innermostFirst ? this.depth : -1 - this.depth);
            if (!frame) continue;
            if (!named.has(frame.name)) named.set(frame.name, new FlameNode(frame.name, this, this.depth + 1));
            named.get(frame.name).add(site);
        }
        return [...named.values()].sort((a, b) => b.bytes - a.bytes);
    }
}

// Gives rows of {node, left, width, row, above, below}, where the last two are boxes.
function layOutFlame(top, innermostFirst) {
    const rows = [];
    let row = [{ node: top, left: 0, width: 1, row: 0 }];
    for (let count = 0; row.length && count < FLAME.mostBoxes; count += rows.at(-1).length) {
        rows.push(row);
        row = row.filter(({ node }) => node === top || !node.members).flatMap((above) => {
            const nodes = above.node.children(innermostFirst);
            const wide = nodes.filter((node, at) => !at || node.bytes > top.bytes * FLAME.narrowest);
            const narrow = nodes.slice(wide.length);
            if (narrow.length) wide.push(new FlameNode(`${countText(narrow.length)} smaller`, above.node, above.node.depth, narrow));
            let left = above.left;
            return wide.map((node) => {
                const placed = { node, left, width: node.bytes / (top.bytes || 1), row: rows.length, above };
                left += placed.width;
                above.below ??= placed;
                return placed;
            });
        });
    }
    return { rows, cut: row.length > 0 };
}

// Warm, and the same for a name wherever it appears.
const flameHue = (name) => 6 + ([...name].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) % 9973, 0) % 42);

// onZoom(sites, name) tells of the sites under a new top box; `name` is null for the whole graph.
function flameGraph(onZoom) {
    let root, top, rows, current;
    // It never shrinks, so that what lies below stays put during a search.
    let visibleRows = 0;
    const inverted = element("input", { type: "checkbox", change: () => zoom(root) });
    const reset = button("Reset zoom", () => zoom(root));
    const readout = element("p", { class: "faint readout" });
    const describe = ({ name, bytes, sites }) =>
        `${bytesText(bytes)} (${shareText(bytes, root.bytes)}) at ${counted(sites.length, "site")}: ${name}`;
    const focus = (placed) => placed?.button?.focus();
    const beside = (step) => rows[current.row][rows[current.row].indexOf(current) + step];
    const zoomAndFocus = (node) => {
        zoom(node);
        focus(current);
    };

    const graph = element("div", {
        class: "flame", role: "application", "aria-label": "Flame graph",
        keydown: onKeys({
            ArrowDown: () => focus(current.below),
            ArrowUp: () => (current.above ? focus(current.above) : zoomAndFocus(top.parent ?? root)),
            ArrowLeft: () => focus(beside(-1)),
            ArrowRight: () => focus(beside(1)),
            Escape: () => zoomAndFocus(root),
        }),
    });

    // Only the current box is a stop for the Tab key.
    function makeCurrent(placed) {
        if (current) current.button.tabIndex = -1;
        current = placed;
        current.button.tabIndex = 0;
    }

    function boxView(placed) {
        const { node, left, width, row } = placed;
        placed.button = element("button", {
            class: node.members || node === root ? "group" : "", tabindex: -1, "aria-label": describe(node),
            click: () => zoomAndFocus(node === top ? (top.parent ?? root) : node),
            pointerenter: () => fill(readout, describe(node)),
            focus() {
                makeCurrent(placed);
                fill(readout, describe(node));
            },
        }, width > FLAME.narrowestLabel && node.name);
        placed.button.style.cssText = `left: ${100 * left}%; width: ${100 * width}%; --row: ${row}; --hue: ${flameHue(node.name)}`;
        return placed.button;
    }

    function zoom(node) {
        const layout = layOutFlame(node, inverted.checked);
        top = node;
        rows = layout.rows;
        visibleRows = Math.min(FLAME.mostRows, Math.max(visibleRows, rows.length));
        graph.style.setProperty("--rows", visibleRows);
        fill(graph, rows.flat().map(boxView)).scrollTop = 0;
        makeCurrent(rows[0][0]);
        reset.setAttribute("aria-disabled", top === root);
        fill(readout, "Width is bytes. Arrow keys move, Enter or a click zooms, and Escape resets.",
            layout.cut ? " Zoom in for the deepest frames." : rows.length > visibleRows && " Scroll for deeper frames.");
        onZoom(top.sites, top === root ? null : top.name);
    }

    return {
        view: box("stack",
            box("row", element("h3", {}, "Flame graph"), element("label", { class: "control" }, inverted, "Innermost frame first"), reset),
            graph, readout),
        show(sites) {
            root = sites.reduce((node, site) => node.add(site), new FlameNode("all", null, 0));
            zoom(root);
        },
    };
}
