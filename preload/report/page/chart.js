// A chart with axes, whose points can be read with the pointer or the arrow keys.

// An axis from 0 to `most` or a little more, with ticks at round multiples of `unit`.
function linearAxis(most, unit, format) {
    const rough = (most || unit) / unit / 5;
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = [1, 2, 5, 10].find((factor) => factor * power >= rough) * power * unit;
    const count = Math.ceil((most || unit) / step - 1e-9);
    return { least: 0, most: count * step, ticks: Array.from({ length: count + 1 }, (_, at) => at * step), format };
}

const bytesAxis = (most) => linearAxis(most, 1024 ** Math.floor(Math.log2(Math.max(most / 5, 1)) / 10), bytesText);

function timeAxis(most) {
    const [size, name] = timeUnit(most);
    return linearAxis(most, size, (ms) => `${short(ms / size)} ${name}`);
}

const pathThrough = (corners) => `M${corners.map(([x, y]) => `${x.toFixed(1)},${y.toFixed(1)}`).join("L")}`;
const curve = (tone, corners) => corners.length > 1 && shape("path", { class: `curve ${tone}`, d: pathThrough(corners) });
const dots = (tone, corners) => corners.map(([cx, cy]) => shape("circle", { class: `dot ${tone}`, cx, cy, r: 3 }));

function column(tone, middle, width, top, bottom) {
    return shape("rect", { class: `area ${tone}`, x: middle - width / 2, width, y: top, height: bottom - top });
}

function axesView(across, up, x, y, width) {
    const LABEL_WIDTH = 70;
    const stride = Math.ceil((across.ticks.length * LABEL_WIDTH) / width);
    return [
        up.ticks.map((tick) => [
            shape("line", { class: "grid", x1: x(across.least), x2: x(across.most), y1: y(tick), y2: y(tick) }),
            shape("text", { x: x(across.least) - 10, y: y(tick) + 4, "text-anchor": "end" }, up.format(tick)),
        ]),
        across.ticks.filter((tick, at) => at % stride === 0 && tick <= across.most).map((tick) =>
            shape("text", { x: x(tick), y: y(up.least) + 19, "text-anchor": "middle" }, across.format(tick))),
    ];
}

// `points` are in the order of position(point). draw(x, y) gives the shapes, where x and y turn
// values into pixels. `legend` has a [name, classes] for each series.
function chart({ title, across, up, points, position, draw, describe, legend = [] }) {
    const MARGIN = { left: 64, right: 26, top: 10, bottom: 26 };
    const drawing = shape("svg", { "aria-hidden": true });
    const cursor = shape("line", { class: "cursor", visibility: "hidden" });
    const readout = element("p", { class: "faint readout", "aria-live": "polite" },
        "Point at the chart, or focus it and use the arrow keys, to read values.");
    const scale = (axis, from, to) => (value) => from + ((to - from) * (value - axis.least)) / (axis.most - axis.least || 1);
    let x;
    let current = -1;

    function select(index) {
        current = Math.max(0, Math.min(index, points.length - 1));
        const at = x(position(points[current]));
        furnish(cursor, { x1: at, x2: at, visibility: "visible" }, []);
        fill(readout, describe(points[current]));
    }

    function selectNearest(event) {
        const left = event.clientX - drawing.getBoundingClientRect().left;
        const distances = points.map((point) => Math.abs(x(position(point)) - left));
        select(distances.indexOf(Math.min(...distances)));
    }

    function redraw() {
        const { clientWidth: width, clientHeight: height } = plot;
        const y = scale(up, height - MARGIN.bottom, MARGIN.top);
        x = scale(across, MARGIN.left, width - MARGIN.right);
        furnish(cursor, { y1: y(up.least), y2: y(up.most) }, []);
        fill(drawing, axesView(across, up, x, y, width - MARGIN.left), draw(x, y), cursor);
        if (current >= 0) select(current);
    }

    const plot = element("div", {
        class: "plot", tabindex: 0, role: "application", "aria-roledescription": "chart", "aria-label": title,
        pointermove: selectNearest,
        keydown: onKeys({
            ArrowLeft: () => select(current - 1),
            ArrowRight: () => select(current + 1),
            Home: () => select(0),
            End: () => select(points.length),
        }),
    }, drawing);
    new ResizeObserver(redraw).observe(plot);
    const key = box("legend", legend.map(([name, classes]) => element("span", { class: classes }, name)));
    return element("figure", { class: "stack" }, element("figcaption", { class: "row" }, element("h3", {}, title), key), plot, readout);
}
