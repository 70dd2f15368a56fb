import {
  ILayoutRestorer,
  type JupyterFrontEnd,
  type JupyterFrontEndPlugin,
} from "@jupyterlab/application";
import { ICommandPalette, Notification } from "@jupyterlab/apputils";
import { INotebookTracker } from "@jupyterlab/notebook";
import { ISettingRegistry } from "@jupyterlab/settingregistry";
import { IStatusBar } from "@jupyterlab/statusbar";

import { addCommands } from "./commands";
import { Current } from "./current";
import { ASK_ABOUT_ERROR, NEW_CELL, SHOW_CHAT, SHOW_SIDEBAR, STOP_ALL } from "./ids";
import type { Link } from "./link";
import { DEFAULTS } from "./settings";
import { Sidebar } from "./sidebar";
import { StatusItem } from "./status";
import { announceUnseen } from "./unseen";

const ID = "jupyter-agent-runtime:overview";

export const overviewPlugin: JupyterFrontEndPlugin<void> = {
  id: ID,
  description: "A chat with the current notebook's agent, and its kernel's runs and spend.",
  autoStart: true,
  requires: [INotebookTracker],
  optional: [IStatusBar, ICommandPalette, ISettingRegistry, ILayoutRestorer],
  activate(
    app: JupyterFrontEnd,
    tracker: INotebookTracker,
    statusBar: IStatusBar | null,
    palette: ICommandPalette | null,
    registry: ISettingRegistry | null,
    restorer: ILayoutRestorer | null,
  ): void {
    const current = new Current(tracker);
    const settings = { ...DEFAULTS };
    const sidebar = new Sidebar(app, current, settings);
    addCommands(app, current, settings, sidebar);
    announceUnseen(current, sidebar);
    for (const command of [SHOW_CHAT, STOP_ALL, NEW_CELL, ASK_ABOUT_ERROR, SHOW_SIDEBAR]) {
      palette?.addItem({ command, category: "Agents" });
    }

    app.shell.add(sidebar, "right", { rank: 300, type: "Agents" });
    restorer?.add(sidebar, sidebar.id);

    const item = new StatusItem(() => sidebar.open("Runs"));
    const isActive = () => settings.showStatusItem && Boolean(current.snapshot?.total);
    if (statusBar) {
      const activeStateChanged = current.changed;
      statusBar.registerStatusItem(ID, { item, rank: 3, isActive, activeStateChanged });
    } else {
      // Notebook 7 has no status bar, and keeps its indicators beside the menus.
      item.addClass("ja-mod-menu");
      app.shell.add(item, "menu", { rank: 10_005 });
    }

    const draw = () => {
      if (current.snapshot) item.draw(current.snapshot);
      if (!statusBar) item.setHidden(!isActive());
      sidebar.update();
      for (const command of [STOP_ALL, NEW_CELL]) app.commands.notifyCommandChanged(command);
    };
    current.changed.connect(draw);
    current.unheard.connect((_, link) => offerInterrupt(link));
    draw();

    registry
      ?.load(ID)
      .then((loaded) => {
        const apply = () => {
          Object.assign(settings, loaded.composite);
          current.changed.emit();
        };
        loaded.changed.connect(apply);
        apply();
      })
      .catch((error) => console.error(`${ID} keeps its default settings.`, error));
  },
};

/** On ipykernel 6, a kernel that is running the person's code reads no messages. */
function offerInterrupt({ session, connected }: Link): void {
  if (!connected) {
    Notification.warning("Stop has not reached the kernel, which is not connected.", {
      autoClose: 15_000,
    });
    return;
  }
  Notification.warning("The kernel is busy. The run will stop once it is free.", {
    autoClose: 15_000,
    actions: [{ label: "Interrupt", callback: () => void session.session?.kernel?.interrupt() }],
  });
}
