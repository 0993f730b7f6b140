// Generated from shared/protocol.schema.json by `npm run protocol`.

export interface Protocol {
  to_server: ToServer;
  to_client: ToClient;
}
export interface ToServer {
  configure: ConfigureMethod;
  plan: PlanMethod;
  readBudget: ReadBudgetMethod;
  build: BuildMethod;
  buildAfresh: BuildAfreshMethod;
  planMore: PlanMoreMethod;
  resume: ResumeMethod;
  cancel: CancelMethod;
  view: ViewMethod;
  exchange: ExchangeMethod;
  fileText: FileTextMethod;
  accept: AcceptMethod;
  reject: RejectMethod;
  undo: UndoMethod;
  overview: OverviewMethod;
  forgetRun: ForgetRunMethod;
  shortcutText: ShortcutTextMethod;
  forgetShortcut: ForgetShortcutMethod;
  exportPack: ExportPackMethod;
  importPack: ImportPackMethod;
  listModels: ListModelsMethod;
  examineModel: ExamineModelMethod;
  piece: PieceMethod;
}
export interface ConfigureMethod {
  params: Preferences;
  result: Nothing;
}
/**
 * The user's own settings in the editor. Null leaves one to the environment and config.toml.
 */
export interface Preferences {
  model?: string | null;
  base_url?: string | null;
  model_file?: string | null;
  price?: string | null;
  reasoning_effort?: string | null;
  policy?: string | null;
  max_tokens?: number | null;
  max_seconds?: number | null;
  max_cost?: number | null;
  daily_tokens?: number | null;
  daily_cost?: number | null;
  monthly_tokens?: number | null;
  monthly_cost?: number | null;
}
export interface Nothing {}
export interface PlanMethod {
  params: Task;
  result: Plan;
}
export interface Task {
  folder: string;
  requirement: string;
  place?: Place | null;
  test?: string | null;
  follow_up?: boolean | null;
}
/**
 * The open file, and the selected lines, counted from 1.
 */
export interface Place {
  uri: string;
  first_line?: number | null;
  last_line?: number | null;
}
export interface Plan {
  title: string;
  forecast: string;
  budgets: Budget[];
}
export interface Budget {
  label: string;
  description: string;
  limits: Limits;
}
export interface Limits {
  tokens?: number;
  seconds?: number;
  usd?: number | null;
}
export interface ReadBudgetMethod {
  params: TypedBudget;
  result: Budget;
}
export interface TypedBudget {
  text: string;
  limits: Limits;
}
export interface BuildMethod {
  params: Order;
  result: RunId;
}
export interface Order {
  task: Task;
  limits: Limits;
}
export interface RunId {
  run: string;
}
export interface BuildAfreshMethod {
  params: RunId;
  result: RunId;
}
export interface PlanMoreMethod {
  params: RunId;
  result: Plan;
}
export interface ResumeMethod {
  params: Resumption;
  result: RunId;
}
export interface Resumption {
  run: string;
  limits?: Limits | null;
}
export interface CancelMethod {
  params: Nothing;
  result: Nothing;
}
export interface ViewMethod {
  params: RunId;
  result: RunView;
}
export interface RunView {
  run: string;
  folder: string;
  title: string;
  requirement: string;
  about: string;
  is_running: boolean;
  headline: Remark;
  reason: string;
  notes: string[];
  gauges: Gauge[];
  tightest: number;
  reference: Chain | null;
  chain: Chain | null;
  steps: StepView[];
  files: FileView[];
  spending: string;
  today: string;
  actions: (
    | "cancel"
    | "review"
    | "accept"
    | "revise"
    | "reject"
    | "undo"
    | "addBudget"
    | "resume"
    | "chooseModel"
    | "buildAfresh"
  )[];
}
export interface Remark {
  tone: "good" | "bad" | "warning" | "plain" | "busy";
  text: string;
}
export interface Gauge {
  name: "Tokens" | "Time" | "Money";
  spent: string;
  limit: string;
  share: number | null;
  tone: "good" | "bad" | "warning" | "plain" | "busy";
  forecast: Band | null;
}
/**
 * A forecast, in shares of the limit.
 */
export interface Band {
  low: number;
  likely: number;
  high: number;
  text: string;
}
export interface Chain {
  run: string;
  title: string;
  nodes: Node[];
  edges: Edge[];
  arcs: Arc[];
}
export interface Node {
  label: string;
  caption: string;
  tone: "good" | "bad" | "warning" | "plain" | "busy";
  is_best?: boolean;
}
/**
 * It leads to the node after its own position in the chain.
 */
export interface Edge {
  label: string;
  caption: string;
  is_shortcut?: boolean;
}
/**
 * A shortcut between two nodes of a chain.
 */
