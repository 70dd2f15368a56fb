/** Insert as cell. Running the cell is left to the person. */
import { Cell } from "@jupyterlab/cells";
import { Notebook } from "@jupyterlab/notebook";
import type { Widget } from "@lumino/widgets";

/** Returns false for an output that is in no notebook that can be edited, as in a console. */
export function insertBelow(output: Widget, source: string): boolean {
  let cell: Widget | null = output;
  while (cell && !(cell instanceof Cell)) cell = cell.parent;
  const notebook = cell?.parent;
  if (!cell || !(notebook instanceof Notebook) || notebook.model?.readOnly !== false) return false;
  const index = notebook.widgets.findIndex((each) => each === cell) + 1;
  const metadata = { trusted: true }; // it has no output yet
  notebook.model.sharedModel.insertCell(index, { cell_type: "code", source, metadata });
  notebook.deselectAll();
  notebook.activeCellIndex = index;
  void notebook.scrollToItem(index, "smart").then(() => notebook.activate());
  return true;
}
