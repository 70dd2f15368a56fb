/** Turns clicks and keys into the commands that the kernel wrote on each control. */
import { REQUEST_EVENT, type RequestDetail } from "../bridge";
import type { Command } from "../wire";
import { readFields } from "./fields";
import type { Link } from "./link";
import { showRefusal } from "./problem";

const PROBLEM_MS = 8000;
/** What Safari reports for the Enter that confirms composed text, after composition has ended. */
export const COMPOSING_KEY = 229;

export function listenToControls(host: HTMLElement, link: Link): void {
  /** `source` has the command, and `pressed` shows that it is under way. */
  async function send(source: HTMLElement, pressed: Element, extra = {}): Promise<boolean> {
    const group = source.closest(".ja-question, .ja-actions, .ja-composer") ?? source;
    const scope = source.closest(".ja-question") ?? group;
    if (scope.querySelector("[data-sending]") || scope.matches("[data-sending]")) return false;
    const command = { ...JSON.parse(source.dataset.command ?? ""), ...extra } as Command;
    const runId = source.closest<HTMLElement>("[data-run]")?.dataset.run ?? "";
    pressed.toggleAttribute("data-sending", true);
    const refusal = await link.request(runId, command);
    pressed.removeAttribute("data-sending");
    if (refusal) {
      const line = showRefusal(host, refusal);
      setTimeout(() => line?.remove(), PROBLEM_MS);
    }
    return !refusal;
  }

  host.addEventListener(REQUEST_EVENT, (event) => {
    const { command, answer } = (event as CustomEvent<RequestDetail>).detail;
    void link.request("", command).then(answer);
  });

  host.addEventListener("click", (event) => {
    const control = ours(event)?.closest<HTMLElement>("button, [role=button]");
    if (!control || control.ariaDisabled === "true") return;
    // A double click's second half could land on whatever took the button's place.
    if (event.detail > 1 && !control.closest(".ja-table, .ja-pager")) event.preventDefault();
    else if ("toggle" in control.dataset) toggleEditor(control);
    else if (control.dataset.command) void send(control, control);
  });

  host.addEventListener("submit", (event) => {
    const form = ours(event);
    if (!(form instanceof HTMLFormElement)) return;
    event.preventDefault();
    const values = readFields(form);
    const pressed = event.submitter ?? form.querySelector("[type=submit]");
    const message = form.querySelector<HTMLTextAreaElement>("[data-enter]");
    if (!values || !pressed || message?.value.trim() === "") return;
    const { into } = form.dataset;
    const sent = message?.value ?? "";
    void send(form, pressed, into ? { [into]: values } : values).then((taken) => {
      // Cleared only now, so that a refused message is not lost.
      if (taken && message?.value.startsWith(sent))
        message.value = message.value.slice(sent.length);
    });
  });

  host.addEventListener("keydown", (event) => {
    const target = ours(event);
    if (!target?.matches("input, select, textarea, [role=button]")) return;
    // For front ends that are not built on Lumino, and listen further up.
    event.stopPropagation();
    if (event.isComposing || event.keyCode === COMPOSING_KEY) {
      if (event.key === "Enter") event.preventDefault();
      return;
    }
    if (target.matches("[role=button]") && (event.key === "Enter" || event.key === " ")) {
      event.preventDefault();
      target.click();
    } else if (event.key === "Escape" && target.closest(".ja-when-editing")) {
      toggleEditor(target);
    } else if (event.key === "Enter" && target instanceof HTMLTextAreaElement) {
      const submits = "enter" in target.dataset ? !event.shiftKey : event.ctrlKey || event.metaKey;
      if (!submits) return;
      event.preventDefault();
      target.form?.requestSubmit();
    }
  });
}

/** The event's target, unless it belongs to a widget or a script inside the card. */
function ours(event: Event): HTMLElement | null {
  const target = event.target as HTMLElement;
  return target.closest(".ja-embedded") ? null : target;
}

function toggleEditor(control: HTMLElement): void {
  const controls = control.closest(".ja-question > *");
  const isEditing = controls?.toggleAttribute("data-editing");
  const first = isEditing ? ".ja-when-editing [data-field]" : "[data-toggle]";
  controls?.querySelector<HTMLElement>(first)?.focus();
}