export interface Arc {
  start: number;
  end: number;
  label: string;
  taken_by: number | null;
}
export interface StepView {
  title: string;
  roles: string;
  cost: string;
  outcome: Remark;
  checks: Remark[];
  findings: string[];
  gamma: string | null;
  candidates: CandidateView[];
  calls: CallView[];
}
export interface CandidateView {
  move: string;
  value: string;
  cost: string;
  score: string;
  expected: string;
  verdict: string;
  is_taken: boolean;
}
export interface CallView {
  call: number;
  text: string;
}
export interface FileView {
  path: string;
  uri: string;
  change: "new" | "changed" | "deleted";
  state: "proposed" | "accepted" | "rejected" | "undone";
}
export interface ExchangeMethod {
  params: CallId;
  result: Text;
}
export interface CallId {
  run: string;
  call: number;
}
export interface Text {
  text: string;
}
export interface FileTextMethod {
  params: FileSide;
  result: Text;
}
export interface FileSide {
  run: string;
  path: string;
  side: "before" | "after";
}
export interface AcceptMethod {
  params: Decision;
  result: RunView;
}
export interface Decision {
  run: string;
  paths?: string[];
}
export interface RejectMethod {
  params: Decision;
  result: RunView;
}
export interface UndoMethod {
  params: RunId;
  result: RunView;
}
export interface OverviewMethod {
  params: Nothing;
  result: Overview;
}
export interface Overview {
  proposals: Item[];
  history: Item[];
  spending: Item[];
  shortcuts: Item[];
  today: string;
}
/**
 * A row of a tree view.
 */
export interface Item {
  id: string;
  label: string;
  description?: string;
  tooltip?: string;
  icon?: string;
  tone?: "good" | "bad" | "warning" | "plain" | "busy";
  context?: string;
  run?: string | null;
  file?: FileView | null;
  shortcut?: string | null;
  is_folded?: boolean;
  children?: Item[];
}
export interface ForgetRunMethod {
  params: RunId;
  result: Nothing;
}
export interface ShortcutTextMethod {
  params: ShortcutId;
  result: Text;
}
export interface ShortcutId {
  shortcut: string;
}
export interface ForgetShortcutMethod {
  params: ShortcutId;
  result: Nothing;
}
export interface ExportPackMethod {
  params: PackFile;
  result: Text;
}
export interface PackFile {
  folder: string;
  file: string;
}
export interface ImportPackMethod {
  params: PackFile;
  result: Text;
}
export interface ListModelsMethod {
  params: Trial;
  result: Names;
}
/**
 * A choice of model, to be tested before it is kept.
 */
export interface Trial {
  model?: string | null;
  base_url?: string | null;
  model_file?: string | null;
  key?: string;
}
export interface Names {
  names: string[];
}
export interface ExamineModelMethod {
  params: Trial;
  result: Examined;
}
export interface Examined {
  is_usable: boolean;
  text: string;
  endpoint: string;
  download?: string | null;
}
export interface PieceMethod {
  params: Piece;
  result: Nothing;
}
export interface Piece {
  id: string;
  text: string;
}
export interface ToClient {
  progress: ProgressMethod;
  finished: FinishedMethod;
  notice: NoticeMethod;
  install: InstallMethod;
  key: KeyMethod;
  chooseModel: ChooseModelMethod;
  countTokens: CountTokensMethod;
  complete: CompleteMethod;
}
export interface ProgressMethod {
  params: RunView;
  result: Nothing;
}
export interface FinishedMethod {
  params: RunView;
  result: Nothing;
}
export interface NoticeMethod {
  params: Notice;
  result: Nothing;
}
export interface Notice {
  tone: "good" | "bad" | "warning" | "plain" | "busy";
  text: string;
  buttons: {
    [k: string]: string;
  };
  arguments: unknown[];
}
export interface InstallMethod {
  params: Extra;
  result: Nothing;
}
/**
 * Packages that the backend installs only once they are needed.
 */
export interface Extra {
  name: "embedded" | "paper";
}
export interface KeyMethod {
  params: Address;
  result: Text;
}
export interface Address {
  base_url: string;
}
export interface ChooseModelMethod {
  params: Nothing;
  result: Agreement;
}
export interface Agreement {
  agreed: boolean;
}
export interface CountTokensMethod {
  params: Prompt;
  result: Count;
}
export interface Prompt {
  model: string;
  messages: Message[];
}
export interface Message {
  role: "system" | "user" | "assistant";
  content: string;
}
export interface Count {
  tokens: number;
}
export interface CompleteMethod {
  params: Completion;
  result: Ending;
}
export interface Completion {
  model: string;
  messages: Message[];
  id: string;
  limit: number;
  temperature: number | null;
}
export interface Ending {
  failure: ("refused" | "busy" | "broken") | null;
  message: string;
}
