import type { JupyterFrontEndPlugin } from "@jupyterlab/application";

import { cardsPlugin } from "./cards/plugin";
import { documentPlugin } from "./document/plugin";
import { overviewPlugin } from "./overview/plugin";
import { prosePlugin } from "./prose";

export { IToolRenderers } from "./cards/tokens";
export type { ToolRenderer } from "./bridge";

const plugins: JupyterFrontEndPlugin<unknown>[] = [
  overviewPlugin,
  cardsPlugin,
  documentPlugin,
  prosePlugin,
];

export default plugins;
