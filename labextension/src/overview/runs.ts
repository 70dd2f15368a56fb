/** The kernel's runs and chats. */
import type { JupyterFrontEnd } from "@jupyterlab/application";
import { CommandToolbarButton, PanelWithToolbar, SidePanel } from "@jupyterlab/ui-components";
import type { AccordionPanel } from "@lumino/widgets";

import { NEW_CELL, STOP_ALL } from "./ids";
import type { Current } from "./current";
import { type RowActions, RowList } from "./list";
import type { Settings } from "./settings";
import type { Row } from "./wire";

export class RunsPane extends SidePanel {
  private readonly runs: RowList;
  private readonly chats: RowList;

  constructor(
    app: JupyterFrontEnd,
    private readonly current: Current,
    private readonly settings: Settings,
    jump: (row: Row) => void,
  ) {
    super();
    const actions: RowActions = {
      jump,
      stop: (row) => current.link?.stop(row),
      isStopping: (row) => current.link?.isStopping(row) ?? false,
    };
    this.runs = new RowList("Runs", actions);
    this.chats = new RowList("Chats", actions);
    const { toolbar } = this.addSection("Runs", this.runs);
    this.addSection("Chats", this.chats);
    (this.content as AccordionPanel).setRelativeSizes([2, 1]);
    for (const id of [NEW_CELL, STOP_ALL]) {
      const args = { toolbar: true };
      toolbar.addItem(id, new CommandToolbarButton({ commands: app.commands, id, args }));
    }
  }

  focus(): void {
    this.runs.focus();
  }

  draw(): void {
    const { notebook, snapshot } = this.current;
    const all = snapshot?.runs ?? [];
    const runs = all.slice(0, all.filter((run) => run.active).length + this.settings.endedRuns);
    const more = (snapshot?.total ?? 0) - runs.length;
    const none = notebook ? "No runs in this kernel yet. Start a cell with %%agent to ask." : "";
    const rest = `${more.toLocaleString()} ${runs.length ? "more " : ""}not listed`;
    this.runs.draw(runs, more ? rest : runs.length ? "" : none);
    const chats = snapshot?.chats ?? [];
    this.chats.draw(chats, notebook && !chats.length ? "No chats in this kernel yet." : "");
  }

  private addSection(label: string, list: RowList): PanelWithToolbar {
    const section = new PanelWithToolbar();
    section.title.label = label;
    section.addWidget(list);
    this.addWidget(section);
    return section;
  }
}
