// Reads a report, whether the library or the command wrote it. docs/reports.md gives the form.

// In the order of their urgency: [tone, meaning].
const KINDS = new Map([
    ["hidden", ["bad", "Judged dead and then used: the program reaches these blocks through a pointer that no collector can see."]],
    ["written_after_free", ["bad", "Written after the program freed them."]],
    ["freed_twice", ["bad", "Freed more than once."]],
    ["direct", ["bad", "Nothing points to these blocks."]],
    ["indirect", ["bad", "Only leaked blocks point to these."]],
    ["reclaimed", ["good", "Taken by the collector."]],
    ["possible", ["warn", "Only pointers into their middle lead to these blocks."]],
    ["retained", ["warn", "Freed, but stale pointers would keep them alive under a collector."]],
    ["reachable", ["plain", "The program can still reach these blocks."]],
]);
const ASSESSED_KINDS = ["hidden", "written_after_free", "freed_twice", "retained"];
const kindTone = (kind) => KINDS.get(kind)?.[0] ?? "plain";

// These choose the frame that names a site, as cli/reports/frames.c does for the terminal.
const WRAPPER_NAMES = new RegExp([
    "^[^(]*(m|c|re|z)alloc(array|[0-9]|_[a-z0-9]*)?($|\\()",
    "(^|^[xe]|_|::|mem)alloc(ate|_aligned)?($|\\()",
    "((strn?|mem|wcs)dup[0-9]?|memalign|asprintf)($|\\()",
    "^(operator new|_?obstack_|__(rust|rdl)_|<?(alloc|core|std|__gnu_cxx)::)",
].join("|"), "i");
const TELLING_NAMES = /^[^(<]*(leak|lose|lost|test)/i;

const addressText = ({ module, offset }) => `${module ? `${baseName(module)}+` : ""}0x${(offset ?? 0).toString(16)}`;

class Frame {
    constructor(saved) {
        this.saved = saved;
        this.name = saved.function ?? addressText(saved);
        this.inLibc = /(^|\/)libc\.so[^/]*$/.test(saved.module);
    }

    get place() {
        const { file, line } = this.saved;
        return file ? `${file}${line ? `:${line}` : ""}` : this.saved.function ? addressText(this.saved) : "";
    }

    get isWrapper() {
        const { function: name, module, file } = this.saved;
        if (this.inLibc || module?.includes("libstdc++.so")) return true;
        return Boolean(name) && !TELLING_NAMES.test(name) && (WRAPPER_NAMES.test(name) || file?.includes("/include/c++/"));
    }

    // `term` is in lower case. Many stacks share a frame, so it keeps its last answer.
    matches(term) {
        if (term !== this.term) {
            this.text ??= [this.name, this.place, this.saved.symbol, this.saved.module].join("\n").toLowerCase();
            this.term = term;
            this.matched = this.text.includes(term);
        }
        return this.matched;
    }
}

function withoutStartup(stack) {
    if (stack.length > 2 && stack.at(-2).name === "__libc_start_main") stack.pop();
    for (let dropped = 0; dropped < 2 && stack.length > 1 && stack.at(-1).inLibc; dropped++) stack.pop();
    return stack;
}

const UNKNOWN_FRAME = new Frame({ function: "[unknown]" });
const stackHead = (stack) => stack.find((frame) => !frame.isWrapper) ?? stack[0] ?? UNKNOWN_FRAME;

function rootText({ kind, name, module, offset, thread }) {
    if (kind === "global" && !name && offset) return `global data at ${addressText({ module, offset })}`;
    if (kind === "global") return `global ${name ?? "data"}${module ? ` in ${baseName(module)}` : ""}`;
    if (kind === "stack" || kind === "register") return `${kind === "stack" ? "the" : "a"} ${kind} of thread ${thread}`;
    return name ? `a ${kind} of ${name}` : `the ${kind}`;
}

// A part is the top level or `descendants`; each has its own table of frames.
function readPart(part) {
    const listed = (part.leaks?.frame_table ?? []).map((saved) => new Frame(saved));
    const readFrame = (saved) => (typeof saved === "number" ? (listed[saved] ?? UNKNOWN_FRAME) : new Frame(saved));
    const readStack = (saved) => withoutStartup((saved ?? []).map(readFrame));
    const readSites = (list, kind) => (list ?? []).map((site) => ({
        kind: site.kind ?? kind,
        bytes: site.bytes ?? 0,
        blocks: site.blocks ?? 0,
        program: site.program ?? part.program,
        pid: site.pid ?? part.pid,
        evidence: site.evidence,
        stack: readStack(site.frames),
        revealedBy: readStack(site.revealed_by),
        lostWith: readStack(site.lost_with),
        root: site.held_by?.root && rootText(site.held_by.root),
        through: (site.held_by?.through ?? []).map(readStack),
    }));
    return {
        processes: part.processes ?? [part],
        growth: part.growth && readSites(part.growth, "reachable"),
        sites: [
            ...ASSESSED_KINDS.flatMap((kind) => readSites(part.assessment?.[kind], kind)),
            ...readSites(part.leaks?.sites, "direct"),
            ...readSites(part.leaks?.reachable_sites, "reachable"),
        ],
    };
}

const sum = (items, key) => items.reduce((total, item) => total + (item?.[key] ?? 0), 0);
const amountOf = (items) => ({ bytes: sum(items, "bytes"), blocks: sum(items, "blocks") });
const largest = (items, key) => items.reduce((most, item) => Math.max(most, item?.[key] ?? 0), 0);
const programOf = (process) => process.program ?? baseName(process.command?.[0] ?? "?");
const processText = (process) => `${programOf(process)} (pid ${process.pid})`;

function readReport(saved) {
    const parts = [saved, saved.descendants].filter(Boolean);
    const read = parts.map(readPart);
    const processes = read.flatMap((part) => part.processes);
    return {
        saved,
        processes,
        assessment: saved.assessment,
        sites: read.flatMap((part) => part.sites),
        growth: read[0].growth,
        checked: processes.filter((process) => process.leaks && process.leaks.checked !== false),
        sampled: processes.some((process) => process.leaks?.sampled),
        total: (kind) => amountOf(parts.map((part) => part.leaks?.[kind])),
    };
}
