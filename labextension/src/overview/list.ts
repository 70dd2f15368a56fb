/** Runs or chats. Rows are changed in place, so that focus and a click under way survive. */
import { stopIcon } from "@jupyterlab/ui-components";
import { Widget } from "@lumino/widgets";

import { add, joined, write } from "./dom";
import type { Row } from "./wire";

export interface RowActions {
  jump(row: Row): void;
  stop(row: Row): void;
  isStopping(row: Row): boolean;
}

const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });

class RowView {
  readonly node = document.createElement("li");
  readonly main = add(this.node, "button", "jump");
  readonly stop = add(this.node, "button", "stop");
  private readonly icon = add(this.main, "span", "icon");
  private readonly title = add(this.main, "span", "title");
  private readonly facts = add(this.main, "span", "facts");
  private readonly detail = add(this.facts, "span", "detail");
  private readonly spend = add(this.facts, "span", "spend");

  constructor(
    private row: Row,
    private readonly actions: RowActions,
  ) {
    this.node.className = "ja-overview-row";
    this.stop.append(stopIcon.element({ tag: "span" }));
    this.stop.title = "Stop";
    this.main.addEventListener("click", () => actions.jump(this.row));
    this.stop.addEventListener("click", () => {
      if (!actions.isStopping(this.row)) actions.stop(this.row);
    });
  }

  draw(row: Row): void {
    this.row = row;
    const stopping = this.actions.isStopping(row);
    const detail = joined(stopping ? "Stopping" : row.label, row.detail);
    this.node.dataset.state = stopping ? "cancelling" : row.asks ? "waiting" : row.state;
    this.icon.className = `ja-overview-icon ja-icon-${stopping ? "spinner" : row.icon}`;
    write(this.title, row.title);
    write(this.spend, row.spend);
    write(this.detail, detail);
    const started = `Started at ${TIME.format(row.started * 1000)}`;
    this.main.title = `${row.title}\n${detail}\n${started}\nClick to show it`;
    this.main.ariaLabel = `${joined(row.title, detail, row.spend)}. Show it`;
    this.stop.ariaLabel = `Stop: ${row.title}`;
    this.stop.ariaDisabled = String(stopping);
    if (!row.active && document.activeElement === this.stop) this.main.focus();
    this.stop.hidden = !row.active;
  }
}

export class RowList extends Widget {
  private readonly list = add(this.node, "ul", "list");
  private readonly note = add(this.node, "p", "note");
  private views = new Map<string, RowView>();
  /** The one row that Tab stops at. */
  private cursor?: RowView;

  constructor(
    label: string,
    private readonly actions: RowActions,
  ) {
    super();
    this.addClass("ja-overview-rows");
    this.list.role = "list"; // Safari drops the role along with the bullets
    this.list.ariaLabel = label;
    this.list.addEventListener("keydown", (event) => this.move(event));
    this.list.addEventListener("focusin", () => this.point(this.focused));
  }

  draw(rows: Row[], note: string): void {
    const focus = this.focused && (document.activeElement as HTMLElement);
    const before = this.views;
    this.views = new Map(
      rows.map((row) => [row.id, before.get(row.id) ?? new RowView(row, this.actions)]),
    );
    for (const [id, view] of before) if (!this.views.has(id)) view.node.remove();
    rows.forEach((row, index) => {
      const view = this.views.get(row.id)!;
      const there = this.list.children[index] ?? null;
      if (there !== view.node) this.list.insertBefore(view.node, there);
      view.draw(row);
    });
    this.point(this.cursor?.node.parentNode ? this.cursor : undefined);
    // Moving or removing a row takes the focus from it.
    if (focus && !this.focused) {
      if (focus.isConnected && !focus.hidden) focus.focus();
      else this.focus();
    }
    write(this.note, note);
    this.note.hidden = !note;
  }

  focus(): void {
    (this.cursor ?? [...this.views.values()][0])?.main.focus();
  }

  private get focused(): RowView | undefined {
    return [...this.views.values()].find((view) => view.node.contains(document.activeElement));
  }

  private point(at: RowView | undefined): void {
    this.cursor = at;
    const views = [...this.views.values()];
    for (const view of views) {
      view.main.tabIndex = view.stop.tabIndex = view === (at ?? views[0]) ? 0 : -1;
    }
  }

  private move(event: KeyboardEvent): void {
    const views = [...this.views.values()];
    const at = views.findIndex((view) => view === this.cursor);
    const places = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: views.length - 1 };
    if (!(event.key in places)) return;
    event.preventDefault();
    views[places[event.key as keyof typeof places]]?.main.focus();
  }
}
