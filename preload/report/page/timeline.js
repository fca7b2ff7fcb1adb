// The heap and the pauses over time.

// From the bottom of the chart up.
const GENERATIONS = [["old", "blue"], ["survivor", "teal"], ["young", "amber"]];
const PAUSE_TONES = new Map([["minor", "teal"], ["major", "blue"], ["concurrent", "violet"]]);
const FEW_POINTS = 16;

const pauseTone = (kind) => PAUSE_TONES.get(kind) ?? "grey";
// A skipped collection, or a stop to alias pages, does not count the generations.
const hasGenerations = (entry) => entry.young + entry.survivor + entry.old > 0;

function generationShapes(entries, x, y) {
    const topOf = (entry, layers) => GENERATIONS.slice(0, layers).reduce((total, [name]) => total + entry[name], 0);
    return GENERATIONS.map(([, tone], layer) => {
        if (entries.length < FEW_POINTS)
            return entries.map((entry) => column(tone, x(entry.time_ms), 12, y(topOf(entry, layer + 1)), y(topOf(entry, layer))));
        const edge = (layers) => entries.map((entry) => [x(entry.time_ms), y(topOf(entry, layers))]);
        return shape("path", { class: `area ${tone}`, d: pathThrough([...edge(layer + 1), ...edge(layer).reverse()]) });
    });
}

function heapChart(entries, across) {
    const counting = entries.filter(hasGenerations);
    const lines = [
        entries.some((entry) => entry.kind === "skipped") && ["heap before", "grey", "before", entries],
        ["kept after", "ink", "after", counting],
        largest(entries, "held") > 0 && ["on probation", "violet", "held", counting],
    ].filter(Boolean);
    const most = entries.reduce((size, entry) => Math.max(size, entry.before, entry.after, entry.young + entry.survivor + entry.old), 0);
    return chart({
        title: "Heap at each collection, by generation",
        across,
        up: bytesAxis(most),
        points: entries,
        position: (entry) => entry.time_ms,
        legend: [...[...GENERATIONS].reverse(), ...lines.map(([name, tone]) => [name, `stroke ${tone}`])],
        draw: (x, y) => [
            generationShapes(counting, x, y),
            lines.map(([, tone, key, points]) => {
                const corners = points.map((entry) => [x(entry.time_ms), y(entry[key])]);
                return [curve(tone, corners), points.length < FEW_POINTS && dots(tone, corners)];
            }),
        ],
        describe: (entry) => [
            `At ${timeText(entry.time_ms)}: ${bytesText(entry.before)} before`,
            hasGenerations(entry) && ` (${GENERATIONS.map(([name]) => `${bytesText(entry[name])} ${name}`).join(", ")})`,
            `, ${bytesText(entry.after)} after`,
            entry.held && `, ${bytesText(entry.held)} of it on probation`,
            entry.count > 1 && `; the largest of ${countText(entry.count)}`,
        ],
    });
}

function pauseChart(entries, across) {
    return chart({
        title: "Pauses",
        across,
        up: timeAxis(largest(entries, "pause_ms")),
        points: entries,
        position: (entry) => entry.time_ms,
        legend: [...new Set(entries.map((entry) => entry.kind))].map((kind) => [kind, pauseTone(kind)]),
        draw(x, y) {
            const width = Math.max(1.5, Math.min(8, (0.6 * (x(across.most) - x(0))) / entries.length));
            return entries.map((entry) => column(pauseTone(entry.kind), x(entry.time_ms), width, Math.min(y(entry.pause_ms), y(0) - 1), y(0)));
        },
        describe: (entry) => [
            `At ${timeText(entry.time_ms)}: ${timeText(entry.pause_ms)}, ${entry.kind}`,
            entry.count > 1 && `; the longest of ${countText(entry.count)}`,
        ],
    });
}

function historyView(process) {
    const { timeline: entries, gc = {} } = process;
    const duration = Math.max(gc.elapsed_ms ?? 0, entries.at(-1).time_ms);
    const across = { ...timeAxis(duration), most: duration };
    const notes = [
        process.mode === "assess" && "The marks that the assessment made between collections, for evidence, are not shown.",
        largest(entries, "count") > 1 && "Collections that are close in time share a point, which keeps their largest heap and longest pause.",
        gc.no_tracking_reason && `There is no write tracking, and so no minor collection: ${gc.no_tracking_reason}.`,
        gc.copied_bytes > 0 && `${bytesText(gc.copied_bytes)} were copied to compact the heap. The generations count addresses, so pages that share memory count in full.`,
    ].filter(Boolean);
    return [notes.length && faint(notes.join(" ")), heapChart(entries, across), pauseChart(entries, across)];
}

function timelineView({ processes, saved }) {
    const charted = processes.filter((process) => process.timeline?.length).sort((a, b) => collectionsOf(b) - collectionsOf(a));
    if (!charted.length) {
        return empty(processes.some(collectionsOf) ? "This report was saved without a timeline."
            : saved.mode === "leaks" ? "A leak hunt runs no collections, so there is no heap history and there are no pauses."
            : "No collection ran, so there is no heap history and there are no pauses.");
    }
    if (processes.length === 1) return historyView(charted[0]);
    const history = box("stack", historyView(charted[0]));
    const choice = element("select", { class: "control", change: () => fill(history, historyView(charted[choice.selectedIndex])) },
        charted.map((process) => element("option", {}, processText(process))));
    return [element("label", { class: "row" }, "Process", choice), history];
}
