/** Tells the person of a question that nothing on the page shows, as after Clear Outputs. */
import { Notification } from "@jupyterlab/apputils";

import { cellWithCard } from "./cells";
import type { Current } from "./current";
import type { Sidebar } from "./sidebar";

/** A new card reaches its cell a moment after its run is listed. */
const GRACE_MS = 2000;

export function announceUnseen(current: Current, sidebar: Sidebar): void {
  const waits = new Map<string, { since: number; notice?: string }>();
  // The kernel repeats its snapshot while a run is active, so this is called every few seconds.
  current.changed.connect(() => {
    const { notebook, snapshot } = current;
    const unseen = (snapshot?.runs ?? []).filter(
      (run) =>
        run.asks &&
        !sidebar.shows(run) &&
        (run.in_sidebar || cellWithCard(notebook!.content, run) < 0),
    );
    for (const [id, { notice }] of waits) {
      if (unseen.some((run) => run.id === id)) continue;
      if (notice) Notification.dismiss(notice);
      waits.delete(id);
    }
    for (const run of unseen) {
      const wait = waits.get(run.id) ?? { since: Date.now() };
      waits.set(run.id, wait);
      if (wait.notice || Date.now() - wait.since < GRACE_MS) continue;
      wait.notice = Notification.warning("An agent is waiting for your answer.", {
        autoClose: false,
        actions: [{ label: "Show", callback: () => sidebar.reveal(run) }],
      });
    }
  });
}
