// What comes first: the verdict, the main figures, and whatever qualifies them.

const VERDICTS = new Map([
    ["safe", ["good", "Safe", "showed no hidden pointers"]],
    ["unsafe", ["bad", "Unsafe", "hides pointers from a collector"]],
    ["inconclusive", ["warn", "Inconclusive", "could not be judged from this run"]],
]);
const verdictOf = (assessment) => VERDICTS.get(assessment.verdict) ?? VERDICTS.get("inconclusive");
const collectionsOf = (process) => (process.gc?.minor ?? 0) + (process.gc?.major ?? 0);

function subjectOf({ processes }) {
    return processes.length === 1 ? programOf(processes[0]) : counted(processes.length, "process");
}

function leakHeadline(report) {
    const { total, checked, processes } = report;
    const subject = subjectOf(report);
    if (!checked.length) return ["warn", `Not checked: ${subject}`];
    const leaked = amountOf([total("direct"), total("indirect")]);
    if (leaked.blocks) return ["bad", `${subject} leaked ${report.sampled ? "about " : ""}${bytesText(leaked.bytes)}`];
    const known = total("suppressed").blocks || total("in_baseline").blocks;
    const leaks = `${total("possible").blocks ? "definite " : known ? "new " : report.sampled ? "sampled " : ""}leaks`;
    if (checked.length < processes.length)
        return ["warn", `Only ${checked.length} of ${subject} checked, with no ${leaks}`];
    return ["good", `No ${leaks} in ${subject}`];
}

function runHeadline(report) {
    const subject = subjectOf(report);
    const counters = report.processes.map((process) => process.gc);
    const reclaimed = sum(counters, "reclaimed_bytes");
    if (report.processes.every((process) => process.event === "start")) return ["warn", `No final report from ${subject}`];
    if (reclaimed) return ["plain", `Reclaimed ${bytesText(reclaimed)} in ${subject}`];
    if (report.processes.some(collectionsOf)) return ["plain", `Nothing was reclaimed in ${subject}`];
    return sum(counters, "skipped") ? ["warn", `Could not collect in ${subject}`] : ["plain", `${subject} needed no collection`];
}

// Gives [tone, text].
function headline(report) {
    const subject = subjectOf(report);
    if (!report.processes.length) return ["warn", "Not checked: no process was selected"];
    if (report.assessment && !report.growth) {
        const [tone, verdict, finding] = verdictOf(report.assessment);
        return [tone, `${verdict}: ${subject} ${finding}`];
    }
    if (report.growth?.length)
        return ["bad", `${subject} grew by ${bytesText(sum(report.growth, "bytes"))} at ${counted(report.growth.length, "site")}`];
    if (report.growth && (report.checked.length || report.sampled)) return ["good", `No site grew in ${subject}`];
    return report.sampled && !report.checked.length ? runHeadline(report) : leakHeadline(report);
}

function leakTiles({ total, checked, sampled }) {
    const tile = (name, kind, always) =>
        (always || total(kind).blocks > 0) && [name, bytesText(total(kind).bytes), counted(total(kind).blocks, "block")];
    return [
        tile("Direct leaks", "direct", checked.length),
        tile("Indirect leaks", "indirect", checked.length),
        tile("Possible leaks", "possible", checked.length),
        tile("Reachable", "reachable", checked.length),
        sampled && checked.length && tile("Reclaimed", "reclaimed"),
        tile("Suppressed", "suppressed"),
        tile("In the baseline", "in_baseline"),
    ];
}

function collectorTiles({ processes }) {
    const counters = processes.map((process) => process.gc);
    const [minor, major] = [sum(counters, "minor"), sum(counters, "major")];
    return [
        ["Collections", countText(minor + major), `${countText(minor)} minor, ${countText(major)} major`],
        ["Peak heap", bytesText(largest(counters, "peak_heap_bytes")), processes.length > 1 && "in one process"],
        ["Found alive", bytesText(sum(counters, "live_bytes")), "when last collected"],
        ["On probation", bytesText(sum(counters, "held_bytes")), "dead, held back"],
        ["Longest pause", timeText(largest(counters, "pause_max_ms"))],
        ["Total pause", timeText(sum(counters, "pause_total_ms"))],
    ];
}

