import type { JupyterFrontEnd } from "@jupyterlab/application";
import { addIcon, stopIcon } from "@jupyterlab/ui-components";

import { addAgentCell, errorOf, failedCell, questionAbout } from "./cells";
import type { Current } from "./current";
import type { Settings } from "./settings";

export const STOP_ALL = "jupyter-agent:stop-all";
export const NEW_CELL = "jupyter-agent:new-cell";
export const ASK_ABOUT_ERROR = "jupyter-agent:ask-about-error";
export const SHOW_SIDEBAR = "jupyter-agent:show-sidebar";

const describedBy = {
  args: {
    type: "object",
    properties: { toolbar: { type: "boolean" }, hideIfDisabled: { type: "boolean" } },
  },
};

export function addCommands(
  app: JupyterFrontEnd,
  current: Current,
  settings: Settings,
  showSidebar: () => void,
): void {
  const editable = () => {
    const notebook = current.notebook?.content;
    return notebook?.model && !notebook.model.readOnly ? notebook : null;
  };
  const insert = async (below: number, question: string) => {
    const notebook = editable();
    if (!notebook) return;
    app.shell.activateById(current.notebook!.id);
    await addAgentCell(notebook, below, question, settings);
  };
  const failed = () => {
    const notebook = editable();
    return notebook && failedCell(notebook);
  };

  app.commands.addCommand(STOP_ALL, {
    label: (args) => (args.toolbar ? "" : "Stop All Agents"),
    caption: "Stop all agents in this notebook's kernel",
    icon: (args) => (args.toolbar ? stopIcon : undefined),
    describedBy,
    isEnabled: () => Boolean(current.snapshot?.active),
    execute: () => {
      if (current.snapshot) current.link?.stop(null);
    },
  });
  app.commands.addCommand(NEW_CELL, {
    label: (args) => (args.toolbar ? "" : "New Agent Cell"),
    caption: "Insert an agent cell below",
    icon: (args) => (args.toolbar ? addIcon : undefined),
    describedBy,
    isEnabled: () => editable() !== null,
    execute: () => insert(editable()?.activeCellIndex ?? -1, ""),
  });
  app.commands.addCommand(ASK_ABOUT_ERROR, {
    label: "Ask the Agent About This Error",
    caption: "Insert an agent cell that asks about the selected cell's error",
    describedBy,
    isEnabled: () => failed() !== null,
    isVisible: (args) => !args.hideIfDisabled || errorOf(editable()?.activeCell?.model) !== null,
    execute: async () => {
      const index = failed();
      if (index !== null) await insert(index, questionAbout(editable()!, index, settings));
    },
  });
  app.commands.addCommand(SHOW_SIDEBAR, {
    label: "Show Agent Runs and Chats",
    describedBy,
    execute: showSidebar,
  });
}
