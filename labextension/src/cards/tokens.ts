import { Token } from "@lumino/coreutils";
import type { IDisposable } from "@lumino/disposable";

import type { ToolRenderer } from "../bridge";

export interface IToolRenderers {
  /** Draw every call of a tool in live cards, until the result is disposed. */
  register(tool: string, renderer: ToolRenderer): IDisposable;
}

export const IToolRenderers = new Token<IToolRenderers>(
  "jupyter-agent-runtime:IToolRenderers",
  "Lets an extension draw the calls of an agent's tool.",
);
