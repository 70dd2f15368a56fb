/** A widget or a script in a card. Until it has drawn, and if it fails, the default stays. */
import type { AnyModel } from "@anywidget/types";
import type { Widget } from "@lumino/widgets";

import { bridge, type ToolRenderer } from "../bridge";
import type { ScriptEmbed, WidgetEmbed } from "../wire";
import { problem } from "./problem";

/** The part of ipywidgets' manager that anywidget's types leave out. */
interface Manager {
  get_model(id: string): Promise<unknown>;
  create_view(model: unknown): Promise<{ luminoWidget: Widget; remove(): void }>;
}

type Cleanup = (() => void) | void;

const modules = new Map<string, Promise<unknown>>();

export class Embed {
  private readonly el = document.createElement("div");
  private shown = "";
  private cleanup: Cleanup = undefined;
  private work = Promise.resolve();

  constructor(private readonly model: AnyModel) {}

  show(host: Element, embed: WidgetEmbed | ScriptEmbed): void {
    if (this.el.parentNode !== host) host.append(this.el);
    const wanted = JSON.stringify(embed);
    if (wanted === this.shown) return;
    this.shown = wanted;
    this.work = this.work.then(async () => {
      if (wanted !== this.shown) return;
      try {
        this.clear();
        this.el.className = "ja-embedded";
        this.cleanup = await (embed.type === "widget" ? this.widget(embed) : this.script(embed));
      } catch (error) {
        this.el.className = "";
        this.el.replaceChildren(problem(`The renderer failed. ${String(error)}`));
      }
    });
  }

  dispose(): void {
    this.shown = "";
    this.el.remove();
    this.work = this.work.then(() => this.clear()).catch(console.error);
  }

  private clear(): void {
    const cleanup = this.cleanup;
    this.cleanup = undefined;
    if (typeof cleanup === "function") cleanup();
    this.el.replaceChildren();
  }

  private async script({ source, call }: ScriptEmbed): Promise<Cleanup> {
    const render =
      source === null
        ? bridge.renderers.get(call.name)
        : (await load<ToolRenderer>(source)).default;
    if (typeof render !== "function") throw new TypeError("Its default export is not a function.");
    return render({ el: this.el, call });
  }

  private async widget({ model_id }: WidgetEmbed): Promise<Cleanup> {
    const manager = this.model.widget_manager as unknown as Manager;
    const view = await manager.create_view(await manager.get_model(model_id));
    const widget = view.luminoWidget;
    // Lumino attaches only inside the page, and a notebook keeps distant cells out of it. Its
    // class comes from the widget, since the page's copy of Lumino cannot be imported from here.
    const lumino = widget.constructor as typeof Widget;
    const observer = new ResizeObserver(() => {
      if (!this.el.isConnected) return;
      if (!widget.isAttached) lumino.attach(widget, this.el);
      // No layout of Lumino's is above it, to tell a chart that its width has changed.
      widget.processMessage(lumino.ResizeMessage.UnknownSize);
    });
    observer.observe(this.el);
    return () => {
      observer.disconnect();
      if (widget.isAttached && !widget.node.isConnected) widget.clearFlag(lumino.Flag.IsAttached);
      view.remove();
    };
  }
}

export function load<T>(source: string): Promise<{ default: T }> {
  let module = modules.get(source);
  if (!module) {
    const url = URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
    module = import(/* webpackIgnore: true */ url).finally(() => URL.revokeObjectURL(url));
    modules.set(source, module);
  }
  return module as Promise<{ default: T }>;
}
