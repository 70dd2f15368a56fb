// The types of jupyter_agent/_notebook/overview/wire.py. A test fails if they differ.

export const COMM = "jupyter-agent-overview";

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

export type KernelMessage = Snapshot | RollCall;

export interface Hello {
  type: "hello";
}

export interface StopRuns {
  id: string;
  row: string | null;
  type: "stop";
}

export type BrowserMessage = Hello | StopRuns;
