import type { Gauge } from "../src/protocol";
import { html, svg } from "./elements";

const [X, Y, RADIUS, OUTER] = [80, 76, 56, 68];
const SWEEP = (240 * Math.PI) / 180;
const TICKS = [0.1, 0.25, 0.5];

/** A dial. Its scale is the square root of the share, because most runs use a small part of their limit. */
export function gauge({ name, spent, limit, share, tone, forecast }: Gauge): HTMLElement {
  const dial = svg(
    "svg",
    { viewBox: "0 0 160 118", "aria-hidden": "true" },
    svg("path", { class: "track", d: arc(0, 1, RADIUS) }),
    Boolean(share) && svg("path", { class: "used", d: arc(0, share!, RADIUS) }),
    ...(share === null ? [] : TICKS.map(tick)),
    forecast && svg("path", { class: "forecast", d: arc(forecast.low, forecast.high, OUTER) }),
    forecast && svg("circle", { class: "likely", r: 3.6, ...centre(point(forecast.likely, OUTER)) }),
    svg("text", { class: `spent${spent.length > 8 ? " long" : ""}`, x: X, y: Y + 10 }, spent),
    svg("text", { class: "name", x: X, y: Y + 30 }, name),
  );
  const meter = {
    role: "meter",
    "aria-valuenow": Math.round(100 * (share ?? 0)),
    "aria-valuetext": `${spent} of ${limit}`,
  };
  return html(
    "div",
    { class: `gauge ${tone}`, "aria-label": name, ...meter },
    dial,
    html("div", {}, share === null ? limit : `of ${limit}`),
    forecast && html("div", { class: "expected" }, `forecast ${forecast.text}`),
  );
}

function tick(share: number): SVGElement {
  const [x, y] = point(share, RADIUS - 15);
  return svg(
    "g",
    {},
    svg("path", { class: "tick", d: `M${point(share, RADIUS - 5)} L${point(share, RADIUS + 5)}` }),
    svg("text", { class: "scale", x, y: y + 2.5 }, `${share * 100}%`),
  );
}

function angle(share: number): number {
  return SWEEP * (Math.sqrt(Math.min(share, 1)) - 0.5);
}

function point(share: number, radius: number): [number, number] {
  return [X + radius * Math.sin(angle(share)), Y - radius * Math.cos(angle(share))];
}

function centre([cx, cy]: [number, number]) {
  return { cx, cy };
}

function arc(from: number, to: number, radius: number): string {
  const isLarge = Number(angle(to) - angle(from) > Math.PI);
  return `M${point(from, radius)} A${radius},${radius} 0 ${isLarge} 1 ${point(to, radius)}`;
}
