/** A line that says what went wrong, in the look that the kernel gives its own. */
export function problem(text: string): HTMLElement {
  const line = document.createElement("div");
  const icon = document.createElement("span");
  line.className = "ja-problem";
  line.role = "alert";
  icon.className = "ja-icon ja-icon-warning";
  line.append(icon, worded(text));
  return line;
}

/** With the names in backticks set as code. */
function worded(text: string): HTMLElement {
  const words = document.createElement("span");
  text.split(/`([^`\n]{1,100})`/).forEach((part, index) => {
    const name = Object.assign(document.createElement("code"), { className: "ja-word" });
    name.append(part);
    words.append(index % 2 ? name : part);
  });
  return words;
}

/** Puts the kernel's refusal, if there is one, under the card, in place of the last. */
export function showRefusal(host: HTMLElement, refusal: string): HTMLElement | undefined {
  host.querySelector(".ja-root > .ja-problem")?.remove();
  return refusal ? host.querySelector(".ja-root")?.appendChild(problem(refusal)) : undefined;
}
