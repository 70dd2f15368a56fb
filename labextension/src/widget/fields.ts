/** Reads a form that the kernel drew from a schema. */

type Field = HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement;

/** Returns nothing, and points at the field, if one holds text that is not JSON but must be. */
export function readFields(form: HTMLFormElement): Record<string, unknown> | undefined {
  const values = new Map<string, unknown>();
  for (const field of form.querySelectorAll<Field>("[data-field]")) {
    const { field: name = "", json, keep } = field.dataset;
    if (field.matches("[type=radio]:not(:checked)")) continue;
    if (field.type === "checkbox") values.set(name, field.matches(":checked"));
    else if (field.value === "" && keep === undefined) {
      if ("null" in field.dataset) values.set(name, null);
    } else if (field.type === "number") values.set(name, Number(field.value));
    else if (json === undefined) values.set(name, field.value);
    else {
      try {
        values.set(name, JSON.parse(field.value));
      } catch {
        field.setCustomValidity('Write this as JSON, such as "text", 3 or [1, 2].');
        field.addEventListener("input", () => field.setCustomValidity(""), { once: true });
        field.reportValidity();
        return undefined;
      }
    }
  }
  return Object.fromEntries(values);
}
