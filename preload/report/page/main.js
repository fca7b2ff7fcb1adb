// Puts the page together. This file runs last.

// [id, title, view, whether it needs an assessment]. A view that gives nothing has no section.
const SECTIONS = [
    ["summary", "Summary", summaryView],
    ["hidden", "Hidden pointers", hiddenView, true],
    ["evidence", "Evidence", evidenceView, true],
    ["cost", "Cost", costView, true],
    ["timeline", "Heap and pauses", timelineView],
    ["survival", "Survival", survivalView, true],
    ["sites", "Allocation sites", sitesView],
    ["processes", "Processes", processesView],
];

// Reports can be edited, and one damaged field should not take the rest of the page with it.
function attempt(view) {
    try {
        return view();
    } catch (error) {
        console.error(error);
        return empty(`The report is damaged here: ${error.message}`);
    }
}

function pageView() {
    const report = readReport(JSON.parse(document.getElementById("report").textContent));
    const [tone, verdict] = headline(report);
    const sections = SECTIONS.filter(([, , , assessed]) => !assessed || report.assessment)
        .map(([id, title, view]) => ({ id, title, content: attempt(() => view(report)) }))
        .filter(({ content }) => content);
    document.title = printable(`${verdict} \u00b7 dustpan`);
    return [
        element("nav", {}, element("strong", {}, "dustpan"), sections.map(({ id, title }) => element("a", { href: `#${id}` }, title))),
        element("main", {}, sections.map(({ id, title, content }, at) =>
            element("section", { id, class: at ? "" : tone, "aria-label": title }, at && element("h2", {}, title), content))),
    ];
}

document.body.prepend(box("", attempt(pageView)));
