/** Changes cells through the shared model, so that undo and collaboration see them. */
import type { ICell } from "@jupyterlab/nbformat";
import type { INotebookModel } from "@jupyterlab/notebook";

import { type CellChange, MESSAGE_CHARACTERS, type Mode, type Obstacle } from "./wire";

type Shared = INotebookModel["sharedModel"];
type SharedCell = Shared["cells"][number];

export function change(model: INotebookModel, changes: CellChange[], mode: Mode) {
  const shared = model.sharedModel;
  const obstacles: Record<string, Obstacle> = {};
  const ids = new Set(shared.cells.map((cell) => cell.id));
  const possible = changes.filter((each) => {
    const obstacle = model.readOnly ? "locked" : obstacleTo(each, shared, ids);
    if (obstacle) obstacles[each.id] = obstacle;
    else ids.add(each.id);
    return !obstacle;
  });
  const undo: CellChange[] = [];
  if (mode === "check" || (mode === "all" && possible.length < changes.length)) {
    return { obstacles, undo };
  }
  // As for a person's own edits: text is in its cell's history, and the rest in the notebook's.
  const isText = ({ before, after }: CellChange) => before?.cell_type === after?.cell_type;
  for (const { id, before, after } of possible.filter(isText)) {
    setText(shared.getCell(indexOf(shared, id)), after!.source);
    undo.unshift({ id, before: textOf(after!), after: before });
  }
  const order = shared.cells.map((cell) => cell.id);
  asOneStep(shared, () => {
    for (const each of possible) if (!isText(each)) undo.unshift(rearrange(shared, order, each));
  });
  if (JSON.stringify(undo).length > MESSAGE_CHARACTERS) {
    for (const each of undo) each.after &&= textOf(each.after);
  }
  return { obstacles, undo };
}

function obstacleTo(change: CellChange, shared: Shared, ids: Set<string>): Obstacle | null {
  const { id, before, after, anchor = "", index } = change;
  const cell = shared.cells[indexOf(shared, id)];
  if (!before) return cell ? "edited" : ids.has(anchor) || index != null ? null : "missing";
  if (!cell) return "missing";
  if (cell.cell_type !== before.cell_type || cell.getSource() !== before.source) return "edited";
  const locks = after?.cell_type === cell.cell_type ? ["editable"] : ["editable", "deletable"];
  return locks.some((lock) => cell.getMetadata(lock) === false) ? "locked" : null;
}

/**
 * Inserts, deletes or changes the type of a cell, and returns the change that takes that back.
 * It keeps `order` current, since the model's own list waits for the end of the transaction.
 */
function rearrange(shared: Shared, order: string[], change: CellChange): CellChange {
  const { id, before, after, anchor = "", above, index } = change;
  let at = order.indexOf(before ? id : anchor);
  const back: CellChange = { id, before: after && textOf(after), after: null };
  let metadata = {};
  if (before) {
    const old = shared.getCell(indexOf(shared, id)).toJSON() as ICell;
    back.after = { ...old, source: before.source };
    back.anchor = order[at - 1] ?? "";
    back.index = at;
    metadata = old.metadata;
    shared.deleteCell(at);
    order.splice(at, 1);
  } else {
    at = at < 0 ? Math.min(index ?? 0, order.length) : above ? at : at + 1;
  }
  if (after) {
    // A new cell has no output to distrust. One that comes back has its own metadata.
    metadata = after.cell_type === "code" ? { ...metadata, trusted: true } : metadata;
    shared.insertCell(at, { metadata, ...after, id });
    order.splice(at, 0, id);
  }
  return back;
}

/** Only the part that differs, so that a collaborator's cursor stays where it is. */
export function setText(cell: SharedCell, text: string): void {
  // By code point, since half of a surrogate pair would be replaced.
  const [old, next] = [[...cell.getSource()], [...text]];
  const most = Math.min(old.length, next.length);
  let [start, end] = [0, 0];
  while (start < most && old[start] === next[start]) start++;
  while (start + end < most && old.at(-end - 1) === next.at(-end - 1)) end++;
  const offset = (count: number) => old.slice(0, count).join("").length;
  const middle = next.slice(start, next.length - end).join("");
  asOneStep(cell, () => cell.updateSource(offset(start), offset(old.length - end), middle));
}

/** Undo joins changes that come within half a second, the person's included. */
export function asOneStep(shared: Shared | SharedCell, act: () => void): void {
  const history = (shared as { undoManager?: { stopCapturing(): void } | null }).undoManager;
  history?.stopCapturing();
  shared.transact(act);
  history?.stopCapturing();
}

function indexOf(shared: Shared, id: string): number {
  return shared.cells.findIndex((cell) => cell.id === id);
}

function textOf({ cell_type, source }: { cell_type: string; source: string }) {
  return { cell_type, source };
}
