/** The notebook's cells as in its file, with their outputs cut down to a bounded size. */
import { type ICellModel, isCodeCellModel } from "@jupyterlab/cells";
import type { INotebookModel } from "@jupyterlab/notebook";
import type { IOutputModel } from "@jupyterlab/rendermime";

import { type CardData, MIME } from "../wire";
import { MESSAGE_CHARACTERS } from "./wire";

interface Limits {
  outputs: number;
  /** For each output. */
  characters: number;
  /** For all images together. */
  imageCharacters: number;
}

const BRIEF: Limits = { outputs: 8, characters: 2000, imageCharacters: 0 };
const FULL: Limits = { outputs: 30, characters: 20_000, imageCharacters: 5_000_000 };
const SOURCE_CHARACTERS = 200_000;
const METADATA_CHARACTERS = 100_000;
const TEXTS = ["text/markdown", "text/latex", "text/html"];
const IMAGES = ["image/png", "image/jpeg"];

export class Reader {
  private version = 0;
  /** By id, each cell as the kernel has it at `version`. */
  private sent = new Map<string, string>();
  /** An output's JSON is a deep copy, which takes long for a large chart. */
  private readonly briefs = new WeakMap<IOutputModel, object | null>();

  constructor(private readonly model: INotebookModel) {}

  /** The kernel has gone, and its copy with it. */
  forget(): void {
    this.sent.clear();
  }

  changesSince(version = this.version): object {
    const before = version === this.version ? this.sent : new Map<string, string>();
    const since = before.size ? version : 0;
    const [order, cells] = [[] as string[], [] as object[]];
    let room = MESSAGE_CHARACTERS - METADATA_CHARACTERS;
    this.sent = new Map();
    for (const model of this.model.cells) {
      const cell = asCell(model, BRIEF, (output) => this.brief(output));
      const text = JSON.stringify(cell);
      order.push(model.id);
      if (before.get(model.id) !== text) {
        room -= text.length;
        if (room < 0) continue;
        cells.push(cell);
      }
      this.sent.set(model.id, text);
    }
    const metadata = this.metadata();
    return { since, version: ++this.version, order, cells, more: room < 0, metadata };
  }

  inFull(id: string): object | null {
    const model = [...this.model.cells].find((cell) => cell.id === id);
    const limits = { ...FULL };
    return model ? asCell(model, limits, (output) => bounded(output, limits)) : null;
  }

  private brief(output: IOutputModel): object {
    if (output.type === "stream") return bounded(output, BRIEF);
    if (!this.briefs.has(output)) output.changed.connect(() => this.briefs.set(output, null));
    const brief = this.briefs.get(output) ?? bounded(output, BRIEF);
    this.briefs.set(output, brief);
    return brief;
  }

  /** Saved widgets can take megabytes. */
  private metadata(): object {
    let room = METADATA_CHARACTERS;
    const fits = ([key, value]: [string, unknown]) => {
      const size = key === "widgets" ? Infinity : JSON.stringify([key, value]).length;
      return size <= room && (room -= size) >= 0;
    };
    return Object.fromEntries(Object.entries(this.model.metadata).filter(fits));
  }
}

function asCell(cell: ICellModel, limits: Limits, read: (output: IOutputModel) => object): object {
  const source = clip(cell.sharedModel.getSource(), SOURCE_CHARACTERS);
  const common = { id: cell.id, cell_type: cell.type, source };
  if (!isCodeCellModel(cell)) return common;
  const count = cell.outputs.length;
  // The first and the last, where an error would be.
  const [head, left] = [limits.outputs / 2, Math.max(0, count - limits.outputs)];
  const outputs = Array.from({ length: count - left }, (_, at) =>
    read(cell.outputs.get(at < head ? at : at + left)),
  );
  const text = `[… ${left} outputs cut …]\n`;
  if (left) outputs.splice(head, 0, { output_type: "stream", name: "stdout", text });
  return { ...common, outputs, execution_count: cell.executionCount };
}

/** Takes the images that it keeps out of `limits`. */
function bounded(model: IOutputModel, limits: Limits): object {
  const output = model.toJSON() as Record<string, unknown>;
  const short = (text: unknown) => clip(joined(text), limits.characters);
  const { output_type, name, ename, execution_count } = output;
  if (output_type === "stream") return { output_type, name, text: short(output.text) };
  if (output_type === "error") {
    const traceback = short(joined(output.traceback, "\n")).split("\n");
    return { output_type, ename: short(ename), evalue: short(output.evalue), traceback };
  }
  const given = (output.data ?? {}) as Record<string, unknown>;
  const data: Record<string, unknown> = { "text/plain": short(given["text/plain"]) };
  // The repr of a wrapper such as Markdown() says nothing of its content.
  const saysNothing = /^(<IPython\.|$)/.test(joined(given["text/plain"]));
  const richer = TEXTS.find((mime) => mime in given);
  if (saysNothing && richer) data[richer] = short(given[richer]);
  if (MIME in given) data[MIME] = { run_ids: (given[MIME] as CardData | null)?.run_ids ?? [] };
  const image = IMAGES.find((mime) => mime in given);
  if (image && joined(given[image]).length < limits.imageCharacters) {
    data[image] = joined(given[image]);
    limits.imageCharacters -= joined(given[image]).length;
  }
  return { output_type, data, metadata: {}, execution_count };
}

function joined(text: unknown, between = ""): string {
  return Array.isArray(text) ? text.join(between) : typeof text === "string" ? text : "";
}

/** Between words, since the kernel could not recognise half of a secret. */
function clip(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const wordAt = (end: string[]) => end.findIndex((character) => /\s/.test(character));
  const [start, end] = [text.slice(0, 0.75 * limit), text.slice(-0.25 * limit)];
  const [last, first] = [wordAt(start.split("").reverse()), wordAt(end.split(""))];
  const head = last < 0 ? "" : start.slice(0, -last - 1);
  const tail = first < 0 ? "" : end.slice(first + 1);
  const cut = (text.length - head.length - tail.length).toLocaleString("en-US");
  return `${head}\n[… ${cut} characters cut …]\n${tail}`;
}
