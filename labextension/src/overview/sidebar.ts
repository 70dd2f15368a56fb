/** The current notebook's spend, runs and chats. */
import { CommandToolbarButton, PanelWithToolbar, SidePanel } from "@jupyterlab/ui-components";
import type { JupyterFrontEnd } from "@jupyterlab/application";
import { type AccordionPanel, Widget } from "@lumino/widgets";

import { jumpTo } from "./cells";
import { NEW_CELL, STOP_ALL } from "./commands";
import type { Current } from "./current";
import { add, agentIcon, write } from "./dom";
import { type RowActions, RowList } from "./list";
import type { Settings } from "./settings";
import { activity } from "./status";

export class Sidebar extends SidePanel {
  private readonly summary = new Widget();
  private readonly name = add(this.summary.node, "h2", "name");
  private readonly doing = add(this.summary.node, "span", "doing");
  private readonly spend = add(this.summary.node, "span", "total");
  private readonly runs: RowList;
  private readonly chats: RowList;

  constructor(
    app: JupyterFrontEnd,
    private readonly current: Current,
    private readonly settings: Settings,
  ) {
    super();
    this.id = "jupyter-agent-sidebar";
    this.title.icon = agentIcon;
    this.title.caption = "Agents";
    this.node.role = "region";
    this.node.ariaLabel = "Agents";
    this.addClass("ja-overview");
    this.summary.addClass("ja-overview-summary");
    this.header.addWidget(this.summary);

    const actions: RowActions = {
      jump: (row) => void (current.notebook && jumpTo(app, current.notebook, row)),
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

  protected onBeforeShow(): void {
    this.update();
  }

  protected onAfterAttach(): void {
    this.update();
  }

  protected onUpdateRequest(): void {
    if (this.isVisible) this.draw();
  }

  protected onActivateRequest(): void {
    this.draw();
    this.runs.focus();
  }

  private addSection(label: string, list: RowList): PanelWithToolbar {
    const section = new PanelWithToolbar();
    section.title.label = label;
    section.addWidget(list);
    this.addWidget(section);
    return section;
  }

  private draw(): void {
    const { notebook, link, snapshot } = this.current;
    write(this.name, notebook ? notebook.context.path.split("/").pop()! : "Agents");
    const doing = snapshot && (link?.connected ? activity(snapshot) : "Not connected");
    write(this.doing, notebook ? doing || "None running" : "No notebook is open");
    write(this.spend, snapshot?.total ? `${snapshot.spend} spent` : "");
    this.spend.title = snapshot?.spend_detail ?? "";

    const all = snapshot?.runs ?? [];
    const runs = all.slice(0, all.filter((run) => run.active).length + this.settings.endedRuns);
    const more = (snapshot?.total ?? 0) - runs.length;
    const none = notebook ? "No runs in this kernel yet. Start a cell with %%agent to ask." : "";
    const rest = `${more.toLocaleString()} ${runs.length ? "more " : ""}not listed`;
    this.runs.draw(runs, more ? rest : runs.length ? "" : none);
    const chats = snapshot?.chats ?? [];
    this.chats.draw(chats, notebook && !chats.length ? "No chats in this kernel yet." : "");
  }
}
