/** "2 running · $0.12", which opens the sidebar. */
import { Widget } from "@lumino/widgets";

import { add, agentIcon, joined, write } from "./dom";
import type { Snapshot } from "./wire";

export function activity({ active, asking }: Snapshot): string {
  return joined(
    active > asking && `${active - asking} running`,
    asking && `${asking} waiting for you`,
  );
}

export class StatusItem extends Widget {
  private readonly button = add(this.node, "button", "status-button");
  private readonly text: HTMLElement;
  private readonly spoken = add(this.node, "span", "spoken");

  constructor(open: () => void) {
    super();
    this.id = "jupyter-agent-status";
    this.addClass("ja-overview-status");
    add(this.button, "span", "status-icon").append(agentIcon.element({ tag: "span" }));
    this.text = add(this.button, "span", "status-text");
    // Only the activity is announced, since the spend changes with every step.
    this.spoken.role = "status";
    this.button.addEventListener("click", open);
  }

  draw(snapshot: Snapshot): void {
    const doing = activity(snapshot);
    write(this.text, joined(doing, snapshot.spend));
    write(this.spoken, `Agents: ${doing || "none running"}`);
    this.button.ariaLabel = `Agents: ${doing || "none running"}. Spent: ${snapshot.spend}`;
    this.button.title = `Agents in this kernel have spent ${snapshot.spend}.\n${snapshot.spend_detail}`;
    this.toggleClass("ja-mod-active", snapshot.active > 0);
    this.toggleClass("ja-mod-asks", snapshot.asking > 0);
  }
}
