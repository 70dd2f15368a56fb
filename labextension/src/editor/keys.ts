/** The editor's keys. All else is a button or a field, which Tab reaches. */
import type { Send } from "./send";

export function listenToKeys(host: HTMLElement, send: Send): void {
  // Lumino's own switch. Without it, a "d" pressed here twice would delete the cell.
  host.dataset.lmSuppressShortcuts = "true";

  function onKey(event: KeyboardEvent): void {
    const target = event.target as HTMLElement;
    const key = event.key.toLowerCase();
    const withControl = event.ctrlKey || event.metaKey;
    const isField = target.matches("input, textarea, select");
    const { node } = target.dataset;
    if (event.isComposing) return;
    if (withControl && (key === "s" || (key === "enter" && isField))) {
      target.blur(); // which sends what was typed
      target.focus();
      if (key === "s") void send({ action: "save" });
    } else if (withControl && !isField && (key === "z" || key === "y")) {
      void send({ action: key === "y" || event.shiftKey ? "redo" : "undo" });
    } else if (node && (key === "delete" || key === "backspace")) {
      void send({ action: "delete", node });
    } else if (node && key.startsWith("arrow")) {
      neighbour(host, target, key)?.focus();
    } else return;
    event.preventDefault();
    event.stopPropagation();
  }
  host.addEventListener("keydown", onKey, true);
}

function neighbour(host: HTMLElement, from: HTMLElement, arrow: string): HTMLElement | undefined {
  const here = from.getBoundingClientRect();
  const sign = arrow === "arrowleft" || arrow === "arrowup" ? -1 : 1;
  const isVertical = arrow === "arrowup" || arrow === "arrowdown";
  return [...host.querySelectorAll<HTMLElement>("[data-node]")]
    .map((el) => {
      const { x, y } = el.getBoundingClientRect();
      const [ahead, aside] = isVertical ? [y - here.y, x - here.x] : [x - here.x, y - here.y];
      return { el, ahead: sign * ahead, cost: Math.abs(ahead) + 2 * Math.abs(aside) };
    })
    .filter(({ ahead }) => ahead > 1)
    .sort((one, other) => one.cost - other.cost)[0]?.el;
}
