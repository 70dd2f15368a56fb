/** An output area in the sidebar: a card, and what its tools print and display. */
import type { IOutput } from "@jupyterlab/nbformat";
import type { NotebookPanel } from "@jupyterlab/notebook";
import { OutputAreaModel, SimplifiedOutputArea } from "@jupyterlab/outputarea";
import type { KernelMessage as Message } from "@jupyterlab/services";
import { Panel } from "@lumino/widgets";

import { INSERT_EVENT } from "../bridge";
import { insertCode } from "../cards/cell";
import { type CardData, MIME } from "../wire";
import type { Link } from "./link";
import type { Card } from "./wire";

const OUTPUTS = ["stream", "display_data", "error"];
const MOST_PRINTS = 50;

export class CardArea extends Panel {
  private readonly card: SimplifiedOutputArea;
  private readonly prints: SimplifiedOutputArea;
  private shown?: Card;

  constructor(
    panel: NotebookPanel,
    link: Link,
    readonly place: string,
  ) {
    super();
    this.addClass("ja-overview-area");
    const area = (name: string) => {
      const { rendermime } = panel.content;
      const model = new OutputAreaModel({ trusted: true });
      const outputs = new SimplifiedOutputArea({
        model,
        rendermime,
        maxNumberOutputs: MOST_PRINTS,
      });
      outputs.addClass(`ja-overview-${name}`);
      this.addWidget(outputs);
      return outputs;
    };
    [this.card, this.prints] = [area("card"), area("prints")];
    this.node.addEventListener(INSERT_EVENT, (event) => {
      const notebook = panel.content;
      const source = (event as CustomEvent<string>).detail;
      if (insertCode(notebook, notebook.activeCellIndex + 1, source)) event.preventDefault();
    });
    link.cardCame.connect((_, card) => this.draw(card), this);
    link.session.iopubMessage.connect((_, message) => this.hear(message), this);
    if (link.chat) this.draw(link.chat);
  }

  get hasRuns(): boolean {
    return Boolean((this.shown?.bundle[MIME] as CardData | undefined)?.run_ids.length);
  }

  clearPrints(): void {
    this.prints.model.clear();
  }

  private draw(card: Card): void {
    if (card.place !== this.place) return;
    this.shown = card;
    const gone = { "text/plain": "The kernel no longer has this run. history() lists it." };
    const data = MIME in card.bundle ? card.bundle : gone;
    const output = { output_type: "display_data", data, metadata: {} } as IOutput;
    const { model } = this.card;
    if (model.length) model.set(0, output);
    else model.add(output);
  }

  private hear({ header, parent_header, content }: Message.IMessage): void {
    const isOurs = this.shown && parent_header.msg_id === this.shown.request;
    if (!isOurs || !OUTPUTS.includes(header.msg_type)) return;
    this.prints.model.add({ ...content, output_type: header.msg_type });
  }
}