function assessmentTiles({ assessment, sites }) {
    const { evidence = {}, cost = {} } = assessment;
    const hidden = sites.filter((site) => site.kind === "hidden");
    return [
        ["Hidden", bytesText(sum(hidden, "bytes")), `at ${counted(hidden.length, "site")}`],
        ["Checked", bytesText(evidence.checked_bytes), `of ${bytesText(evidence.allocated_bytes)} allocated`],
        ["Unconfirmed", bytesText(assessment.unconfirmed_bytes), "dead, never freed"],
        ["Retained", bytesText(assessment.retained_bytes), "by stale pointers"],
        evidence.collections > 0 && ["Time in collector", percentText(cost.projected?.gc_time_percent), "projected"],
        evidence.collections > 0 && ["Peak memory", bytesText(cost.projected?.peak_memory_bytes), "projected"],
    ];
}

function processNotes(process) {
    const { leaks = {}, gc = {}, signal, event } = process;
    // An assessment gives its own reasons.
    const checkWasDue = !process.assessment && (!leaks.sampled || event === "snapshot" || event === "start");
    return [
        signal > 0 && `${processText(process)} was ended by signal ${signal}.`,
        leaks.checked === false && checkWasDue && `No check ran in ${processText(process)}: ${leaks.reason}.`,
        gc?.skipped > 0 && `${processText(process)} skipped ${counted(gc.skipped, "collection")}: ${gc.skip_reason}.`,
    ].filter(Boolean);
}

function summaryNotes(report) {
    const MOST_NOTES = 6;
    const notes = report.processes.flatMap(processNotes);
    const unshown = notes.splice(MOST_NOTES).length;
    return [...(report.assessment?.reasons ?? []), ...notes, unshown && `And ${counted(unshown, "more note")} of these kinds.`].filter(Boolean);
}

function recommendationView({ command, reasons }) {
    // The text must stay as it is, line breaks included, to be pasted.
    const line = element("pre", { class: "paste" });
    line.textContent = command;
    const copy = button("Copy", () => {
        getSelection().selectAllChildren(line);
        navigator.clipboard?.writeText(command).then(() => fill(copy, "Copied"));
    });
    return titled("Recommended command", command && box("row", line, copy), bullets(reasons));
}

function summaryView(report) {
    const { saved, assessment } = report;
    const figures = assessment ? assessmentTiles(report) : report.sampled && !report.checked.length ? collectorTiles(report) : leakTiles(report);
    const context = [
        `dustpan ${saved.event === "snapshot" ? "snapshot" : saved.mode}`,
        saved.pid && `pid ${saved.pid}`,
        saved.time && new Date(saved.time * 1000).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "long" }),
    ];
    return [
        box("stack",
            faint(context.filter(Boolean).join(" \u00b7 ")),
            element("h1", {}, headline(report)[1]),
            saved.command?.length && element("pre", { class: "command" }, "$ ", saved.command.map(shellWord).join(" "))),
        bullets(summaryNotes(report)),
        assessment?.verdict === "safe" && !assessment.recommendation && faint("The verdict covers only the code that this run exercised."),
        tiles(...figures),
        report.processes.length > 1 && assessment?.figures_of &&
            faint(`The verdict and the sites cover all processes. Other figures are those of ${processText(assessment.figures_of)}, which allocated most.`),
        assessment?.recommendation && recommendationView(assessment.recommendation),
    ];
}

function processesView({ processes }) {
    if (processes.length < 2) return null;
    const outcome = ({ assessment, leaks, event, signal }) =>
        assessment ? badge(verdictOf(assessment)[0], assessment.verdict)
        : signal ? badge("warn", `signal ${signal}`)
        : event === "start" || (leaks?.checked === false && !leaks.sampled) ? badge("warn", "not checked")
        : badge("plain", event ?? "exit");
    const rows = processes.map((process) => [
        element("code", {}, process.command?.map(shellWord).join(" ") || programOf(process)),
        outcome(process),
        String(process.pid),
        countText(collectionsOf(process)),
        bytesText(process.gc?.peak_heap_bytes),
    ]);
    return element("div", { class: "scrolling", tabindex: 0, role: "group", "aria-label": "Processes" },
        table(["Command", "Outcome", "Pid", "Collections", "Peak heap"], rows, 2));
}
