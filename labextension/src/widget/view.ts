/** One view of a card. There may be several, and none holds any state of the run's. */
import type { AnyModel } from "@anywidget/types";

import { bridge, LIVE_EVENT, SAVED_EVENT } from "../bridge";
import { enhance } from "../enhance";
import { followGraph } from "../graph";
import { tick } from "./clocks";
import { listenToControls } from "./controls";
import { Follower } from "./follow";
import type { Link, Listener } from "./link";
import { Mirror } from "./mirror";

const TICK_MS = 250;

export function mount(el: HTMLElement, link: Link, model: AnyModel): () => void {
  const host = el.appendChild(document.createElement("div"));
  host.className = "ja-view";
  host.tabIndex = -1;
  const mirror = new Mirror(host, link.root, model);
  const follower = new Follower(host);
  const followNode = followGraph(host);
  const clocks = host.getElementsByClassName("ja-clock");
  const timer = setInterval(() => link.connected && tick(clocks, link.now), TICK_MS);
  listenToControls(host, link);
  if (!bridge.extension) enhance(host);

  function announce(): void {
    const isLive = link.connected && link.root.put !== undefined;
    if (isLive === host.classList.contains("ja-live")) return;
    host.classList.toggle("ja-live", isLive);
    host.dispatchEvent(new Event(LIVE_EVENT, { bubbles: true }));
  }

  const listener: Listener = {
    changed(entries) {
      const focused = host.contains(document.activeElement) ? document.activeElement : null;
      follower.around(() => {
        mirror.update(entries);
        tick(clocks, link.now);
        announce();
      });
      followNode();
      // Otherwise the keyboard would start again from the top of the page.
      if (focused && !focused.isConnected) {
        const next = "[data-editing] .ja-when-editing [data-field], [data-enter]";
        (host.querySelector<HTMLElement>(next) ?? host).focus({ preventScroll: true });
      }
    },
    saved: (detail) => host.dispatchEvent(new CustomEvent(SAVED_EVENT, { bubbles: true, detail })),
    lost: announce,
  };
  link.listeners.add(listener);
  listener.changed([]);

  return () => {
    link.listeners.delete(listener);
    clearInterval(timer);
    mirror.dispose();
  };
}
