/** The chat's input box. It needs no kernel, and its draft outlives a reload. */
import { PageConfig } from "@jupyterlab/coreutils";
import type { NotebookPanel } from "@jupyterlab/notebook";
import { Widget } from "@lumino/widgets";

import { add, write } from "../overview/dom";
import { COMPOSING_KEY } from "../widget/controls";
import { Completer } from "./completer";
import { variablesOf } from "./kernel";
import { type Mention, offers, renumbered } from "./mentions";

export interface ComposerActions {
  /** Resolves to whether the kernel took it. The text is read when the kernel is ready for it. */
  send(text: () => string): Promise<boolean>;
  stop(): void;
}

export type Activity = "idle" | "waiting" | "sending" | "working" | "stopping";

type Draft = [text: string, picked: [written: string, cell: string][]];

const HINTS: Record<Activity, string> = {
  idle: "",
  waiting: "Waiting for the kernel…",
  sending: "Sending…",
  working: "",
  stopping: "Stopping…",
};

export class Composer extends Widget {
  private readonly problem = add(this.node, "p", "problem");
  private readonly frame = add(this.node, "div", "frame");
  private readonly box = add(this.frame, "textarea", "box");
  private readonly row = add(this.frame, "div", "tools");
  private readonly at = add(this.row, "button", "at");
  private readonly hint = add(this.row, "span", "hint");
  private readonly action = add(this.row, "button", "send");
  private activity: Activity = "idle";
  private variables: Mention[] = [];
  private listing?: Promise<void>;
  private picked = new Map<string, string>();
  private key = "";

  constructor(
    private readonly panel: NotebookPanel,
    private readonly actions: ComposerActions,
  ) {
    super();
    this.addClass("ja-overview-composer");
    const { box, at } = this;
    box.rows = 2;
    box.dir = "auto";
    box.placeholder = "Ask about this notebook";
    box.ariaLabel = "Message";
    box.dataset.lmSuppressShortcuts = "true";
    at.textContent = "@";
    at.title = at.ariaLabel = "Mention a variable or a cell";
    this.problem.role = "alert";
    this.hint.role = "status";
    this.complain("");

    const completer = new Completer(box, {
      offers: (typed) => offers(typed, this.variables, panel.content),
      refresh: () => {
        this.listing ??= this.listVariables();
        this.draw(this.activity);
        return this.listing;
      },
      picked: ({ name, cell }) => cell && this.picked.set(`@${name}`, cell.id),
    });
    box.addEventListener("input", () => this.keepDraft());
    box.addEventListener("keydown", (event) => {
      if (event.isComposing || event.keyCode === COMPOSING_KEY) return;
      if (completer.press(event)) event.preventDefault();
      else if (event.key === "Enter" && !event.shiftKey) {
        event.preventDefault();
        void this.submit();
      }
    });
    at.addEventListener("click", () => {
      const apart = /\S$/.test(box.value.slice(0, box.selectionStart)) ? " " : "";
      this.write(`${apart}@`);
    });
    this.action.addEventListener("click", ({ detail }) => {
      if (detail > 1) return; // a double click on Send would land on Stop
      if (this.activity === "idle") void this.submit();
      else actions.stop();
      box.focus();
    });

    const draft = JSON.parse(sessionStorage.getItem(this.draftKey) ?? '["", []]') as Draft;
    [box.value, this.picked] = [draft[0], new Map(draft[1])];
    panel.context.pathChanged.connect(() => this.keepDraft(), this);
    this.keepDraft();
  }

  draw(activity: Activity): void {
    this.activity = activity;
    const isIdle = activity === "idle";
    const isOff = isIdle ? !this.box.value.trim() : ["sending", "stopping"].includes(activity);
    this.action.title = isIdle ? "Send (Enter). Shift+Enter starts a new line." : "Stop";
    this.action.ariaDisabled = String(isOff);
    this.action.classList.toggle("ja-mod-stop", !isIdle);
    write(this.action, isIdle ? "Send" : "Stop");
    write(this.hint, HINTS[activity] || (this.listing ? "Looking for variables…" : ""));
  }

  complain(problem: string): void {
    write(this.problem, problem);
    this.problem.hidden = !problem;
  }

  focus(): void {
    this.box.focus();
  }

  /** Put text at the cursor. */
  write(text: string): void {
    const { box } = this;
    box.focus();
    box.setRangeText(text, box.selectionStart, box.selectionEnd, "end");
    box.dispatchEvent(new Event("input"));
  }

  /** Send a question about a cell, past any draft. If it cannot go now, it joins the draft. */
  async ask(question: string, index: number): Promise<void> {
    const { box } = this;
    const mention = `@cell:${index + 1}`;
    const cell = this.panel.content.widgets[index]!.model.id;
    const text = `${question} ${mention}`;
    this.focus();
    if (this.activity === "idle" && (await this.deliver(text, new Map([[mention, cell]])))) return;
    if (box.value.includes(text)) return;
    this.picked.set(mention, cell);
    box.selectionStart = box.value.length;
    this.write(`${box.value.trim() ? "\n" : ""}${text} `);
  }

  private async submit(): Promise<void> {
    const { box } = this;
    const text = box.value;
    if (!text.trim() || this.activity !== "idle") return;
    // Cleared only once it is taken, so that a refused message is not lost.
    if (!(await this.deliver(text.trim(), this.picked)) || !box.value.startsWith(text)) return;
    box.value = box.value.slice(text.length);
    box.dispatchEvent(new Event("input"));
  }

  private async deliver(text: string, picked: Map<string, string>): Promise<boolean> {
    this.complain("");
    try {
      return await this.actions.send(() => renumbered(text, picked, this.panel.content));
    } catch (error) {
      this.complain((error as Error).message);
      return false;
    }
  }

  /** If the kernel cannot tell, sending will say why. */
  private async listVariables(): Promise<void> {
    this.variables = await variablesOf(this.panel.sessionContext).catch(() => []);
    this.listing = undefined;
    this.draw(this.activity);
  }

  private get draftKey(): string {
    return `jupyter-agent:draft:${PageConfig.getBaseUrl()}:${this.panel.context.path}`;
  }

  private keepDraft(): void {
    const { value } = this.box;
    if (!value) this.picked.clear();
    sessionStorage.removeItem(this.key);
    this.key = this.draftKey;
    this.draw(this.activity);
    if (value) sessionStorage.setItem(this.key, JSON.stringify([value, [...this.picked]]));
  }
}
