// <cmsdk-chart>: a chart that loads when it is first shown, zooms, and reads out the cursor.

const SNAP = 6; // Pixels within which the cursor jumps to a peak.

// What lies under a place in the plot: the x that the cursor snaps to, and words for it.
function readOut({ chart, x, y, top, bottom }, pixelX, pixelY) {
  let at = x.invert(pixelX);
  const parts = [];
  for (const line of chart.lines) {
    const index = highestNear(line, x, pixelX);
    if (chart.lines.length === 1) at = line.x[index];
    const value = Number.isFinite(line.y[index]) ? digits(line.y[index]) : "missing";
    parts.push(`${line.name} ${value} ${chart.y.unit}`.trim());
  }
  parts.push(chart.bars.findLast(([start, stop]) => start <= at && at <= stop)?.at(-1));
  if (chart.image && pixelY >= top && pixelY < bottom) {
    const { image } = chart;
    const row = Math.floor(((pixelY - top) / (bottom - top)) * image.rows);
    const column = Math.min(bisect(image.stops, at), image.stops.length - 1);
    const shade = image.starts[column] <= at && image.shades[row * image.starts.length + column];
    const [low, high] = image.span;
    parts.push(`${chart.y.label} ${image.rowLabels[row] ?? digits(y.invert(pixelY))}`);
    const part = (shade - 1) / 254;
    const value = image.logarithmic ? low * (high / low) ** part : low + part * (high - low);
    if (shade) parts.push(`${image.label} ${shade === 1 ? "≤ " : ""}${digits(value, 2)}`);
  }
  const distance = (marker) => Math.abs(x(marker.x) - x(at));
  const near = chart.markers.filter((marker) => marker.shape !== "dotted" && distance(marker) <= 3);
  parts.push(near.sort((a, b) => distance(a) - distance(b))[0]?.label);
  const where = chart.clock ? isoDate(at + clockOffset(at, chart.clock)).slice(0, 16) : `${digits(at, 5)} ${chart.x.unit}`;
  const order = chart.shaftRate && `${digits(at / chart.shaftRate, 4)}× shaft`;
  return { at, text: [where, order, ...parts].filter(Boolean).join(" · ") };
}

function highestNear(line, x, pixel) {
  const [first, stop] = [-SNAP, SNAP].map((side) => bisect(line.x, x.invert(pixel + side)));
  const away = (index) => Math.abs(x(line.x[index]) - pixel);
  let best = Math.min(first, line.x.length - 1);
  if (first === stop && best > 0 && away(best - 1) < away(best)) best--;
  for (let index = first; index < stop; index++) {
    if (line.y[index] > line.y[best] || !Number.isFinite(line.y[best])) best = index;
  }
  return best;
}

const resizes = new ResizeObserver((entries) => entries.forEach(({ target }) => target.show()));

class ChartElement extends HTMLElement {
  connectedCallback() {
    resizes.observe(this);
  }

  disconnectedCallback() {
    resizes.unobserve(this);
  }

  async show() {
    if (!this.clientWidth || this.closest("details:not([open])")) return;
    await (this.loading ??= this.load());
    if (this.clientWidth && this.clientWidth !== this.width) this.draw();
  }

  async load() {
    this.chart = await unpack(this.querySelector("script").textContent);
    this.view = this.home = this.chart.view ?? this.chart.x.span;
    const controls = this.appendChild(document.createElement("div"));
    controls.className = "controls";
    this.output = controls.appendChild(document.createElement("output"));
    const button = (textContent, onclick) =>
      controls.appendChild(Object.assign(document.createElement("button"), { textContent, onclick }));
    this.resetButton = button("Reset", () => this.zoom(this.home));
    this.outButton = button("Zoom out", () => this.move(0, 3));
    if (this.hasAttribute("log")) this.logButton = button("Log", () => this.toggleLog());
    this.svg = add(this, "svg", { tabindex: 0, role: "img", "aria-label": this.ariaLabel });
    this.listen();
  }

