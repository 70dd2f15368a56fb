/** A line that says what went wrong, in the look that the kernel gives its own. */
export function problem(text: string): HTMLElement {
  const line = document.createElement("div");
  const icon = document.createElement("span");
  line.className = "ja-problem";
  line.role = "alert";
  icon.className = "ja-icon ja-icon-warning";
  line.append(icon, text);
  return line;
}

/** Puts the kernel's refusal, if there is one, under the card, in place of the last. */
export function showRefusal(host: HTMLElement, refusal: string): HTMLElement | undefined {
  host.querySelector(".ja-root > .ja-problem")?.remove();
  return refusal ? host.querySelector(".ja-root")?.appendChild(problem(refusal)) : undefined;
}
