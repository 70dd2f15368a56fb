// Generated from jupyter_agent/_cards/wire.py by scripts/wire_types.py. Do not edit.

export const MIME = "application/vnd.jupyter-agent.card+json";

export const WIDGET_MIME = "application/vnd.jupyter.widget-view+json";

export interface WidgetEmbed {
  model_id: string;
  type: "widget";
}

export interface CallData {
  name: string;
  arguments: Record<string, unknown>;
  status: string;
  progress: Record<string, unknown> | null;
  result: unknown;
  error: string | null;
}

export interface ScriptEmbed {
  source: string | null;
  call: CallData;
  type: "script";
}

export interface Put {
  path: Array<string>;
  html: string;
  children: Array<string>;
  embed: WidgetEmbed | ScriptEmbed | null;
}

export interface Receipt {
  id: string;
  problem: string;
}

export interface Patch {
  seq: number;
  now: number;
  puts: Array<Put>;
  receipts: Array<Receipt>;
  restart: boolean;
  settled: boolean;
  type: "patch";
}

export interface Saved {
  bundle: Record<string, unknown>;
  type: "saved";
}

export type KernelMessage = Patch | Saved;

export interface Hello {
  page: string;
  extension: boolean;
  renderers: Array<string>;
  stale: boolean;
  type: "hello";
}

export interface Stop {
  type: "stop";
}

export interface Approve {
  question_id: string;
  arguments: Record<string, unknown> | null;
  always: boolean;
  for_run: boolean;
  sandbox: boolean;
  upcoming: boolean;
  parts: Record<string, boolean> | null;
  type: "approve";
}

export interface Deny {
  question_id: string;
  reason: string;
  type: "deny";
}

export interface Submit {
  question_id: string;
  values: Record<string, unknown>;
  type: "submit";
}

export interface Resume {
  type: "resume";
}

export interface RetryCall {
  call_id: string;
  type: "retry_call";
}

export interface Compact {
  type: "compact";
}

export interface NewChat {
  type: "new_chat";
}

export interface AskAgain {
  type: "ask_again";
}

export interface TurnPage {
  table: string;
  page: number;
  sort: number | null;
  descending: boolean;
  whole: number | null;
  type: "turn_page";
}

export interface Reveal {
  part: string;
  type: "reveal";
}

export interface Undo {
  part: string;
  force: boolean;
  type: "undo";
}

export interface Settle {
  part: string;
  action: "apply" | "force" | "stop" | "discard" | "keep";
  type: "settle";
}

export interface ShowRequest {
  part: string;
  index: number | null;
  type: "show_request";
}

export interface ShowRows {
  part: string;
  only: "latest" | "all" | "failed" | "corrected";
  page: number;
  row: number | null;
  type: "show_rows";
}

export interface Correct {
  part: string;
  row: number;
  values: Record<string, unknown> | null;
  type: "correct";
}

export interface Say {
  text: string;
  type: "say";
}

export interface ClearChat {
  step: "ask" | "cancel" | "confirm";
  type: "clear_chat";
}

export interface RetryFailed {
  type: "retry_failed";
}

export interface DismissFailed {
  file: string;
  type: "dismiss_failed";
}

export interface Edit {
  action: "select" | "add" | "delete" | "connect" | "disconnect" | "set" | "undo" | "redo" | "discard" | "name_file" | "save" | "save_with_copy";
  node: string;
  other: string;
  text: string;
  type: "edit";
}

export interface Request {
  id: string;
  run_id: string;
  command: Stop | Approve | Deny | Submit | Resume | RetryCall | Compact | NewChat | AskAgain | TurnPage | Reveal | Undo | Settle | ShowRequest | ShowRows | Correct | Say | ClearChat | RetryFailed | DismissFailed | Edit;
  type: "request";
}

export type BrowserMessage = Hello | Request;

export type Command = Stop | Approve | Deny | Submit | Resume | RetryCall | Compact | NewChat | AskAgain | TurnPage | Reveal | Undo | Settle | ShowRequest | ShowRows | Correct | Say | ClearChat | RetryFailed | DismissFailed | Edit;

export interface CellError {
  ename: string;
  evalue: string;
}

export interface CardData {
  run_ids: Array<string>;
  model_id: string | null;
  bundles: Array<Record<string, unknown>>;
  outdated: CellError | null;
}
