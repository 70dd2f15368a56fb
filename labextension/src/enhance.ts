/** What a script adds to a card's HTML, whether the card is live or saved. */
import { FREEZE_EVENT, INSERT_EVENT } from "./bridge";
import { markNodes, toggleNode } from "./graph";

const CONTROLS = "a, button, input, select, summary, textarea, [role=button], .ja-scroll, pre";
const COPIED_MS = 1500;

export function addCopyButtons(root: Element): void {
  for (const code of root.querySelectorAll(".ja-code:not(:has(> .ja-copy))")) {
    const button = document.createElement("button");
    button.type = "button";
    button.className = "ja-button ja-tool ja-copy ja-icon-copy";
    button.title = button.ariaLabel = "Copy";
    code.append(button);
  }
}

export function enhance(host: HTMLElement): void {
  host.addEventListener("click", (event) => {
    const control = (event.target as Element).closest<HTMLElement>("a, button");
    if (control?.matches(".ja-copy")) void copy(control);
    else if (control?.matches(".ja-checked")) showSource(control, event);
    else if (control?.matches("a.ja-node")) toggleNode(control, event);
    else if (control?.matches(".ja-worked button") && event.detail < 2) void take(control);
  });
  host.addEventListener("toggle", markNodes, true);
  // Lumino's own switch: keys pressed on such an element fire no notebook shortcut.
  host.addEventListener("focusin", (event) => {
    const target = event.target as HTMLElement;
    if (target.matches(CONTROLS)) target.dataset.lmSuppressShortcuts = "true";
  });
}

/** Goes to the tool call that a number came from: on this card, or else on an earlier one. */
function showSource(link: HTMLElement, event: Event): void {
  event.preventDefault();
  event.stopPropagation();
  const id = CSS.escape(link.getAttribute("href")?.slice(1) ?? "");
  // JupyterLab renames the ids in an untrusted notebook.
  const selector = `.ja-call:is([id="${id}"], [data-jupyter-id="${id}"])`;
  const scopes = [link.closest(".ja-root"), link.closest(".jp-Notebook"), document];
  const call = scopes.map((scope) => scope?.querySelector<HTMLElement>(selector)).find(Boolean);
  if (!call) {
    const note = document.createElement("span");
    note.className = "ja-quiet";
    note.role = "status";
    note.textContent = ` (${link.title}, whose card is not shown)`;
    link.after(note);
    setTimeout(() => note.remove(), 2 * COPIED_MS);
    return;
  }
  call.scrollIntoView({ block: "nearest" });
  call.querySelector("summary")?.focus({ preventScroll: true });
  const ring = { boxShadow: "0 0 0 2px var(--ja-brand)" };
  call.animate([ring, ring, { boxShadow: "0 0 0 2px transparent" }], COPIED_MS);
}

/** Hands over a run's code: as a cell where the extension can insert one, or else by copying. */
async function take(button: HTMLElement): Promise<void> {
  const source = button.closest(".ja-worked")?.querySelector("pre");
  if (!source) return;
  const detail = source.textContent ?? "";
  if (button.matches(".ja-freeze")) {
    button.dispatchEvent(new CustomEvent(FREEZE_EVENT, { bubbles: true, detail }));
    return;
  }
  const insert = new CustomEvent(INSERT_EVENT, { bubbles: true, cancelable: true, detail });
  if (button.matches(".ja-insert") && !button.dispatchEvent(insert)) return;
  const label = (button.dataset.label ??= button.textContent ?? "");
  try {
    await navigator.clipboard.writeText(detail);
    button.textContent = "Copied";
  } catch {
    source.hidden = false;
    getSelection()?.selectAllChildren(source);
    button.textContent = "Press Ctrl+C to copy";
  }
  setTimeout(() => (button.textContent = label), COPIED_MS);
}

async function copy(button: HTMLElement): Promise<void> {
  let outcome = "Copied";
  try {
    await navigator.clipboard.writeText(wholeCode(button));
    button.classList.replace("ja-icon-copy", "ja-icon-check");
  } catch {
    // Browsers offer no clipboard to a page served over plain HTTP.
    getSelection()?.selectAllChildren(button.previousElementSibling ?? button);
    outcome = "Selected: press Ctrl+C to copy";
  }
  button.title = button.ariaLabel = outcome;
  setTimeout(() => {
    button.classList.replace("ja-icon-check", "ja-icon-copy");
    button.title = button.ariaLabel = "Copy";
  }, COPIED_MS);
}

/** Very long code is drawn as several blocks, each marked as continuing the one before. */
function wholeCode(button: HTMLElement): string {
  const pieces = [button.parentElement?.querySelector("pre")?.textContent];
  const blocks = [...(button.closest(".ja-prose")?.querySelectorAll(".ja-block") ?? [])];
  const start = blocks.findIndex((block) => block.contains(button));
  for (const block of blocks.slice(start + 1)) {
    if (!block.matches(".ja-continued")) break;
    pieces.push(block.querySelector("pre")?.textContent);
  }
  return pieces.join("\n");
}
