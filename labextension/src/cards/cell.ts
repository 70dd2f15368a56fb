/** What a card does to its notebook. Running cells is left to the person. */
import { Cell, CodeCell } from "@jupyterlab/cells";
import { Notebook } from "@jupyterlab/notebook";
import type { IRenderMime } from "@jupyterlab/rendermime";
import type { Widget } from "@lumino/widgets";

import type { CellError } from "../wire";

export function cellOf(widget: Widget | null): Cell | null {
  return !widget || widget instanceof Cell ? widget : cellOf(widget.parent);
}

export function removeError(output: Widget, card: IRenderMime.IMimeModel, error: CellError): void {
  const cell = cellOf(output);
  if (!(cell instanceof CodeCell)) return;
  const { outputs, sharedModel } = cell.model;
  // The error that ended the cell is its last, and lies below the card.
  for (let at = outputs.length - 1; at >= 0 && outputs.get(at) !== card; at--) {
    if (outputs.get(at).type !== "error") continue;
    const { ename, evalue } = outputs.get(at).toJSON();
    // `outputs.remove` would give the shared model, which is what gets saved, a wrong range.
    if (ename === error.ename && evalue === error.evalue) sharedModel.updateOutputs(at, at + 1, []);
    return;
  }
}

/** Returns false for an output that is in no notebook that can be edited, as in a console. */
export function insertBelow(output: Widget, source: string): boolean {
  const cell = cellOf(output);
  const notebook = cell?.parent;
  if (!(notebook instanceof Notebook)) return false;
  return insertCode(notebook, notebook.widgets.findIndex((each) => each === cell) + 1, source);
}

export function insertCode(notebook: Notebook, index: number, source: string): boolean {
  if (notebook.model?.readOnly !== false) return false;
  const metadata = { trusted: true }; // it has no output yet
  notebook.model.sharedModel.insertCell(index, { cell_type: "code", source, metadata });
  notebook.deselectAll();
  notebook.activeCellIndex = index;
  void notebook.scrollToItem(index, "smart").then(() => notebook.activate());
  return true;
}
