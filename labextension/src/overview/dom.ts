import { LabIcon } from "@jupyterlab/ui-components";

export const agentIcon = new LabIcon({
  name: "jupyter-agent-runtime:agent",
  svgstr:
    '<svg xmlns="http://www.w3.org/2000/svg" width="16" viewBox="0 0 24 24">' +
    '<path class="jp-icon3" fill="#616161" d="M10 5l2.4 6.1 6.1 2.4-6.1 2.4L10 22l-2.4-6.1' +
    '-6.1-2.4 6.1-2.4zM18.5 1.5l1.1 2.9 2.9 1.1-2.9 1.1-1.1 2.9-1.1-2.9-2.9-1.1 2.9-1.1z"/></svg>',
});

/** Adds an element whose class has the overview's prefix. */
export function add<Tag extends keyof HTMLElementTagNameMap>(
  parent: Element,
  tag: Tag,
  name: string,
): HTMLElementTagNameMap[Tag] {
  const element = parent.appendChild(document.createElement(tag));
  element.className = `ja-overview-${name}`;
  return element;
}

/** Text that has not changed is left alone, or a screen reader would say it again. */
export function write(element: Element, text: string): void {
  if (element.textContent !== text) element.textContent = text;
}

export function joined(...parts: (string | false | 0)[]): string {
  return parts.filter(Boolean).join(" · ");
}
