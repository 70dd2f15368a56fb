import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import { INotebookTracker } from "@jupyterlab/notebook";
import { IRenderMimeRegistry } from "@jupyterlab/rendermime";
import { DisposableDelegate } from "@lumino/disposable";

import { bridge } from "../bridge";
import { MIME } from "../wire";
import { Comms } from "./comms";
import { CardOutput } from "./output";
import { IToolRenderers } from "./tokens";

/** Ahead of the widget's own renderer, which would show "model not found" after a restart. */
const RANK = -20;

export const cardsPlugin: JupyterFrontEndPlugin<IToolRenderers> = {
  id: "jupyter-agent-runtime:cards",
  description: "Shows an agent's card live while its kernel has it, and as saved otherwise.",
  autoStart: true,
  requires: [IRenderMimeRegistry],
  optional: [INotebookTracker],
  provides: IToolRenderers,
  activate(_, rendermime: IRenderMimeRegistry, tracker: INotebookTracker | null): IToolRenderers {
    bridge.extension = true;
    // From the start, since a kernel that is busy with a cell would not list its comms.
    const comms = new Comms();
    tracker?.forEach((notebook) => comms.watch(notebook.sessionContext));
    tracker?.widgetAdded.connect((_, notebook) => comms.watch(notebook.sessionContext));
    rendermime.addFactory(
      {
        safe: true,
        mimeTypes: [MIME],
        createRenderer: ({ sanitizer }) => new CardOutput(rendermime, sanitizer, comms),
      },
      RANK,
    );
    const announce = () => bridge.events.dispatchEvent(new Event("change"));
    return {
      register(tool, renderer) {
        bridge.renderers.set(tool, renderer);
        announce();
        return new DisposableDelegate(() => {
          if (bridge.renderers.get(tool) === renderer) bridge.renderers.delete(tool);
          announce();
        });
      },
    };
  },
};
