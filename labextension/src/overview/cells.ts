/** Finds and adds cells. Running them is left to the person. */
import type { JupyterFrontEnd } from "@jupyterlab/application";
import { Notification } from "@jupyterlab/apputils";
import { type ICellModel, type ICodeCellModel, isCodeCellModel } from "@jupyterlab/cells";
import type { Notebook, NotebookPanel } from "@jupyterlab/notebook";
import type { IOutputModel } from "@jupyterlab/rendermime";

import { type CardData, MIME } from "../wire";
import type { Settings } from "./settings";
import type { Row } from "./wire";

const LOAD = "%load_ext jupyter_agent";
const LOADS = /^\s*%(re)?load_ext\s+jupyter_agent\b/m;
const ERROR_MIME = "application/vnd.jupyter.error";
// eslint-disable-next-line no-control-regex
const COLOUR_CODES = /\x1b\[[0-9;?]*[A-Za-z]/g;
const MESSAGE_CHARACTERS = 500;
const CODE_CHARACTERS = 1500;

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

export async function jumpTo(app: JupyterFrontEnd, panel: NotebookPanel, row: Row): Promise<void> {
  const cells = cellsOf(panel.content);
  const showsRun = (output: IOutputModel) =>
    (output.data[MIME] as Partial<CardData> | undefined)?.run_ids?.includes(row.run_id);
  let index = cells.findIndex((cell) => outputsOf(cell).some(showsRun));
  if (index < 0) index = cells.findIndex((cell) => cell.id === row.cell_id);
  if (index < 0) {
    Notification.info("That run has no cell in this notebook.", { autoClose: 4000 });
    return;
  }
  panel.content.mode = "command";
  panel.content.activeCellIndex = index;
  app.shell.activateById(panel.id);
  await select(panel.content, index);
}

/** Puts an `%%agent` cell below a cell, or in its place if that is empty. */
export async function addAgentCell(
  notebook: Notebook,
  below: number,
  question: string,
  settings: Settings,
): Promise<void> {
  const shared = notebook.model!.sharedModel;
  const cells = cellsOf(notebook);
  const code = cells.filter(isCodeCellModel).map((cell) => cell.sharedModel.getSource());
  const mustLoad = settings.addLoadCell && !code.some((source) => LOADS.test(source));
  const magic = `%%agent ${settings.cellOptions.replace(/\s+/g, " ").trim()}`.trim();
  const sources = [...(mustLoad ? [LOAD] : []), `${magic}\n${question}`];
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

export function errorOf(cell: ICellModel | undefined): string | null {
  const output = outputsOf(cell).find((each) => each.type === "error");
  const error = output?.data[ERROR_MIME] as { ename?: string; evalue?: string } | undefined;
  return error ? [error.ename, error.evalue].filter(Boolean).join(": ") : null;
}

/** The selected cell if it failed, or else the one above, since Shift+Enter moves on. */
export function failedCell(notebook: Notebook): number | null {
  const at = notebook.activeCellIndex;
  return [at, at - 1].find((index) => errorOf(notebook.widgets[index]?.model) !== null) ?? null;
}

export function questionAbout(notebook: Notebook, index: number, settings: Settings): string {
  const cell = notebook.widgets[index]!.model as ICodeCellModel;
  const error = clip(errorOf(cell)!.replace(COLOUR_CODES, ""), MESSAGE_CHARACTERS);
  const counts = cellsOf(notebook).map((each) => isCodeCellModel(each) && each.executionCount);
  // The kernel shows the model the latest cell by itself, and hides any keys in it.
  const isLatest = cell.executionCount && counts.every((n) => !n || n <= cell.executionCount!);
  const code = clip(cell.sharedModel.getSource().trim(), CODE_CHARACTERS);
  const parts = [settings.errorQuestion, error, !isLatest && `It came from this code:\n${code}`];
  return parts.filter(Boolean).join("\n\n");
}

function clip(text: string, limit: number): string {
  const characters = [...text.slice(0, 2 * limit + 1)];
  return characters.length > limit ? `${characters.slice(0, limit).join("")}… (cut)` : text;
}
