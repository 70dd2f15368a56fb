// The types of jupyter_agent/_notebook/overview/wire.py. A test fails if they differ.

export const COMM = "jupyter-agent-overview";

export const CHAT = "chat";

export interface Row {
  id: string;
  title: string;
  state: string;
  label: string;
  icon: string;
  asks: boolean;
  active: boolean;
  detail: string;
  spend: string;
  started: number;
  run_id: string;
  cell_id: string | null;
  in_sidebar: boolean;
}

export interface Snapshot {
  active: number;
  asking: number;
  total: number;
  spend: string;
  spend_detail: string;
  runs: Array<Row>;
  chats: Array<Row>;
  type: "snapshot";
}

export interface RollCall {
  type: "roll_call";
}

export interface Card {
  place: string;
  bundle: Record<string, unknown>;
  request: string;
  type: "card";
}

export type KernelMessage = Snapshot | RollCall | Card;

export interface Hello {
  type: "hello";
}

export interface StopRuns {
  id: string;
  row: string | null;
  type: "stop";
}

export interface ShowRun {
  run_id: string;
  type: "show_run";
}

export type BrowserMessage = Hello | StopRuns | ShowRun;
