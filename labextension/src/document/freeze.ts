/** Puts the code that worked in the place of its `%%agent` cell. */
import type { Cell } from "@jupyterlab/cells";
import { Notebook } from "@jupyterlab/notebook";
import { UUID } from "@lumino/coreutils";

import { asOneStep, setText } from "./changes";

const AGENT_CELL = /^\s*%%agent(?<options>[ \t][^\n]*)?\n(?<prompt>.*)$/s;

/** Null for a cell that cannot be frozen. */
export function promptOf(cell: Cell | null): string | null {
  if (!cell || cell.isDisposed || !(cell.parent instanceof Notebook)) return null;
  const { model } = cell;
  const isLocked = ["editable", "deletable"].some((lock) => model.getMetadata(lock) === false);
  if (cell.parent.model?.readOnly !== false || isLocked) return null;
  const { options = "", prompt } = AGENT_CELL.exec(model.sharedModel.getSource())?.groups ?? {};
  // Later cells need the Run that -o names, and code makes none.
  return prompt === undefined || /\s-o/.test(options) ? null : prompt.trim();
}

export function freeze(cell: Cell | null, code: string): void {
  const prompt = promptOf(cell);
  if (!cell || prompt === null) return;
  const notebook = cell.parent as Notebook;
  const shared = notebook.model!.sharedModel;
  const index = notebook.widgets.indexOf(cell);
  const { sharedModel } = cell.model;
  const metadata = { ...sharedModel.getMetadata(), trusted: true }; // it has no output yet
  const copy = { id: UUID.uuid4(), cell_type: "code", source: sharedModel.getSource(), metadata };
  // Undo Cell Operation brings the old cell back with its card, and Undo in the new one its text.
  asOneStep(shared, () => {
    shared.insertCell(index + 1, copy);
    shared.deleteCell(index);
  });
  const comment = prompt.split(/\r\n?|\n/).map((line) => `# ${line}`.trimEnd());
  setText(shared.getCell(index), `${comment.join("\n")}\n${code}`);
  notebook.deselectAll();
  notebook.mode = "command";
  notebook.activeCellIndex = index;
  void notebook.scrollToItem(index, "smart").then(() => notebook.activate());
}
