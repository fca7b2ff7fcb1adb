// The parts of an assessment: evidence, cost, and what another kind of collector could gain.

const MOST_HIDDEN_SHOWN = 3;

function hiddenView({ sites, processes }) {
    const owner = (site) => (processes.length > 1 ? ` in ${site.program}` : "");
    const hidden = sites.filter((site) => site.kind === "hidden").sort((a, b) => b.bytes - a.bytes);
    const unshown = hidden.splice(MOST_HIDDEN_SHOWN).length;
    return hidden.length && [
        faint(KINDS.get("hidden")[1]),
        hidden.map((site) => titled(`${amountText(site)} from ${stackHead(site.stack).name}${owner(site)}`, siteStacks(site))),
        unshown && element("a", { href: "#sites" }, `${counted(unshown, "more site")} in the table`),
    ];
}

function evidenceView({ assessment, sites, total, checked }) {
    const { evidence = {} } = assessment;
    const amount = (name) => amountText({ bytes: evidence[`${name}_bytes`], blocks: evidence[`${name}_blocks`] });
    const found = (amounts) => (sum(amounts, "blocks") ? amountText(amountOf(amounts)) : "none");
    const ofKind = (kind) => sites.filter((site) => site.kind === kind);
    return box("columns",
        titled("What was checked", facts(
            ["Collections and marks between them", countText(evidence.collections)],
            ["Allocated", amount("allocated")],
            ["Freed", amount("freed")],
            ["Found alive, and later freed", amount("checked")],
            ["Judged dead, and never freed", bytesText(assessment.unconfirmed_bytes)],
            ["In the program's own pools", bytesText(evidence.pool_bytes)])),
        titled("What a collector would cure", facts(
            ["Leaks", checked.length ? found([total("direct"), total("indirect")]) : "not checked"],
            ["Writes after free", found(ofKind("written_after_free"))],
            ["Double frees", found(ofKind("freed_twice"))])));
}

function comparisonView({ glibc = {}, ignore = {}, output_matched: matched }) {
    const row = (name, key, format) => [name, format(glibc[key]), format(ignore[key])];
    const ending = (run) => (run.timed_out ? "timed out" : run.signal ? `signal ${run.signal}` : `status ${run.status}`);
    return titled(["Side by side ", badge("good", "measured"), " ", matched ? badge("good", "output matched") : badge("bad", "output differed")],
        table(["", "glibc", "--free=ignore"], [
            row("Run time", "seconds", (seconds) => timeText(seconds * 1000)),
            row("Peak memory", "peak_memory_bytes", bytesText),
            row("Peak heap", "peak_heap_bytes", bytesText),
            row("Time in collector", "gc_time_percent", percentText),
            ["Ended with", ending(glibc), ending(ignore)],
        ]));
}

function costView({ assessment }) {
    const { cost = {}, comparison, evidence } = assessment;
    const { projected = {} } = cost;
    const percentiles = (name, times) => [name, ...["p50", "p90", "p99", "max"].map((key) => timeText(times?.[key]))];
    const estimates = [
        titled(["With --free=ignore ", badge("warn", "projected")], facts(
            ["Run time", timeText(projected.run_ms)],
            ["Time in collector", `${timeText(projected.gc_ms)} (${percentText(projected.gc_time_percent)})`],
            ["Collections a second", rateText(projected.collections_per_second)],
            ["Allocation a second", bytesText(projected.allocated_bytes_per_second)],
            ["Peak heap", bytesText(projected.peak_heap_bytes)],
            ["Peak resident memory", bytesText(projected.peak_memory_bytes)])),
        titled(["In this run ", badge("good", "measured")],
            facts(["Run time", timeText(cost.run_ms)], ["Peak heap with explicit freeing", bytesText(cost.explicit_peak_bytes)]),
            table(["", "Median", "90%", "99%", "Longest"],
                [percentiles("Pause", cost.pause_ms), percentiles("Free to reclamation", cost.promptness_ms)])),
    ];
    return [
        evidence?.collections ? box("columns", estimates) : empty("No collection ran, so there is nothing to project a cost from."),
        comparison && box("columns", comparisonView(comparison)),
    ];
}

function survivalChart(points) {
    const position = (point) => Math.log2(point.age_bytes);
    const ticks = points.map(position);
    return chart({
        title: "Share of bytes still alive, by how much was allocated since",
        across: { least: ticks[0], most: ticks.at(-1), ticks, format: (power) => bytesText(2 ** power) },
        up: linearAxis(100, 1, percentText),
        points,
        position,
        draw(x, y) {
            const corners = points.map((point) => [x(position(point)), y(100 * point.share)]);
            const outline = pathThrough([[x(ticks[0]), y(0)], ...corners, [x(ticks.at(-1)), y(0)]]);
            return [shape("path", { class: "wash blue", d: outline }), curve("blue", corners), dots("blue", corners)];
        },
        describe: (point) => `${shareText(point.share, 1)} is still alive after ${bytesText(point.age_bytes)} more was allocated`,
    });
}

function mobilityView({ survivor_bytes: survivors, movable_bytes: movable, pinned_bytes: pinned } = {}) {
    const reasons = Object.entries(pinned ?? {}).filter(([, bytes]) => bytes > 0).sort((a, b) => b[1] - a[1]);
    return titled("Could a moving collector move the survivors?", survivors > 0 ? [
        shares(survivors, [["movable", movable, "teal"], ...reasons.map(([reason, bytes]) => [`pinned: ${words(reason)}`, bytes, "amber"])]),
        faint(`Of ${bytesText(survivors)} of survivors, summed over the collections that were studied.`),
    ] : empty("No survivors were studied."));
}

function cyclesView({ garbage_bytes: garbage, cyclic_bytes: cyclic } = {}) {
    return titled("Would reference counting do?", garbage > 0 ? [
        shares(garbage, [["it would free", garbage - cyclic, "teal"], ["lost to cycles", cyclic, "amber"]]),
        faint(`Of ${bytesText(garbage)} of garbage, summed over the collections that were studied.`),
    ] : empty("No garbage was studied."));
}

function survivalView({ assessment }) {
    return [
        assessment.survival?.length ? survivalChart(assessment.survival) : empty("Too little was allocated to measure survival."),
        box("columns", mobilityView(assessment.mobility), cyclesView(assessment.cycles)),
    ];
}
