// A site in full: its stack, and the stacks and roots that explain it.

const FRAMES_AT_FIRST = 16;
const EVIDENCE = new Map([
    ["freed", "The program freed a block after it was judged dead."],
    ["resized", "The program reallocated a block after it was judged dead."],
    ["written", "The program wrote to a block after it was judged dead."],
    ["reappeared", "Pointers to blocks that were judged dead kept reappearing."],
]);

const placeView = (text) => text && [" ", element("span", { class: "place" }, text)];

function stackView(title, stack) {
    const line = (frame) => element("li", {}, frame.name, placeView(`${frame.place}${frame.saved.inlined ? " (inlined)" : ""}`));
    const list = element("ol", { class: "frames" });
    let whole = false;
    const toggle = button("", () => show(!whole));

    function show(all) {
        whole = all;
        fill(list, stack.slice(0, whole ? stack.length : FRAMES_AT_FIRST).map(line));
        fill(toggle, whole ? "Show fewer frames" : `Show all ${stack.length} frames`);
    }

    show(false);
    return [element("h4", {}, title), stack.length ? list : faint("No stack was recorded."), stack.length > FRAMES_AT_FIRST && box("row", toggle)];
}

function chainView({ root, through }) {
    const link = (head) => element("li", {}, `\u2192 a block from ${head.name}`, placeView(head.place));
    return [
        element("h4", {}, "Held by"),
        element("ol", { class: "frames" }, element("li", {}, root), through.map(stackHead).map(link)),
    ];
}

function siteStacks(site) {
    return [
        site.evidence && element("p", {}, EVIDENCE.get(site.evidence) ?? site.evidence),
        stackView("Allocated at", site.stack),
        site.revealedBy.length && stackView("Revealed by", site.revealedBy),
        site.lostWith.length && stackView("Lost with blocks from", site.lostWith),
        site.root && chainView(site),
    ];
}
