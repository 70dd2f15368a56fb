/** What a script adds to a workflow's graph, in a live card and in a saved one. */

/** The first of these that there is matters most. */
const WANTED = [
  "[data-node][aria-expanded=true]",
  "a.ja-node.ja-waiting",
  "a.ja-node.ja-error",
  "a.ja-node.ja-running",
];

/**
 * A large graph scrolls in its frame, whose corner may well be empty. Call the result after each
 * change, to bring the node that matters into view, unless the reader is looking elsewhere.
 */
export function followGraph(host: HTMLElement): () => void {
  let last: Element | undefined;
  let isHeld = false;
  for (const name of ["wheel", "pointerdown", "keydown"]) {
    const hold = ({ target }: Event) => (isHeld ||= !!(target as Element).closest(".ja-graph"));
    host.addEventListener(name, hold, { passive: true, capture: true });
  }
  function follow(): void {
    const graph = host.querySelector(".ja-graph");
    if (!graph?.clientWidth) return;
    const wanted = WANTED.map((each) => graph.querySelector(each)).find(Boolean);
    const node = wanted ?? (last ? null : graph.querySelector(".ja-node"));
    if (!node || node === last || (isHeld && !node.matches("[data-node]"))) return;
    last = node;
    const [inner, outer] = [node.getBoundingClientRect(), graph.getBoundingClientRect()];
    const toMiddle = (start: "left" | "top", end: "right" | "bottom") =>
      inner[start] < outer[start] || inner[end] > outer[end]
        ? (inner[start] + inner[end] - outer[start] - outer[end]) / 2
        : 0;
    graph.scrollBy(toMiddle("left", "right"), toMiddle("top", "bottom"));
  }
  // It has no size until its cell is shown.
  new ResizeObserver(follow).observe(host);
  return follow;
}

export function toggleNode(node: HTMLElement, event: Event): void {
  event.preventDefault();
  event.stopPropagation();
  const { nodes, folds } = partsAround(node);
  const own = folds[nodes.indexOf(node)];
  if (!own) return;
  const opens = !own.open;
  for (const fold of folds) fold.open &&= fold.querySelector(".ja-question") !== null;
  own.open = opens;
  if (opens) own.scrollIntoView({ block: "nearest" });
}

/** Marks the nodes whose folds are open, whoever opened them. */
export function markNodes(event: Event): void {
  const fold = event.target as HTMLElement;
  if (!fold.matches(".ja-node-fold")) return;
  const { nodes, folds } = partsAround(fold);
  nodes.forEach((node, index) => (node.ariaExpanded = String(folds[index]?.open ?? false)));
}

/** They pair up by order, since an untrusted notebook renames ids. */
function partsAround(el: Element) {
  const body = el.closest(".ja-body");
  const all = <T extends Element>(selector: string) => [
    ...(body?.querySelectorAll<T>(`:scope > ${selector}`) ?? []),
  ];
  return {
    nodes: all<HTMLElement>(".ja-graph .ja-node"),
    folds: all<HTMLDetailsElement>(".ja-node-folds > .ja-node-fold"),
  };
}
