// The run view. It draws what the server folded from the run's events, and redraws only the parts that changed.
import type { CandidateView, Chain, Remark, RunView, StepView } from "../src/protocol";
import { ACTIONS, type Wish } from "./actions";
import { chains } from "./chains";
import { type Child, html } from "./elements";
import { gauge } from "./gauge";

declare function acquireVsCodeApi(): { postMessage(wish: Wish): void };

const SIGNS = { good: "✓", bad: "✕", warning: "!", plain: "–", busy: "" };
const editor = acquireVsCodeApi();
const drawn = new Map<string, string>();
const opened = new Map<string, boolean>();

window.addEventListener("message", ({ data }: MessageEvent<RunView>) => draw(data));
editor.postMessage({ ready: true });

function draw(view: RunView): void {
  const { run, title, requirement, about, headline, reason, notes, actions, gauges, reference, chain, steps, files } =
    view;
  part("title", [run], () => [
    html("h1", {}, title),
    html("p", { class: "muted" }, about),
    requirement !== title && fold(`${run} requirement`, false, ["The whole requirement"], html("pre", {}, requirement)),
  ]);
  part("status", [headline, reason, notes, actions], () => [
    html(
      "div",
      { class: "bar" },
      html("strong", { role: "status" }, remark(headline)),
      html("span", { class: "actions" }, ...actions.map((action) => button(ACTIONS[action].label, { action }, ""))),
    ),
    ...[reason, ...notes].map((text) => text && html("p", { class: "note" }, text)),
  ]);
  part("gauges", gauges, () => gauges.map(gauge));
  part("chains", [reference, chain], () => (chain ? path(reference, chain) : []));
  part("files", files, () => [
    files.length > 0 && html("h2", {}, "Files"),
    ...files.map(({ path, change, state }) =>
      html(
        "div",
        { class: "file" },
        button(path, { file: path }),
        html("span", { class: "muted" }, `${change}, ${state}`),
      ),
    ),
  ]);
  part("steps", [run, steps], () => [
    steps.length > 0 && html("h2", {}, "Steps"),
    ...steps.map((one, n) => step(one, n + 1, `${run} ${n}`, n === steps.length - 1)),
  ]);
  part("totals", [view.spending, view.today], () => [
    html("p", { class: "muted" }, view.spending && `${view.spending}. `, `Today: ${view.today}.`),
  ]);
}

/** Keeps the keyboard's focus where it was. */
function part(id: string, data: unknown, content: () => Child[]): void {
  const stamp = JSON.stringify(data);
  if (drawn.get(id) === stamp) return;
  drawn.set(id, stamp);
  const [old, fresh] = [document.getElementById(id), html("section", { id }, ...content())];
  const focused = old?.contains(document.activeElement) && document.activeElement?.getAttribute("data-key");
  if (old) old.replaceWith(fresh);
  else document.querySelector("main")!.append(fresh);
  if (focused && document.hasFocus()) {
    (fresh.querySelector<HTMLElement>(`[data-key="${CSS.escape(focused)}"]`) ?? fresh.querySelector("button"))?.focus();
  }
}

function path(reference: Chain | null, chain: Chain): Child[] {
  return [
    html("h2", {}, "Path"),
    html(
      "div",
      { class: "card" },
      reference && button(reference.title, { reference: true }),
      html("div", { class: "picture", tabindex: 0, "data-key": "picture" }, chains(reference, chain)),
      reference &&
        html("div", { class: "muted" }, reference.arcs.length ? "This run, with shortcuts as arcs" : "This run"),
    ),
  ];
}

function step(view: StepView, number: number, key: string, isOpen: boolean): HTMLElement {
  const { title, roles, cost, outcome, checks, findings, gamma, candidates, calls } = view;
  const summary = [
    html("strong", {}, `${number}. ${title}`),
    html("span", { class: "outcome" }, remark(outcome)),
    html("span", { class: "muted" }, [roles, cost].filter(Boolean).join(" · ")),
  ];
  return fold(
    key,
    isOpen,
    summary,
    checks.length > 0 && html("div", { class: "checks" }, ...checks.map(remark)),
    ...findings.map((finding) => html("pre", {}, finding)),
    candidates.length > 0 && decision(candidates, gamma),
    ...calls.map(({ call, text }) => html("div", {}, button(text, { call }))),
  );
}

function decision(candidates: CandidateView[], gamma: string | null): HTMLElement {
  const headings = ["Move", "Value", "Cost", "Score", "Tokens", "Decision"];
  const rows = candidates.map(({ move, value, cost, score, expected, verdict, is_taken }) =>
    html(
      "tr",
      { class: is_taken ? "taken" : "" },
      ...[move, value, cost, score, expected, verdict].map((cell) => html("td", {}, cell)),
    ),
  );
  return html(
    "table",
    {},
    html("caption", {}, `Moves weighed at γ = ${gamma}. The higher γ is, the more cost counts against value.`),
    html("tr", {}, ...headings.map((heading) => html("th", { scope: "col" }, heading))),
    ...rows,
  );
}

function fold(key: string, isOpen: boolean, summary: Child[], ...content: Child[]): HTMLElement {
  const heading = html("summary", { "data-key": key }, ...summary);
  const details = html("details", (opened.get(key) ?? isOpen) ? { open: "" } : {}, heading, ...content);
  heading.addEventListener("click", () => opened.set(key, !details.hasAttribute("open")));
  return details;
}

function remark({ tone, text }: Remark): HTMLElement {
  return html("span", { class: `remark ${tone}` }, html("i", { role: "img", "aria-label": tone }, SIGNS[tone]), text);
}

function button(label: string, wish: Wish, kind = "link"): HTMLElement {
  const element = html("button", { class: kind, "data-key": JSON.stringify(wish) }, label);
  element.addEventListener("click", () => editor.postMessage(wish));
  return element;
}
