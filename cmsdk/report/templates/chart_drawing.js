// Drawing a chart as SVG. A "frame" holds the chart, its scales and the edges of its plot area.

const GRID = "#e8ecef";
const AXIS = "#98a2ad";
const LETTER_WIDTH = 6.8;
const LANE_HEIGHT = 13;

function add(parent, tag, attributes = {}, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

const addText = (parent, x, y, text, anchor, more = {}) =>
  add(parent, "text", { x, y, "text-anchor": anchor, ...more }, text);

const addLabel = (parent, x, y, { label, colour, shape }, anchor) =>
  addText(parent, x, y, label, anchor, ["dotted", "minor"].includes(shape) ? {} : { class: "halo", style: `fill:${colour}` });

function drawChart(svg, chart, { view, width, height, logarithmic }) {
  const [left, right] = [58, width - 10];
  const x = scale(view, [left, right]);
  const labels = placeLabels(chart.markers, x, width);
  const lanes = Math.max(0, ...labels.map(({ lane }) => lane + 1));
  const [top, bottom] = [8 + lanes * LANE_HEIGHT, height - (chart.clock ? 20 : 34)];
  const kept = chart.lines.map((line) => visibleIndices(line, x));
  const y = scale(chart.y.span ?? fitLevels(chart, kept, logarithmic), [bottom, top], logarithmic);
  const frame = { chart, x, y, left, right, top, bottom, logarithmic };

  svg.replaceChildren();
  svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
  drawAxes(svg, frame);
  const box = { x: left, y: 0, width: right - left, height: bottom };
  const clipped = add(svg, "svg", { ...box, viewBox: Object.values(box).join(" ") });
  if (chart.image) drawImage(clipped, frame);
  drawBars(clipped, frame);
  drawMarkerLines(clipped, frame);
  chart.lines.forEach((line, index) => drawLine(clipped, frame, line, kept[index]));
  drawPeaks(clipped, frame);
  drawLevels(clipped, frame);
  for (const { marker, centre, lane } of labels) {
    addLabel(svg, centre, top - 4 - lane * LANE_HEIGHT, marker, "middle");
  }
  return frame;
}

// The y range that holds the points in view and the marked levels.
function fitLevels(chart, kept, logarithmic) {
  const values = chart.lines
    .flatMap((line, index) => kept[index].map((point) => line.y[point]))
    .concat(chart.levels.map((level) => level.y))
    .filter((value) => Number.isFinite(value) && (value > 0 || !logarithmic))
    .sort((a, b) => a - b);
  if (!values.length) return [0.1, 1];
  const [low, high] = [values[0], values.at(-1)];
  if (logarithmic) return [Math.min(values[Math.floor(values.length / 10)], high / 10), high * 1.6];
  const margin = 0.08 * (high - low || Math.abs(high) || 1);
  const fromZero = low >= 0 && chart.x.unit !== "s"; // A waveform may ride on a bias.
  return fromZero ? [0, high * 1.08 || 1] : [low - margin, high + margin];
}

// Labels go in two lanes over the plot. Lines that were found choose first; the rest may miss out.
function placeLabels(markers, x, width) {
  const placed = [];
  const wanted = markers.filter((one) => one.label && one.x >= x.low && one.x <= x.high);
  for (const shape of ["line", "dotted", "minor"]) {
    for (const marker of wanted.filter((one) => one.shape === shape)) {
      const half = (marker.label.length * LETTER_WIDTH) / 2 + 2;
      const centre = Math.max(half, Math.min(x(marker.x), width - half));
      const clashes = (other) => Math.abs(other.centre - centre) < other.half + half;
      const lanes = shape === "minor" ? [0] : [0, 1];
      const lane = lanes.find((n) => !placed.some((other) => other.lane === n && clashes(other)));
      if (lane !== undefined) placed.push({ marker, centre, half, lane });
    }
  }
  return placed;
}

function levelTicks({ chart, y, top, bottom, logarithmic }) {
  const rows = chart.image?.rowLabels ?? [];
  if (chart.bars.length) return [];
  if (!rows.length) return (logarithmic ? logTicks : numberTicks)(y, (bottom - top) / 28);
  const every = Math.ceil((rows.length * 14) / (bottom - top));
  return rows.map((label, row) => [rows.length - row - 0.5, label]).filter((_, row) => row % every === 0);
}

function drawAxes(svg, frame) {
  const { chart, x, y, left, right, top, bottom } = frame;
  for (const [value, label] of levelTicks(frame)) {
    add(svg, "path", { d: `M${left},${y(value)}H${right}`, stroke: GRID });
    addText(svg, left - 5, y(value) + 4, label, "end");
  }
  const ticks = chart.clock ? dateTicks : numberTicks;
  for (const [value, label] of ticks(x, (right - left) / 56, chart.clock)) {
    add(svg, "path", { d: `M${x(value)},${bottom}v4`, stroke: AXIS });
    const overhangs = x(value) + (label.length * LETTER_WIDTH) / 2 > right + 12;
    if (!overhangs) addText(svg, x(value), bottom + 15, label, "middle", { class: "tick" });
  }
  add(svg, "path", { d: `M${left},${bottom + 0.5}H${right}`, stroke: AXIS });
  if (!chart.clock) addText(svg, (left + right) / 2, bottom + 30, chart.x.title, "middle");
  const room = bottom + 16;
  const squeezed = chart.y.title.length * 5.8 > room && { textLength: room, lengthAdjust: "spacingAndGlyphs" };
  const middle = squeezed ? room / 2 : (top + bottom) / 2;
  addText(svg, -middle, 9, chart.y.title, "middle", { transform: "rotate(-90)", ...squeezed });
}

function drawLine(svg, { x, y }, line, kept) {
  const isGap = (index) => !Number.isFinite(line.y[index]);
  const perPixel = kept.length / (x(x.high) - x(x.low));
  const [sparse, crowded] = [perPixel < 1 / 12, perPixel > 1.5];
  let path = "";
  kept.forEach((index, place) => {
    if (isGap(index)) return;
    const cx = crowded ? Math.floor(x(line.x[index])) + 0.5 : x(line.x[index]).toFixed(1);
    const cy = y(line.y[index]).toFixed(1);
    const begins = isGap(kept[place - 1]);
    path += `${begins ? "M" : "L"}${cx},${cy}`;
    if (sparse || (begins && isGap(kept[place + 1]))) add(svg, "circle", { cx, cy, r: 1.8, fill: line.colour });
  });
  const stroke = { stroke: line.colour, "stroke-width": line.name ? 1.5 : 1, "stroke-linejoin": "round" };
  add(svg, "path", { class: "trace", d: path, fill: "none", ...stroke });
}

function drawMarkerLines(svg, { chart, x, top, bottom }) {
  for (const marker of chart.markers.filter(({ shape }) => shape !== "sideband")) {
    const look = marker.shape === "dotted" ? { "stroke-dasharray": "2 3", opacity: 0.7 }
      : marker.shape === "minor" ? { opacity: 0.25 }
      : marker.peak === null ? { "stroke-width": 1.5 }
      : { "stroke-width": 5, opacity: 0.2 };
    add(svg, "path", { d: `M${x(marker.x)},${top}V${bottom}`, stroke: marker.colour, ...look });
  }
}

function drawPeaks(svg, { chart, x, y }) {
  for (const marker of chart.markers.filter(({ peak }) => peak !== null)) {
    const [cx, cy] = [x(marker.x), y(marker.peak)];
    const r = marker.shape === "minor" ? 2.5 : 4;
    if (marker.shape !== "sideband") add(svg, "circle", { class: marker.shape, cx, cy, r, fill: marker.colour });
    else add(svg, "path", { class: "sideband", d: `M${cx},${cy - 2}l-3.5,-6h7z`, fill: "#fff", stroke: marker.colour });
  }
}

function drawLevels(svg, { chart, y, left, right, bottom }) {
  let ceiling = bottom + 9; // Labels of close levels stack upwards.
  for (const level of [...chart.levels].sort((a, b) => a.y - b.y)) {
    // Over an image, a full line would cover the very ridge that it points to.
    const end = chart.image ? left + 14 : right;
    const look = chart.image ? { "stroke-width": 2 } : { "stroke-dasharray": "5 4" };
    const d = `M${left},${y(level.y)}H${end}`;
    add(svg, "path", { d, stroke: "#fff" });
    add(svg, "path", { d, stroke: level.colour, ...look });
    ceiling = Math.min(y(level.y) + 4, ceiling - 12);
    if (chart.image) addLabel(svg, end + 3, ceiling, level, "start");
  }
}

function drawBars(svg, { chart, x, top, bottom }) {
  for (const [start, stop, fraction, fill] of chart.bars) {
    if (stop < x.low || start > x.high) continue;
    const [from, to] = [x(Math.max(start, x.low)), x(Math.min(stop, x.high))];
    const [width, height] = [Math.max(to - from, 1.5), fraction * (bottom - top)];
    add(svg, "rect", { x: to - width, y: bottom - height, width, height, fill });
  }
}

function shadeColours(palette) {
  const channels = palette.map((hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16)));
  const colours = Array.from({ length: 255 }, (_, shade) => {
    const place = (shade / 254.001) * (channels.length - 1);
    const [lower, upper] = channels.slice(Math.floor(place));
    return [...lower.map((value, n) => value + (upper[n] - value) * (place % 1)), 255];
  });
  return [[221, 226, 231, 255], ...colours]; // Shade 0, no data, is grey.
}

function drawImage(svg, { chart: { image }, x, left, right, top, bottom }) {
  // A pixel row for each of the image's rows, or fewer where each would be too thin to see.
  const [width, height] = [right - left, Math.min(image.rows, Math.floor((bottom - top) / 2))];
  const colours = shadeColours(image.palette);
  const pixels = new ImageData(width, height);
  pooledShades(image, x, left, width, height).forEach((shade, at) => pixels.data.set(colours[shade], 4 * at));
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  canvas.getContext("2d").putImageData(pixels, 0, 0);
  const box = { x: left, y: top, width, height: bottom - top };
  add(svg, "image", { href: canvas.toDataURL(), ...box, preserveAspectRatio: "none" });
}
