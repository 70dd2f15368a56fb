/**
 * The cards that the open documents' kernels have, each as the model that its script expects.
 *
 * ipywidgets and anywidget could provide those, but after a reload they give up for good on a
 * page or a kernel that keeps them waiting for a few seconds. Nothing here has a deadline.
 */
import type { ISessionContext } from "@jupyterlab/apputils";
import { type Kernel, KernelMessage as Message } from "@jupyterlab/services";
import { PromiseDelegate } from "@lumino/coreutils";
import { Signal } from "@lumino/signaling";

import { commsOf, onKernelLost, sendToComm } from "../comm";

const TARGET = "jupyter.widget";
/** Servers drop messages under load. */
const ASK_AGAIN_MS = 3000;

export interface Assets {
  _esm: string;
  _css: string;
}

/** Speaks ipywidgets' protocol, of which a card needs only its assets and custom messages. */
export class CardComm {
  isOpen = true;
  private readonly state = new PromiseDelegate<Assets>();
  private hasAssets = false;
  private readonly handlers: [event: string, handler: (content?: unknown) => void][] = [];

  constructor(
    readonly id: string,
    private readonly session: ISessionContext,
  ) {}

  assets(): Promise<Assets> {
    if (this.isOpen && !this.hasAssets) {
      sendToComm(this.session.session?.kernel, this.id, { method: "request_state" });
      setTimeout(() => void this.assets(), ASK_AGAIN_MS);
    }
    return this.state.promise;
  }

  on(event: string, handler: (content?: unknown) => void): void {
    this.handlers.push([event, handler]);
  }

  send(content: object): void {
    if (!this.isOpen) throw new Error("The card's comm has closed.");
    sendToComm(this.session.session?.kernel, this.id, { method: "custom", content });
  }

  hear(data: { method?: string; content?: unknown; state?: Partial<Assets> }): void {
    if (data.method === "custom") this.emit("msg:custom", data.content);
    else if (data.state?._esm) {
      this.hasAssets = true;
      this.state.resolve(data.state as Assets);
    }
  }

  close(): void {
    this.isOpen = false;
    this.emit("comm_live_update");
  }

  private emit(event: string, content?: unknown): void {
    for (const [name, handler] of this.handlers) if (name === event) handler(content);
  }
}

export class Comms {
  readonly found = new Signal<this, void>(this);
  private readonly sessions = new Map<ISessionContext, Map<string, CardComm>>();

  get(id: string): CardComm | undefined {
    return [...this.sessions.values()].map((comms) => comms.get(id)).find(Boolean);
  }

  watch(session: ISessionContext): void {
    if (this.sessions.has(session) || session.isDisposed) return;
    const comms = new Map<string, CardComm>();
    this.sessions.set(session, comms);
    const open = (id: string) => comms.get(id) ?? comms.set(id, new CardComm(id, session)).get(id)!;
    const close = (ids: Iterable<string> = comms.keys()) => {
      for (const id of [...ids]) {
        comms.get(id)?.close();
        comms.delete(id);
      }
    };
    const look = async () => {
      const known = [...comms.keys()];
      const there = await commsOf(session, TARGET);
      if (!there) return;
      close(known.filter((id) => !there.includes(id)));
      there.forEach(open);
      this.found.emit();
    };

    // Not `iopubMessage`, which skips a message if ipywidgets has failed to handle it.
    const hear = (_: unknown, { msg: message, direction }: Kernel.IAnyMessageArgs) => {
      if (direction !== "recv") return;
      if (Message.isCommMsgMsg(message)) {
        comms.get(message.content.comm_id)?.hear(message.content.data);
      } else if (Message.isCommCloseMsg(message)) close([message.content.comm_id]);
      else if (Message.isCommOpenMsg(message) && message.content.target_name === TARGET) {
        open(message.content.comm_id).hear(message.content.data);
        this.found.emit();
      }
    };
    const attach = () => {
      close();
      session.session?.kernel?.anyMessage.connect(hear);
      void look();
    };
    session.kernelChanged.connect(attach);
    session.connectionStatusChanged.connect(() => void look());
    onKernelLost(session, () => close());
    session.disposed.connect(() => {
      close();
      this.sessions.delete(session);
      this.found.emit(); // another document may have the same kernel
    });
    attach();
  }
}
