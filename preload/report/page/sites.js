// The allocation sites: a choice of kind and a search, which feed the flame graph and the table.

const PAGE_ROWS = 25;
const KIND_ORDER = [...KINDS.keys()];

const headOf = (site) => (site.head ??= stackHead(site.stack));
const byBytes = (a, b) => a.bytes - b.bytes;

// [heading, comparison, the direction of the first click]
const SITE_COLUMNS = [
    ["Allocated in", (a, b) => (headOf(a).name > headOf(b).name) - (headOf(a).name < headOf(b).name), 1],
    ["Kind", (a, b) => KIND_ORDER.indexOf(a.kind) - KIND_ORDER.indexOf(b.kind), 1],
    ["Bytes", byBytes, -1],
    ["Blocks", (a, b) => a.blocks - b.blocks, -1],
];

function siteMatches(site, term) {
    const inStack = (stack) => stack.some((frame) => frame.matches(term));
    site.text ??= [words(site.kind), site.kind, site.program, site.root, site.evidence].join("\n").toLowerCase();
    return site.text.includes(term) || [site.stack, site.revealedBy, site.lostWith, ...site.through].some(inStack);
}

function siteRow(site, withProgram) {
    const head = headOf(site);
    const place = [head.saved.file && baseName(head.place), withProgram && site.program].filter(Boolean).join(" in ");
    const opener = element("button", { "aria-expanded": false }, element("code", {}, head.name), placeView(place));
    let detail;

    function toggle() {
        const owner = withProgram ? ` in ${site.program}${site.pid ? ` (pid ${site.pid})` : ""}` : "";
        const total = faint(`${counted(site.bytes, "byte")}${owner}. `, KINDS.get(site.kind)?.[1]);
        detail ??= element("tr", { class: "detail" }, element("td", { colspan: SITE_COLUMNS.length }, box("stack", total, siteStacks(site))));
        if (detail.isConnected) detail.remove();
        else row.after(detail);
        opener.setAttribute("aria-expanded", detail.isConnected);
    }

    const row = element("tr", { class: "site", click: toggle },
        element("td", {}, opener),
        element("td", {}, badge(kindTone(site.kind), words(site.kind))),
        element("td", { class: "number" }, bytesText(site.bytes)),
        element("td", { class: "number" }, countText(site.blocks)));
    return row;
}

// Holds one page of rows, however many sites there are.
function siteTable(withProgram) {
    let sites = [];
    let scope = null;
    let first = 0;
    let order = { column: 1, direction: 1 };
    const body = element("tbody", {});
    const status = element("p", { class: "faint", role: "status" });
    const previous = button("Previous", () => first > 0 && turnTo(first - PAGE_ROWS));
    const next = button("Next", () => first + PAGE_ROWS < sites.length && turnTo(first + PAGE_ROWS));
    const headings = SITE_COLUMNS.map(([heading, , direction], column) => {
        const click = () => sort({ column, direction: order.column === column ? -order.direction : direction });
        return element("th", { class: direction < 0 ? "number" : "" }, element("button", { click }, heading));
    });

    function turnTo(index) {
        first = index;
        const shown = sites.slice(first, first + PAGE_ROWS);
        const range = shown.length < sites.length ? `${countText(first + 1)}\u2013${countText(first + shown.length)} of ` : "";
        fill(body, shown.map((site) => siteRow(site, withProgram)));
        fill(status, sites.length ? [range, counted(sites.length, "site"), scope && ` under ${scope}`, `: ${amountText(amountOf(sites))}`] : "No site matches.");
        previous.hidden = next.hidden = !range;
        previous.setAttribute("aria-disabled", first === 0);
        next.setAttribute("aria-disabled", first + PAGE_ROWS >= sites.length);
    }

    function sort(wanted) {
        order = wanted;
        const compare = SITE_COLUMNS[order.column][1];
        sites.sort((a, b) => order.direction * compare(a, b) || byBytes(b, a));
        headings.forEach((heading) => heading.removeAttribute("aria-sort"));
        headings[order.column].setAttribute("aria-sort", order.direction > 0 ? "ascending" : "descending");
        turnTo(0);
    }

    return {
        view: [
            box("row", status, previous, next),
            element("table", { class: "sites" }, element("thead", {}, element("tr", {}, headings)), body),
        ],
        show(chosen, name) {
            sites = [...chosen];
            scope = name;
            sort(order);
        },
    };
}

// Gives [name, sites] for each list that can be chosen. Growth repeats sites of the others.
function siteLists({ sites, growth }) {
    const kinds = KIND_ORDER.map((kind) => [words(kind), sites.filter((site) => site.kind === kind)]).filter(([, list]) => list.length);
    return [["growth", growth ?? []], ["all", kinds.length === 1 ? [] : sites], ...kinds].filter(([, list]) => list.length);
}

function sitesView(report) {
    const lists = siteLists(report);
    if (!lists.length) {
        return empty(report.checked.length ? "There is no site to report."
            : report.sampled ? "The collector took no sampled block, so there is no site to report."
            : "No leak check ran, so there is no site to report.");
    }
    let chosen = lists[0][1];
    const listing = siteTable(report.processes.length > 1);
    const flame = flameGraph(listing.show);
    const search = element("input", {
        class: "control", type: "search", placeholder: "Search functions, files and modules ( / )",
        "aria-label": "Search sites", "aria-keyshortcuts": "/", input: refresh,
    });

    function refresh() {
        const terms = search.value.toLowerCase().split(/\s+/).filter(Boolean);
        flame.show(terms.reduce((sites, term) => sites.filter((site) => siteMatches(site, term)), chosen));
    }

    const choices = lists.map(([name, list], at) => {
        const change = () => {
            chosen = list;
            refresh();
        };
        return element("label", { class: "control" }, element("input", { type: "radio", name: "list", checked: at ? undefined : "", change }),
            name, element("span", { class: "faint" }, countText(list.length)));
    });
    const notes = [
        report.growth?.length && "Under growth, amounts are increases since the earlier report.",
        report.sampled && "Amounts are estimates from sampled allocations.",
        report.processes.some((process) => process.leaks?.recursion_folded) && "There were so many stacks that later ones leave out their recursion.",
        !report.saved.symbolized && "For files and lines, save the report with --json and give it to dustpan report --html.",
    ].filter(Boolean);
    const jumpToSearch = onKeys({ "/": () => search.focus() });
    document.addEventListener("keydown", (event) => event.target !== search && jumpToSearch(event));
    refresh();
    return [
        notes.length && faint(notes.join(" ")),
        element("div", { class: "row", role: "radiogroup", "aria-label": "Sites to show" }, choices),
        flame.view,
        box("stack", box("row", element("h3", {}, "Table of sites"), search), listing.view),
    ];
}
