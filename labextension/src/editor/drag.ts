/** Dragging an agent adds a node. Dragging a node connects it to another, or deletes it. */
import type { Send } from "./send";

const SLOP_PX = 5;
const EDGE_PX = 24;

export function listenToDrags(host: HTMLElement, send: Send): void {
  host.addEventListener("pointerdown", (down) => {
    const source = (down.target as Element).closest<HTMLElement>("[data-agent], [data-node]");
    const editor = source?.closest<HTMLElement>(".ja-editor");
    if (source && editor && down.button === 0) drag(editor, source, down, send);
  });
}

function drag(editor: HTMLElement, source: HTMLElement, down: PointerEvent, send: Send): void {
  const { agent, node = "" } = source.dataset;
  const isNew = agent !== undefined;
  const listening = new AbortController();
  const options = { signal: listening.signal, capture: true };
  const trail = document.createElement("span");
  trail.className = isNew ? "ja-button ja-chip ja-ghost" : "ja-thread";
  trail.textContent = isNew ? source.textContent : "";
  let target: HTMLElement | null = null;

  function aim(at: HTMLElement | null): void {
    target?.removeAttribute("data-aimed");
    target = at;
    target?.setAttribute("data-aimed", "");
  }

  function move({ clientX, clientY }: PointerEvent): void {
    if (!trail.isConnected) {
      if (Math.hypot(clientX - down.clientX, clientY - down.clientY) < SLOP_PX) return;
      editor.append(trail);
      editor.dataset.dragging = isNew ? "agent" : "node";
    }
    const frame = editor.getBoundingClientRect();
    const from = source.getBoundingClientRect();
    const [x, y] = isNew ? [clientX, clientY] : [from.x + from.width / 2, from.y + from.height / 2];
    trail.style.left = `${x - frame.x}px`;
    trail.style.top = `${y - frame.y}px`;
    if (!isNew) {
      trail.style.width = `${Math.hypot(clientX - x, clientY - y)}px`;
      trail.style.rotate = `${Math.atan2(clientY - y, clientX - x)}rad`;
    }
    const targets = isNew ? "[data-node], .ja-canvas" : "[data-node], .ja-bin";
    const under = document.elementFromPoint(clientX, clientY)?.closest<HTMLElement>(targets);
    aim(under && under !== source && editor.contains(under) ? under : null);
    nudge(editor.querySelector(".ja-graph"), clientX, clientY);
  }

  function end(): void {
    listening.abort();
    aim(null);
    trail.remove();
    delete editor.dataset.dragging;
  }

  function drop(): void {
    const onto = target;
    if (trail.isConnected) swallowClick();
    end();
    const other = onto?.dataset.node;
    if (!onto) return;
    if (isNew) void send({ action: "add", node: other ?? "", text: agent });
    else void send(other ? { action: "connect", node, other } : { action: "delete", node });
  }

  window.addEventListener("pointermove", move, options);
  window.addEventListener("pointerup", drop, options);
  window.addEventListener("pointercancel", end, options);
  window.addEventListener("keydown", ({ key }) => key === "Escape" && end(), options);
}

/** Scrolls a large graph while the pointer moves near its edge. */
function nudge(graph: Element | null, x: number, y: number): void {
  if (!graph) return;
  const { left, right, top, bottom } = graph.getBoundingClientRect();
  const pull = (at: number, low: number, high: number) =>
    Number(Math.abs(at - high) < EDGE_PX) - Number(Math.abs(at - low) < EDGE_PX);
  graph.scrollBy(EDGE_PX * pull(x, left, right), EDGE_PX * pull(y, top, bottom));
}

/** A drag that ends where it began is followed by a click, which nobody meant. */
function swallowClick(): void {
  const swallow = (event: Event) => event.stopPropagation();
  window.addEventListener("click", swallow, true);
  setTimeout(() => window.removeEventListener("click", swallow, true));
}
