/** The current notebook's spend, and below it tabs for its chat, its runs and the model. */
import type { JupyterFrontEnd } from "@jupyterlab/application";
import type { NotebookPanel } from "@jupyterlab/notebook";
import { Panel, Widget } from "@lumino/widgets";

import { ChatPane } from "../chat/pane";
import { SetupPane } from "../setup/pane";
import { CardArea } from "./area";
import { cellWithCard, goTo } from "./cells";
import type { Current } from "./current";
import { add, agentIcon, write } from "./dom";
import { RunsPane } from "./runs";
import type { Settings } from "./settings";
import { activity } from "./status";
import type { Row } from "./wire";

const TABS = ["Chat", "Runs", "Model"] as const;
export type Tab = (typeof TABS)[number];

export class Sidebar extends Panel {
  private readonly summary = new Widget();
  private readonly name = add(this.summary.node, "h2", "name");
  private readonly doing = add(this.summary.node, "span", "doing");
  private readonly spend = add(this.summary.node, "span", "total");
  private readonly tabs = new Map<Tab, HTMLButtonElement>();
  private readonly noNotebook = new Widget({ tag: "p" });
  private readonly runs: RunsPane;
  private readonly chats = new Map<NotebookPanel, ChatPane>();
  /** The card of a run that has none in its notebook. It takes the list's place. */
  private card?: { notebook: NotebookPanel; pane: Panel; run: string };
  private setup?: SetupPane;
  private tab: Tab = "Chat";

  constructor(
    private readonly app: JupyterFrontEnd,
    private readonly current: Current,
    settings: Settings,
  ) {
    super();
    this.id = "jupyter-agent-sidebar";
    this.title.icon = agentIcon;
    this.title.caption = "Agents";
    this.node.role = "region";
    this.node.ariaLabel = "Agents";
    this.addClass("ja-overview");
    this.summary.addClass("ja-overview-summary");
    this.noNotebook.addClass("ja-overview-note");
    write(this.noNotebook.node, "Open a notebook to chat with its agent.");
    this.runs = new RunsPane(app, current, settings, (row) => this.reveal(row));
    for (const each of [this.summary, this.makeTabs(), this.noNotebook, this.runs]) {
      this.addWidget(each);
    }
  }

  /** The current notebook's, made when it is first needed. */
  get chat(): ChatPane | undefined {
    const { notebook, link } = this.current;
    if (notebook && link && !this.chats.has(notebook)) {
      const chat = new ChatPane(notebook, link);
      this.chats.set(notebook, chat);
      this.addWidget(chat);
      notebook.disposed.connect(() => {
        this.chats.delete(notebook);
        chat.dispose();
      });
    }
    return notebook ? this.chats.get(notebook) : undefined;
  }

  open(tab: Tab): void {
    this.tab = tab;
    this.app.shell.activateById(this.id);
    this.draw();
    this.focus();
  }

  shows(row: Row): boolean {
    if (!this.isVisible || this.tab === "Model") return false;
    return this.tab === "Chat" ? row.in_sidebar : this.card?.run === row.run_id;
  }

  /** Go to where a run or a chat is shown. If that is nowhere, show its card here. */
  reveal(row: Row): void {
    const { notebook, link } = this.current;
    if (!notebook || !link) return;
    if (row.in_sidebar) return this.open("Chat");
    const index = cellWithCard(notebook.content, row);
    if (index >= 0) return void goTo(this.app, notebook, index);

    this.closeCard();
    const [pane, back] = [new Panel(), new Widget({ tag: "button" })];
    pane.addClass("ja-overview-detail-pane");
    back.addClass("ja-overview-back");
    write(back.node, "All runs");
    back.node.addEventListener("click", () => {
      this.closeCard();
      this.open("Runs");
    });
    pane.addWidget(back);
    pane.addWidget(new CardArea(notebook, link, row.run_id));
    this.addWidget(pane);
    this.card = { notebook, pane, run: row.run_id };
    link.showRun(row.run_id);
    this.open("Runs");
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
    this.focus();
  }

  private focus(): void {
    if (this.tab === "Chat") this.chat?.composer.focus();
    else if (this.tab === "Model") this.setup?.focus();
    else if (this.card) this.card.pane.widgets[0]!.node.focus();
    else this.runs.focus();
  }

  /** Made afresh each time, since Ollama may have been started, and so that no key lingers. */
  private drawSetup(notebook: NotebookPanel | null): void {
    if ((this.setup?.notebook ?? null) === notebook) return;
    this.setup?.dispose();
    this.setup = notebook ? new SetupPane(notebook) : undefined;
    if (this.setup) this.addWidget(this.setup);
  }

  private closeCard(): void {
    this.card?.pane.dispose();
    this.card = undefined;
  }

  private makeTabs(): Widget {
    const bar = new Widget();
    bar.addClass("ja-overview-tabs");
    bar.node.role = "tablist";
    for (const tab of TABS) {
      const button = add(bar.node, "button", "tab");
      button.role = "tab";
      button.textContent = tab;
      button.addEventListener("click", () => this.open(tab));
      this.tabs.set(tab, button);
    }
    bar.node.addEventListener("keydown", ({ key }) => {
      if (key !== "ArrowLeft" && key !== "ArrowRight") return;
      const step = key === "ArrowRight" ? 1 : TABS.length - 1;
      this.tab = TABS[(TABS.indexOf(this.tab) + step) % TABS.length]!;
      this.draw();
      this.tabs.get(this.tab)!.focus();
    });
    return bar;
  }

  private draw(): void {
    const { notebook, link, snapshot } = this.current;
    link?.lookAfterCells();
    write(this.name, notebook ? notebook.context.path.split("/").pop()! : "Agents");
    const doing = snapshot && (link?.connected ? activity(snapshot) : "Not connected");
    write(this.doing, notebook ? doing || "None running" : "No notebook is open");
    write(this.spend, snapshot?.total ? `${snapshot.spend} spent` : "");
    this.spend.title = snapshot?.spend_detail ?? "";
    for (const [tab, button] of this.tabs) {
      button.ariaSelected = String(tab === this.tab);
      button.tabIndex = tab === this.tab ? 0 : -1;
      const asks = snapshot?.runs.some((run) => run.asks && run.in_sidebar === (tab === "Chat"));
      button.classList.toggle("ja-mod-asks", Boolean(asks) && tab !== "Model");
    }

    if (this.card?.notebook !== notebook || !snapshot) this.closeCard();
    this.drawSetup(this.tab === "Model" ? notebook : null);
    const own = this.tab === "Chat" ? this.chat : this.setup;
    const shown = this.tab === "Runs" ? this.card?.pane : (own ?? this.noNotebook);
    for (const pane of this.widgets.slice(2)) pane.setHidden(pane !== (shown ?? this.runs));
    if (this.runs.isVisible) this.runs.draw();
    else shown?.update();
  }
}
