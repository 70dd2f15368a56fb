/** Edits an `%%agent` cell as prose: wrapped, and without Python's colours, indents or pairs. */
import { language, StreamLanguage } from "@codemirror/language";
import { Compartment, EditorState, type Extension, Prec } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import { CodeCellModel } from "@jupyterlab/cells";
import { EditorExtensionRegistry, IEditorExtensionRegistry } from "@jupyterlab/codemirror";

const MAGIC = /^\s*%%agent(\s|$)/;
const START_CHARACTERS = 200;

const question = StreamLanguage.define<{ begun: boolean }>({
  startState: () => ({ begun: false }),
  token(stream, state) {
    const isMagic = !state.begun && MAGIC.test(stream.string);
    state.begun ||= isMagic;
    stream.skipToEnd();
    return isMagic ? "operator" : null; // "meta" is hard to read in the dark theme
  },
  languageData: { closeBrackets: { brackets: [] } },
});

const CODE: Extension = [];
// The first language wins, so the cell keeps its type, and Python is back when this is removed.
const PROSE: Extension = [
  Prec.highest(language.of(question)),
  EditorView.lineWrapping,
  EditorView.editorAttributes.of({ class: "ja-prose-cell" }),
];

function proseWhileAsking(source: string): Extension {
  const mode = new Compartment();
  const modeOf = (start: string) => (MAGIC.test(start) ? PROSE : CODE);
  return [
    mode.of(modeOf(source)),
    EditorState.transactionExtender.of(({ newDoc, startState }) => {
      const wanted = modeOf(newDoc.sliceString(0, START_CHARACTERS));
      return wanted === mode.get(startState) ? null : { effects: mode.reconfigure(wanted) };
    }),
  ];
}

export const prosePlugin: JupyterFrontEndPlugin<void> = {
  id: "jupyter-agent-runtime:prose",
  description: "Shows %%agent cells as prose.",
  autoStart: true,
  requires: [IEditorExtensionRegistry],
  activate(_, extensions: IEditorExtensionRegistry): void {
    extensions.addExtension({
      name: "jupyter-agent-prose",
      factory: ({ model }) =>
        model instanceof CodeCellModel
          ? EditorExtensionRegistry.createImmutableExtension(
              proseWhileAsking(model.sharedModel.getSource()),
            )
          : null,
    });
  },
};
