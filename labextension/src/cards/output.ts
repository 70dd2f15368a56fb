/** One card in an output area: the saved HTML, until and unless its widget really appears. */
import type { ISessionContext } from "@jupyterlab/apputils";
import { OutputArea } from "@jupyterlab/outputarea";
import type { IRenderMime, IRenderMimeRegistry } from "@jupyterlab/rendermime";
import type { ReadonlyPartialJSONObject } from "@lumino/coreutils";
import { Panel, type Widget } from "@lumino/widgets";

import { FREEZE_EVENT, INSERT_EVENT, LIVE_EVENT, SAVED_EVENT } from "../bridge";
import { freeze, promptOf } from "../document/freeze";
import { enhance } from "../enhance";
import { type CardData, MIME } from "../wire";
import { cellOf, insertBelow, removeError } from "./cell";
import type { Comms } from "./comms";
import { LiveCard } from "./live";
import { SavedCard } from "./saved";

export class CardOutput extends Panel implements IRenderMime.IRenderer {
  private model?: IRenderMime.IMimeModel;
  private saved?: SavedCard;
  private live?: LiveCard;
  /** As it was when the card came. Once it is edited, the card answers another. */
  private prompt: string | null = null;
  private liveId: string | null = null;

  constructor(
    private readonly shared: IRenderMimeRegistry,
    private readonly sanitizer: IRenderMime.ISanitizer,
    private readonly comms: Comms,
  ) {
    super();
    this.addClass("ja-output");
    enhance(this.node);
    comms.found.connect(() => this.goLive(), this);
    this.node.addEventListener(LIVE_EVENT, () => this.choose());
    this.node.addEventListener(INSERT_EVENT, (event) => {
      if (insertBelow(this, (event as CustomEvent<string>).detail)) event.preventDefault();
    });
    this.node.addEventListener(FREEZE_EVENT, (event) => {
      freeze(cellOf(this), (event as CustomEvent<string>).detail);
    });
    this.node.addEventListener(SAVED_EVENT, (event) => {
      const data = (event as CustomEvent<ReadonlyPartialJSONObject>).detail;
      this.model?.setData({ data });
    });
  }

  async renderModel(model: IRenderMime.IMimeModel): Promise<void> {
    this.model = model;
    const card = model.data[MIME] as Partial<CardData> | undefined;
    const modelId = (model.trusted && card?.model_id) || null;
    this.saved?.dispose();
    this.saved = undefined;
    if (modelId !== this.liveId) {
      this.live?.dispose();
      this.live = undefined;
      this.liveId = modelId;
    }
    // An output area adopts its renderer only after this call.
    await Promise.resolve();
    this.choose();
    if (card?.outdated) removeError(this, model, card.outdated);
    const session = sessionOf(this);
    if (session) this.comms.watch(session);
    this.goLive();
  }

  /** A cell that is out of view may not be in its notebook yet when its output is drawn. */
  protected onAfterAttach(): void {
    const model = cellOf(this)?.model;
    this.prompt ??= promptOf(cellOf(this));
    model?.contentChanged.connect(this.offerFreeze, this);
    this.offerFreeze();
  }

  private readonly offerFreeze = (): void => {
    this.toggleClass("ja-freezable", !!this.prompt && this.prompt === promptOf(cellOf(this)));
  };

  /** The registry of the notebook or console, which alone knows the kernel's widgets. */
  private get registry(): IRenderMimeRegistry {
    let area = this.parent;
    while (area && !(area instanceof OutputArea)) area = area.parent;
    return area?.rendermime ?? this.shared;
  }

  private goLive(): void {
    const comm = this.liveId && !this.live?.comm.isOpen && this.comms.get(this.liveId);
    if (!comm || this.isDisposed) return;
    this.live?.dispose();
    this.live = new LiveCard(comm, () => this.registry);
    this.live.addClass("ja-waiting-view");
    this.addWidget(this.live);
  }

  private choose(): void {
    if (this.isDisposed || !this.model) return;
    const isLive = Boolean(this.live?.node.querySelector(".ja-live"));
    this.live?.toggleClass("ja-waiting-view", !isLive);
    if (isLive) {
      this.saved?.dispose();
      this.saved = undefined;
    } else if (!this.saved) {
      this.saved = new SavedCard(this.model, this.registry, this.sanitizer);
      this.insertWidget(0, this.saved);
    }
  }
}

/** A console has one too. */
function sessionOf(
  widget: (Widget & { sessionContext?: ISessionContext }) | null,
): ISessionContext | null {
  return widget && (widget.sessionContext ?? sessionOf(widget.parent));
}
