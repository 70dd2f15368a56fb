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
