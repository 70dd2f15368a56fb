/** Shows that the kernel runs a cell for an agent, and then what came of it. */
import { type ICodeCellModel, isCodeCellModel } from "@jupyterlab/cells";
import type { IOutput } from "@jupyterlab/nbformat";
import type { INotebookModel } from "@jupyterlab/notebook";

import type { Obstacle } from "./wire";

export class Runs {
  private readonly running = new Set<string>();

  constructor(private readonly model: INotebookModel) {}

  begin(id: string, source: string): Obstacle | null {
    const cell = this.find(id);
    if (!cell) return "missing";
    if (cell.sharedModel.getSource() !== source) return "edited";
    if (cell.executionState === "running" && !this.running.has(id)) return "busy";
    clear(cell);
    cell.executionState = "running";
    this.running.add(id);
    return null;
  }

  end(id: string, source: string, outputs: IOutput[], count: number | null): boolean {
    const cell = this.find(id);
    // After a reload it did not begin here, and the cell may hold other code.
    if (!cell || !(this.running.delete(id) || cell.sharedModel.getSource() === source))
      return false;
    if (cell.outputs.length || !cell.trusted) clear(cell);
    for (const output of outputs) cell.outputs.add(output);
    cell.executionCount = count;
    cell.executionState = "idle";
    return true;
  }

  /** The kernel has gone. */
  abandon(): void {
    for (const id of this.running) {
      const cell = this.find(id);
      if (cell) cell.executionState = "idle";
    }
    this.running.clear();
  }

  private find(id: string): ICodeCellModel | null {
    const cell = [...this.model.cells].find((each) => each.id === id);
    return cell && isCodeCellModel(cell) ? cell : null;
  }
}

function clear(cell: ICodeCellModel): void {
  cell.sharedModel.transact(() => cell.clearExecution(), false);
}
