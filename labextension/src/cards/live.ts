/** A view of a card, drawn by the script that its kernel sent, which therefore understands it. */
import { type IRenderMimeRegistry, MimeModel } from "@jupyterlab/rendermime";
import { Widget } from "@lumino/widgets";

import { load } from "../widget/embed";
import type { cardWidget } from "../widget/view";
import { WIDGET_MIME } from "../wire";
import type { CardComm } from "./comms";

type Script = ReturnType<typeof cardWidget>;
type Model = Parameters<Script["initialize"]>[0]["model"];

const scripts = new WeakMap<CardComm, Promise<Script>>();
const styles = new Set<string>();

export class LiveCard extends Widget {
  /** `registry` is the document's, which alone knows the widgets that a card may embed. */
  constructor(
    readonly comm: CardComm,
    private readonly registry: () => IRenderMimeRegistry,
  ) {
    super();
    this.draw().catch(console.error);
  }

  private async draw(): Promise<void> {
    if (!scripts.has(this.comm)) scripts.set(this.comm, start(this.comm));
    const script = await scripts.get(this.comm)!;
    if (this.isDisposed) return;
    const widget_manager = {
      get_model: (id: string) => id,
      create_view: (id: string) => this.embed(id),
    };
    const unmount = script.render({ model: { widget_manager } as unknown as Model, el: this.node });
    this.disposed.connect(unmount);
  }

  private embed(model_id: string) {
    const view = this.registry().createRenderer(WIDGET_MIME);
    const data = { [WIDGET_MIME]: { version_major: 2, version_minor: 0, model_id } };
    void view.renderModel(new MimeModel({ data, trusted: true }));
    return { luminoWidget: view, remove: () => view.dispose() };
  }
}

async function start(comm: CardComm): Promise<Script> {
  const { _esm, _css } = await comm.assets();
  if (!styles.has(_css)) {
    styles.add(_css);
    document.head.appendChild(document.createElement("style")).textContent = _css;
  }
  const script = (await load<() => Script>(_esm)).default();
  script.initialize({ model: comm as unknown as Model });
  return script;
}
