import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import { INotebookTracker, type NotebookPanel } from "@jupyterlab/notebook";

import { Page } from "./page";

export const documentPlugin: JupyterFrontEndPlugin<void> = {
  id: "jupyter-agent-runtime:document",
  description: "Lets an agent read the open notebook, and make the changes that were accepted.",
  autoStart: true,
  requires: [INotebookTracker],
  activate(_, tracker: INotebookTracker): void {
    // Two views of one notebook have one context.
    const pages = new Map<NotebookPanel["context"], Page>();
    const add = ({ context }: NotebookPanel) => {
      if (pages.has(context)) return;
      const isActive = () => document.hasFocus() && tracker.currentWidget?.context === context;
      pages.set(context, new Page(context, isActive));
      context.disposed.connect(() => pages.delete(context));
    };
    const greet = () => tracker.currentWidget && pages.get(tracker.currentWidget.context)?.greet();
    tracker.forEach(add);
    tracker.widgetAdded.connect((_, panel) => add(panel));
    tracker.currentChanged.connect(greet);
    window.addEventListener("focus", greet);
    window.addEventListener("pagehide", () => pages.forEach((page) => page.leave()));
    window.addEventListener("pageshow", () => pages.forEach((page) => page.comeBack()));
  },
};
