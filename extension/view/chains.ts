// The reference chain above the current one. A shortcut is an arc under the first, tied to the edge that took it.
import type { Arc, Chain } from "../src/protocol";
import { svg } from "./elements";

const [MARGIN, SPACING, RADIUS, LEAP] = [36, 140, 14, 32];
const REFERENCE_Y = 42;
const SMALLEST_SCALE = 0.8;

export function chains(reference: Chain | null, current: Chain): SVGElement {
  const deepest = Math.max(0, ...(reference?.arcs.map(depth) ?? []));
  const y = reference ? REFERENCE_Y + deepest + LEAP + 52 : LEAP + 16;
  const width = 2 * MARGIN + SPACING * Math.max(current.edges.length, reference?.edges.length ?? 0, 1);
  const label = `${current.title}: ${current.edges.map((edge) => edge.label).join(", ") || "no move yet"}`;
  const picture = svg(
    "svg",
    { viewBox: `0 0 ${width} ${y + 42}`, role: "img", "aria-label": label },
    svg("defs", {}, head("head"), head("shortcut-head")),
    ...(reference?.arcs.map((arc) => shortcut(arc, y)) ?? []),
    reference && row(reference, REFERENCE_Y, true),
    row(current, y, false),
  );
  picture.style.minWidth = `${SMALLEST_SCALE * width}px`;
  picture.style.maxWidth = `${1.15 * width}px`;
  return picture;
}

function row({ nodes, edges }: Chain, y: number, isReference: boolean): SVGElement {
  const links = edges.map(({ label, caption, is_shortcut }, n) => {
    const [from, to, middle] = [x(n), x(n + 1), x(n + 0.5)];
    const leaps = is_shortcut && !isReference;
    const [verb, ...rest] = label.split(" ");
    const baseline = y - (leaps ? 0 : 7);
    const d = leaps ? bow(from, to, y, -LEAP) : `M${from + RADIUS + 3},${y} H${to - RADIUS - 4}`;
    return svg(
      "g",
      { class: `edge${leaps ? " shortcut" : ""}${nodes[n + 1]?.tone === "busy" ? " busy" : ""}` },
      svg("path", { d }),
      svg("text", { x: middle, y: baseline - (rest.length ? 12 : 0) }, verb),
      svg("text", { class: "manner", x: middle, y: baseline }, rest.join(" ")),
      svg("text", { class: "caption", x: middle, y: y + 15 }, caption),
    );
  });
  const states = nodes.map(({ label, caption, tone, is_best }, n) =>
    svg(
      "g",
      { class: `node ${tone}` },
      is_best && !isReference && svg("circle", { class: "best", cx: x(n), cy: y, r: RADIUS + 4 }),
      svg("circle", { cx: x(n), cy: y, r: RADIUS }),
      svg("text", { x: x(n), y: y + 4.5 }, label),
      svg("text", { class: "caption", x: x(n), y: y + (isReference ? -23 : 33) }, caption),
    ),
  );
  return svg("g", { class: isReference ? "reference" : "current" }, ...links, ...states);
}

function shortcut(arc: Arc, currentY: number): SVGElement {
  const { start, end, label, taken_by } = arc;
  const [fromX, fromY] = [x((start + end) / 2), REFERENCE_Y + depth(arc)];
  const [toX, toY] = [x((taken_by ?? 0) + 0.5), currentY - LEAP];
  const between = (fromY + toY) / 2;
  const tie = `M${fromX},${fromY} C${fromX},${between} ${toX},${between} ${toX},${toY}`;
  return svg(
    "g",
    { class: `arc ${taken_by === null ? "weighed" : "taken"}` },
    svg("title", {}, `${label}: ${taken_by === null ? "weighed, and not taken" : "taken"}`),
    svg("path", { d: bow(x(start), x(end), REFERENCE_Y, depth(arc)) }),
    taken_by !== null && svg("path", { class: "tie", d: tie }),
  );
}

/** A curve from one node's rim to another's, whose middle is `height` from their line. */
function bow(from: number, to: number, y: number, height: number): string {
  const rim = (RADIUS + 4) * Math.SQRT1_2;
  const edge = y + Math.sign(height) * rim;
  return `M${from + rim},${edge} Q${(from + to) / 2},${2 * (y + height) - edge} ${to - rim},${edge}`;
}

function depth({ start, end }: Arc): number {
  return Math.min(22 + 14 * (end - start), 92);
}

function x(place: number): number {
  return MARGIN + SPACING * place;
}

function head(id: string): SVGElement {
  const size = { markerWidth: 8, markerHeight: 8, markerUnits: "userSpaceOnUse" };
  return svg("marker", { id, ...size, refX: 7, refY: 4, orient: "auto" }, svg("path", { d: "M0,0 L8,4 L0,8 Z" }));
}
