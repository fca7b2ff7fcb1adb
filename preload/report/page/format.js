// Numbers and names as text. A number that the report lacks reads as a dash.

const MISSING = "\u2013";
const wholeNumbers = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const shortNumbers = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

const ifKnown = (format) => (value) => (Number.isFinite(value) ? format(value) : MISSING);
const short = (value) => (value < 1000 ? shortNumbers : wholeNumbers).format(value);
const countText = ifKnown(wholeNumbers.format);
const rateText = ifKnown(short);
const percentText = ifKnown((percent) => (percent > 0 && percent < 0.01 ? "< 0.01%" : `${short(percent)}%`));
const shareText = (part, whole) => percentText((100 * part) / whole);

const bytesText = ifKnown((bytes) => {
    const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
    const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
    return `${short(bytes / 1024 ** power)} ${units[power]}`;
});

const TIME_UNITS = [[3600e3, "h"], [60e3, "min"], [1e3, "s"], [1, "ms"], [1e-3, "\u00b5s"]];
const timeUnit = (ms) => TIME_UNITS.find(([size]) => ms >= (size > 1e3 ? 3 * size : size)) ?? TIME_UNITS.at(-1);

const timeText = ifKnown((ms) => {
    const [size, name] = timeUnit(ms || 1);
    return `${short(ms / size)} ${name}`;
});

const counted = (count, noun) => `${countText(count)} ${noun}${count === 1 ? "" : noun.endsWith("s") ? "es" : "s"}`;
const amountText = (amount) => `${bytesText(amount.bytes)} in ${counted(amount.blocks, "block")}`;
const words = (key) => String(key).replaceAll("_", " ");
const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);
const shellWord = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${String(word).replaceAll("'", "'\\''")}'`);

// Control characters would be invisible, and those for direction would reorder their neighbours.
const printable = (text) =>
    text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`);
