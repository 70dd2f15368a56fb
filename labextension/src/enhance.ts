/** What a script adds to a card's HTML, whether the card is live or saved. */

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
    const button = (event.target as Element).closest<HTMLElement>(".ja-copy");
    if (button) void copy(button);
  });
  // Lumino's own switch: keys pressed on such an element fire no notebook shortcut.
  host.addEventListener("focusin", (event) => {
    const target = event.target as HTMLElement;
    if (target.matches(CONTROLS)) target.dataset.lmSuppressShortcuts = "true";
  });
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
