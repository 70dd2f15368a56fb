/** Hands edits to the kernel, which holds the draft. */
import type { Link } from "../widget/link";
import { showRefusal } from "../widget/problem";
import type { Edit } from "../wire";

export type Send = (edit: Pick<Edit, "action"> & Partial<Edit>) => Promise<void>;

export function sender(host: HTMLElement, link: Link): Send {
  const send: Send = async (edit) => {
    const refusal = await link.request("", {
      type: "edit",
      node: "",
      other: "",
      text: "",
      ...edit,
    });
    showRefusal(host, refusal);
  };
  host.addEventListener("change", (event) => {
    const { dataset, value } = event.target as HTMLInputElement;
    if (dataset.edit) void send({ ...(JSON.parse(dataset.edit) as Edit), text: value });
  });
  return send;
}
