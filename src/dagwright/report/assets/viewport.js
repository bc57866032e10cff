// Pans and zooms an SVG through its viewBox: by drag, pinch, wheel and keys.

class Viewport {
  constructor(figure) {
    this.figure = figure;
    this.pointers = new Map();
    this.travel = 0;
    figure.addEventListener("pointerdown", (event) => {
      this.pointers.set(event.pointerId, event);
      this.travel = 0;
    });
    addEventListener("pointermove", (event) => this.drag(event));
    for (const type of ["pointerup", "pointercancel"]) {
      addEventListener(type, (event) => this.pointers.delete(event.pointerId));
    }
    figure.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom(Math.exp(-event.deltaY / (event.deltaMode ? 15 : 400)), this.pointAt(event));
    }, { passive: false });
    figure.addEventListener("keydown", (event) => this.press(event));
    new ResizeObserver(() => this.bounds && this.fit()).observe(figure);
  }

  get wasDragged() {
    return this.travel > 5;
  }

  // Shows all of [left, top, right, bottom], but does not blow a small graph up.
  fit(bounds = this.bounds) {
    const [left, top, right, bottom] = (this.bounds = bounds);
    const { width, height } = this.figure.getBoundingClientRect();
    this.scale = this.fitted = Math.min(1.5, width / (right - left), height / (bottom - top)) || 1;
    this.moveTo([(left + right) / 2, (top + bottom) / 2]);
  }

  moveTo(centre) {
    const [x, y] = (this.centre = centre);
    const box = this.figure.getBoundingClientRect();
    const width = box.width / this.scale, height = box.height / this.scale;
    this.figure.setAttribute("viewBox", [x - width / 2, y - height / 2, width, height].join(" "));
  }

  // Brings a point to the middle, unless all of the figure can be read as it is.
  reveal(point) {
    if (this.scale === this.fitted && this.scale >= 0.75) return;
    this.scale = Math.max(this.scale, 1);
    this.moveTo(point);
  }

  pan(dx, dy) {
    this.moveTo([this.centre[0] - dx / this.scale, this.centre[1] - dy / this.scale]);
  }

  zoom(factor, fixed = this.centre) {
    const before = this.scale;
    this.scale = Math.min(6, Math.max(this.fitted / 2, before * factor));
    this.moveTo(fixed.map((at, axis) => at + (this.centre[axis] - at) * before / this.scale));
  }

  pointAt({ clientX, clientY }) {
    const point = new DOMPoint(clientX, clientY);
    const { x, y } = point.matrixTransform(this.figure.getScreenCTM().inverse());
    return [x, y];
  }

  drag(event) {
    const last = this.pointers.get(event.pointerId);
    if (!last) return;
    this.pointers.set(event.pointerId, event);
    const dx = event.clientX - last.clientX, dy = event.clientY - last.clientY;
    this.travel += Math.hypot(dx, dy);
    const other = [...this.pointers.values()].find((pointer) => pointer !== event);
    const gap = (to) => Math.hypot(to.clientX - other.clientX, to.clientY - other.clientY) + 1;
    if (other) this.zoom(gap(event) / gap(last), this.pointAt(other));
    else this.pan(dx, dy);
  }

  press(event) {
    const action = {
      ArrowLeft: () => this.pan(60, 0),
      ArrowRight: () => this.pan(-60, 0),
      ArrowUp: () => this.pan(0, 60),
      ArrowDown: () => this.pan(0, -60),
      "+": () => this.zoom(1.3),
      "=": () => this.zoom(1.3),
      "-": () => this.zoom(1 / 1.3),
      0: () => this.fit(),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }
}
