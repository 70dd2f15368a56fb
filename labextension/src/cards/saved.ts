/** A card as it is in the notebook file. */
import { type IRenderMime, type IRenderMimeRegistry, MimeModel } from "@jupyterlab/rendermime";
import type { ReadonlyPartialJSONObject } from "@lumino/coreutils";
import { Widget } from "@lumino/widgets";

import { addCopyButtons } from "../enhance";
import { followGraph } from "../graph";
import { type CardData, MIME } from "../wire";

export class SavedCard extends Widget {
  private readonly charts = new Map<Element, () => Widget>();

  constructor(
    { data, trusted }: IRenderMime.IMimeModel,
    registry: IRenderMimeRegistry,
    sanitizer: IRenderMime.ISanitizer,
  ) {
    super();
    this.addClass("ja-saved");
    const source = data["text/html"];
    // The extension's styles are the newer, and an untrusted card has no others.
    const html = typeof source === "string" ? source.replace(/^<style>.*?<\/style>/s, "") : "";
    this.node.innerHTML = trusted ? html : sanitizer.sanitize(html);
    addCopyButtons(this.node);
    if (this.node.querySelector(".ja-graph")) followGraph(this.node);
    for (const code of this.node.querySelectorAll(".ja-worked .ja-code")) {
      const freeze = button("Freeze", "freeze");
      freeze.title = "Replace this cell by the code that worked";
      code.after(button("Insert as cell", "insert"), freeze);
    }

    const bundles = (data[MIME] as Partial<CardData> | undefined)?.bundles ?? [];
    this.node.querySelectorAll(".ja-bundle").forEach((place, index) => {
      const bundle = (bundles[index] ?? {}) as ReadonlyPartialJSONObject;
      const mime = registry.preferredMimeType(bundle, trusted ? "any" : "ensure");
      if (!mime) return;
      place.replaceChildren();
      this.charts.set(place, () => {
        const chart = registry.createRenderer(mime);
        Widget.attach(chart, place as HTMLElement);
        void chart.renderModel(new MimeModel({ data: bundle, trusted }));
        const observer = new ResizeObserver(() =>
          chart.processMessage(Widget.ResizeMessage.UnknownSize),
        );
        observer.observe(place);
        chart.disposed.connect(() => observer.disconnect());
        return chart;
      });
    });
  }

  /** Charts measure their place, so they wait until it is in the page. */
  protected onAfterAttach(): void {
    for (const draw of this.charts.values()) {
      const chart = draw();
      this.disposed.connect(() => chart.dispose());
    }
    this.charts.clear();
  }
}

function button(label: string, name: string): HTMLButtonElement {
  const made = document.createElement("button");
  made.type = "button";
  made.className = `ja-button ja-flat ja-icon-${name} ja-${name}`;
  made.textContent = label;
  return made;
}
