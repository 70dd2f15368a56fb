/** The notebook that the person is working in, and its kernel's link. */
import type { ISessionContext } from "@jupyterlab/apputils";
import type { INotebookTracker, NotebookPanel } from "@jupyterlab/notebook";
import { Signal } from "@lumino/signaling";

import { Link } from "./link";
import type { Snapshot } from "./wire";

export class Current {
  readonly changed = new Signal<this, void>(this);
  readonly unheard = new Signal<this, Link>(this);
  // Every open notebook has one, so that switching shows the right figures at once.
  private readonly links = new WeakMap<ISessionContext, Link>();

  constructor(private readonly tracker: INotebookTracker) {
    tracker.forEach((notebook) => this.linkOf(notebook));
    tracker.widgetAdded.connect((_, notebook) => this.linkOf(notebook));
    tracker.currentChanged.connect(() => this.changed.emit());
  }

  get notebook(): NotebookPanel | null {
    const notebook = this.tracker.currentWidget;
    return notebook && !notebook.isDisposed ? notebook : null;
  }

  get link(): Link | null {
    return this.notebook && this.linkOf(this.notebook);
  }

  get snapshot(): Snapshot | null {
    return this.link?.snapshot ?? null;
  }

  private linkOf({ sessionContext: session }: NotebookPanel): Link {
    const known = this.links.get(session);
    if (known) return known;
    const link = new Link(session);
    this.links.set(session, link);
    const announce = () => {
      if (this.notebook?.sessionContext === session) this.changed.emit();
    };
    link.changed.connect(announce);
    session.propertyChanged.connect(announce);
    link.unheard.connect(() => this.unheard.emit(link));
    return link;
  }
}
