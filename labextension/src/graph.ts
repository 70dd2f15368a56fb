/** A node of a workflow's graph opens its fold, in a live card and in a saved one. */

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