  draw() {
    const { view, logarithmic } = this;
    const height = parseInt(this.style.getPropertyValue("--height"));
    this.width = this.clientWidth;
    this.frame = drawChart(this.svg, this.chart, { view, width: this.width, height, logarithmic });
    const { top, bottom } = this.frame;
    this.cursor = add(this.svg, "rect", { y: top, height: bottom - top, fill: "#0b5cad" });
    this.resetButton.hidden = String(view) === String(this.home);
    this.outButton.hidden = String(view) === String(this.chart.x.span);
    this.logButton?.setAttribute("aria-pressed", Boolean(logarithmic));
  }

  toggleLog() {
    this.logarithmic = !this.logarithmic;
    this.draw();
  }

  // Charts over dates, on one page, zoom and point together.
  get linked() {
    if (!this.chart.clock) return [this];
    return [...document.querySelectorAll("cmsdk-chart")].filter((one) => one.frame?.chart.clock);
  }

  zoom([low, high]) {
    const [first, last] = this.chart.x.span;
    const size = high - low;
    if (size < (this.chart.clock ? 5 : (last - first) * 1e-6)) return;
    const shift = Math.max(first - low, 0) + Math.min(last - high, 0);
    const view = size >= last - first ? [first, last] : [low + shift, high + shift];
    for (const element of this.linked) Object.assign(element, { view }).draw();
  }

  // Shift the view by a fraction of its width, and widen it by a factor.
  move(shift, factor) {
    const [low, high] = this.view;
    const [centre, half] = [(low + high) / 2 + shift * (high - low), (factor * (high - low)) / 2];
    this.zoom([centre - half, centre + half]);
  }

  highlight(from, to) {
    const [x, width] = [Math.min(from, to), Math.abs(to - from)];
    for (const [name, value] of Object.entries({ x, width: width || 1, opacity: width ? 0.2 : 0.8 })) {
      this.cursor.setAttribute(name, value);
    }
  }

  point(pixelX, pixelY) {
    const pointed = this.frame.x.invert(pixelX);
    for (const element of this.linked) {
      const { x } = element.frame;
      const { at, text } = readOut(element.frame, x(pointed), element === this ? pixelY : -1);
      element.output.textContent = text;
      element.highlight(x(at), x(at));
    }
  }

  listen() {
    const { svg } = this;
    let anchor = null;
    const place = ({ clientX, clientY }) => {
      const box = svg.getBoundingClientRect();
      return [Math.max(this.frame.left, Math.min(clientX - box.left, this.frame.right)), clientY - box.top];
    };
    svg.onpointerdown = (event) => {
      if (event.button) return;
      svg.setPointerCapture(event.pointerId);
      [anchor] = place(event);
      this.point(...place(event));
    };
    svg.onpointermove = (event) => {
      if (anchor === null) this.point(...place(event));
      else this.highlight(anchor, place(event)[0]);
    };
    svg.onpointerup = (event) => {
      const ends = [anchor ?? place(event)[0], place(event)[0]].sort((a, b) => a - b);
      anchor = null;
      if (ends[1] - ends[0] > SNAP) this.zoom(ends.map(this.frame.x.invert));
    };
    svg.onpointercancel = () => (anchor = null);
    svg.ondblclick = () => this.zoom(this.home);
    svg.onkeydown = (event) => {
      const moves = { "+": [0, 0.5], "=": [0, 0.5], "-": [0, 2], ArrowLeft: [-0.25, 1], ArrowRight: [0.25, 1] };
      if (event.key === "Escape") this.zoom(this.home);
      else if (event.key in moves && !(event.ctrlKey || event.metaKey || event.altKey)) this.move(...moves[event.key]);
    };
  }
}

customElements.define("cmsdk-chart", ChartElement);

// Paper has another width than the window, and no resize is reported before printing.
matchMedia("print").onchange = () => {
  for (const element of document.querySelectorAll("cmsdk-chart")) {
    if (element.frame && element.clientWidth) element.draw();
  }
};
