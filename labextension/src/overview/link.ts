/** What one notebook's kernel says of its runs. It never asks the kernel to execute anything. */
import type { ISessionContext } from "@jupyterlab/apputils";
import { KernelMessage as Message } from "@jupyterlab/services";
import { Signal } from "@lumino/signaling";

import { randomId } from "../bridge";
import { commsOf, onKernelLost, sendToComm } from "../comm";
import { type CardData, MIME } from "../wire";
import {
  type BrowserMessage,
  type Card,
  CHAT,
  COMM,
  type KernelMessage,
  type Row,
  type Snapshot,
} from "./wire";

/** The kernel repeats itself while runs are active, so this much silence means a lost message. */
const SILENCE_MS = 8000;
const STOP_PATIENCE_MS = 4000;

export class Link {
  /** Null until the kernel has used an agent. */
  snapshot: Snapshot | null = null;
  /** Null until the kernel has opened the sidebar's chat. */
  chat: Card | null = null;
  readonly cardCame = new Signal<this, Card>(this);
  readonly changed = new Signal<this, void>(this);
  /** The kernel has not acted on a Stop. */
  readonly unheard = new Signal<this, void>(this);
  private readonly stopping = new Set<string>();
  private mayHaveLoaded = false;
  private silence?: number;
  private patience?: number;

  constructor(readonly session: ISessionContext) {
    session.iopubMessage.connect((_, message) => this.hear(message));
    session.kernelChanged.connect(() => {
      this.forget();
      void this.look();
    });
    session.connectionStatusChanged.connect(() => {
      void this.look();
      this.changed.emit();
    });
    onKernelLost(session, () => this.forget());
    session.disposed.connect(() => this.forget());
    void this.look();
  }

  get connected(): boolean {
    return this.session.session?.kernel?.connectionStatus === "connected";
  }

  isStopping(row: Row): boolean {
    return row.state === "cancelling" || (row.active && this.stopping.has(row.run_id));
  }

  /** Stop a run, a chat's turns, or with null everything. */
  stop(row: Row | null): void {
    const rows = row ? [row] : (this.snapshot?.runs ?? []);
    for (const each of rows) if (each.active) this.stopping.add(each.run_id);
    this.send({ type: "stop", id: randomId(), row: row?.id ?? null });
    this.changed.emit();
    clearTimeout(this.patience);
    this.patience = setTimeout(() => {
      if (!this.stopping.size) return;
      this.stopping.clear();
      this.changed.emit();
      this.unheard.emit();
    }, STOP_PATIENCE_MS);
  }

  /** A cell may have loaded the package or reopened a chat, and shown no card. */
  lookAfterCells(): void {
    if (this.mayHaveLoaded) void this.look();
    this.mayHaveLoaded = false;
  }

  showRun(run_id: string): void {
    this.send({ type: "show_run", run_id });
  }

  /** A message for a comm that does not exist would print a warning in the notebook. */
  private async look(): Promise<void> {
    const known = this.snapshot;
    const comms = await commsOf(this.session, COMM);
    if (!comms) return;
    if (comms.includes(COMM)) this.greet();
    else if (known && known === this.snapshot) this.forget(); // it restarted while we were away
  }

  private hear(message: Message.IMessage): void {
    if (Message.isDisplayDataMsg(message)) {
      const card = message.content.data[MIME] as Partial<CardData> | undefined;
      if (card?.model_id && !this.snapshot) this.greet();
    } else if (Message.isCommMsgMsg(message) && message.content.comm_id === COMM) {
      const data = message.content.data as unknown as KernelMessage;
      if (data.type === "roll_call") this.greet();
      else if (data.type === "snapshot") this.take(data);
      else if (data.type === "card") {
        if (data.place === CHAT) this.chat = data;
        this.cardCame.emit(data);
        this.changed.emit();
      }
    } else if (Message.isExecuteInputMsg(message) && !this.snapshot) {
      this.mayHaveLoaded = true;
      this.changed.emit();
    }
  }

  private take(snapshot: Snapshot): void {
    this.snapshot = snapshot;
    const going = snapshot.runs.filter((run) => run.active && run.state !== "cancelling");
    for (const id of this.stopping) {
      if (!going.some((run) => run.id === id)) this.stopping.delete(id);
    }
    clearTimeout(this.silence);
    if (snapshot.active) this.silence = setTimeout(() => this.greet(), SILENCE_MS);
    this.changed.emit();
  }

  greet(): void {
    if (this.connected) this.send({ type: "hello" });
  }

  private forget(): void {
    clearTimeout(this.silence);
    this.stopping.clear();
    this.snapshot = this.chat = null;
    this.changed.emit();
  }

  private send(data: BrowserMessage): void {
    sendToComm(this.session.session?.kernel, COMM, data);
  }
}
