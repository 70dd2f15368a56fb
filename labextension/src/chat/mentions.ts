/** What `@` can name. jupyter_agent/_notebook/mentions.py reads the same forms. */
import type { ICellModel } from "@jupyterlab/cells";
import type { Notebook } from "@jupyterlab/notebook";

export interface Mention {
  /** As it is written after the `@`. */
  name: string;
  detail: string;
  cell?: ICellModel;
}

const TYPED = /(?<![\p{L}\p{N}_@/.])@([\p{L}\p{N}_:]*)$/u;
const CELL = /@cell:\d+/g;
const OFFERED = 40;
const DETAIL_CHARACTERS = 80;

/** What has been typed of a mention that ends at the cursor. */
export function typedMention(before: string): string | undefined {
  return TYPED.exec(before.slice(-200))?.[1];
}

/** The selected cell comes first. A cell is also found by its text. */
export function offers(typed: string, variables: Mention[], notebook: Notebook): Mention[] {
  const wanted = typed.toLowerCase();
  const cells = notebook.widgets.flatMap(({ model: cell }, index) => {
    const source = cell.sharedModel.getSource().trim();
    const detail = source.slice(0, DETAIL_CHARACTERS).replace(/\s+/g, " ");
    return source ? [{ name: `cell:${index + 1}`, detail, cell }] : [];
  });
  const selected = cells.filter(({ cell }) => cell === notebook.activeCell?.model);
  const all: Mention[] = [...new Set([...selected, ...variables, ...cells])];
  const tests = [
    ({ name }: Mention) => name.toLowerCase() === wanted,
    ({ name }: Mention) => name.toLowerCase().startsWith(wanted),
    ({ name }: Mention) => name.toLowerCase().includes(wanted),
    ({ cell }: Mention) => cell?.sharedModel.getSource().toLowerCase().includes(wanted),
  ];
  return [...new Set(tests.flatMap((test) => all.filter(test)))].slice(0, OFFERED);
}

/** Cells may have moved since they were picked. `picked` has their ids by what was written. */
export function renumbered(text: string, picked: Map<string, string>, notebook: Notebook): string {
  return text.replace(CELL, (written) => {
    if (!picked.has(written)) return written;
    const index = notebook.widgets.findIndex((cell) => cell.model.id === picked.get(written));
    if (index < 0) throw new Error(`${written} has been deleted. Take it out of the message.`);
    return `@cell:${index + 1}`;
  });
}
