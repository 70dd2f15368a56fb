/** One open notebook, which answers its kernel's requests. It never has the kernel run anything. */
import { PageConfig } from "@jupyterlab/coreutils";
import type { NotebookPanel } from "@jupyterlab/notebook";
import { type Kernel, KernelMessage as Message } from "@jupyterlab/services";
import type { JSONObject } from "@lumino/coreutils";

import { randomId } from "../bridge";
import { commsOf, onKernelLost, sendToComm } from "../comm";
import { change } from "./changes";
import { Reader } from "./reader";
import { Runs } from "./runs";
import { type BrowserMessage, COMM, type KernelMessage, LOADS, type Request } from "./wire";

const ASKS = /^\s*%%agent\b/;

export class Page {
  private readonly id = randomId();
  private readonly reader: Reader;
  private readonly runs: Runs;
  /** A message for a comm that does not exist would print a warning in the notebook. */
  private isExpected = false;
  private hasLeft = false;

  constructor(
    private readonly context: NotebookPanel["context"],
    private readonly isActive: () => boolean,
  ) {
    this.reader = new Reader(context.model);
    this.runs = new Runs(context.model);
    const session = context.sessionContext;
    const attach = () => {
      this.forget();
      if (this.kernel) this.signCells(this.kernel);
      void this.look();
    };
    session.kernelChanged.connect(attach);
    session.iopubMessage.connect((_, message) => this.hear(message));
    session.connectionStatusChanged.connect(() => void this.look());
    onKernelLost(session, () => this.forget());
    session.disposed.connect(() => this.leave());
    context.pathChanged.connect(() => this.greet());
    attach();
  }

  greet(): void {
    this.send({ type: "hello", active: this.isActive() });
  }

  leave(): void {
    this.send({ type: "bye" });
    this.hasLeft = true;
  }

  /** From the browser's cache of pages. */
  comeBack(): void {
    this.hasLeft = false;
    this.greet();
  }

  private get kernel(): Kernel.IKernelConnection | null {
    return this.context.sessionContext.session?.kernel ?? null;
  }

  private get place() {
    return {
      page: this.id,
      path: this.context.localPath,
      root: PageConfig.getOption("serverRoot"),
    };
  }

  /** JupyterLab has no hook for a request's metadata, other than what it saves in the file. */
  private signCells(kernel: Kernel.IKernelConnection): void {
    const send = kernel.sendShellMessage.bind(kernel);
    const pending = new Set<unknown>();
    kernel.sendShellMessage = (message, ...rest) => {
      if (message.header.msg_type !== "execute_request") return send(message, ...rest);
      const { code } = message.content as { code: string };
      // Cells that run before this one will change the notebook.
      const is_next = !pending.size && kernel.status !== "busy";
      const brings = this.context.isReady && (LOADS.test(code) || (is_next && ASKS.test(code)));
      const changes = brings ? this.reader.changesSince() : null;
      const signature = { ...this.place, is_next, changes } as JSONObject;
      message.metadata = { ...message.metadata, [COMM]: signature };
      const future = send(message, ...rest);
      if (future) pending.add(future);
      const end = () => pending.delete(future);
      future?.done.then(end, end);
      return future;
    };
  }

  private async look(): Promise<void> {
    const comms = await commsOf(this.context.sessionContext, COMM);
    if (!comms) return;
    this.isExpected ||= comms.includes(COMM);
    this.greet();
  }

  private forget(): void {
    this.isExpected = false;
    this.reader.forget();
    this.runs.abandon();
  }

  private hear(message: Message.IMessage): void {
    if (this.hasLeft || !Message.isCommMsgMsg(message) || message.content.comm_id !== COMM) return;
    const data = message.content.data as unknown as KernelMessage;
    if (!this.isExpected) {
      this.isExpected = true;
      this.greet();
    }
    if (data.type === "roll_call" || data.page !== this.id) return;
    let answer: object;
    try {
      answer = this.answer(data);
    } catch (error) {
      console.error(error);
      answer = { failure: String(error) };
    }
    this.send({ type: "answer", id: data.id, answer });
  }

  private answer(request: Request): object {
    switch (request.type) {
      case "read":
        return this.reader.changesSince(request.since);
      case "read_cell":
        return { cell: this.reader.inFull(request.cell) };
      case "change":
        return change(this.context.model, request.changes, request.mode);
      case "begin_run":
        return { obstacle: this.runs.begin(request.cell, request.source) };
      case "end_run":
        return {
          shown: this.runs.end(request.cell, request.source, request.outputs, request.count),
        };
    }
  }

  private send(data: BrowserMessage): void {
    if (!this.isExpected || this.hasLeft) return;
    // Until it has loaded, its cells are not the notebook's.
    if (this.context.isReady) sendToComm(this.kernel, COMM, { ...data, ...this.place });
    else void this.context.ready.then(() => this.greet());
  }
}
