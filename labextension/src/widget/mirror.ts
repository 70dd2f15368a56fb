/** Keeps elements in step with the tree, touching only those whose node has changed. */
import type { AnyModel } from "@anywidget/types";
import morphdom from "morphdom";

import { addCopyButtons } from "../enhance";
import { Embed } from "./embed";
import type { Entry } from "./link";

interface Shown {
  el: Element;
  html: string;
  children: Entry[];
  embed?: Embed;
}

export class Mirror {
  private readonly shown = new Map<Entry, Shown>();

  constructor(
    host: HTMLElement,
    private readonly root: Entry,
    private readonly model: AnyModel,
  ) {
    host.append(this.place(root).el);
    this.update([root]);
  }

  update(entries: Entry[]): void {
    const drawn = new Set<Entry>();
    for (const entry of entries) if (this.shown.has(entry)) this.draw(entry, drawn);
  }

  dispose(): void {
    this.forget(this.root);
  }

  private place(entry: Entry): Shown {
    const el = document.createElement("template"); // shows nothing, wherever it is
    const shown = { el, html: "", children: [] };
    this.shown.set(entry, shown);
    return shown;
  }

  private draw(entry: Entry, drawn: Set<Entry>): void {
    const { put } = entry;
    const shown = this.shown.get(entry);
    if (!put || !shown || drawn.has(entry)) return;
    drawn.add(entry);

    const children = [...entry.children.values()];
    for (const child of shown.children) if (!children.includes(child)) this.forget(child);
    if (!put.embed) {
      shown.embed?.dispose();
      shown.embed = undefined;
    }
    if (put.html !== shown.html) {
      const keepsContent = Boolean(children.length || shown.embed);
      shown.el = redraw(shown, parse(put.html), keepsContent);
      shown.html = put.html;
      addCopyButtons(
        shown.el.matches(".ja-code") ? (shown.el.parentElement ?? shown.el) : shown.el,
      );
    }
    shown.children = children;

    let next = shown.el.firstChild;
    for (const child of children) {
      const known = this.shown.get(child);
      const { el } = known ?? this.place(child);
      // Moving an element that is already in place would cost it its focus and scroll position.
      if (el === next) next = el.nextSibling;
      else shown.el.insertBefore(el, next);
      if (!known) this.draw(child, drawn);
    }
    if (put.embed) (shown.embed ??= new Embed(this.model)).show(shown.el, put.embed);
  }

  private forget(entry: Entry): void {
    const shown = this.shown.get(entry);
    this.shown.delete(entry);
    shown?.embed?.dispose();
    shown?.el.remove();
    shown?.children.forEach((child) => this.forget(child));
  }
}

function parse(html: string): Element {
  const template = document.createElement("template");
  template.innerHTML = html;
  return document.adoptNode(template.content.firstElementChild ?? template);
}

function redraw({ el, html }: Shown, fresh: Element, keepsContent: boolean): Element {
  if (el.tagName !== fresh.tagName) {
    el.replaceWith(fresh);
    return fresh;
  }
  if (!keepsContent) {
    morphdom(el, fresh, {
      getNodeKey: () => undefined,
      onBeforeElUpdated(from, to) {
        if (from instanceof HTMLDetailsElement) to.toggleAttribute("open", from.open);
        return !from.isEqualNode(to);
      },
    });
    return el;
  }
  // Only what the kernel changed, so that a fold stays as the reader left it.
  const before = parse(html);
  if (before.hasChildNodes()) el.replaceChildren();
  for (const name of new Set([...before.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (value === null) el.removeAttribute(name);
    else if (value !== before.getAttribute(name)) el.setAttribute(name, value);
  }
  return el;
}
