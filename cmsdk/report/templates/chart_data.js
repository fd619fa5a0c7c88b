// Chart data: unpacking what encoding.py packed, and fitting it to pixels.

async function inflate(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).arrayBuffer();
}

async function positions({ origin, step, count, offsets }) {
  if (!offsets) return Float64Array.from({ length: count }, (_, index) => origin + index * step);
  return Float64Array.from(new Float32Array(await inflate(offsets)), (offset) => origin + offset);
}

async function unpack(json) {
  const chart = JSON.parse(json);
  for (const line of chart.lines) {
    line.x = await positions(line.x);
    line.y = new Float32Array(await inflate(line.y));
  }
  const image = chart.image;
  if (image) {
    image.starts = await positions(image.starts);
    image.stops = await positions(image.stops);
    image.shades = new Uint8Array(await inflate(image.shades));
    image.rows = image.shades.length / image.starts.length;
  }
  return chart;
}

// The first index whose value is not below the target.
function bisect(sorted, target) {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] < target) low = middle + 1;
    else high = middle;
  }
  return low;
}

// Maps [low, high] to [from, to] in pixels; `invert` maps back.
function scale([low, high], [from, to], logarithmic = false) {
  const bend = logarithmic ? (value) => Math.log(Math.max(value, low / 2)) : (value) => value;
  const slope = (to - from) / (bend(high) - bend(low));
  const toPixel = (value) => from + (bend(value) - bend(low)) * slope;
  return Object.assign(toPixel, { invert: (pixel) => low + (pixel - from) / slope, low, high });
}

// The indices to draw: the lowest and the highest point of each pixel column, so no peak is lost.
function visibleIndices(line, x) {
  const stop = Math.min(bisect(line.x, x.high) + 1, line.x.length);
  const kept = [];
  for (let first = Math.max(bisect(line.x, x.low) - 1, 0); first < stop; ) {
    const edge = x.invert(Math.floor(x(line.x[first])) + 1);
    let [lowest, highest, next] = [first, first, first + 1];
    for (; next < stop && line.x[next] < edge; next++) {
      if (!Number.isFinite(line.y[next])) continue;
      if (!Number.isFinite(line.y[lowest])) lowest = highest = next;
      if (line.y[next] < line.y[lowest]) lowest = next;
      if (line.y[next] > line.y[highest]) highest = next;
    }
    kept.push(...new Set([Math.min(lowest, highest), Math.max(lowest, highest)]));
    first = next;
  }
  return kept;
}

// The image at one cell a pixel. Where cells share a pixel, the highest shade wins.
function pooledShades(image, x, left, width, height) {
  const pooled = new Uint8Array(width * height);
  const columns = image.starts.length;
  for (let column = 0; column < columns; column++) {
    const first = Math.floor(x(image.starts[column]) - left);
    const stop = Math.min(Math.max(Math.floor(x(image.stops[column]) - left), first + 1), width);
    for (let row = 0; row < image.rows; row++) {
      const shade = image.shades[row * columns + column];
      const offset = Math.floor(((row + 0.5) * height) / image.rows) * width;
      for (let pixel = offset + Math.max(first, 0); pixel < offset + stop; pixel++) {
        pooled[pixel] = Math.max(pooled[pixel], shade);
      }
    }
  }
  return pooled;
}

const digits = (value, count = 3) =>
  value && (Math.abs(value) < 1e-3 || Math.abs(value) >= 1e6)
    ? Number(value.toPrecision(count)).toExponential()
    : String(Number(value.toPrecision(count)));

const isoDate = (seconds) => new Date(seconds * 1000).toISOString().replace("T", " ");

// The plant's clock, not the reader's: pairs of a time and the lead on UTC from then on.
const clockOffset = (seconds, clock) => (clock.findLast(([since]) => since <= seconds) ?? clock[0])[1];

function multiples(step, { low, high }) {
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, n) => (first + n) * step);
}

// Ticks are pairs of a value and its label.
function numberTicks(range, count) {
  const rough = (range.high - range.low) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.999);
  return multiples(step, range).map((value) => [value, digits(value, 9)]);
}

function logTicks({ low, high }, count) {
  const powers = { low: Math.log10(low), high: Math.log10(high) };
  const step = Math.ceil((powers.high - powers.low) / count);
  return multiples(step, powers).map((power) => [10 ** power, digits(10 ** power)]);
}

function dateTicks(range, count, clock) {
  const [hour, day] = [3600, 86400];
  const rough = (range.high - range.low) / count;
  const steps = [1, 5, 15, 60, 300, 900, hour, 3 * hour, 6 * hour, 12 * hour, day, 2 * day, 7 * day];
  const weeks = Math.ceil(1.3 * rough / (7 * day)); // Labels with a year are wider.
  const step = steps.find((one) => one >= rough) ?? weeks * 7 * day;
  const year = step > 14 * day ? "2-digit" : undefined;
  const date = new Intl.DateTimeFormat("en-GB", { timeZone: "UTC", day: "numeric", month: "short", year });
  // Round times on the plant's clock, which summer time moves against the axis.
  const [low, high] = [range.low, range.high].map((end) => end + clockOffset(end, clock));
  return multiples(step, { low, high }).map((local) => [
    local - clockOffset(local - clockOffset(local, clock), clock),
    local % day ? isoDate(local).slice(11, step < 60 ? 19 : 16) : date.format(local * 1000),
  ]);
}
