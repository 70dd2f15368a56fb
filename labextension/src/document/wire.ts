/** What a page and its kernel say about the notebook. The other end is _notebook/document/. */
import type { ICell, IOutput } from "@jupyterlab/nbformat";

/** The comm's target and id, and the key in the metadata of each cell that is sent. */
export const COMM = "jupyter-agent-document";

export const LOADS = /^[ \t]*%(re)?load_ext\s+jupyter_agent\b/m;

export type Obstacle = "edited" | "missing" | "locked" | "busy";

export interface CellChange {
  id: string;
  /** What the cell must still be. Null inserts it. */
  before: { cell_type: string; source: string } | null;
  /** Null deletes it. */
  after: (Partial<ICell> & { cell_type: string; source: string }) | null;
  anchor?: string;
  above?: boolean;
  /** Where it goes if the anchor has gone. */
  index?: number | null;
}

export type Mode = "check" | "all" | "those_possible";

export type Request =
  | { type: "read"; since: number }
  | { type: "read_cell"; cell: string }
  | { type: "change"; changes: CellChange[]; mode: Mode }
  | { type: "begin_run"; cell: string; source: string }
  | { type: "end_run"; cell: string; source: string; outputs: IOutput[]; count: number | null };

export type KernelMessage = { type: "roll_call" } | (Request & { page: string; id: string });

export type BrowserMessage =
  | { type: "hello"; active: boolean }
  | { type: "bye" }
  | { type: "answer"; id: string; answer: object };

/** A server drops the connection over a message of 10 MB, and a character takes up to 3 bytes. */
export const MESSAGE_CHARACTERS = 3_000_000;
