import type { RunView } from "../src/protocol";

type Action = RunView["actions"][number];

/** The label and the command of each thing that can be done with a run. */
export const ACTIONS: Record<Action, { label: string; command: string }> = {
  cancel: { label: "Cancel", command: "cosaving.cancel" },
  review: { label: "Review", command: "cosaving.showProposal" },
  accept: { label: "Accept All", command: "cosaving.accept" },
  revise: { label: "Revise", command: "cosaving.revise" },
  reject: { label: "Reject All", command: "cosaving.reject" },
  undo: { label: "Undo", command: "cosaving.undo" },
  addBudget: { label: "Add Budget", command: "cosaving.addBudget" },
  resume: { label: "Resume", command: "cosaving.resume" },
  chooseModel: { label: "Choose a Model", command: "cosaving.chooseModel" },
  buildAfresh: { label: "Build Afresh", command: "cosaving.buildAfresh" },
};

/** What the run view asks of the extension. */
export type Wish = { ready: true } | { action: Action } | { call: number } | { file: string } | { reference: true };
