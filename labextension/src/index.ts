import type { JupyterFrontEndPlugin } from "@jupyterlab/application";

import { cardsPlugin } from "./cards/plugin";

export { IToolRenderers } from "./cards/tokens";
export type { ToolRenderer } from "./bridge";

const plugins: JupyterFrontEndPlugin<unknown>[] = [cardsPlugin];

export default plugins;
