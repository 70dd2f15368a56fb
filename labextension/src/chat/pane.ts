/** One notebook's chat. Its turns are a card that the kernel draws, as it would in a cell. */
import type { NotebookPanel } from "@jupyterlab/notebook";
import { Panel, Widget } from "@lumino/widgets";

import { LIVE_EVENT, REQUEST_EVENT, type RequestDetail } from "../bridge";
import { CardArea } from "../overview/area";
import { add, agentIcon, write } from "../overview/dom";
import type { Link } from "../overview/link";
import { CHAT, type Row } from "../overview/wire";
import { Composer } from "./composer";
import { openChat } from "./kernel";

const IDEAS = [
  "Summarise what this notebook does.",
  "Check my data for missing or odd values.",
  "What should I look at next?",
];

export class ChatPane extends Panel {
  readonly composer: Composer;
  private readonly area: CardArea;
  private readonly welcome = new Widget();
  private readonly earlier: HTMLButtonElement;
  private opening?: Promise<void>;
  /** The kernel is opened unasked only once, so that a failure is not tried for ever. */
  private hasTried = false;
  private cancel?: () => void;
  private isSending = false;

  constructor(
    private readonly panel: NotebookPanel,
    private readonly link: Link,
  ) {
    super();
    this.addClass("ja-overview-chat");
    this.area = new CardArea(panel, link, CHAT);
    this.composer = new Composer(panel, {
      send: (text) => this.send(text),
      stop: () => (this.cancel ? this.cancel() : this.turn && link.stop(this.turn)),
    });

    const { node } = this.welcome;
    this.welcome.addClass("ja-overview-welcome");
    add(node, "div", "welcome-icon").append(agentIcon.element({ tag: "span" }));
    write(add(node, "h3", "welcome-title"), "Chat with this notebook's agent");
    write(add(node, "p", "welcome-words"), "Type @ to mention a variable or a cell.");
    for (const idea of IDEAS) {
      const button = add(node, "button", "idea");
      button.textContent = idea;
      button.addEventListener("click", () => this.composer.write(idea));
    }
    this.earlier = add(node, "button", "earlier");
    this.earlier.addEventListener("click", () => this.showEarlier());

    for (const widget of [this.area, this.welcome, this.composer]) this.addWidget(widget);
    link.changed.connect(() => this.update(), this);
    this.update();
  }

  protected onAfterShow(): void {
    this.update();
  }

  protected onUpdateRequest(): void {
    const { link, turn } = this;
    if (!link.snapshot) this.hasTried = false;
    // A kernel that has not loaded the package is left alone until the person asks.
    else if (!link.chat && !this.hasTried && this.isVisible) this.showEarlier();

    this.welcome.setHidden(this.area.hasRuns);
    this.toggleClass("ja-mod-empty", !this.area.hasRuns);
    this.earlier.hidden = Boolean(link.chat);
    write(this.earlier, this.opening ? "Waiting for the kernel…" : "Show earlier messages");
    const working = turn && (link.isStopping(turn) ? "stopping" : "working");
    this.composer.draw(this.cancel ? "waiting" : this.isSending ? "sending" : (working ?? "idle"));
  }

  private get turn(): Row | undefined {
    return this.link.snapshot?.chats.find((chat) => chat.in_sidebar && chat.active);
  }

  private showEarlier(): void {
    this.hasTried = true;
    this.open().catch((error: Error) => this.composer.complain(error.message));
  }

  private open(): Promise<void> {
    this.update();
    return (this.opening ??= openChat(this.panel.sessionContext)
      .then(() => this.link.greet())
      .finally(() => {
        this.opening = undefined;
        this.update();
      }));
  }

  /** Until the kernel has its card up, nothing has been asked, and Stop takes the message back. */
  private async send(text: () => string): Promise<boolean> {
    const done = new AbortController();
    try {
      const view = await new Promise<Element | null>((resolve, reject) => {
        const look = () => {
          const live = this.area.node.querySelector(".ja-live");
          if (live) resolve(live);
        };
        this.cancel = () => resolve(null);
        this.composer.draw("waiting");
        this.node.addEventListener(LIVE_EVENT, look, { signal: done.signal });
        if (this.link.chat) look();
        else this.open().catch(reject);
      });
      if (!view) return false;
      [this.cancel, this.isSending] = [undefined, true];
      this.composer.draw("sending");
      this.area.clearPrints();
      const refusal = await new Promise<string>((answer) => {
        const detail: RequestDetail = { command: { type: "say", text: text() }, answer };
        view.dispatchEvent(new CustomEvent(REQUEST_EVENT, { detail }));
      });
      if (refusal) throw new Error(refusal);
      return true;
    } finally {
      done.abort();
      [this.cancel, this.isSending] = [undefined, false];
      this.update();
    }
  }
}
