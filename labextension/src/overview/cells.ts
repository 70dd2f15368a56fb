/** Finds and adds cells. Running them is left to the person. */
import type { JupyterFrontEnd } from "@jupyterlab/application";
import { CodeCell, type ICellModel, isCodeCellModel } from "@jupyterlab/cells";
import type { Notebook, NotebookPanel } from "@jupyterlab/notebook";
import type { IOutputModel } from "@jupyterlab/rendermime";

import { LOADS } from "../document/wire";
import { type CardData, MIME } from "../wire";
import type { Settings } from "./settings";
import type { Row } from "./wire";

const LOAD = "%load_ext jupyter_agent";

function cellsOf(notebook: Notebook): ICellModel[] {
  return notebook.widgets.map((cell) => cell.model);
}

function outputsOf(cell: ICellModel | undefined): IOutputModel[] {
  if (!cell || !isCodeCellModel(cell)) return [];
  return Array.from({ length: cell.outputs.length }, (_, index) => cell.outputs.get(index));
}

async function select(notebook: Notebook, index: number): Promise<void> {
  notebook.deselectAll();
  notebook.activeCellIndex = index;
  await notebook.scrollToItem(index, "smart");
}

/** The index of the cell that shows a run, or -1. A chat that is not at work has its own cell. */
export function cellWithCard(notebook: Notebook, row: Row): number {
  const cells = cellsOf(notebook);
  const showsRun = (output: IOutputModel) =>
    (output.data[MIME] as Partial<CardData> | undefined)?.run_ids?.includes(row.run_id);
  const index = cells.findIndex((cell) => outputsOf(cell).some(showsRun));
  return index < 0 && row.state === "idle"
    ? cells.findIndex(({ id }) => id === row.cell_id)
    : index;
}

export async function goTo(
  app: JupyterFrontEnd,
  panel: NotebookPanel,
  index: number,
): Promise<void> {
  const cell = panel.content.widgets[index];
  if (cell instanceof CodeCell) cell.outputHidden = false;
  panel.content.mode = "command";
  panel.content.activeCellIndex = index;
  app.shell.activateById(panel.id);
  await select(panel.content, index);
}

/** Puts an `%%agent` cell below a cell, or in its place if that is empty. */
export async function addAgentCell(
  notebook: Notebook,
  below: number,
  settings: Settings,
): Promise<void> {
  const shared = notebook.model!.sharedModel;
  const cells = cellsOf(notebook);
  const code = cells.filter(isCodeCellModel).map((cell) => cell.sharedModel.getSource());
  const mustLoad = settings.addLoadCell && !code.some((source) => LOADS.test(source));
  const magic = `%%agent ${settings.cellOptions.replace(/\s+/g, " ").trim()}`.trim();
  const sources = [...(mustLoad ? [LOAD] : []), `${magic}\n`];
  const here = cells[below];
  const isBlank =
    here?.type === "code" &&
    !here.sharedModel.getSource() &&
    !outputsOf(here).length &&
    here.getMetadata("editable") !== false;
  shared.transact(() => {
    if (isBlank) here.sharedModel.setSource(sources.shift()!);
    shared.insertCells(
      below + 1,
      sources.map((source) => ({ cell_type: "code", source, metadata: { trusted: true } })),
    );
  });
  // The first of them, so that Shift+Enter runs them in their order.
  await select(notebook, isBlank ? below : below + 1);
  const cell = notebook.activeCell;
  await cell?.ready;
  notebook.mode = "edit";
  const end = cell?.editor?.getPositionAt(cell.model.sharedModel.getSource().length);
  if (end) cell?.editor?.setCursorPosition(end);
  cell?.editor?.focus();
}

export function hasFailed(cell: ICellModel | undefined): boolean {
  return outputsOf(cell).some((output) => output.type === "error");
}

/** The selected cell if it failed, or else the one above, since Shift+Enter moves on. */
export function failedCell(notebook: Notebook): number | null {
  const at = notebook.activeCellIndex;
  return [at, at - 1].find((index) => hasFailed(notebook.widgets[index]?.model)) ?? null;
}
