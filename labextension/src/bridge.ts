/** How the widget and the JupyterLab extension, which are loaded apart, find each other. */
import type { CallData, Command } from "./wire";

/** Draws a call into `el`, each time the call changes. It may return a function that cleans up. */
export type ToolRenderer = (context: {
  el: HTMLElement;
  call: CallData;
}) => void | (() => void) | Promise<void | (() => void)>;

export interface Bridge {
  /** Differs after a reload. */
  readonly page: string;
  extension: boolean;
  readonly renderers: Map<string, ToolRenderer>;
  /** Dispatches "change" when `renderers` has changed. */
  readonly events: EventTarget;
}

/** Bubbles from a widget's view when it has gained or lost the class `ja-live`. */
export const LIVE_EVENT = "jupyter-agent:live";
/** Bubbles from a widget's view, with the output's new MIME bundle as its detail. */
export const SAVED_EVENT = "jupyter-agent:saved";
/** Bubbles from Insert as cell, with the code as its detail. Whoever inserts it cancels this. */
export const INSERT_EVENT = "jupyter-agent:insert";
/** Bubbles from Freeze, with the code as its detail. */
export const FREEZE_EVENT = "jupyter-agent:freeze";

/** Sent to a widget's view, which passes the command on as one of its own controls would. */
export const REQUEST_EVENT = "jupyter-agent:request";

export interface RequestDetail {
  command: Command;
  answer: (refusal: string) => void;
}

export function randomId(): string {
  // randomUUID exists only on secure origins, and many Jupyter servers are not one.
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

const globals = globalThis as unknown as Record<symbol, Bridge | undefined>;

export const bridge: Bridge = (globals[Symbol.for("jupyter-agent")] ??= {
  page: randomId(),
  extension: false,
  renderers: new Map(),
  events: new EventTarget(),
});
