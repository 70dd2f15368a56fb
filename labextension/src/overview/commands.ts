import type { JupyterFrontEnd } from "@jupyterlab/application";
import { addIcon, stopIcon } from "@jupyterlab/ui-components";

import { addAgentCell, failedCell, hasFailed } from "./cells";
import type { Current } from "./current";
import { ASK_ABOUT_ERROR, NEW_CELL, SHOW_CHAT, SHOW_SIDEBAR, STOP_ALL } from "./ids";
import type { Settings } from "./settings";
import type { Sidebar } from "./sidebar";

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
  sidebar: Sidebar,
): void {
  const editable = () => {
    const notebook = current.notebook?.content;
    return notebook?.model && !notebook.model.readOnly ? notebook : null;
  };
  const insert = async () => {
    const notebook = editable();
    if (!notebook) return;
    app.shell.activateById(current.notebook!.id);
    await addAgentCell(notebook, notebook.activeCellIndex, settings);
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
    execute: insert,
  });
  app.commands.addCommand(ASK_ABOUT_ERROR, {
    label: "Ask the Agent About This Error",
    caption: "Ask in the chat for a fix to the selected cell",
    describedBy,
    isEnabled: () => failed() !== null,
    isVisible: (args) => !args.hideIfDisabled || hasFailed(editable()?.activeCell?.model),
    execute: async () => {
      const index = failed();
      if (index === null) return;
      sidebar.open("Chat");
      await sidebar.chat?.composer.ask(settings.errorQuestion, index);
    },
  });
  app.commands.addCommand(SHOW_SIDEBAR, {
    label: "Show Agent Runs and Chats",
    describedBy,
    execute: () => sidebar.open("Runs"),
  });
  app.commands.addCommand(SHOW_CHAT, {
    label: "Chat with the Notebook's Agent",
    describedBy,
    execute: () => sidebar.open("Chat"),
  });
}
