/** Reads a form that the kernel drew from a schema. */

type Field = HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement;

/** Newer browsers have `rawJSON`, and give a reviver each value's own text. */
const json = JSON as {
  parse(text: string, reviver: (key: string, value: unknown, at?: Source) => unknown): unknown;
  rawJSON?(text: string): unknown;
};
type Source = { source?: string };

const NOT_JSON = 'Write this as JSON, such as "text", 3 or [1, 2].';
const TOO_LONG = "This browser would round a number this long. Use a newer browser.";

/** Returns nothing, and points at the field, if one holds what cannot be sent. */
export function readFields(form: HTMLFormElement): Record<string, unknown> | undefined {
  const values = new Map<string, unknown>();
  for (const field of form.querySelectorAll<Field>("[data-field]")) {
    const { field: name = "", keep } = field.dataset;
    if (field.matches("[type=radio]:not(:checked)")) continue;
    if (field.type === "checkbox") values.set(name, field.matches(":checked"));
    else if (field.value === "" && keep === undefined) {
      if ("null" in field.dataset) values.set(name, null);
    } else {
      try {
        values.set(name, valueOf(field));
      } catch (error) {
        field.setCustomValidity(error instanceof RangeError ? TOO_LONG : NOT_JSON);
        field.addEventListener("input", () => field.setCustomValidity(""), { once: true });
        field.reportValidity();
        return undefined;
      }
    }
  }
  return Object.fromEntries(values);
}

function valueOf({ type, value: text, dataset }: Field): unknown {
  if (type === "number") return exact(Number(text), text);
  if (dataset.json === undefined) return text;
  return json.parse(text, (_, value, at) => exact(value, at?.source));
}

/** A number here holds 53 bits, so a longer id would become that of another record. */
function exact(value: unknown, text: string | undefined): unknown {
  if (typeof value !== "number" || Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value;
  if (text !== undefined && !/^-?\d+$/.test(text)) return value; // Python takes it as a float too
  if (text === undefined || !json.rawJSON) throw new RangeError(TOO_LONG);
  return json.rawJSON(String(BigInt(text)));
}
